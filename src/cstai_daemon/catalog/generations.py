"""The indexes that this process holds, each built once for a generation of its catalog."""

import threading
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path

from cstai_daemon.catalog.index import Index
from cstai_daemon.catalog.lexicon import english
from cstai_daemon.catalog.loading import BUNDLED, load_catalog
from cstai_daemon.core.errors import InputError

GENERATIONS_KEPT = 8

# Callers that arrive together wait for one index, instead of each building its own.
_bundled_lock = threading.Lock()
_external_lock = threading.Lock()


def bundled_index() -> Index:
    with _bundled_lock:
        return _bundled()


def external_index(catalog_path: str, generation: str | None) -> Index:
    """The catalog as it was when `generation` first asked, or with None, as it is now."""
    path = Path(catalog_path)
    if not path.is_absolute():
        hint = "Give the whole path, or leave it blank for the bundled catalog."
        raise InputError("CATALOG_INVALID", "catalogPath must be an absolute path", hint=hint)
    with _external_lock:
        return _external(path, _version(path) if generation is None else generation)


@cache
def _bundled() -> Index:
    return _build(BUNDLED)


@lru_cache(maxsize=GENERATIONS_KEPT)
def _external(path: Path, generation: Hashable) -> Index:
    return _build(path)


def _build(path: Path) -> Index:
    # Nearly every query needs the lexicon, and unpacking it does not hold the interpreter's lock.
    with ThreadPoolExecutor(1) as background:
        background.submit(english)
        return Index(load_catalog(path))


def _version(path: Path) -> Hashable:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None  # Loading it will say why.
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
