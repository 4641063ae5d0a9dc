"""What every engine and every file reader yields. Importing this loads no NumPy."""

from typing import Any, Literal

from msgspec import Struct


class ChannelPort(Struct, frozen=True, kw_only=True):
    """One mode of one port."""

    label: str
    """As CST spells it inside a channel's name: "1", "2(1)", "Zmax(2)"."""
    kind: Literal["discrete", "waveguide", "floquet", "unknown"]
    reference_ohm: tuple[list[float], list[float]] | None = None
    """Real and imaginary parts at each frequency; None where the source does not say."""


class Channel(Struct, frozen=True, kw_only=True):
    """The linear, complex wave ratio "S<output>,<input>", with time dependence exp(+jwt)."""

    output: str
    input: str
    real: list[float]
    imag: list[float]


class SParameters(Struct, frozen=True, kw_only=True):
    """The content of an S-parameter file, as JSON. Channels that were not solved are absent."""

    frequency_ghz: list[float]
    ports: list[ChannelPort]
    channels: list[Channel]


class FarfieldFile(Struct, frozen=True, kw_only=True):
    """One monitor under one excitation, in CST's far-field source format (`.ffs` 3.0)."""

    file: str
    name: str
    """As in CST's result tree: "farfield (f=2.4) [1]"."""
    frequency_ghz: float


class SolveOutput(Struct, frozen=True, kw_only=True):
    """A finished solve. File names are relative to the folder that it was collected in."""

    engine: str
    engine_version: str
    s_parameters: str | None
    farfields: tuple[FarfieldFile, ...] = ()
    log: str | None = None
    project: str | None = None
    """The solved `.cst`; its folder lies beside it."""
    failed_checks: tuple[str, ...] = ()
    """Why the numbers cannot be trusted. Any entry makes the result INVALID."""
    converged: bool | None = None
    warnings: tuple[str, ...] = ()
    observables: dict[str, Any] = {}
    """What only the engine knows, such as `mesh_timeline`, under the names that users see."""
