"""The listener of Linux and macOS."""

import os
import select
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import anyio
from anyio.abc import ByteStream, SocketAttribute

from cstai_daemon.core.files import is_same_file
from cstai_daemon.core.home import Home
from cstai_daemon.core.process import identify

if TYPE_CHECKING:
    from cstai_daemon.core.endpoint import Endpoint

assert sys.platform != "win32"

_MAX_ADDRESS_BYTES = 103  # macOS's limit; Linux allows 107.
_NAME = "daemon.sock"
# Not TMPDIR, which may be as long as the home, nor XDG_RUNTIME_DIR, which ends at log-out.
_SHORT_PREFIX = "/tmp/cstai-"


class SocketListener:
    def __init__(self, address: str, listener: anyio.abc.SocketListener) -> None:
        self.address = address
        self._listener = listener
        self._file = os.stat(address)

    @classmethod
    async def open(cls, home: Home, stale: "Endpoint | None") -> Self:
        # A copied home names the socket of the original's daemon, which may well be running.
        if stale and identify(stale["pid"]) is None:
            _remove(stale["address"])
        address = os.path.join(home.root, _NAME)
        if len(os.fsencode(address)) > _MAX_ADDRESS_BYTES:
            address = os.path.join(tempfile.mkdtemp(prefix=_SHORT_PREFIX), _NAME)
        return cls(address, await anyio.create_unix_listener(address, mode=0o600))

    async def accept(self) -> ByteStream:
        return await self._listener.accept()

    def has_left(self, client: ByteStream) -> bool:
        poll = select.poll()
        poll.register(client.extra(SocketAttribute.raw_socket), select.POLLHUP)
        return bool(poll.poll(0))

    def is_reachable(self) -> bool:
        return is_same_file(self.address, self._file)

    async def aclose(self) -> None:
        if self.is_reachable():
            _remove(self.address)
        await self._listener.aclose()


def _remove(address: str) -> None:
    socket = Path(address)
    with suppress(OSError):
        if socket.is_socket():
            socket.unlink()
        if address.startswith(_SHORT_PREFIX):
            socket.parent.rmdir()
