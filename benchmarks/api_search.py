"""`universe_api_search` beside the published npm package dsh-universe-api, run as a black box.

Each side gets a fresh process, the bundled snapshot as an external catalog, and the 100
model-labelled queries of tests/catalog. Load is the time from imported code to the first answer:
reading, validating and indexing the catalog and, for us, reading the English lexicon. The queries
run once to warm up and once timed, by a direct call. Each time is the best of 15 processes.
Half of these queries served to tune our ranking, which favours us in the count of misses.

For scaling, the snapshot's records are repeated under new names to make 1,000 and 10,000, so that
a query matches ten times as many records in the larger catalog.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.comparison import Comparison
from cstai_daemon.catalog.loading import BUNDLED
from cstai_daemon.catalog.search import search
from tests.interop.toolbox import ROOT, installed, node, npm, run

PEER = "dsh-universe-api@0.1.2"
# What the peer imports from its host. Its own range for dsh-tools starts after this release.
HOST_PACKAGES = [
    "@deepseek-ai/cordis@4.0.1",
    "@deepseek-ai/schemastery@3.18.4",
    *(f"@deepseek-ai/dsh-{p}@0.1.0-rc.8" for p in ("llm", "scope", "session", "timeout", "tools")),
]
ROUNDS = 15  # With fewer, a shared machine may give only one side a quiet spell.


def measure() -> list[Comparison]:
    files = sorted((ROOT / "tests" / "catalog").glob("queries_*.jsonl"))
    labelled = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    peer = [node(), Path(__file__).with_name("api_search_peer.mjs"), _install_peer()]
    own = [sys.executable, "-m", "benchmarks.api_search"]
    ours, theirs = _best_of(labelled, [*own, BUNDLED], [*peer, BUNDLED])
    with tempfile.TemporaryDirectory() as folder:
        catalogs = [_repeated(size, Path(folder)) for size in (10_000, 1_000)]
        large, small = _best_of(labelled, *([*own, catalog] for catalog in catalogs))

    def beside_peer(what: str, key: str, unit: str, max_ratio: float | None) -> Comparison:
        return Comparison(f"API search: {what}", ours[key], theirs[key], PEER, unit, max_ratio)

    def scaling(what: str, key: str) -> Comparison:
        title = f"API search: {what}, 10,000 records"
        return Comparison(title, large[key], small[key], "1,000 records", "ms", 12)

    return [
        beside_peer("median query", "median_ms", "ms", 1 / 5),
        beside_peer("mean query", "mean_ms", "ms", 1 / 5),
        beside_peer("load", "load_ms", "ms", 1),
        beside_peer("no right answer in the top five", "missed", "of 100", None),
        scaling("mean query", "mean_ms"),
        scaling("load", "load_ms"),
    ]


def _install_peer() -> Path:
    packages = [PEER, *HOST_PACKAGES]
    options = ["--legacy-peer-deps", "--ignore-scripts", "--no-audit", "--no-fund"]
    return installed(
        "universe-api",
        " ".join(packages),
        lambda folder: npm("install", *options, "--prefix", folder, *packages),
    )


def _best_of(labelled: list[dict[str, Any]], *commands: list[Any]) -> list[dict[str, float]]:
    """The commands take turns, so that a busy spell slows them alike."""
    queries = json.dumps([case["query"] for case in labelled])
    rounds = [
        [json.loads(run(*command, input=queries, cwd=ROOT)) for command in commands]
        for _ in range(ROUNDS)
    ]
    return [_figures(labelled, repeats) for repeats in zip(*rounds, strict=True)]


def _figures(labelled: list[dict[str, Any]], repeats: tuple[Any, ...]) -> dict[str, float]:
    query_ms = list(map(min, *(repeat["query_ms"] for repeat in repeats)))
    found = zip(labelled, repeats[0]["names"], strict=True)
    return {
        "load_ms": min(repeat["load_ms"] for repeat in repeats),
        "median_ms": statistics.median(query_ms),
        "mean_ms": statistics.mean(query_ms),
        "missed": sum(set(case["answers"]).isdisjoint(names) for case, names in found),
    }


def _repeated(size: int, folder: Path) -> Path:
    catalog = json.loads(BUNDLED.read_bytes())
    originals = random.Random(0).sample(catalog["records"], 1_000)
    catalog["records"] = [
        record
        | {
            "id": f"{number:05}",
            "name": f"{record['name']} {number}",
            "aliases": [],
            "docs_url": f"https://example.org/{number}",
        }
        for number, record in enumerate(originals * (size // 1_000))
    ]
    path = folder / f"{size}.json"
    path.write_text(json.dumps(catalog))
    return path


def _time_ours(catalog: str, queries: list[str]) -> dict[str, Any]:
    def timed(query: str) -> tuple[float, list[str]]:
        began = time.perf_counter()
        results = search({"query": query, "catalogPath": catalog, "generation": "1"})["results"]
        return (time.perf_counter() - began) * 1e3, [result["name"] for result in results]

    load_ms, _ = timed("weather")
    for query in queries:
        timed(query)
    query_ms, names = zip(*map(timed, queries), strict=True)
    return {"load_ms": load_ms, "query_ms": query_ms, "names": names}


if __name__ == "__main__":
    print(json.dumps(_time_ours(sys.argv[1], json.load(sys.stdin))))
