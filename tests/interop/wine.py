"""Windows builds of Python and Node, run by Wine."""

import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from contextlib import ExitStack
from pathlib import Path

import psutil
from filelock import FileLock

from tests.interop.toolbox import ROOT, TOOLS, UV, conda_env, installed, run
from tests.support.daemon import wait_until

PYTHON_VERSION = "3.12"
NODE_VERSION = "22"

_DEBIAN_PACKAGES = ("wine", "wine64", "binutils")
_TEST_PACKAGES = ("pytest", "pytest-timeout", "hypothesis")
# No installers or debuggers, which would ask for a display; NumPy needs Microsoft's C runtime.
_DLL_OVERRIDES = "mscoree=;mshtml=;winemenubuilder.exe=d;winedbg.exe=d;ucrtbase=n,b"
# Rust extensions import this function, which Wine 8 has only under an older name.
_FORWARDER = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n"
# Wine 8 aborts in the WMI query of `platform`, which has another way without this module.
_NO_WMI = "import sys; sys.modules['_wmi'] = None"


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """A block in which Wine runs. It has the prefix to itself, and ends the server it started."""

    def __enter__(self) -> "Wine":
        TOOLS.mkdir(exist_ok=True)
        with ExitStack() as stack:
            stack.enter_context(FileLock(TOOLS / "wine.lock"))
            self._install()
            quiet = {"env": self.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            command = ["wineserver", "--foreground", "--persistent"]
            server = stack.enter_context(subprocess.Popen(command, **quiet))
            stack.callback(server.send_signal, signal.SIGINT)  # It takes its programs with it.
            wait_until(lambda: server.poll() is not None or _is_listening(server.pid))
            subprocess.run(["wine", "cmd", "/c", "exit"], **quiet)  # Boots its services.
            self._leave = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._leave.close()

    def run(self, *command: str | Path, env: dict[str, str] | None = None) -> tuple[int, str]:
        """The exit status and all output. Python cannot start with a Linux file as stdout."""
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        env = self.env | (env or {})
        with subprocess.Popen(["wine", *command], cwd=ROOT, env=env, **streams) as program:
            # The pipe may never end: the console of a process that was killed keeps it open.
            os.set_blocking(program.stdout.fileno(), False)
            output, status = b"", None
            try:
                while status is None:
                    time.sleep(0.05)
                    status = program.poll()
                    output += program.stdout.read() or b""
            finally:
                program.kill()  # Else a test that timed out would wait for it.
        return status, output.decode(errors="replace")

    def _install(self) -> None:
        _install_wine()
        self.python = _python()
        self.node = conda_env("wine-node", f"nodejs={NODE_VERSION}", platform="win-64") / "node.exe"
        self.env = self._env(
            installed("wine-prefix", run("wine", "--version"), self._create_prefix)
        )

    def _env(self, prefix: Path) -> dict[str, str]:
        programs = [self.python.parent / "Library" / "bin", self.node.parent]
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(prefix),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": _DLL_OVERRIDES,
            "WINEPATH": ";".join(map(windows_path, programs)),
        }

    def _create_prefix(self, prefix: Path) -> None:
        prefix.mkdir()
        run("wine", "winecfg", "-v", "win10", env=self._env(prefix))  # Node refuses an older one.
        run("wineserver", "--wait", env=self._env(prefix))
        forwarder = prefix / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
        if not forwarder.exists():
            (definition := prefix / "forwarder.def").write_text(_FORWARDER)
            run("ld", "-m", "i386pep", "--shared", "-e", "0", definition, "-o", forwarder)


def _is_listening(pid: int) -> bool:
    return any(socket.laddr for socket in psutil.Process(pid).net_connections("unix"))


def _install_wine() -> None:
    if shutil.which("wine") and shutil.which("ld"):
        return
    command = ["apt-get", "install", "--yes", "--no-install-recommends", *_DEBIAN_PACKAGES]
    if os.geteuid() != 0:
        raise RuntimeError(f"these tests need Wine: sudo {' '.join(command)}")
    run("apt-get", "update")
    run(*command, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})


def _python() -> Path:
    """With this checkout and the Windows builds of its dependencies importable."""
    folder = conda_env("wine-python", f"python={PYTHON_VERSION}", platform="win-64")
    shutil.rmtree(folder / "lib", ignore_errors=True)  # To Windows it is the same name as Lib.
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = [*project["dependencies"], *_TEST_PACKAGES]

    def install(target: Path) -> None:
        system = ["--python-platform=windows", f"--python-version={PYTHON_VERSION}"]
        options = ["--python", sys.executable, "--constraint=constraints.txt", "--target", target]
        run(UV, "pip", "install", *system, *options, *requirements, cwd=ROOT)

    recipe = f"{PYTHON_VERSION} {requirements} {(ROOT / 'constraints.txt').read_text()}"
    packages = installed("wine-packages", recipe, install)
    paths = "\n".join([windows_path(packages), windows_path(ROOT / "src"), _NO_WMI])
    (folder / "Lib" / "site-packages" / "cstai.pth").write_text(paths, encoding="utf-8")
    return folder / "python.exe"
