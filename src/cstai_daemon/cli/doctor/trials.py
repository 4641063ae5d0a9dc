"""`doctor --solve`: three ordinary runs that prove the CST engine on the user's own CST."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cstai_daemon.cli.display.terminal import note
from cstai_daemon.cli.doctor import models
from cstai_daemon.cli.doctor.findings import Finding
from cstai_daemon.client.call import request
from cstai_daemon.core.home import Home

Envelope = dict[str, Any]

# Wide enough for CST's default mesh. The guide is 500 degrees long at the top of its band.
_GUIDE_DB, _GUIDE_DEG, _DIPOLE_DB = 0.2, 12.0, 0.4
_LONG_GUIDE_MM = 5000.0
_SOLVE_TIMEOUT_S = 900
_REPORT_IT = "Trust no CST result until you know why. Please attach the report to a bug."


def try_cst(home: Home) -> Iterator[Finding]:
    runs = _Runs(home)
    for name, trial in (("waveguide", _waveguide), ("dipole", _dipole), ("abort", _abort)):
        try:
            yield trial(runs)
        except _RunFailed as failed:
            error = failed.envelope
            message = f"{error['error_type']} at {error['stage']}: {error['message']}"
            yield Finding(name, "failed", message, error["hint"])
            if not error.get("run_id"):  # Nothing was accepted, so the others would fare no better.
                return


class _RunFailed(Exception):
    def __init__(self, envelope: Envelope) -> None:
        self.envelope = envelope


class _Runs:
    def __init__(self, home: Home) -> None:
        self._home = home

    def ask(self, action: str, **params: Any) -> Envelope:
        envelope = request(action, {"client": "doctor", **params}, home=self._home)
        if not envelope["ok"]:
            raise _RunFailed(envelope)
        return envelope

    def submit(self, name: str, model: dict[str, Any], **spec: Any) -> str:
        fixed = {"engine": "cst", "solve_timeout_s": _SOLVE_TIMEOUT_S, "plots": False}
        task = {
            "task_id": f"doctor_{name}",
            "task_kind": "BUILD_AND_SOLVE",
            "stages": ["CONNECT", "BUILD", "VERIFY", "SOLVE", "EXTRACT", "ANALYZE", "REPORT"],
            "solve_policy": "ALLOW_ONE",
            "output_dir": str(Path(self._home.root, "doctor", name)),
            "inputs": {"require_fresh_solve": True},
            "spec": {"fixture_definition": model, **fixed, **spec},
        }
        return str(self.ask("run", task=task, wait_s=0)["run_id"])

    def watch(
        self, run_id: str, is_enough: Callable[[Envelope], bool] = lambda _: False
    ) -> Envelope:
        """The status once the run has finished, or `is_enough`. Says what holds it up meanwhile."""
        told = None
        try:
            while not (
                (status := self.ask("status", run_id=run_id))["finished"] or is_enough(status)
            ):
                obstacle = status["needs_attention"] or status["waiting_for"]
                if obstacle and obstacle != told:
                    note(f"waiting: {obstacle}")
                told = obstacle
                time.sleep(0.1)
        except KeyboardInterrupt:
            self.ask("cancel", run_id=run_id, wait_s=0)
            raise
        return status

    def solve(self, name: str, model: dict[str, Any], **spec: Any) -> Envelope:
        """The run's one row of results."""
        status = self.watch(self.submit(name, model, **spec))
        _require_completed(status)
        return {**status["results"][0], "warnings": status["warnings"]}


def _require_completed(status: Envelope) -> None:
    if status["execution_status"] != "COMPLETED":
        error = status["errors"][0]
        hint = error.get("hint") or _REPORT_IT
        fields = {"error_type": error["error_code"], "run_id": status["run_id"], "hint": hint}
        raise _RunFailed({"stage": None, **error, **fields})


def _verdict(name: str, is_right: bool, message: str, row: Envelope) -> Finding:
    message = " ".join([message + ".", *row["warnings"]]) if row["warnings"] else message
    if not is_right:
        return Finding(name, "failed", message, _REPORT_IT)
    return Finding(name, "warning" if row["warnings"] else "ok", message)


def _waveguide(runs: _Runs) -> Finding:
    from skrf.io.touchstone import Touchstone

    expected = {"solver_type": "HF Time Domain", "fmin": 8.2, "fmax": 12.4}
    row = runs.solve("waveguide", models.waveguide(), expected_readback=expected)
    frequency_hz, s = Touchstone(row["touchstone"]).get_sparameter_arrays()
    level_db, phase_deg = models.guide_errors(list(frequency_hz / 1e9), list(s[:, 1, 0]))
    message = (
        f"S21 departs from theory by {level_db:.3f} dB and {phase_deg:.1f} degrees at most "
        f"(limits {_GUIDE_DB:g} and {_GUIDE_DEG:g})"
    )
    return _verdict("waveguide", level_db <= _GUIDE_DB and phase_deg <= _GUIDE_DEG, message, row)


def _dipole(runs: _Runs) -> Finding:
    row = runs.solve(
        "dipole", models.dipole(), farfield_ghz=[models.DIPOLE_GHZ], extract_mode="radiator"
    )
    if (dbi := row.get("peak_directivity_dbi")) is None:
        return _verdict("dipole", False, "the exported far field gave no directivity", row)
    message = f"directivity {dbi:.2f} dBi; theory gives {models.DIPOLE_DBI} (limit {_DIPOLE_DB} dB)"
    return _verdict("dipole", abs(dbi - models.DIPOLE_DBI) <= _DIPOLE_DB, message, row)


def _abort(runs: _Runs) -> Finding:
    def is_solving(status: Envelope) -> bool:
        return bool(status["solve_substate"])

    run_id = runs.submit("abort", models.waveguide(_LONG_GUIDE_MM))
    runs.watch(run_id, is_solving)
    asked_s = time.monotonic()
    runs.ask("cancel", run_id=run_id, wait_s=0)
    status = runs.watch(run_id)
    phase = (status["solve_substate"] or {}).get("phase")
    if phase == "ABORTED":
        return Finding(
            "abort", "ok", f"CST stopped {time.monotonic() - asked_s:.1f} s after the request"
        )
    if phase != "COMPLETED":
        _require_completed(status)
    return Finding("abort", "warning", "not tested: the solve ended before it could be aborted")
