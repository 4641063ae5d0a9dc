"""CST's message window, which outlives every step and so must be read as a difference."""

from __future__ import annotations

from .calls import Remote

Message = list[str]
"""Its type in capitals, and its text."""


def read_messages(project: Remote) -> list[Message]:
    return [
        [str(entry.get("type", "")).upper(), str(entry.get("text", "")).strip()]
        for entry in project.get_messages() or []
    ]


def newer(messages: list[Message], earlier: list[Message]) -> list[Message]:
    """CST has been seen to accumulate messages, to clear them, and to repeat them."""
    if messages[: len(earlier)] == earlier:
        return messages[len(earlier) :]
    return [message for message in messages if message not in earlier]


def errors(messages: list[Message]) -> list[str]:
    """By type alone, since an ordinary solver message contains the word "error"."""
    return list(dict.fromkeys(text for kind, text in messages if "ERROR" in kind))
