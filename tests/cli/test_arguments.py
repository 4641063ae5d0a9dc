"""From flags to a task, with no daemon."""

import pytest

from cstai_daemon.cli.arguments.assignments import parse_settings, parse_spec
from cstai_daemon.cli.arguments.tasks import with_parameters, with_spec
from cstai_daemon.core.errors import InputError
from tests.support.tasks import solve_task, sweep_task


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("L=30", [30]),
        (" L = -1.5e-3 ", [-0.0015]),
        ("L=28, 29.5,.5", [28, 29.5, 0.5]),
        ("L=W/2", ["W/2"]),
        ("L=Max(W, Min(1,2)),3", ["Max(W, Min(1,2))", 3]),
        ("L=0.1:0.3:0.1", [0.1, 0.2, 0.3]),
        ("L=3:0:-2,7", [3, 1, 7]),
        ("L=nan", ["nan"]),
    ],
)
def test_a_setting_gives_numbers_expressions_lists_and_ranges(written, values):
    assert parse_settings([written]) == {"L": values}


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        (["L"], "not NAME=VALUE"),
        (["=3"], "not NAME=VALUE"),
        (["L=1,,2"], "a value is missing"),
        (["L=1:5"], "START:STOP:STEP"),
        (["L=1:5:0"], "does not lead"),
        (["L=5:1:1"], "does not lead"),
        (["L=1e999"], "too large"),
        (["L=0:1e300:1e-300"], "the limit is 10,000 points"),
        (["L=1", "l=2"], "twice"),
    ],
)
def test_a_malformed_setting_is_refused_with_its_cause(written, reason):
    with pytest.raises(InputError, match=reason):
        parse_settings(written)


def test_spec_values_are_json_or_else_text():
    written = ["channel=S2,1", "window_ghz=[2, 3.5]", "plots=false", "threshold_db=-6"]
    expected = {"channel": "S2,1", "window_ghz": [2, 3.5], "plots": False, "threshold_db": -6}
    assert parse_spec(written) == expected
    with pytest.raises(InputError, match="--spec window_ghz, line 1, column 4"):
        parse_spec(["window_ghz=[2,"])


def test_a_flag_wins_over_points_and_inputs():
    task = solve_task(points=[{"accuracy": "fine", "point_id": "a"}])
    task["inputs"] = {"require_fresh_solve": False}
    changed = with_spec(task, {"accuracy": "draft", "require_fresh_solve": True})
    assert changed["spec"]["points"] == [{"point_id": "a"}]
    assert changed["inputs"] == {}
    assert changed["spec"]["accuracy"] == "draft"


def test_one_value_takes_a_parameter_out_of_the_grid_in_any_letter_case():
    spec = with_parameters(sweep_task([40, 50]), {"LENGTH": [45]})["spec"]
    assert (spec["parameters"], spec["grid"]) == ({"LENGTH": 45}, {})


@pytest.mark.parametrize(
    ("task", "policy", "budget"),
    [
        (solve_task(), "ALLOW_UP_TO_N", 3),
        (sweep_task([40, 50]), "ALLOW_UP_TO_N", 6),
        (sweep_task([40, 50], max_solves=1), "ALLOW_UP_TO_N", 3),
        (solve_task() | {"solve_policy": "REUSE_ONLY"}, "REUSE_ONLY", None),
    ],
)
def test_the_budget_grows_with_the_sweep_and_no_further(task, policy, budget):
    changed = with_parameters(task, {"gap": [1, 2, 3]})
    assert (changed["solve_policy"], changed.get("max_solves")) == (policy, budget)


@pytest.mark.parametrize("point", [{"parameters": {"Gap": 2}}, {"parameter": "gap", "value": 2}])
def test_a_value_that_points_would_override_is_refused(point):
    with pytest.raises(InputError, match="values of their own"):
        with_parameters(solve_task(points=[point]), {"gap": [1]})
