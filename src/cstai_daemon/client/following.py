"""What takes more than one request: a wait of any length, and more rows than one envelope holds."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

Envelope = dict[str, Any]
Ask = Callable[[str, dict[str, Any]], Envelope]
"""Sends an action with its parameters, as `call.request` does."""

_LONG_WAIT_S = 24 * 3600.0


def await_end(ask: Ask, run_id: str, timeout_s: float | None) -> Envelope:
    """The run's status once it has ended or is held for a `resume`, or when the time is up."""
    deadline = time.monotonic() + (float("inf") if timeout_s is None else timeout_s)
    wait_s = 0.0  # The daemon would wait on for a run that is held already.
    while True:
        run = ask("status", {"run_id": run_id, "wait_s": wait_s})
        wait_s = min(deadline - time.monotonic(), _LONG_WAIT_S)
        if not run["ok"] or run["finished"] or run["held"] or wait_s <= 0:
            return run


def with_rows(
    ask: Ask,
    action: str,
    params: dict[str, Any],
    *,
    sort_by: str | None = None,
    offset: int = 0,
    limit: int | None = None,
) -> Envelope:
    """The envelope of `status` or `inspect` with up to `limit` rows; by default all."""
    # By id, since a point that ends meanwhile can push a row on to the next page.
    rows: dict[str, Any] = {}
    while True:
        wanted = None if limit is None else limit - len(rows)
        page = ask(action, {**params, "sort_by": sort_by, "offset": offset, "limit": wanted})
        if not page["ok"]:
            return page
        rows.update((row["point_id"], row) for row in page["results"])
        offset += len(page["results"])
        if offset >= page["results_total"] or len(rows) == limit or not page["results"]:
            return {**page, "results": list(rows.values())}
