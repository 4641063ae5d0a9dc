"""JSON-RPC 2.0 on jsonrpcserver.

We call its dispatcher for one request at a time. Its front door rejects a whole batch for one bad
member, and runs methods in tasks of its own, whose cancellation would pierce anyio's shields.
"""

import codecs
import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

import msgspec
import structlog
from jsonrpcserver import Error, Result, Success, codes
from jsonrpcserver.async_dispatcher import dispatch_request
from jsonrpcserver.dispatcher import create_request, to_response
from jsonrpcserver.response import to_serializable_one
from jsonrpcserver.sentinels import NOCONTEXT

from cstai_daemon.core.errors import CstAiError, InputError
from cstai_daemon.core.json_text import check_depth

Method = Callable[..., Awaitable[object]]

MAX_BATCH = 100

log = structlog.get_logger()


class _Request(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    method: str
    params: list[Any] | dict[str, Any] = []
    id: str | int | float | None = None


def decode(line: bytes) -> Any:
    """The line's JSON value, or an `InputError` for `refusal`."""
    check_depth(line, "the request")
    try:
        message = msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8))
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise InputError("MALFORMED_REQUEST", str(error), stage="VALIDATION") from None
    if isinstance(message, list) and len(message) > MAX_BATCH:
        raise InputError("LIMIT_EXCEEDED", f"the batch is over the limit of {MAX_BATCH} requests")
    return message


def refusal(error: CstAiError) -> bytes:
    """The reply to a request that we did not read, and whose id we therefore do not know."""
    if error.code == "MALFORMED_REQUEST":
        return _error(codes.ERROR_PARSE_ERROR, "Parse error", data=error.envelope())
    return _error(codes.ERROR_SERVER_ERROR, error.message, data=error.envelope())


def wants_reply(message: Any) -> bool:
    members = message if isinstance(message, list) else [message]
    return any(isinstance(member, dict) and "id" in member for member in members)


class Dispatcher:
    def __init__(self, methods: Mapping[str, Method]) -> None:
        """A method returns what msgspec can encode, or raises `CstAiError`."""
        self._methods = {name: _guarded(name, method) for name, method in methods.items()}

    async def answer(self, message: Any) -> bytes | None:
        """The encoded reply, if one is due. A batch is performed in order."""
        if not (isinstance(message, list) and message):
            return await self._answer_one(message)
        replies = [reply for member in message if (reply := await self._answer_one(member))]
        return b"[" + b",".join(replies) + b"]" if replies else None

    async def _answer_one(self, member: Any) -> bytes | None:
        try:
            msgspec.convert(member, _Request)
        except msgspec.ValidationError as error:
            return _error(codes.ERROR_INVALID_REQUEST, "Invalid Request", data=str(error))
        request, result = await dispatch_request(self._methods, NOCONTEXT, create_request(member))
        if "id" not in member:
            return None
        return msgspec.json.encode(to_serializable_one(to_response(request, result)))


def _guarded(name: str, method: Method) -> Callable[..., Any]:
    async def call(*args: Any, **kwargs: Any) -> Result:
        try:
            try:
                return Success(_encoded(await method(*args, **kwargs)))
            except CstAiError as error:
                return Error(codes.ERROR_SERVER_ERROR, error.message, _encoded(error.envelope()))
        except Exception:
            log.exception("request.crashed", method=name)
            return Error(codes.ERROR_INTERNAL_ERROR, "Internal error")

    # jsonrpcserver checks the parameters against this, and would work it out for each request.
    call.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    return call


def _encoded(value: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(value))


def _error(code: int, message: str, data: object) -> bytes:
    error = {"code": code, "message": message, "data": data}
    return msgspec.json.encode({"jsonrpc": "2.0", "error": error, "id": None})
