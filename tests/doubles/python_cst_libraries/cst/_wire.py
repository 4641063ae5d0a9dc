"""How clients find a running stand-in and talk to it: JSON lines over loopback TCP."""

import json
import os
import socket
import threading
from pathlib import Path

CLOSED = "The call cannot be dispatched: Connection has been closed!"
_ERRORS = {error.__name__: error for error in (AttributeError, TypeError, TimeoutError)}


def communication_folder(root):
    """One file for each instance, named by its pid. As in CST, a killed one leaves its file."""
    return Path(root) / "CST AG" / "2026" / "Communication"


def claim(root, pid):
    """Lock the instance's mark of life, or return None if a living process holds it."""
    mark = open(Path(root) / f"{pid}.alive", "ab")  # noqa: SIM115
    try:
        if os.name == "nt":
            import msvcrt

            msvcrt.locking(mark.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(
                mark, (fcntl.LOCK_EX if pid == os.getpid() else fcntl.LOCK_SH) | fcntl.LOCK_NB
            )
    except OSError:
        mark.close()
        return None
    return mark


def live_ports(root):
    """By pid. A dead instance's port is never dialled, since it may be someone else's by now."""
    ports = {}
    for entry in communication_folder(root).glob("*"):
        if mark := claim(root, int(entry.name)):
            mark.close()
        elif port := entry.read_text().rpartition("=")[2]:
            ports[int(entry.name)] = int(port)
    return ports


class Connection:
    def __init__(self, port):
        with socket.create_connection(("127.0.0.1", port)) as link:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._reader, self._writer = link.makefile("rb"), link.makefile("wb", buffering=0)

    def call(self, target, project, name, /, *args, **kwargs):
        request = [threading.get_ident(), target, project, name, args, kwargs]
        try:
            unsent = json.dumps(request).encode() + b"\n"
            while unsent:
                unsent = unsent[self._writer.write(unsent) :]
            reply = json.loads(self._reader.readline())
        except (OSError, ValueError):
            raise RuntimeError(CLOSED) from None
        if "error" in reply:
            raise _ERRORS.get(reply["type"], RuntimeError)(reply["error"])
        return reply["value"]

    def close(self):
        self._reader.close()
        self._writer.close()
