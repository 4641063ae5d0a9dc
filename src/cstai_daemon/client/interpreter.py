"""The Python that runs the daemon: ours if it can, else a private one that we have installed."""

from __future__ import annotations

import os
import re
import sys
import time
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from cstai_daemon.client.console import command_line, read_lines, reported_failure, tail
from cstai_daemon.client.environment import daemon_environment, installer_environment
from cstai_daemon.client.install import (
    INSTALL_SCRIPT,
    SOURCE,
    STEP_MARK,
    PrivateEnvironment,
    python_in,
)
from cstai_daemon.core.errors import CstAiError, MachineError
from cstai_daemon.core.home import Home
from cstai_daemon.core.lock import is_locked
from cstai_daemon.core.process import spawn_detached

# Installing takes a minute or more, and a caller would rather hear of progress than wait.
_MAX_INSTALL_WAIT_S = 10.0


class Interpreter(NamedTuple):
    python: str
    env: dict[str, str]


def find_interpreter(home: Home, wait_s: float) -> Interpreter:
    """Raises DAEMON_STARTING, with progress, while the private environment is being installed."""
    env = daemon_environment()
    if not INSTALL_SCRIPT.exists():  # An installer put us here, along with our dependencies.
        return Interpreter(sys.executable, env)
    if _has_dependencies():
        folders = [str(SOURCE / "src"), *filter(None, [env.get("PYTHONPATH")])]
        return Interpreter(sys.executable, {**env, "PYTHONPATH": os.pathsep.join(folders)})
    env.pop("PYTHONHOME", None)
    python = python_in(SOURCE / ".venv")  # A checkout's, from `make setup`.
    if not python.exists():
        python = _private_python(home, min(wait_s, _MAX_INSTALL_WAIT_S))
    return Interpreter(str(python), env)


def _has_dependencies() -> bool:
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        return False
    import tomllib

    project = tomllib.loads((SOURCE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    names = (re.split(r"[^\w.-]", line)[0] for line in project["dependencies"] if ";" not in line)
    return all(any(metadata.distributions(name=name)) for name in names)


def _private_python(home: Home, wait_s: float) -> Path:
    private = PrivateEnvironment(home)
    deadline = time.monotonic() + wait_s
    installer = None
    while not private.is_ready():
        is_ours_running = installer is not None and installer.poll() is None
        if not (is_ours_running or is_locked(private.lock) or private.is_ready()):
            if installer or reported_failure(read_lines(private.log)):
                raise _failure(private)
            installer = spawn_detached(
                [sys.executable, "-u", INSTALL_SCRIPT, "--install"],
                env={**installer_environment(), "CST_AI_HOME": home.root, "PYTHONUTF8": "1"},
                cwd=home.root,
                output=private.log,
            )
        if time.monotonic() > deadline:
            raise _progress(private)
        time.sleep(0.1)
    return private.python


def _progress(private: PrivateEnvironment) -> MachineError:
    lines = read_lines(private.log)
    steps = [line[len(STEP_MARK) :] for line in lines if line.startswith(STEP_MARK)]
    progress = steps[-1] if steps else "beginning"
    return MachineError(
        "DAEMON_STARTING",
        f"the daemon's private Python environment is being prepared, once only ({progress})",
        hint="Call again in 20 seconds. It usually takes a minute or two.",
        detail={"progress": progress, "output": tail(lines, 3), "log": str(private.log)},
    )


def _failure(private: PrivateEnvironment) -> CstAiError:
    """A failure is reported once; the call after that tries again."""
    lines = read_lines(private.log)
    private.log.write_bytes(b"")
    error = reported_failure(lines) or MachineError("DAEMON_UNAVAILABLE", "the installer ended")
    command = command_line([sys.executable, INSTALL_SCRIPT, "--install"])
    return MachineError(
        error.code,
        f"cannot prepare the daemon's Python environment: {error.message}",
        hint=f"{error.hint} Then call again, or watch it in a terminal: {command}",
        detail={"command": command, "output": tail(lines, 20)},
    )
