"""CST's own account of a solve, and whether it says that the solve converged."""

import re
from pathlib import Path

from cstai_daemon.core.files import write_atomic
from cstai_daemon.engines.cst.record import SOLVER_LOG, Record

_CRITERION_MET = re.compile(
    r"steady state energy criterion met|desired accuracy limit is reached"
    r"|convergence criteria have been satisfied",
    re.IGNORECASE,
)
# The log also echoes these limits as settings, so the line must say that one was reached.
_GAVE_UP = re.compile(
    r"^.*(?:maximum number of passes.*reached|reached.*maximum number of passes"
    r"|maximum simulation time.*reached|steady state.*\bnot\b.*(?:met|satisfied|reached)).*$",
    re.IGNORECASE | re.MULTILINE,
)


def read_model_log(record: Record) -> str:
    try:
        return (record.project_folder / "Result" / "Model.log").read_text("utf-8", "replace")
    except OSError:
        return ""


def keep_log(record: Record) -> str:
    """Write what CST has logged and posted since the start to `SOLVER_LOG`, and return it."""
    posted = "".join(f"{kind}: {text}\n" for kind, text in record.messages)
    text = f"{read_model_log(record).removeprefix(record.baseline.log)}\nCST's messages:\n{posted}"
    write_atomic(Path(record.folder, SOLVER_LOG), text.encode(errors="replace"))
    return text


def judge_convergence(log: str, solver_type: str) -> tuple[bool | None, str]:
    """Whether the solve converged (None if the log does not say), and a warning if it did not."""
    if gave_up := _GAVE_UP.search(log):
        return False, f"CST did not converge: {gave_up[0].strip()}"
    if _CRITERION_MET.search(log):
        return True, ""
    if "Time Domain" in solver_type and log.partition("\nCST's messages:")[0].strip():
        return False, "CST did not converge: its log lacks 'Steady state energy criterion met'."
    return None, ""
