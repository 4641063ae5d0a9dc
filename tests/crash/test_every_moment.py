"""The daemon is killed at each moment of a three-point sweep on the CST stand-in, one at a time.

The daemon that recovers from one kill is the victim of the next, which halves the starts.
"""

import sqlite3
from contextlib import closing, suppress
from itertools import count

import pytest

from cstai_daemon.core.errors import CstAiError
from tests.crash import tripwire
from tests.support.cst import dipole_ghz
from tests.support.daemon import wait_until
from tests.support.tasks import finish, solved_lengths, submit, sweep_task

SHARDS = 8
SAMPLE_STEP_GHZ = 0.02


class Sweep:
    """Three lengths that no other sweep has, and a folder of its own."""

    _numbers = count()

    def __init__(self, daemon, cst):
        self._daemon, self._cst = daemon, cst
        self._name = f"sweep{(number := next(self._numbers))}"
        self._lengths = [length + number / 100 for length in (40, 55, 70)]
        self._solves_before = len(cst.solves())
        self._run_ids = set()
        # Forgotten, so that every sweep passes the commit that records it.
        self._query("DELETE FROM engines")

    def submit(self):
        task = sweep_task(self._lengths, project_path=f"{self._name}/d.cst", keep_projects="all")
        task["output_dir"] = f"{self._name}/out"
        self._run_ids.add(submit(self._daemon, task, request_id=self._name, client=self._name))

    def complete(self):
        """Asks again, as a client would that had lost its connection, and checks the outcome."""
        self.submit()
        [run_id] = self._run_ids
        run = finish(self._daemon, run_id)
        assert (run["execution_status"], run["errors"]) == ("COMPLETED", [])
        assert len(self._daemon.call("list", submitted_by=self._name)["runs"]) == 1
        for row, length in zip(run["results"], self._lengths, strict=True):
            assert row["s11_min_ghz"] == pytest.approx(dipole_ghz(length), abs=SAMPLE_STEP_GHZ)
        usage = run["solve_usage"]
        assert (usage["performed"], usage["interrupted"], usage["reused"]) == (3, 0, 0)
        self._check_cst()
        self._check_files(run)

    def _check_cst(self):
        assert solved_lengths(self._cst)[self._solves_before :] == self._lengths
        assert self._cst.violations() == []
        state = self._cst.state()
        assert (state["open_projects"], state["quiet"]) == ([], False)

    def _check_files(self, run):
        folder = self._daemon.cwd / self._name
        projects = [f"d_point_{point}{suffix}" for point in range(3) for suffix in ("", ".cst")]
        assert sorted(each.name for each in folder.iterdir()) == [*projects, "out"]
        assert run["bundle"]["json"] == str(folder / "out" / "result_bundle.json")
        assert not [warning for warning in run["warnings"] if "not ours" in warning]

    def _query(self, sql):
        with closing(sqlite3.connect(self._daemon.home.database, isolation_level=None)) as db:
            db.execute(sql)


def survives(daemon, cst, strike):
    """`strike()` sees to it that the daemon dies during the next sweep."""
    sweep = Sweep(daemon, cst)
    strike()
    with suppress(CstAiError):
        sweep.submit()
    wait_until(lambda: daemon.pid is None)
    daemon.start()
    sweep.complete()


@pytest.mark.parametrize("shard", range(SHARDS))
def test_a_kill_at_any_commit_or_engine_call_loses_and_repeats_nothing(wired, cst, shard):
    moments = sorted(tripwire.moments_of(wired, Sweep(wired, cst).complete))
    assert {"before commit submit 1", "after call start 3", "after commit finish 1"} < set(moments)
    for moment in moments[shard::SHARDS]:
        print(moment)
        survives(wired, cst, lambda moment=moment: tripwire.lay(wired, moment))
        assert tripwire.has_tripped(wired)
    assert wired.call("store.verify")["problems"] == []


def test_a_kill_within_a_call_that_changes_cst_loses_and_repeats_nothing(wired, cst):
    for call in ("new_mws", "add_to_history", "start_solver", "save", "close"):
        print(call)
        survives(wired, cst, lambda call=call: cst.on_call(call=call, nth=2, kill_pid=wired.pid))
