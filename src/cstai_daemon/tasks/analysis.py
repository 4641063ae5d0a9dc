"""The keys of `spec` that ask questions of a result. None of them enters a solve's key."""

from typing import Literal

from msgspec import Struct

ExtractMode = Literal["floquet_rta", "radiator", "s_parameters"]
AnalyzeMode = Literal["floquet_resonance", "return_loss"]


class FarfieldRequest(Struct, frozen=True, kw_only=True):
    """Angles are (start, stop, step) in degrees, stop included."""

    tree_path: str
    name: str
    theta: tuple[float, float, float]
    phi: tuple[float, float, float]
    monitor_frequency_ghz: float


class AnalysisSpec(Struct, frozen=True, kw_only=True):
    """Each field is a key of `spec` that a point may override. None follows from the data.

    The planner builds this with `msgspec.convert`, so a `ValueError` from `__post_init__` reaches
    the user as a fault in `spec`.
    """

    extract_mode: ExtractMode | None = None
    analyze_mode: AnalyzeMode | None = None
    incident_mode: str | None = None
    farfield: FarfieldRequest | None = None
