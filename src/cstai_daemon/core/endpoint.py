"""`endpoint.json`, by which every client finds the daemon."""

from __future__ import annotations

import json
import re

from cstai_daemon.core.home import Home

TYPE_CHECKING = False  # Importing `typing` would slow every bridge call.
if TYPE_CHECKING:
    from typing import TypedDict

    class Endpoint(TypedDict):
        address: str
        pid: int
        version: str


_FIELDS = {"address": str, "pid": int, "version": str}


def read_endpoint(home: Home) -> Endpoint | None:
    """What the last daemon announced, if it is legible. That daemon may have died since."""
    try:
        with open(home.endpoint, "rb") as file:
            endpoint: Endpoint = json.load(file)
    except (OSError, ValueError):
        return None
    if not isinstance(endpoint, dict):
        return None
    return endpoint if all(type(endpoint.get(k)) is t for k, t in _FIELDS.items()) else None


def is_older(version: str, than: str) -> bool:
    """Compare the release numbers, so that 3.9.0 is older than 3.10.0."""
    return version != than and _release(version) < _release(than)


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall("[0-9]{1,9}", version)[:3]]
