"""Schema version 1, field by field."""

import json

import pytest

from cstai_daemon.catalog.loading import parse_catalog
from cstai_daemon.core.errors import InputError
from tests.catalog.catalogs import AUTH, OPENAPI, PROVENANCE, catalog, record

KEY = AUTH | {"type": "api_key", "name": "key"}


def faults(*records, **fields):
    try:
        parse_catalog(json.dumps(catalog(*records, **fields)).encode())
    except InputError as error:
        return error.detail["faults"]
    return []


def fields_at_fault(*records, **fields):
    return [fault.partition(":")[0] for fault in faults(*records, **fields)]


@pytest.mark.parametrize(
    ("fields", "where"),
    [
        ({"cors": "maybe"}, "cors"),
        ({"https": True}, "https"),
        ({"status": "Active"}, "status"),
        ({"source_tier": "merged"}, "source_tier"),
        ({"extra": 1}, "extra"),
        ({"name": " "}, "name"),
        ({"name": "😀" * 257}, "name"),
        ({"provider": None}, "provider"),
        ({"description": "x" * 8_193}, "description"),
        ({"tags": ["b", "A"]}, "tags"),
        ({"tags": ["A", "a"]}, "tags[1]"),
        ({"tags": [" a"]}, "tags[0]"),
        ({"tags": ["a", 1]}, "tags[1]"),
        ({"tags": [f"{n:03}" for n in range(257)]}, "tags"),
        ({"tags": [f"{n:03}".ljust(512, "x") for n in range(32)]}, "description"),
        ({"aliases": [""]}, "aliases[0]"),
        ({"quality_flags": ["x" * 513]}, "quality_flags[0]"),
        ({"auth": []}, "auth"),
        ({"auth": [AUTH, KEY]}, "auth"),
        ({"auth": [KEY, KEY | {"name": "KEY"}]}, "auth[1]"),
        ({"auth": [AUTH | {"type": "jwt"}]}, "auth[0].type"),
        ({"auth": [AUTH | {"confidence": 1.1}]}, "auth[0].confidence"),
        ({"auth": [AUTH | {"confidence": True}]}, "auth[0].confidence"),
        ({"provenance": [PROVENANCE, PROVENANCE | {"license": "MIT"}]}, "provenance[1]"),
        ({"provenance": [PROVENANCE | {"source_url": "http://a.org"}]}, "provenance[0].source_url"),
        ({"provenance": [PROVENANCE | {"content_hash": ""}]}, "provenance[0].content_hash"),
        ({"provenance": [PROVENANCE | {"license": 3}]}, "provenance[0].license"),
        ({"openapi": OPENAPI | {"path_count": 1.5}}, "openapi.path_count"),
        ({"openapi": OPENAPI | {"operation_count": -1}}, "openapi.operation_count"),
        ({"openapi": OPENAPI | {"spec_url": "openapi.json"}}, "openapi.spec_url"),
        ({"rights": {"owner": "x"}}, "rights.owner"),
        ({"rights": {"notes": "x" * 4_097}}, "rights.notes"),
        ({"rights": {"terms_url": "ftp://example.org"}}, "rights.terms_url"),
    ],
)
def test_a_bad_field_is_named(fields, where):
    assert fields_at_fault(record("a"), record("b", **fields)) == [f"records[1].{where}"]


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "😀" * 256},
        {"aliases": ["record a"]},
        {"tags": ["a", "B", "c", "😀", "ｚ"]},  # In UTF-16 a surrogate sorts before U+FF5A.
        {"auth": [KEY, KEY | {"confidence": 0.5}]},
        {"openapi": OPENAPI | {"path_count": 3.0}},
        {"rights": {"license": None, "license_url": "https://example.org/terms#use"}},
        {"docs_url": "HTTPS://example.org:8443/a@b?keyword=1&monkey=2&tokens=3#token=4"},
    ],
)
def test_unusual_but_valid_fields_pass(fields):
    assert faults(record("a", **fields)) == []


def test_every_fault_of_a_record_is_reported():
    broken = record("a", cors="maybe", https=1)
    del broken["rights"]
    assert faults(broken) == [
        "records[0].https: must be one of yes, no, unknown",
        "records[0].cors: must be one of yes, no, unknown",
        "records[0].rights: is missing",
    ]


@pytest.mark.parametrize(
    ("version", "valid"), [(1.0, True), (True, False), (2, False), ("1", False)]
)
def test_the_schema_version_is_the_number_one(version, valid):
    assert fields_at_fault(schema_version=version) == ([] if valid else ["schema_version"])


@pytest.mark.parametrize(
    ("time", "valid"),
    [
        ("2025-02-30T00:00:00Z", True),
        ("2025-01-01T24:00:00Z", True),
        ("2025-01-01T00:00:00.123456789-08:00", True),
        ("2025-01-01T24:00:01Z", False),
        ("2025-01-01T23:59:60Z", False),
        ("2025-13-01T00:00:00Z", False),
        ("2025-01-01T00:00:00", False),
        ("2025-01-01", False),
    ],
)
def test_times_need_a_date_a_clock_time_and_a_zone(time, valid):
    assert fields_at_fault(generated_at=time) == ([] if valid else ["generated_at"])


@pytest.mark.parametrize(
    "url",
    [
        "https://user:SECRET@example.org/",
        "https://SECRET@example.org/",
        "https://example.org/?api_key=SECRET",
        "https://example.org/?a=1&API-Key=SECRET",
        "https://example.org/?%74oken=SECRET",
        "https://example.org/?X-Amz-Signature=SECRET",
        "https://example.org/?_auth[]=SECRET",
        "https://example.org/?Ocp-Apim-Subscription-Key=SECRET",
        "https://example.org/ SECRET",
        "https://example.org:SECRET/",
        "https:///SECRET",
        "javascript:SECRET",
    ],
)
def test_a_bad_or_credential_bearing_url_is_refused_and_never_quoted(url):
    (fault,) = faults(record("a", docs_url=url))
    assert fault.startswith("records[0].docs_url")
    assert "SECRET" not in fault


def test_records_ascend_by_id_in_case_sensitive_utf16_order():
    assert faults(*map(record, ["B", "a", "😀", "ｚ"])) == []
    assert faults(record("a"), record("B")) == [
        "records[1].id: records must be in ascending order of id"
    ]


@pytest.mark.parametrize(
    ("second", "fault"),
    [
        ({"id": "a"}, "id: duplicate id"),
        ({"docs_url": "https://EXAMPLE.org:443#top"}, "docs_url: duplicate URL"),
        ({"provider": "ACME service", "name": "cafe-API"}, "name: duplicate provider and name"),
        ({"provider": "acme", "aliases": ["ＣＡＦＥ"]}, "aliases: duplicate provider and name"),
    ],
)
def test_two_records_may_not_share_an_identity(second, fault):
    first = record("a", provider="Acme", name="Café", docs_url="https://example.org/")
    assert faults(first, record("b", **second)) == [f"records[1].{fault}, as in records[0]"]


def test_namesakes_are_allowed_when_the_provider_folds_to_nothing():
    assert faults(*(record(id, provider="--", name="Same") for id in "ab")) == []


def test_the_token_cap_counts_each_word_once_a_record():
    def records(words):
        return [record(f"{number:03}", description=" ".join(words)) for number in range(200)]

    assert faults(*records(["word"] * 1_300)) == []
    different = [f"w{number}" for number in range(1_300)]
    assert faults(*records(different)) == ["records: more than 250,000 tokens to index"]
