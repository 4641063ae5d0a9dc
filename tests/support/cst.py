"""The CST stand-in of `tests/doubles`, as fixtures, and a small model to solve on it."""

import json
import os
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from cstai_daemon.core import process
from tests.doubles.python_cst_libraries.cst import _wire

RUN_CST = Path(__file__).parents[1] / "doubles" / "run_cst.py"

DIPOLE = {
    "parameters": {"length": 50, "gap": 1, "radius": "gap/4"},
    "command_blocks": {
        "units": 'With Units\n.SetUnit "Length", "mm"\n.SetUnit "Frequency", "GHz"\nEnd With',
        "band": 'Solver.FrequencyRange "1", "5"',
        "space": 'Background.Type "Normal"\n'
        + "\n".join(f'Boundary.{a}{end} "expanded open"' for a in "XYZ" for end in ("min", "max")),
        "arms": "\n".join(
            f'With Cylinder\n.Reset\n.Name "{name}"\n.Component "dipole"\n.Material "PEC"\n'
            f'.OuterRadius "radius"\n.InnerRadius "0"\n.Axis "z"\n.Zrange {span}\n'
            '.Xcenter "0"\n.Ycenter "0"\n.Segments "0"\n.Create\nEnd With'
            for name, span in [("upper", '"gap/2", "length/2"'), ("lower", '"-length/2", "-gap/2"')]
        ),
        "port": 'With DiscretePort\n.Reset\n.PortNumber "1"\n.Type "SParameter"\n.Impedance "50"\n'
        '.SetP1 "False", "0", "0", "-gap/2"\n.SetP2 "False", "0", "0", "gap/2"\n.Create\nEnd With',
    },
}
"""A fixture with one port, from 1 to 5 GHz. On the stand-in, S11 dips to -20 dB at `dipole_ghz`."""


def dipole_ghz(length_mm):
    """Where the dipole is half a wavelength long. Valid from 31 to 149 mm."""
    return 299.792458 / (2 * length_mm)


class StandIn:
    """A running stand-in. Each method of `Control` in `stand_in/control.py` is also one of its own:

    `cst.configure(failure="No licence")`, `cst.on_call(nth=7, kill_pid=daemon.pid)`,
    `cst.on_call(call="start_solver", dialog="Licence")`, `cst.answer_dialog()`,
    `cst.finish_solves()`, `cst.person_opens(path)`, `cst.state()["open_projects"]` ...
    """

    def __init__(self, folder, solve_seconds, samples):
        self.folder = folder
        self._arguments = [f"--solve-seconds={solve_seconds}", f"--samples={samples}"]
        self._start()

    def _start(self):
        command = [sys.executable, RUN_CST, "--foreground", f"--folder={self.folder}"]
        self._child = subprocess.Popen([*command, *self._arguments], stdout=subprocess.PIPE)
        with self._child.stdout as output:
            started = json.loads(output.readline())
        self.pid, self.env, self.log = started["pid"], started["env"], Path(started["log"])
        self._process = process.identify(self.pid)

    def kill(self):
        process.kill(self._process)
        self._child.wait()

    def restart(self):
        """A new process, under the same `env` and `log`, with no options or mishaps."""
        self.kill()
        self._start()

    def solves(self):
        """The finished solves that clients started, failed ones too. Aborted ones are absent."""
        return [solve for solve in _read_lines(self.log) if solve["by"] == "client"]

    def violations(self):
        """Overlapping solves, touched foreign projects, unknown calls, wrong orders."""
        return _read_lines(self.folder / "violations.jsonl")

    def call_count(self, name=None):
        calls = self.state()["calls"]
        return calls.get(name, 0) if name else sum(calls.values())

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(self._control, name)

    def _control(self, name, /, *args, **kwargs):
        args = [os.fspath(arg) if isinstance(arg, Path) else arg for arg in args]
        with closing(_wire.Connection(_wire.live_ports(self.folder)[self.pid])) as connection:
            return connection.call("control", None, name, *args, **kwargs)


def _read_lines(path):
    whole_lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in whole_lines]


@pytest.fixture
def start_cst(tmp_path_factory):
    """Starts stand-ins. One started `beside` another is a second instance on the same machine."""
    started = []

    def start(solve_seconds=0.02, samples=201, beside=None, **options):
        folder = beside.folder if beside else tmp_path_factory.mktemp("cst")
        started.append(StandIn(folder, solve_seconds, samples))
        if options:
            started[-1].configure(**options)
        return started[-1]

    yield start
    for stand_in in started:
        stand_in.kill()


@pytest.fixture
def cst(start_cst):
    return start_cst()


@pytest.fixture
def use_cst(monkeypatch):
    """Points engines that run in the test's own process at a stand-in."""

    def use(stand_in):
        for name, value in stand_in.env.items():
            monkeypatch.setenv(name, value)

    return use
