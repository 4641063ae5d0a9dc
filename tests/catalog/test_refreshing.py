"""The import of the upstream list."""

import pytest

from cstai_daemon.catalog.loading import load_catalog
from cstai_daemon.catalog.refreshing import refresh
from cstai_daemon.core.errors import InputError

NOW = "2026-01-02T03:04:05Z"
HEAD = "API | Description | Auth | HTTPS | CORS |\n|:---|:---|:---|:---|:---|\n"


def readme(*rows):
    sponsors = "## Sponsors\n| API | Description |\n|---|---|\n| [Ad](https://example.org) | x |\n"
    return f"{sponsors}\n### Art & Design\n{HEAD}" + "\n".join(rows) + "\n"


def row(name, url, description="Text", rest="No | Yes | Unknown"):
    return f"| [{name}]({url}) | {description} | {rest} |"


@pytest.fixture
def run_import(tmp_path):
    def run(text, encoding="utf-8", replace=True):
        (tmp_path / "README.md").write_bytes(text.encode(encoding))
        report = refresh(tmp_path / "README.md", tmp_path / "out.json", NOW, replace=replace)
        return report, load_catalog(tmp_path / "out.json").records

    return run


def test_a_row_becomes_a_record(run_import):
    url = "https://www.example.org/a_(b)?utm_source=x"
    _, (made,) = run_import(readme(row("Café", url, r"A \| **B**", "`apiKey` | YES | No | |")))
    assert (made.id, made.name, made.provider) == ("cafe", "Café", "example.org")
    assert (made.docs_url, made.description) == ("https://www.example.org/a_(b)", "A | B")
    assert (made.auth[0].type, made.https, made.cors) == ("api_key", "yes", "no")
    assert (made.categories, made.provenance[0].retrieved_at) == (("Art & Design",), NOW)


def test_a_readme_saved_on_windows_gives_the_same_catalog(run_import):
    text = readme(row("A", "https://example.org/a"))
    assert run_import(text)[1] == run_import(text.replace("\n", "\r\n"), "utf-8-sig")[1]


def test_repeats_are_merged_namesakes_kept_and_bad_rows_reported(run_import):
    report, records = run_import(
        readme(
            row("A", "https://example.org/a"),
            row("Alias", "https://EXAMPLE.org/a#top"),
            row("A", "https://example.org/other"),
            row("Leaky", "https://example.org/?token=SECRET"),
            "| Unlinked | Text | No | Yes | No |",
        )
    )
    assert sorted((made.name, made.aliases) for made in records) == [("A", ()), ("A", ("Alias",))]
    assert [note.partition(":")[0] for note in report.notes] == [
        "merged 'Alias' into 'A'",
        "skipped 'Leaky'",
        "skipped 'Unlinked'",
    ]
    assert "SECRET" not in report.as_text()


def test_the_report_says_what_was_added_changed_and_dropped(run_import):
    run_import(readme(*(row(name, f"https://example.org/{name}") for name in "abcd")))
    report, _ = run_import(
        readme(
            row("a", "https://example.org/a"),
            row("b", "https://example.org/moved"),
            row("renamed", "https://example.org/c", "New text"),
            row("e", "https://example.org/e"),
        )
    )
    assert (report.added, report.dropped) == (["e"], ["d"])
    assert report.changed == {"b": ["docs_url"], "renamed": ["name", "description"]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text": readme(row("B", "https://example.org")), "replace": False}, "exists already"),
        ({"text": "<html>Not found</html>"}, "no usable row"),
        ({"text": readme(), "encoding": "utf-16"}, "utf-8"),
        ({"text": " " * (4 * 2**20 + 1)}, "4 MiB"),
    ],
)
def test_a_refused_import_leaves_the_catalog_alone(run_import, tmp_path, options, cause):
    _, records = run_import(readme(row("A", "https://example.org/a")))
    with pytest.raises(InputError, match=cause):
        run_import(**options)
    assert load_catalog(tmp_path / "out.json").records == records


def test_a_file_that_is_no_catalog_is_never_replaced(run_import, tmp_path):
    (tmp_path / "out.json").write_text("my notes")
    with pytest.raises(InputError, match="left as it is"):
        run_import(readme(row("A", "https://example.org/a")))
    assert (tmp_path / "out.json").read_text() == "my notes"


def test_the_real_list_imports_whole(samples, tmp_path):
    report = refresh(samples / "public-apis/README.md", tmp_path / "out.json", NOW, replace=False)
    assert report.records + len(report.notes) == 1_695
    assert [note for note in report.notes if not note.startswith("merged")] == []
    assert report.records == 1_425 + len(report.added) - len(report.dropped)
