"""A test's end of `wired_daemon.py`: kill the daemon at an exact moment, or act while it stands."""

import json
import secrets
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from cstai_daemon.core.files import write_atomic
from tests.support.daemon import wait_until

WIRED = (sys.executable, "-P", str(Path(__file__).with_name("wired_daemon.py")))


def lay(daemon, moment, signal_number=signal.SIGKILL):
    wire = {"id": secrets.token_hex(), "moment": moment, "signal": signal_number}
    write_atomic(_wire(daemon), json.dumps(wire).encode())


def has_tripped(daemon):
    return not _wire(daemon).exists()


def stand_at(daemon, moment):
    lay(daemon, moment, signal.SIGSTOP)


@contextmanager
def standing(daemon):
    """The block runs once the daemon has reached the moment of `stand_at`, and then it goes on."""
    process = psutil.Process(daemon.pid)
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
    yield
    if daemon.pid == process.pid:
        process.resume()


def moments_of(daemon, action):
    """All the moments that the daemon passes during `action()`, each with its time in seconds."""
    lay(daemon, None)
    action()
    _wire(daemon).unlink()
    lines = Path(daemon.home.root, "moments.txt").read_text().splitlines()
    return {moment: float(time_s) for moment, time_s in (line.split("\t") for line in lines)}


def _wire(daemon):
    return Path(daemon.home.root, "tripwire.json")
