"""What reaching the daemon costs, and what the daemon itself weighs.

Every request is a `status` of a finished run. Times are medians, taken in turns with the baseline.

- Bridge: the whole process, beside `python -c pass`. Both have their bytecode cached.
- Round trip: one open connection, beside servers that send the same line back over the same kind
  of socket. The target's echo runs on the daemon's event loop library; a blocking one is shown too.
- Memory: the resident size of the daemon after the run, and its growth over 100,000 requests on
  1,000 connections, after 2,000 to warm up.
"""

import base64
import json
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from benchmarks.comparison import Comparison
from benchmarks.timing import medians_ms
from tests.support.daemon import Daemon
from tests.support.wire import line

_BRIDGE = Path(__file__).parents[1] / "bridge" / "cst_ai_tool.py"
_ANYIO_ECHO = """
import anyio, sys
async def main():
    listener = await anyio.create_unix_listener(sys.argv[1])
    print(flush=True)
    client = await listener.accept()
    async for chunk in client:
        await client.send(chunk)
anyio.run(main)
"""
_BLOCKING_ECHO = """
import socket, sys
listener = socket.create_server(sys.argv[1], family=socket.AF_UNIX)
print(flush=True)
client, _ = listener.accept()
while chunk := client.recv(65536):
    client.sendall(chunk)
"""


def measure() -> list[Comparison]:
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder, "home"), folder) as daemon:
        run_id = _finished_run(daemon.start())
        idle = Comparison("idle daemon", _resident_mb(daemon), 80, "limit", "MB", 1)
        request = line("status", run_id=run_id, client="bench", cwd=folder)
        times = [_bridge(daemon, run_id), *_round_trips(daemon, request)]
        return [*times, idle, _growth(daemon, request)]


def _finished_run(daemon: Daemon) -> str:
    (daemon.cwd / "dip.s1p").write_text("# GHz S DB R 50\n1 -1 0\n2 -20 0\n3 -2 0\n")
    task = {
        "task_id": "dip",
        "task_kind": "LOAD_EXISTING_RESULT",
        "stages": ["EXTRACT", "ANALYZE", "REPORT"],
        "solve_policy": "FORBID",
        "output_dir": "out",
        "spec": {"existing_project": "dip.s1p"},
    }
    envelope = daemon.call("run", task=task)
    assert envelope["execution_status"] == "COMPLETED", envelope
    return envelope["run_id"]


def _bridge(daemon: Daemon, run_id: str) -> Comparison:
    env = daemon.env | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{daemon.cwd}/pyc"}
    request = base64.b64encode(json.dumps({"run_id": run_id}).encode())

    def python(*arguments: str | bytes | Path) -> Callable[[], bytes]:
        return lambda: subprocess.check_output([sys.executable, *arguments], env=env)

    bridge = python(_BRIDGE, "status", request)
    assert json.loads(bridge())["ok"]
    ours_ms, empty_ms = medians_ms([bridge, python("-c", "pass")], rounds=100, repeats=1)
    return Comparison("a whole bridge call", ours_ms, empty_ms, "an empty Python", "ms", 3)


def _round_trips(daemon: Daemon, request: bytes) -> list[Comparison]:
    with ExitStack() as stack:
        addresses = [daemon.call("daemon.info")["address"]]
        for code in (_ANYIO_ECHO, _BLOCKING_ECHO):
            addresses.append(address := str(daemon.cwd / f"echo{len(addresses)}"))
            command = [sys.executable, "-c", code, address]
            stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)).stdout.readline()
        trips = [stack.enter_context(_connected(address, request)) for address in addresses]
        ours_ms, echo_ms, blocking_ms = medians_ms(trips, rounds=20, repeats=200)
    return [
        Comparison("`status` round trip", ours_ms, echo_ms, "a raw echo on anyio", "ms", 10),
        Comparison("`status` round trip", ours_ms, blocking_ms, "a blocking echo", "ms", None),
    ]


def _growth(daemon: Daemon, request: bytes) -> Comparison:
    address = daemon.call("daemon.info")["address"]

    def resident_after(connections: int) -> float:
        for _ in range(connections):
            with _connected(address, request) as trip:
                assert all(b'"COMPLETED"' in trip() for _ in range(100))
        return _resident_mb(daemon)

    before_mb = resident_after(20)
    growth_mb = resident_after(1000) - before_mb
    return Comparison("daemon growth over 100,000 requests", growth_mb, 5, "limit", "MB", 1)


@contextmanager
def _connected(address: str, request: bytes) -> Iterator[Callable[[], bytes]]:
    with socket.socket(socket.AF_UNIX) as client, client.makefile("rb") as replies:
        client.connect(address)

        def trip() -> bytes:
            client.sendall(request)
            return replies.readline()

        yield trip


def _resident_mb(daemon: Daemon) -> float:
    return psutil.Process(daemon.pid).memory_info().rss / 1e6
