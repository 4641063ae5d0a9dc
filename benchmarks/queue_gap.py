"""The time that the queue wastes between two points, beside pueue's between two jobs.

Both work through 40 queued jobs that last from 20 to 320 ms, since pueue looks at its jobs every
300 ms and any one length would favour a side. The figures are medians.

- pueue: from a job's last command to the next job's first.
- Between points: from the return of one point's `collect` to the call of the next one's `build`.
- Between solves: by the stand-in's own log. This adds the engine's work, which pueue has no
  counterpart of: seeing the end, saving, reading and closing a project, and building the next.
"""

import json
import os
import statistics
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

from benchmarks.comparison import Comparison
from tests.crash import tripwire
from tests.interop.toolbox import conda_env
from tests.support.cst import StandIn
from tests.support.daemon import Daemon, wait_until
from tests.support.tasks import sweep_task

_PUEUE_VERSION = "4.0.3"
_JOBS_S = [0.02 + 0.3 * n / 40 for n in range(40)]


def measure() -> list[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        points_ms, solves_ms = _our_gaps_ms(Path(folder))
        pueue_ms = _pueue_gap_ms(Path(folder))
    beside = (pueue_ms, f"pueue {_PUEUE_VERSION} between jobs", "ms")
    return [
        Comparison("from a point's end to the next one's start", points_ms, *beside, 1 / 5),
        Comparison("from a solve's end to the next one's start", solves_ms, *beside, None),
    ]


def _our_gaps_ms(folder: Path) -> tuple[float, float]:
    cst = StandIn(folder / "cst", solve_seconds=0, samples=201)
    try:
        for nth, seconds in enumerate(_JOBS_S, 1):
            cst.on_call(call="start_solver", nth=nth, options={"solve_seconds": seconds})
        with Daemon(folder / "home", folder, cst.env, command=tripwire.WIRED).start() as daemon:
            task = sweep_task(range(40, 40 + len(_JOBS_S)))
            times_s = tripwire.moments_of(daemon, lambda: daemon.call("run", task=task))
    finally:
        cst.kill()
    points = [
        (times_s[f"before call build {n}"], times_s[f"after call collect {n}"])
        for n in range(1, len(_JOBS_S) + 1)
    ]
    return _gap_ms(points), _gap_ms([(solve["start"], solve["end"]) for solve in cst.solves()])


def _pueue_gap_ms(folder: Path) -> float:
    programs = conda_env("pueue", f"pueue={_PUEUE_VERSION}") / "bin"
    config, socket, stamps = folder / "pueue.yml", folder / "pueue.socket", folder / "stamps"
    shared = {"pueue_directory": folder, "runtime_directory": folder, "unix_socket_path": socket}
    config.write_text(json.dumps({"shared": shared}, default=str))
    quietly = {"env": os.environ | {"PUEUE_CONFIG_PATH": str(config)}, "stdout": subprocess.DEVNULL}

    def pueue(*arguments: str) -> None:
        subprocess.run([programs / "pueue", *arguments], check=True, cwd=folder, **quietly)

    with subprocess.Popen([programs / "pueued"], **quietly) as daemon:
        try:
            wait_until(socket.exists)
            pueue("pause")
            for seconds in _JOBS_S:
                pueue("add", f"date +%s.%N >> stamps; sleep {seconds:.3f}; date +%s.%N >> stamps")
            pueue("start")
            wait_until(lambda: stamps.exists() and len(_numbers(stamps)) == 2 * len(_JOBS_S))
        finally:
            daemon.kill()
    times_s = _numbers(stamps)
    return _gap_ms(list(zip(times_s[::2], times_s[1::2], strict=True)))


def _numbers(path: Path) -> list[float]:
    return [float(word) for word in path.read_text().split()]


def _gap_ms(spans_s: list[tuple[float, float]]) -> float:
    return 1000 * statistics.median(start - end for (_, end), (start, _) in pairwise(spans_s))
