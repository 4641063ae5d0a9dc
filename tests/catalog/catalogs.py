"""Small catalogs, written as plain JSON so that they owe nothing to the code under test."""

import json

AUTH = {"type": "none", "location": "unknown", "name": "", "source": "", "confidence": 1}
PROVENANCE = {
    "source_id": "test",
    "source_url": "https://example.org/list",
    "revision": None,
    "retrieved_at": None,
    "content_hash": "h",
    "license": None,
}
OPENAPI = {
    "spec_url": "https://example.org/openapi.json",
    "specification": "openapi",
    "specification_version": "3.1.0",
    "api_version": "2",
    "title": "Example",
    "path_count": 3,
    "operation_count": 4,
    "tags": [],
    "security_schemes": ["key"],
}


def record(id, /, **fields):
    """The smallest valid record, with `fields` in place of its own."""
    return {
        "id": id,
        "name": f"Record {id}",
        "provider": f"provider {id}",
        "description": "",
        "aliases": [],
        "categories": [],
        "tags": [],
        "quality_flags": [],
        "source_tier": "public",
        "docs_url": f"https://example.org/{id}",
        "homepage_url": "https://example.org",
        "https": "yes",
        "cors": "unknown",
        "status": "unknown",
        "last_checked_at": None,
        "auth": [AUTH],
        "provenance": [PROVENANCE],
        "openapi": None,
        "rights": {},
    } | fields


def catalog(*records, **fields):
    root = {"schema_version": 1, "catalog_version": "test", "generated_at": None}
    return root | {"records": list(records)} | fields


def write_catalog(path, *records, **fields):
    path.write_text(json.dumps(catalog(*records, **fields)))
    return str(path)


def ids(result):
    return [entry["id"] for entry in result["results"]]


def names(result):
    return [entry["name"] for entry in result["results"]]
