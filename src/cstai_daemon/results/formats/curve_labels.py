"""What the heading of a 1D export says: `S1,1 (3) [Magnitude]`, `S2,1/abs,dB` and the like."""

import re
from dataclasses import dataclass
from typing import Literal

from cstai_daemon.tasks.analysis import GHZ_PER_UNIT
from cstai_daemon.tasks.channels import CHANNEL_PATTERN, parse_channel

Part = Literal["magnitude", "real", "imag", "phase", "unstated"]

_LONGEST_LABEL = 300
_LONGEST_HEADING = 100_000

_FREQUENCY = re.compile(
    r'[#"\s]*(?:frequency|freq\.?|f)(?![a-z])'
    rf'(?:[\s_]*+(?:[/(\[]|in\b)?\s*+({"|".join(GHZ_PER_UNIT)})\s*[)\]]?)?(?=["\s;,]|$)',
    re.IGNORECASE,
)
_OTHER_AXIS = re.compile(r'[#"\s]*([a-z][\w.]{0,30} / [\w°.]{1,12})["\s;,]', re.IGNORECASE)
# A quoted cell, or a bare one that ends at a tab, a semicolon or a run of spaces.
_CELL = re.compile(r'"([^"]+)"|((?:\([^()]{0,200}\)|[^\s;",]|,(?!")| (?![\s"]))+)')
_QUANTITIES = (
    ("reference", r"ref\.? ?imp"),
    ("vswr", r"^v?swr"),
    ("other", r"efficiency"),
    ("realized_gain", r"reali[sz]ed[ _]gain"),
    ("directivity", r"directivity"),
    ("gain", r"\bgain\b"),
    ("impedance", r"^z(?:in|\d+(?:,\d+)?)?\b|impedance|\bohms?\b"),
)
_PARTS: tuple[tuple[Part, str], ...] = (
    ("phase", r"(?:[/\[(] ?| )(?:phase|arg|angle in|deg)"),
    ("imag", r"[/\[(] ?(?:im|imag|imaginary)\b"),
    ("real", r"[/\[(] ?(?:re|real)\b"),
    ("magnitude", r"[/\[(] ?(?:abs|mag|magnitude)\b"),
)


@dataclass(frozen=True)
class Label:
    text: str = ""
    quantity: str | None = None
    """A channel's name, "reference" for its impedance, or one of `CURVE_QUANTITIES`."""
    part: Part = "unstated"
    scale: str | None = None


@dataclass(frozen=True)
class Heading:
    unit: str | None = None
    labels: tuple[Label, ...] = ()


def read_heading(text: str) -> Heading | None:
    """None if the line does not head a table against frequency."""
    if not (match := _FREQUENCY.match(text)):
        return None
    # A spreadsheet doubles the quotes within a cell.
    rest = re.sub('"+', '"', text[match.end() :][:_LONGEST_HEADING].strip())
    # The quote that closes the frequency's own cell, and the separator after it.
    rest = rest.lstrip('"') if '"' in match[0] else rest
    cells = (quoted or bare for quoted, bare in _CELL.findall(rest.lstrip(" \t;,")))
    labels = [_read_label(cell.strip(" ,")) for cell in cells if cell.strip(" ,\t;")]
    return Heading(match[1] and match[1].lower(), tuple(labels))


def other_axis(text: str) -> str | None:
    """The first heading of a table against something else, such as `Time / ns`."""
    match = _OTHER_AXIS.match(text)
    return match[1] if match else None


def _read_label(cell: str) -> Label:
    text = cell[:_LONGEST_LABEL]
    # A run's parameters, such as "(gain=2, phase=90)", say nothing of the quantity.
    words = re.sub(r"\([^()]*=[^()]*\)", "", text.lower())
    if channel := re.match(rf"\|?({CHANNEL_PATTERN})", words, re.IGNORECASE | re.ASCII):
        quantity: str | None = str(parse_channel(channel[1]))
    else:
        quantity = next((name for name, sign in _QUANTITIES if re.search(sign, words)), None)
    part: Part = next((part for part, sign in _PARTS if re.search(sign, words)), "unstated")
    if re.search(r"(?<![a-z])dbi?(?![a-z])", words):
        scale: str | None = "db"
    elif re.search(r"(?<![a-z])rad(?:ians?)?[\])]?$", words):
        scale = "radians"
    else:
        scale = "linear" if re.search(r"\blinear\b", words) else None
    return Label(text, quantity, part, scale)
