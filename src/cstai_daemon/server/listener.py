"""Where clients connect: a Unix socket or a named pipe that only our user can open."""

import sys
from pathlib import Path
from typing import Protocol

from anyio.abc import ByteStream

from cstai_daemon.core.endpoint import read_endpoint
from cstai_daemon.core.files import remove
from cstai_daemon.core.home import Home


class Listener(Protocol):
    address: str

    async def accept(self) -> ByteStream: ...

    def has_left(self, client: ByteStream) -> bool:
        """Whether a client that has finished writing has stopped reading too."""

    def is_reachable(self) -> bool:
        """False once someone has removed the address."""

    async def aclose(self) -> None: ...


async def listen(home: Home) -> Listener:
    """Start listening. The caller holds the home's lock, so whatever is there is stale."""
    stale = read_endpoint(home)
    remove(Path(home.endpoint))
    if sys.platform == "win32":
        from cstai_daemon.server.named_pipe import PipeListener

        return PipeListener()
    else:  # noqa: RET505 (mypy skips only a branch)
        from cstai_daemon.server.unix_socket import SocketListener

        return await SocketListener.open(home, stale)
