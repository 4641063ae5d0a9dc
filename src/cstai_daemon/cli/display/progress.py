"""A run's progress on stderr, while the command itself waits for the run's end."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cstai_daemon.cli.display.answers import Envelope
from cstai_daemon.cli.display.runs import activity, obstacle_of, points_of
from cstai_daemon.cli.display.terminal import console, note, plain
from cstai_daemon.client.call import request

_POLL_S = 0.3


@contextmanager
def showing_progress(run_id: str) -> Iterator[None]:
    """A bar on a terminal. Elsewhere only a line for each thing that holds the run up."""
    done = threading.Event()

    def watch(show: Callable[[Envelope], None]) -> None:
        while not done.wait(_POLL_S):
            # Whether a daemon that has gone is started again is the waiting call's decision.
            run = request("status", {"run_id": run_id, "limit": 0}, start=False)
            if run["ok"] and not run["finished"] and not done.is_set():
                show(run)

    with _bar() if sys.stderr.isatty() else _lines() as show:
        threading.Thread(target=watch, args=[show], daemon=True).start()
        try:
            yield
        finally:
            done.set()


@contextmanager
def _bar() -> Iterator[Callable[[Envelope], None]]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
    from rich.table import Column

    text = TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold"))
    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn(), text
    screen = console(stderr=True)
    with Progress(*columns, console=screen, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda run: bar.update(
            task,
            completed=run["progress"]["fraction"],
            description=plain(f"{points_of(run)} {activity(run)}"),
        )


@contextmanager
def _lines() -> Iterator[Callable[[Envelope], None]]:
    last: str | None = None

    def show(run: Envelope) -> None:
        nonlocal last
        if (obstacle := obstacle_of(run)) and obstacle != last:
            note(obstacle)
        last = obstacle

    yield show
