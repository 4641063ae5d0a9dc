"""A `.cst` project's history, parameters and resolved ports, read without CST."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from cstai_daemon.core.errors import InputError
from cstai_daemon.model import vectors
from cstai_daemon.model.container import MAX_MEMBER_BYTES, Container
from cstai_daemon.model.geometry import Vector
from cstai_daemon.model.parameters import expression_text
from cstai_daemon.model.project_files import project_folder
from cstai_daemon.model.replay.setup import FACES
from cstai_daemon.model.source import Block, ModelSource, ResolvedPort

HISTORY_JSON = "Model/3D/ModelHistory.json"
HISTORY_TEXT = "Model/3D/Model.mod"
PARAMETERS_JSON = "Model/Parameters.json"
PARAMETERS_TEXT = "Model/3D/Model.par"

_T = TypeVar("_T")
_SCRAMBLED = re.compile(r'^[ \t]*Scrambled[ \t]*"', re.MULTILINE | re.IGNORECASE)
_PORT_SECTION = re.compile(r"\[(DISCRETEEDGE|DISCRETEFACE|WAVEGUIDE): (\d{1,9})\]([^\[]*)")


class _Entry(msgspec.Struct):
    caption: str = ""
    code: list[str] = []


class _History(msgspec.Struct):
    history: list[_Entry] | None = None


class _Parameter(msgspec.Struct):
    name: str
    value: str | float = ""
    expr: str = ""


class _Parameters(msgspec.Struct):
    parameters: list[_Parameter] | None = None


def read_project(path: Path, code: str = "MODEL_INVALID") -> ModelSource:
    """A damaged file is an `InputError` with `code`. `path` must be absolute."""
    container = Container(path, code)
    blocks = () if container.encrypted else tuple(_blocks(container, code))
    if container.encrypted or any(_SCRAMBLED.search(block.code) for block in blocks):
        return ModelSource(blocks=(), project_path=str(path), encrypted=True)
    return ModelSource(
        blocks=blocks,
        parameters=dict(_parameters(container, code)),
        project_path=str(path),
        folder=str(path.parent),
        resolved_ports=_resolved_ports(project_folder(path) / "ModelCache" / "Model.mif"),
    )


def _text(content: bytes) -> str:
    """Old releases write the machine's code page. That touches only names and comments, and
    escapes keep different names different."""
    return content.decode("utf-8-sig", "backslashreplace")


def _json(container: Container, name: str, shape: type[_T], code: str) -> _T:
    try:
        return msgspec.json.decode(_text(container.read(name)), type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        hint = "Open the project in CST and save it again."
        raise InputError(code, f"{name} in {container.path}: {error}", hint=hint) from None


def _blocks(container: Container, code: str) -> Iterator[Block]:
    if HISTORY_JSON in container.members:
        for entry in _json(container, HISTORY_JSON, _History, code).history or ():
            yield Block(entry.caption, "\n".join(entry.code))
    elif HISTORY_TEXT in container.members:
        text = _text(container.read(HISTORY_TEXT)).replace("\r\n", "\n")
        header, *entries = re.split(r"(?m)^'@ ?", text)
        if re.search(r"(?m)^[ \t]*[^'\s]", header):
            yield Block("before the first block", header)
        for entry_text in entries:
            caption, _, body = entry_text.partition("\n")
            # Without CST's version stamp, lines are numbered as in its history list.
            yield Block(caption.strip(), re.sub(r"\A\s*('\[VERSION\].*\n)?", "", body).rstrip())
    else:
        hint = "Use a project with a 3D model, saved by CST 2012 or later."
        raise InputError(code, f"{container.path} holds no 3D model history", hint=hint)


def _parameters(container: Container, code: str) -> Iterator[tuple[str, str]]:
    if PARAMETERS_JSON in container.members:
        for entry in _json(container, PARAMETERS_JSON, _Parameters, code).parameters or ():
            if entry.name:
                yield entry.name, expression_text(entry.expr or entry.value)
    elif PARAMETERS_TEXT in container.members:
        for row in container.read(PARAMETERS_TEXT).splitlines():
            if name := _text(row[:256]).strip():
                yield name, _text(row[257:513]).strip()


def _resolved_ports(cache: Path) -> dict[int, ResolvedPort]:
    """The cache is a convenience: without it, or without a port in it, recorded points are tried."""
    if not cache.is_file() or cache.stat().st_size > MAX_MEMBER_BYTES:
        return {}
    ports = {}
    for kind, number, section in _PORT_SECTION.findall(_text(cache.read_bytes())):
        try:
            ports[int(number)] = _waveguide(section) if kind == "WAVEGUIDE" else _discrete(section)
        except ValueError:
            continue
    return ports


def _discrete(section: str) -> ResolvedPort:
    first, second = (_vector(_values(section, rf"\.SetP{n} (.*)")[1:]) for n in (1, 2))
    return ResolvedPort(first, second)


def _waveguide(section: str) -> ResolvedPort:
    transform = _values(section, r"\(TRANSFORM\)([^(]*)")
    if tuple(_vector(transform[row : row + 3]) for row in (0, 3, 6)) != vectors.AXES:
        raise ValueError("no sample shows whether a turned port's matrix is by rows or columns")
    spans = (_values(section, rf"\.{axis}range (.*)") for axis in "XYZ")
    low, high = (
        vectors.add(_vector(list(c)), _vector(transform[9:])) for c in zip(*spans, strict=True)
    )
    (orientation,) = _values(section, r"\.Orientation (.*)")
    return ResolvedPort(low, high, FACES[list(map(str, FACES)).index(orientation)])


def _values(section: str, pattern: str) -> list[str]:
    found = re.search(pattern, section)
    return re.findall(r'"([^"]*)"', found[1]) if found else []


def _vector(texts: list[str]) -> Vector:
    # Through JSON, which has no "nan" or "inf". Its errors are ValueErrors.
    return vectors.vector(msgspec.json.decode(text, type=float) for text in texts)
