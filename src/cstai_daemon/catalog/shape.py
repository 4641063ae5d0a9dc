"""Every way in which a JSON value misses a type, where msgspec stops at the first."""

from collections.abc import Iterator
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from cstai_daemon.core.spelling import did_you_mean


def shape_faults(value: Any, expected: Any, where: str = "") -> Iterator[str]:
    """Faults as `records[3].cors: what is wrong`. They name keys and never quote a value."""
    try:
        msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        inner = _inner_faults(value, _bare(expected), where)
        yield next(inner, None) or f"{where or 'the root'}: {error}"
        yield from inner


def _inner_faults(value: Any, expected: Any, where: str) -> Iterator[str]:
    if get_origin(expected) is Literal:
        yield f"{where}: must be one of {', '.join(get_args(expected))}"
    elif get_origin(expected) is tuple and isinstance(value, list):
        for position, item in enumerate(value):
            yield from shape_faults(item, get_args(expected)[0], f"{where}[{position}]")
    elif hasattr(expected, "__struct_fields__") and isinstance(value, dict):
        prefix = f"{where}." if where else ""
        fields = _fields(expected)
        for key, field in fields.items():
            if key in value:
                yield from shape_faults(value[key], field.type, prefix + key)
            elif field.required:
                yield f"{prefix}{key}: is missing"
        for key in value:
            if key not in fields:
                yield f"{prefix}{repr(key[:80])[1:-1]}: unknown key.{did_you_mean(key, fields)}"


@cache
def _fields(struct: Any) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(struct)}


def _bare(expected: Any) -> Any:
    """The type without its constraints and its `| None`."""
    if get_origin(expected) in (Annotated, Union, UnionType):
        return _bare(next(member for member in get_args(expected) if member is not NoneType))
    return expected
