"""What a reader of exports hands back."""

from dataclasses import dataclass, field

from cstai_daemon.results.formats.ffs import FarfieldSource
from cstai_daemon.results.network import Network
from cstai_daemon.results.neutral import Curve, PatternTable


@dataclass(frozen=True)
class Reading:
    """One result within a file."""

    content: Network | Curve | PatternTable | FarfieldSource
    label: str = ""
    parameters: dict[str, float | str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
