"""The `cstai` command, in the test's own process or in a real one, and a daemon to aim it at."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from cstai_daemon.cli import main
from tests.support.cst import DIPOLE, StandIn
from tests.support.daemon import Daemon, wait_until


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def field(self, name):
        """The value on the first line that starts with that name."""
        lines = (line for line in self.out.splitlines() if line.startswith(f"{name}  "))
        return next(lines).removeprefix(name).strip()

    def table(self, first_heading):
        """The rows of the table that starts with that heading, if no cell holds two spaces."""
        lines = [[c.strip() for c in x.split("  ") if c.strip()] for x in self.out.splitlines()]
        start = next(at for at, cells in enumerate(lines) if cells[:1] == [first_heading])
        end = [*lines, []].index([], start)
        return [dict(zip(lines[start], cells, strict=True)) for cells in lines[start + 1 : end]]


@pytest.fixture(scope="module")
def _shared_lab(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    cst = StandIn(tmp_path_factory.mktemp("cst"), solve_seconds=0.02, samples=201)
    try:
        with Daemon(home, home, cst.env).start() as daemon:
            daemon.cst = cst
            yield daemon
    finally:
        cst.kill()


@pytest.fixture
def lab(_shared_lab, tmp_path, monkeypatch):
    """A module's daemon, with the stand-in as `.cst`. We are in a folder with `dipole.json`.

    Its solve cache lasts for the module, so each test solves lengths of its own.
    """
    daemon = _shared_lab
    daemon.cwd = tmp_path
    for name, value in {**daemon.cst.env, "CST_AI_HOME": daemon.home.root}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CST_AI_CLIENT", "test")
    monkeypatch.chdir(tmp_path)
    Path("dipole.json").write_text(json.dumps(DIPOLE))
    yield daemon
    if not daemon.pid:
        daemon.start()
    for run in daemon.call("queue.overview")["runs"]:
        daemon.call("cancel", run_id=run["run_id"], force=True)
    wait_until(lambda: not daemon.call("queue.overview")["runs"])
    daemon.call("queue.resume")
    daemon.cst.configure(solve_seconds=0.02, failure=None, converges=True)


@pytest.fixture
def cstai(capsys, monkeypatch, tmp_path_factory):
    """Runs the command in this process, which spares a Python start for each call."""
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run(*words):
        assert Path(os.environ["CST_AI_HOME"]).is_relative_to(tmp_path_factory.getbasetemp())
        return Outcome(main([str(word) for word in words]), *capsys.readouterr())

    return run


@pytest.fixture
def spawn_cstai():
    """Starts the command in a process of its own, with pipes unless told otherwise."""
    children = []

    def spawn(*words, **options):
        if sys.platform != "win32":  # A background job inherits an ignored SIGINT.
            options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", "cstai_daemon.cli", *words]
        children.append(subprocess.Popen(command, **pipes | options))
        return children[-1]

    yield spawn
    for child in children:
        with child:
            child.kill()


def outcome_of(child):
    out, err = child.communicate(timeout=120)
    return Outcome(child.returncode, (out or b"").decode(), (err or b"").decode())


def write_json(name, document, encoding="utf-8"):
    Path(name).write_text(json.dumps(document, ensure_ascii=False), encoding=encoding)
    return name
