"""Small tasks, and their expected answers, for the tests of every way in."""

from tests.support.cst import DIPOLE

STAGES = ["CONNECT", "BUILD", "VERIFY", "SOLVE", "EXTRACT", "ANALYZE", "REPORT"]
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

CST_TOOLS = {
    "plan_cst_ai_task",
    "run_cst_ai_task",
    "get_cst_ai_run_status",
    "inspect_cst_ai_run",
    "resume_cst_ai_run",
    "cancel_cst_ai_run",
    "list_cst_ai_runs",
    "show_cst_ai_file",
}


def dipole_task(length_mm=50, **fields):
    """One solve on the CST stand-in."""
    return {
        "task_id": "dipole",
        "task_kind": "BUILD_AND_SOLVE",
        "stages": STAGES,
        "solve_policy": "ALLOW_ONE",
        "output_dir": "out",
        "spec": {"fixture_definition": DIPOLE, "parameters": {"length": length_mm}},
    } | fields


def write_notch(path):
    """A Touchstone file whose S11 is lowest at 2 GHz, where it is -20 dB."""
    path.write_text("# GHz S DB R 50\n1 -1 0\n1.5 -6 0\n2 -20 0\n2.5 -6 0\n3 -1 0\n")
    return path
