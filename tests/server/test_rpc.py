"""JSON-RPC 2.0 over a real endpoint. The first cases are section 7 of its specification."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cstai_daemon.core.errors import InputError
from cstai_daemon.core.home import Home
from tests.support.wire import Wire, line, serving


async def subtract(minuend, subtrahend):
    return minuend - subtrahend


async def add(*numbers):
    return sum(numbers)


async def get_data():
    return ["hello", 5]


async def echo(**params):
    return params


async def crash():
    raise KeyError("a private path")


async def refuse():
    raise InputError("INVALID_ARGUMENT", "no such thing")


async def unencodable():
    return object()


METHODS = {f.__name__: f for f in (subtract, get_data, echo, crash, refuse, unencodable)}
METHODS |= dict.fromkeys(("sum", "update", "notify_hello", "notify_sum"), add)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with serving(Home(tmp_path_factory.mktemp("home")), METHODS) as server:
        yield server.listener.address


def rpc(**members):
    return {"jsonrpc": "2.0", **members}


def failure(code, message, id=None):
    return rpc(error={"code": code, "message": message}, id=id)


PARSE_ERROR = failure(-32700, "Parse error")
INVALID = failure(-32600, "Invalid Request")
EXAMPLES = [
    (rpc(method="subtract", params=[42, 23], id=1), rpc(result=19, id=1)),
    (rpc(method="subtract", params=[23, 42], id=2), rpc(result=-19, id=2)),
    (rpc(method="subtract", params={"subtrahend": 23, "minuend": 42}, id=3), rpc(result=19, id=3)),
    (rpc(method="subtract", params={"minuend": 42, "subtrahend": 23}, id=4), rpc(result=19, id=4)),
    (rpc(method="update", params=[1, 2, 3, 4, 5]), None),
    (rpc(method="foobar"), None),
    (rpc(method="foobar", id="1"), failure(-32601, "Method not found", "1")),
    ('{"jsonrpc": "2.0", "method": "foobar, "params": "bar", "baz]', PARSE_ERROR),
    (rpc(method=1, params="bar"), INVALID),
    (
        '[{"jsonrpc": "2.0", "method": "sum", "params": [1,2,4], "id": "1"},'
        '{"jsonrpc": "2.0", "method"]',
        PARSE_ERROR,
    ),
    ([], INVALID),
    ([1], [INVALID]),
    ([1, 2, 3], [INVALID] * 3),
    (
        [
            rpc(method="sum", params=[1, 2, 4], id="1"),
            rpc(method="notify_hello", params=[7]),
            rpc(method="subtract", params=[42, 23], id="2"),
            {"foo": "boo"},
            rpc(method="foo.get", params={"name": "myself"}, id="5"),
            rpc(method="get_data", id="9"),
        ],
        [
            rpc(result=7, id="1"),
            rpc(result=19, id="2"),
            INVALID,
            failure(-32601, "Method not found", "5"),
            rpc(result=["hello", 5], id="9"),
        ],
    ),
    ([rpc(method="notify_sum", params=[1, 2, 4]), rpc(method="notify_hello", params=[7])], None),
]


def without_data(reply):
    """`error.data` is the server's to choose."""
    for member in reply if isinstance(reply, list) else [reply]:
        member.get("error", {}).pop("data", None)
    return reply


@pytest.mark.parametrize(("sent", "expected"), EXAMPLES)
def test_the_specifications_examples(address, sent, expected):
    with Wire(address) as wire:
        wire.send((sent if isinstance(sent, str) else json.dumps(sent)).encode() + b"\n")
        if expected is not None:
            assert without_data(wire.reply()) == expected
        assert wire.ask(line("get_data", id="next"))["id"] == "next"


def test_a_bom_crlf_and_blank_lines_change_nothing(address):
    request = json.dumps(rpc(method="echo", params={"名": "µ"}, id=None), ensure_ascii=False)
    with Wire(address) as wire:
        reply = wire.ask(f"\r\n\n\ufeff{request}\r\n".encode())
    assert reply == rpc(result={"名": "µ"}, id=None)


def test_a_request_may_arrive_a_byte_at_a_time(address):
    with Wire(address) as wire:
        for byte in line("echo", a=1):
            wire.send(bytes([byte]))
        assert wire.reply()["result"] == {"a": 1}


def test_wrong_parameters_are_invalid_params(address):
    with Wire(address) as wire:
        reply = wire.ask(json.dumps(rpc(method="echo", params=[1], id=1)).encode() + b"\n")
    assert reply["error"]["code"] == -32602


@pytest.mark.parametrize("method", ["crash", "unencodable"])
def test_our_own_fault_is_an_internal_error_that_reveals_nothing(address, method):
    with Wire(address) as wire:
        assert wire.ask(line(method)) == failure(-32603, "Internal error", 1)


def test_a_refusal_carries_its_envelope(address):
    with Wire(address) as wire:
        error = wire.ask(line("refuse"))["error"]
    assert (error["code"], error["data"]["error_type"]) == (-32000, "INVALID_ARGUMENT")


@pytest.mark.parametrize("value", [b"NaN", b"1e999", b'"\xff"', b'"\\ud800"'])
def test_what_is_not_json_text_is_a_parse_error(address, value):
    with Wire(address) as wire:
        error = wire.ask(line("echo", a=0).replace(b": 0", b": " + value))["error"]
    assert (error["code"], error["data"]["error_type"]) == (-32700, "MALFORMED_REQUEST")


def nested(depth):
    return b'{"jsonrpc":"2.0","id":1,"method":"echo","params":{"a":%s}}\n' % (
        b"[" * (depth - 2) + b"]" * (depth - 2)
    )


def padded(size):
    empty = line("sum")[:-1]
    return empty + b" " * (size - len(empty)) + b"\n"


def batch(length):
    return b"[" + b",".join([line("sum")[:-1]] * length) + b"]\n"


@pytest.mark.parametrize(
    ("make", "limit", "named"),
    [(nested, 64, "limit of 64"), (padded, 16 << 20, "16 MiB"), (batch, 100, "limit of 100")],
)
def test_each_limit_is_exact_named_and_leaves_the_connection_usable(address, make, limit, named):
    with Wire(address) as wire:
        assert "error" not in wire.ask(make(limit))
        for size in (limit + 1, limit * 2):
            refusal = wire.ask(make(size))["error"]["data"]
            assert refusal["error_type"] == "LIMIT_EXCEEDED"
            assert named in refusal["message"]
        assert wire.ask(line("echo", a=1))["result"] == {"a": 1}


@given(st.binary(max_size=200))
def test_any_bytes_are_answered_with_an_error(address, noise):
    with Wire(address) as wire:
        reply = wire.ask(b"{" + noise.replace(b"\n", b"") + b"\n")
    assert reply["error"]["code"] in (-32700, -32600)
