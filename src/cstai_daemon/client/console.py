"""What a detached process has printed: its progress, and a failure as a last line of JSON."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from cstai_daemon.client.exchange import from_envelope
from cstai_daemon.core.errors import CstAiError

_FAILURE = '{"ok": false'
_MAX_LINE_CHARACTERS = 300


def read_lines(path: str | Path) -> list[str]:
    try:
        text = Path(path).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []
    return [line.strip() for line in text.splitlines() if line.strip()]


def reported_failure(lines: list[str]) -> CstAiError | None:
    for line in reversed(lines):
        if line.startswith(_FAILURE) and line.endswith("}"):
            return from_envelope(json.loads(line))
    return None


def tail(lines: list[str], count: int) -> list[str]:
    """The last lines that are meant for people, short enough for an envelope."""
    return [line[:_MAX_LINE_CHARACTERS] for line in lines if not line.startswith(_FAILURE)][-count:]


def command_line(argv: Sequence[str | Path]) -> str:
    """The command as a user would type it."""
    words = [os.fspath(word) for word in argv]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
