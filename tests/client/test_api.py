from pathlib import Path

import numpy as np
import pytest

from cstai_daemon.client.api import Client, CstAiError
from tests.support.cli import write_json
from tests.support.cst import dipole_ghz
from tests.support.tasks import load_task, solve_task, sweep_task, wait_for_solve, write_resonator

pytestmark = pytest.mark.usefixtures("lab")


def test_a_notebooks_sweep_is_planned_submitted_awaited_and_read():
    client = Client()
    task = sweep_task([0] * 3, fixture_definition=Path("dipole.json"))
    task["spec"]["grid"] = {"length": np.linspace(40, 60, 3)}
    assert client.plan(task)["PLANNED_SOLVE_COUNT"] == 3
    run = client.submit(task, priority=np.int64(2))
    status = run.wait()
    assert (status.execution_status, status.points_done, status.finished) == ("COMPLETED", 3, True)
    assert (status.output_dir, status.envelope["priority"]) == (Path("out").absolute(), 2)
    found = [row["f0_ghz"] for row in run.rows(sort_by="-length")]
    assert found == pytest.approx([dipole_ghz(length) for length in (60, 50, 40)], rel=0.01)
    assert run.inspect("plan")["plan"]["PLANNED_SOLVE_COUNT"] == 3


def test_every_row_is_read_however_many_pages_it_takes(lab, tmp_path, monkeypatch):
    write_resonator(tmp_path / "a.s1p")
    write_json("task.json", load_task("a.s1p", grid={"n": list(range(51))}))
    monkeypatch.chdir(lab.home.root)
    monkeypatch.setenv("CST_AI_HOME", str(tmp_path / "unused"))
    run = Client(cwd=tmp_path, home=lab.home.root).submit("task.json")
    run.wait()
    assert [row["parameters"]["n"] for row in run.rows()] == list(range(51))
    assert not (tmp_path / "unused").exists()


@pytest.mark.parametrize(
    ("task", "code"),
    [({}, "MISSING_REQUIRED_FIELD"), (sweep_task([41, 42], 1), "SOLVE_BUDGET_EXCEEDED")],
)
def test_a_refusal_is_raised_with_its_code_and_hint(task, code):
    with pytest.raises(CstAiError) as raised:
        Client().submit(task)
    assert raised.value.code == code
    assert raised.value.hint


def test_a_timeout_cancels_nothing_and_a_cancelled_run_can_be_resumed(lab):
    lab.cst.configure(solve_seconds=600)
    run = Client("ada").submit(solve_task(43))
    wait_for_solve(lab.cst)
    with pytest.raises(TimeoutError, match=run.id):
        run.wait(timeout_s=0.05)
    assert run.status().execution_status == "RUNNING"
    with pytest.raises(CstAiError, match="belongs to 'ada'"):
        Client("bob").run(run.id).cancel()
    run.cancel()
    with pytest.raises(CstAiError) as raised:
        run.wait()
    assert raised.value.code == "RUN_CANCELLED"
    lab.cst.configure(solve_seconds=0.02)
    assert run.resume().wait().execution_status == "COMPLETED"


@pytest.mark.parametrize("on_failure", ["stop", "continue"])
def test_a_wait_raises_when_the_run_fails_or_is_held(lab, on_failure):
    lab.cst.configure(failure="No licence")
    run = Client().submit(sweep_task([44, 45, 46, 47], on_point_failure=on_failure))
    with pytest.raises(CstAiError, match="No licence") as raised:
        run.wait()
    assert raised.value.code == "SOLVER_FAILED"
    assert run.status().finished == (on_failure == "stop")
