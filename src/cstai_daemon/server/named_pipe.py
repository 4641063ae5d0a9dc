"""The listener of Windows.

asyncio's own pipe server takes remote clients and lets everyone read, with no option against
either. So we create the pipe, and leave only the waiting to asyncio's proactor.
"""

import _winapi
import asyncio
import ctypes
import secrets
import sys
from asyncio import windows_utils
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import ByteStream

from cstai_daemon.core import windows_security

assert sys.platform == "win32"

_BYTES_FROM_THIS_MACHINE_ONLY = 0x8  # PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS
_BUFFER_BYTES = 65536
# A client that finds no instance listening must wait and try again.
_LISTENING_INSTANCES = 32


class PipeListener:
    def __init__(self) -> None:
        # Pipe names are machine-wide; a random one cannot be taken before we start.
        self.address = rf"\\.\pipe\cstai-{secrets.token_hex(16)}"
        self._security = windows_security.only_for(windows_security.current_user())
        self._instances: dict[windows_utils.PipeHandle, asyncio.Task[None]] = {}
        self._connected: asyncio.Queue[windows_utils.PipeHandle] = asyncio.Queue()
        self._add_instance(_winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)
        self._fill_pool()

    async def accept(self) -> ByteStream:
        self._fill_pool()
        pipe = await self._connected.get()
        del self._instances[pipe]
        return PipeStream(pipe)

    def has_left(self, client: ByteStream) -> bool:
        return True  # A pipe cannot be half closed.

    def is_reachable(self) -> bool:
        return True

    async def aclose(self) -> None:
        for waiting in self._instances.values():
            waiting.cancel()
        await asyncio.gather(*self._instances.values(), return_exceptions=True)
        for pipe in self._instances:
            pipe.close()

    def _fill_pool(self) -> None:
        while len(self._instances) < _LISTENING_INSTANCES:
            self._add_instance()

    def _add_instance(self, flags: int = 0) -> None:
        handle = _winapi.CreateNamedPipe(
            self.address,
            _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED | flags,
            _BYTES_FROM_THIS_MACHINE_ONLY,
            _winapi.PIPE_UNLIMITED_INSTANCES,
            _BUFFER_BYTES,
            _BUFFER_BYTES,
            0,
            ctypes.addressof(self._security),
        )
        pipe = windows_utils.PipeHandle(handle)
        self._instances[pipe] = asyncio.create_task(self._await_client(pipe))

    async def _await_client(self, pipe: windows_utils.PipeHandle) -> None:
        # A client that has already left may have written a notification first.
        with suppress(OSError):
            await _proactor().accept_pipe(pipe)
        self._connected.put_nowait(pipe)


class PipeStream(ByteStream):
    """A cancelled `receive` may lose bytes, so cancel one only to close the stream."""

    def __init__(self, pipe: windows_utils.PipeHandle) -> None:
        self._pipe = pipe

    async def receive(self, max_bytes: int = _BUFFER_BYTES) -> bytes:
        await anyio.lowlevel.checkpoint()
        with suppress(OSError):
            if chunk := await _proactor().recv(self._pipe, max_bytes):
                return bytes(chunk)
        raise anyio.EndOfStream

    async def send(self, item: bytes) -> None:
        try:
            await _proactor().send(self._pipe, item)
        except OSError as error:
            raise anyio.BrokenResourceError from error

    async def send_eof(self) -> None:
        raise NotImplementedError("a named pipe cannot be half closed")

    async def aclose(self) -> None:
        self._pipe.close()  # Disconnecting first would discard a reply that is still unread.


def _proactor() -> Any:
    return asyncio.get_running_loop()._proactor  # type: ignore[attr-defined]
