"""Reading a catalog file. No fault names the file: its path must not reach a tool's output."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from cstai_daemon.catalog.rules import rule_faults
from cstai_daemon.catalog.schema import MAX_RECORDS, Catalog
from cstai_daemon.catalog.shape import shape_faults
from cstai_daemon.catalog.words import utf16_length
from cstai_daemon.core.errors import InputError
from cstai_daemon.core.json_text import parse_json

BUNDLED = Path(__file__).parent / "data" / "catalog.json"

MAX_BYTES = 16 * 1024 * 1024
MAX_VALUES = 250_000
MAX_KEYS = 1_024
MAX_ITEMS = 20_000
MAX_STRING_CHARS = 65_536
FAULTS_KEPT = 100
FAULTS_SHOWN = 20

# The smallest valid record. These go uncounted, or no catalog could reach `MAX_RECORDS`.
_VALUES_PER_RECORD = 33
_STRING = re.compile(r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"')


def load_catalog(path: Path) -> Catalog:
    """The valid catalog at `path`. Otherwise CATALOG_INVALID, with the faults in `detail`."""
    return parse_catalog(_read(path))


def parse_catalog(content: bytes) -> Catalog:
    document = _parse(content)
    try:
        catalog = msgspec.convert(document, Catalog)
    except msgspec.ValidationError:
        raise _invalid(shape_faults(document, Catalog)) from None
    if faults := list(islice(rule_faults(catalog), FAULTS_KEPT)):
        raise _invalid(faults)
    return catalog


def _read(path: Path) -> bytes:
    def without_waiting(name: str, flags: int) -> int:
        # Opening a FIFO would otherwise block until someone writes to it.
        return os.open(name, flags | getattr(os, "O_NONBLOCK", 0))

    try:
        with open(path, "rb", opener=without_waiting) as stream:
            before = os.fstat(stream.fileno())
            if not stat.S_ISREG(before.st_mode):
                raise _invalid(["it is not a regular file"])
            if before.st_size > MAX_BYTES:
                raise _invalid(["the file is larger than the limit of 16 MiB"])
            content = stream.read(before.st_size + 1)
        after = path.stat()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "the path is not valid"
        hint = "Check that the catalog's path names a readable file."
        raise InputError(
            "CATALOG_INVALID", f"cannot read the catalog: {reason}", hint=hint
        ) from None
    if not os.path.samestat(before, after) or not before.st_size == after.st_size == len(content):
        raise _invalid(["the file changed while it was read"])
    return content


def _parse(content: bytes) -> Any:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _invalid([f"byte {error.start} is not UTF-8; save the file as UTF-8"]) from None
    if "\0" in text:  # UTF-16 without a BOM, which `json` would take.
        raise _invalid(["the file contains NUL bytes; save it as UTF-8"])
    try:
        document = parse_json(content, "the file", "CATALOG_INVALID")
    except InputError as error:
        raise _invalid([error.message]) from None
    if fault := next(_size_faults(document, text), None):
        raise _invalid([fault])
    return document


def _size_faults(document: Any, text: str) -> Iterator[str]:
    records = document.get("records") if isinstance(document, dict) else None
    uncounted = _VALUES_PER_RECORD * len(records[:MAX_RECORDS]) if type(records) is list else 0
    values = [document]
    for value in values:
        kind = type(value)
        if kind is dict or kind is list:
            limit, members = (MAX_KEYS, "keys") if kind is dict else (MAX_ITEMS, "items")
            values += value.values() if kind is dict else value
            if len(value) > limit:
                yield f"an object or array has more than {limit:,} {members}"
            if len(values) - uncounted > MAX_VALUES:
                yield f"more than {MAX_VALUES:,} JSON values"
    # A JSON string lies within one line.
    long_lines = (line for line in text.split("\n") if utf16_length(line) > MAX_STRING_CHARS)
    strings = (written for line in long_lines for written in _STRING.findall(line))
    if any(utf16_length(written) > MAX_STRING_CHARS for written in strings):
        yield f"a string is longer than {MAX_STRING_CHARS:,} characters as written"


def _invalid(faults: Iterable[str]) -> InputError:
    kept = list(islice(faults, FAULTS_KEPT))
    lines = kept[:FAULTS_SHOWN]
    if len(kept) > FAULTS_SHOWN:
        at_least = "at least " if len(kept) == FAULTS_KEPT else ""
        lines.append(f"and {at_least}{len(kept) - FAULTS_SHOWN} more")
    return InputError(
        "CATALOG_INVALID",
        "the catalog is invalid:" + ("\n  " if len(kept) > 1 else " ") + "\n  ".join(lines),
        hint="Correct the catalog; `cstai apis validate FILE` checks it.",
        detail={"faults": kept},
    )
