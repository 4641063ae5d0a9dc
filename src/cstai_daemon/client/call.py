"""Calls to the daemon, which is started when needed. Standard library, and quick to import."""

from __future__ import annotations

import os
import time

from cstai_daemon import __version__
from cstai_daemon.client.exchange import NotListening, encode, exchange
from cstai_daemon.core.endpoint import is_older, read_endpoint
from cstai_daemon.core.errors import CstAiError, MachineError
from cstai_daemon.core.home import Home

TYPE_CHECKING = False  # Importing `typing` would slow every bridge call.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Union

    from cstai_daemon.core.endpoint import Endpoint

    HomeLike = Union[Home, str, os.PathLike[str], None]

# A request that kills the daemon must not be sent for ever.
_MAX_QUICK_LOSSES = 20
_QUICK_S = 10.0


def request(
    action: str,
    params: Mapping[str, Any] | None = None,
    *,
    home: HomeLike = None,
    start: bool = True,
    timeout_s: float | None = None,
) -> dict[str, Any]:
    """The action's envelope. Any failure, the daemon's absence too, is one with `ok` false.

    Adds `cwd`, `client` and `request_id` unless `params` has them, and is otherwise `call`.
    """
    params = dict(params or {})
    params["client_version"] = __version__
    params["client"] = params.get("client") or default_client()
    params["cwd"] = _absolute(params.get("cwd") or os.curdir)
    if action in ("run", "resume"):
        params["request_id"] = params.get("request_id") or os.urandom(16).hex()
    try:
        return call(action, params, home=home, start=start, timeout_s=timeout_s)
    except CstAiError as error:
        run_id = params.get("run_id")
        return error.envelope(run_id if isinstance(run_id, str) else None)


def call(
    method: str,
    params: Mapping[str, Any] | None = None,
    *,
    home: HomeLike = None,
    start: bool = True,
    timeout_s: float | None = None,
) -> dict[str, Any]:
    """The method's result, or a `CstAiError`.

    With `start`, an absent daemon is started, and one that dies before it replies is restarted and
    asked again with what is left of `wait_s`; one that was stopped on purpose is not. Without
    `timeout_s` the call waits for as long as the daemon shows that it is alive.
    """
    home = home if isinstance(home, Home) else Home(home)
    params = params or {}
    line = encode(method, params)
    began = time.monotonic()
    repeatable = method != "daemon.stop" and (method != "run" or params.get("request_id"))
    endpoint = read_endpoint(home)
    if start and endpoint and is_older(endpoint["version"], __version__):
        endpoint = None
    reconnecting, losses = False, 0
    while losses < _MAX_QUICK_LOSSES:
        if endpoint is None:
            if not start:
                raise _unavailable(f"no daemon is running in {home.root}", "`cstai daemon start`")
            endpoint = _start(home, _left(timeout_s, began), reconnecting)
            if reconnecting and "wait_s" in params:
                line = encode(method, {**params, "wait_s": _left(params["wait_s"], began)})
        sent = time.monotonic()
        try:
            return exchange(endpoint, line, _left(timeout_s, began))
        except NotListening:
            pass
        except ConnectionError:
            if not (start and repeatable):
                break
            reconnecting = True
        endpoint = None
        losses = losses + 1 if time.monotonic() - sent < _QUICK_S else 0
    raise _unavailable("the daemon ended before it answered", "`cstai logs`, then `cstai list`")


def default_client() -> str:
    """CST_AI_CLIENT or the login name, so that a later process still owns an earlier one's run."""
    for variable in ("CST_AI_CLIENT", "USERNAME" if os.name == "nt" else "USER"):
        if name := os.environ.get(variable):
            return name
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # A container's user may have no name.
        return "user"


def _start(home: Home, timeout_s: float | None, reconnecting: bool) -> Endpoint:
    from cstai_daemon.client.lifecycle import START_WAIT_S, start_daemon

    wait_s = START_WAIT_S if timeout_s is None else timeout_s
    return start_daemon(home, wait_s=wait_s, reconnecting=reconnecting)


def _left(allowed_s: Any, began: float) -> Any:
    """What remains of a time. Anything else is for the daemon to judge."""
    if type(allowed_s) not in (int, float) or allowed_s < 0:
        return allowed_s
    return max(0.0, allowed_s - (time.monotonic() - began))


def _absolute(folder: object) -> object:
    try:
        return os.path.abspath(folder) if isinstance(folder, (str, os.PathLike)) else folder
    except FileNotFoundError:  # Our folder was deleted; only a relative path needs it.
        return None


def _unavailable(message: str, commands: str) -> MachineError:
    return MachineError("DAEMON_UNAVAILABLE", message, hint=f"Run {commands}.")
