"""One connection to the daemon: a Unix socket, or a named pipe on Windows.

Opening raises `OSError` if nobody listens. `send` and `receive` raise `TimeoutError`, or another
`OSError` once the daemon has gone. A `receive` that timed out may be tried again.
"""

from __future__ import annotations

import os
import sys

from cstai_daemon.core.errors import MachineError

__all__ = ["Channel"]

_CHUNK_BYTES = 1 << 16


def _refuse_foreign(address: str, owner: object, user: object) -> None:
    """A dead daemon's address is free for anyone, who would then read our models."""
    if owner != user:
        raise MachineError(
            "DAEMON_UNAVAILABLE",
            f"{address} belongs to another user ({owner}), so nothing was sent to it",
            hint="Use a CST_AI_HOME of your own. If this one is yours, delete its endpoint.json.",
        )


if sys.platform == "win32":
    import _winapi
    import time

    from cstai_daemon.core.windows_security import current_user, read_security

    # SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION: the server may not act in our name.
    _IDENTIFY_ONLY = 0x100000 | 0x10000

    class Channel:
        def __init__(self, address: str, timeout_s: float) -> None:
            self._handle = _open_pipe(address, time.monotonic() + timeout_s)
            self._reading: _winapi.Overlapped | None = None
            try:
                owner, self.access_rules = read_security(self._handle)
                _refuse_foreign(address, owner, current_user())
            except BaseException:
                self.close()
                raise

        def send(self, data: bytes, timeout_s: float) -> None:
            writing, _ = _winapi.WriteFile(self._handle, data, overlapped=True)
            try:
                _wait(writing, timeout_s)
            finally:
                writing.cancel()
                writing.GetOverlappedResult(True)

        def receive(self, timeout_s: float) -> bytes:
            # Cancelling a read can lose bytes, so one that timed out stays pending.
            if self._reading is None:
                self._reading, _ = _winapi.ReadFile(self._handle, _CHUNK_BYTES, overlapped=True)
            _wait(self._reading, timeout_s)
            done, self._reading = self._reading, None
            done.GetOverlappedResult(True)
            return done.getbuffer() or b""

        def close(self) -> None:
            if self._reading is not None:
                self._reading.cancel()
            _winapi.CloseHandle(self._handle)

    def _open_pipe(address: str, deadline: float) -> int:
        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
        flags = _winapi.FILE_FLAG_OVERLAPPED | _IDENTIFY_ONLY
        if not address.startswith("\\\\.\\pipe\\"):
            raise FileNotFoundError(f"{address} is not a pipe on this machine")
        while True:
            try:
                return _winapi.CreateFile(address, access, 0, 0, _winapi.OPEN_EXISTING, flags, 0)
            except OSError as error:
                if error.winerror != _winapi.ERROR_PIPE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _wait(operation: _winapi.Overlapped, timeout_s: float) -> None:
        # Unlike the wait for a single object, this one ends on Ctrl-C.
        outcome = _winapi.WaitForMultipleObjects([operation.event], False, int(timeout_s * 1000))
        if outcome == _winapi.WAIT_TIMEOUT:
            raise TimeoutError

else:
    import _socket  # `socket` takes longer to import than a call takes.

    class Channel:
        def __init__(self, address: str, timeout_s: float) -> None:
            _refuse_foreign(address, os.stat(address).st_uid, os.geteuid())
            self._socket = _socket.socket(_socket.AF_UNIX)
            try:
                self._socket.settimeout(timeout_s)
                self._socket.connect(address)
            except BaseException:
                self.close()
                raise

        def send(self, data: bytes, timeout_s: float) -> None:
            self._socket.settimeout(timeout_s)
            try:
                self._socket.sendall(data)
            except _socket.timeout:  # Only since Python 3.10 is it a TimeoutError.
                raise TimeoutError from None

        def receive(self, timeout_s: float) -> bytes:
            self._socket.settimeout(timeout_s)
            try:
                return self._socket.recv(_CHUNK_BYTES)
            except _socket.timeout:
                raise TimeoutError from None

        def close(self) -> None:
            self._socket.close()
