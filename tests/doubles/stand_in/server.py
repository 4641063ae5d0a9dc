"""Takes calls from any number of clients, one at a time, and rejects what CST is not known to."""

import inspect
import json
import os
import socketserver
from contextlib import suppress
from functools import cache, partial

from cst._wire import claim, communication_folder

from stand_in.api import Environment
from stand_in.control import Control
from stand_in.vba_objects import objects_of

_signature = cache(inspect.signature)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, world):
        super().__init__(("127.0.0.1", 0), _Client)
        self.world, self._control = world, Control(world)
        self._objects = {None: {"environment": Environment(world)}}
        self._mark_of_life = claim(world.folder, os.getpid())
        folder = communication_folder(world.folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(os.getpid())).write_text(f"tcp:host=127.0.0.1,port={self.server_address[1]}")

    def answer(self, target, handle, name, args, kwargs):
        with self.world.changed:
            if target == "control":
                return getattr(self._control, name)(*args, **kwargs)
            self.world.calls[name] += 1
            self.world.wait_for_person(name)
            perform = partial(self._perform, target, handle, name, args, kwargs)
            for mishap in [mishap for mishap in self._control.mishaps if mishap.is_due(name)]:
                project = self.world.projects.get(handle)
                perform = partial(mishap.strike, self.world, project, name, perform)
            return perform()

    def _perform(self, target, handle, name, args, kwargs):
        if handle is not None and handle not in self.world.projects:
            raise RuntimeError("The project has been closed.")
        if handle not in self._objects:
            self._objects = {
                h: o for h, o in self._objects.items() if h in (None, *self.world.projects)
            }
            self._objects[handle] = objects_of(self.world.projects[handle])
        owner = self._objects[handle][target]
        function = None if name.startswith("_") else getattr(type(owner), name, None)
        if function is None:
            raise AttributeError(self.world.violation("call", f"{target} has no call {name}"))
        try:
            _check_arguments(_signature(function), owner, *args, **kwargs)
        except TypeError as error:
            raise TypeError(self.world.violation("argument", f"{name}: {error}")) from None
        return function(owner, *args, **kwargs)


def _check_arguments(signature, /, *args, **kwargs):
    for name, value in signature.bind(*args, **kwargs).arguments.items():
        if name != "self" and not isinstance(value, signature.parameters[name].annotation):
            raise TypeError(f"{name} cannot be {value!r}")


class _Client(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    _thread = None

    def handle(self):
        with suppress(OSError, ValueError):  # The client was killed.
            for line in self.rfile:
                self.wfile.write(json.dumps(self._reply(*json.loads(line))).encode() + b"\n")

    def _reply(self, thread, *call):
        self._thread = self._thread or thread
        try:
            if thread != self._thread:
                complaint = "A command is used in the wrong thread context"
                raise self.server.world.violation("thread", complaint)
            return {"value": self.server.answer(*call)}
        except Exception as error:
            return {"type": type(error).__name__, "error": str(error)}
