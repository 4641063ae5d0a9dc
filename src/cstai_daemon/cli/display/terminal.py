"""Lines and tables. Every text passes through `plain`, so none can steer the terminal."""

import errno
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # rich is imported on first use: `--json` and one-line answers do without.
    from rich.console import Console
    from rich.table import Table

# Control characters, line separators, and the marks that reverse the direction of writing.
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# rich would cut a number or a path short to fit; the terminal only wraps it.
_UNLIMITED_WIDTH = 100_000


def plain(value: object) -> str:
    """The value as one line of text. A missing value is a dash."""
    match value:
        case None | [] | "":
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.6g}"
        case Mapping():
            return ", ".join(f"{plain(key)}={_member(each)}" for key, each in value.items()) or "-"
        case [*items]:
            return ", ".join(map(_member, items))
    return _STEERING.sub(lambda found: ascii(found[0])[1:-1], str(value))


def _member(value: object) -> str:
    return f"({plain(value)})" if value and isinstance(value, list | dict) else plain(value)


def say(text: str = "") -> None:
    print(text and plain(text))


def note(text: str) -> None:
    """For the person and not for a pipe. Further lines are indented, so none can pose as ours."""
    sys.stdout.flush()
    print("\n  ".join(map(plain, filter(None, text.splitlines()))), file=sys.stderr, flush=True)


def is_closed_pipe(error: Exception) -> bool:
    """As after `| head`. Windows reports it as an invalid argument."""
    code = errno.EINVAL if sys.platform == "win32" else errno.EPIPE
    return isinstance(error, OSError) and error.errno in (code, errno.EPIPE) and not error.filename


def print_fields(fields: Mapping[str, Any]) -> None:
    """Names and values in two columns. What is None or empty is left out."""
    shown = {plain(name): each for name, each in fields.items() if each not in (None, "", [], {})}
    width = max(map(len, shown), default=0)
    for name, value in shown.items():
        print(f"{name:<{width}}  {plain(value)}")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    screen = console(width=_UNLIMITED_WIDTH)
    with screen.capture() as drawn:
        screen.print(table(headings, rows))
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def print_records(records: Sequence[Mapping[str, Any]], *keys: str) -> None:
    """A table of those `keys`, after a blank line; nothing if there are no records."""
    if records:
        say()
        print_table(keys, ([record.get(key) for key in keys] for record in records))


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> "Table":
    from rich.table import Table
    from rich.text import Text

    cells = list(rows)
    drawn = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        has_numbers = any(type(row[index]) in (int, float) for row in cells)
        justify: Any = "right" if has_numbers else "left"
        drawn.add_column(Text(plain(heading)), justify=justify, overflow="fold")
    for row in cells:
        drawn.add_row(*(Text(plain(value)) for value in row))
    return drawn


def console(*, stderr: bool = False, width: int | None = None) -> "Console":
    from rich.console import Console

    # An old Windows console takes styles by system calls, which captured text cannot carry.
    screen = Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)
    return Console(width=width, color_system=None) if width and screen.legacy_windows else screen


def local_time(timestamp: str | None) -> str | None:
    return timestamp and f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M:%S}"


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{minutes} min" if minutes < 100 else f"{minutes // 60} h {minutes % 60} min"


def megabytes(size_bytes: int) -> str:
    return f"{size_bytes / 2**20:,.1f} MB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
