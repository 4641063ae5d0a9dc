"""The bridge as CST_AI 2.0's users call it."""

import base64
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.daemon import Daemon

BRIDGE = Path(__file__).parents[2] / "bridge" / "cst_ai_tool.py"
TOUCHSTONE = "# GHz S DB R 50\n1 -1 0\n2 -20 0\n3 -2 0\n"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """Not started: the first call that needs it does that."""
    cwd = tmp_path_factory.mktemp("cwd") / "天线 ü"
    cwd.mkdir()
    with Daemon(tmp_path_factory.mktemp("home"), cwd) as daemon:
        yield daemon


def bridge(daemon, *arguments, stdin=b"", python=(sys.executable,), **env):
    done = subprocess.run(
        [*python, BRIDGE, *arguments],
        input=stdin,
        env=daemon.env | env,
        cwd=daemon.cwd,
        capture_output=True,
    )
    assert done.stderr == b""
    return done.returncode, json.loads(done.stdout)


def encoded(request):
    return base64.b64encode(json.dumps(request, ensure_ascii=False).encode()).decode()


def test_the_five_actions_work_from_the_callers_folder_in_any_code_page(daemon):
    (daemon.cwd / "测量.s1p").write_text(TOUCHSTONE)
    task = {
        "task_id": "measured",
        "task_kind": "LOAD_EXISTING_RESULT",
        "stages": ["EXTRACT", "ANALYZE"],
        "solve_policy": "FORBID",
        "output_dir": "结果",
        "spec": {"existing_project": "测量.s1p", "plots": False},
    }

    def act(action, **request):
        status, envelope = bridge(daemon, action, encoded(request), PYTHONIOENCODING="cp1252")
        assert (status, envelope["ok"], envelope.get("action")) == (0, True, action), envelope
        return envelope

    assert act("plan", task=task)["PLANNED_SOLVE_COUNT"] == 0
    run = act("run", task=task)
    assert run["results"][0]["s11_min_db"] == pytest.approx(-20)
    assert Path(run["bundle"]["json"]).parent == daemon.cwd / "结果"
    for action in ("status", "inspect", "resume"):
        assert act(action, run_id=run["run_id"])["run_id"] == run["run_id"]


def test_the_request_may_be_base64_wrapped_or_on_stdin_with_a_bom(daemon):
    text = json.dumps({"run_id": "run_无" + "x" * 60}, ensure_ascii=False)
    plain = bridge(daemon, "status", encoded(json.loads(text)))
    assert (plain[0], plain[1]["error_type"]) == (0, "RUN_NOT_FOUND")
    assert bridge(daemon, "status", base64.encodebytes(text.encode()).decode()) == plain
    assert bridge(daemon, "status", stdin=f"\ufeff{text}\r\n".encode()) == plain


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["plan"], "TASK_REQUIRED"),
        (["status", ""], "RUN_ID_REQUIRED"),
        (["inspect", encoded({"run_id": "r", "section": "x"})], "UNKNOWN_INSPECT_SECTION"),
        (["daemon.stop"], "UNKNOWN_TOOL_ACTION"),
        ([], "UNKNOWN_TOOL_ACTION"),
    ],
)
def test_a_failed_action_is_data_and_exits_with_0(daemon, arguments, code):
    status, envelope = bridge(daemon, *arguments)
    assert (status, envelope["ok"], envelope["error_type"]) == (0, False, code)
    assert (envelope["stage"], envelope["traceback_in_response"]) == ("VALIDATION", False)


@pytest.mark.parametrize(
    ("argument", "stdin", "cause"),
    [
        ('{"run_id": "r"}', b"", "not base64"),
        ("e30", b"", "padding"),
        (encoded([1]), b"", "not a JSON object"),
        ("", b'{"task_path": "C:\\work"}', "line 1, column 18"),
        ("", b'{"task": {"L": 1, "L": 2}}', "twice"),
        ("", b'{"run_id": "\xe9"}', "utf-8"),
    ],
)
def test_an_undecodable_request_exits_with_2_and_names_the_cause(daemon, argument, stdin, cause):
    status, envelope = bridge(daemon, "plan", argument, stdin=stdin)
    assert (status, envelope["error_type"]) == (2, "MALFORMED_REQUEST")
    assert cause in envelope["message"]


@pytest.mark.parametrize(("length", "named"), [(65, "limit of 64"), ((16 << 20) + 1, "16 MiB")])
def test_a_request_past_a_limit_is_refused_by_name(daemon, length, named):
    assert named in bridge(daemon, "plan", stdin=b"[" * length)[1]["message"]


def test_an_unexpected_exception_is_an_envelope_too(daemon):
    without_stdin = "import runpy, sys; sys.stdin = None; del sys.argv[0]; "
    python = [sys.executable, "-c", without_stdin + "runpy.run_path(sys.argv[0], {}, '__main__')"]
    status, envelope = bridge(daemon, "plan", python=python)
    assert (status, envelope["stage"]) == (0, "PLAN")
    assert envelope["error_type"] == "TOOL_ADAPTER_EXCEPTION"
    assert envelope["detail"] == {"exception_type": "AttributeError"}
    assert "Traceback" in envelope["traceback_artifact"]


def test_a_python_with_no_packages_can_call(daemon):
    bridge(daemon, "list")
    assert bridge(daemon, "list", python=[sys.executable, "-I", "-S"])[1]["ok"]
