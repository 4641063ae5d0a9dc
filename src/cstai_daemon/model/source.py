"""A model as its author stored it, before anything is evaluated."""

from msgspec import Struct

# A number, or an expression in CST's syntax.
ParameterValue = float | str


class Block(Struct, frozen=True):
    """One history entry."""

    name: str
    code: str


class ModelSource(Struct, frozen=True, kw_only=True):
    """History and parameters from a fixture or a `.cst` project. Stored with each run."""

    blocks: tuple[Block, ...]
    parameters: dict[str, str] = {}
    """Expressions by name, in the model's own spelling and order."""
    project_path: str | None = None
    """The `.cst` file, if the model is one. Once a run is submitted, our snapshot of it."""
    encrypted: bool = False
    """The project's history cannot be read, so `blocks` and `parameters` are empty."""


class Edits(Struct, frozen=True, kw_only=True):
    """What a task changes in its model for one point."""

    parameters: dict[str, ParameterValue] = {}
    extra_blocks: tuple[Block, ...] = ()
    band_ghz: tuple[float, float] | None = None
    farfield_ghz: tuple[float, ...] = ()
    """Far-field monitors to add."""
