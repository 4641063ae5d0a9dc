"""One solve, from a geometry to the neutral files. Knows nothing of processes or the queue."""

import os
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from cstai_daemon.core.errors import EngineError
from cstai_daemon.engines.emerge import feasibility, layout
from cstai_daemon.engines.emerge.solver import checks, convergence, export
from cstai_daemon.engines.emerge.solver.direct import Factorisation
from cstai_daemon.engines.emerge.solver.library import Array
from cstai_daemon.engines.emerge.solver.meshing import make_mesh
from cstai_daemon.engines.emerge.solver.radiation import Shell
from cstai_daemon.engines.emerge.solver.space import Space
from cstai_daemon.engines.emerge.solver.sweep import ReducedModel, Report, Sweep
from cstai_daemon.engines.emerge.solver.system import System
from cstai_daemon.engines.emerge.version import engine_version
from cstai_daemon.model.geometry import Geometry
from cstai_daemon.results.neutral import FarfieldFile, SolveOutput
from cstai_daemon.tasks.solve import SolveSettings

_SAMPLES = 1001
# The estimate made before meshing may be this many times too high.
_ESTIMATE_MARGIN = 3
_MEMORY_HINT = (
    'Lower the top of `spec.band_ghz`, declare a symmetry plane, use "accuracy": "draft", or '
    "free some memory."
)


@dataclass(frozen=True)
class _Pass:
    """What one mesh gave."""

    tetrahedra: int
    unknowns: int
    sweep: Sweep
    scattering: Array
    farfields: tuple[FarfieldFile, ...]
    failed_checks: tuple[str, ...]


class Job:
    """Making one meshes the model, and raises `BUILD_FAILED` if it cannot be solved."""

    def __init__(self, geometry: Geometry, settings: SolveSettings) -> None:
        assessment = feasibility.assess(geometry, settings)
        if assessment.refusals:
            raise EngineError("MODEL_UNSUPPORTED", " ".join(assessment.refusals), stage="BUILD")
        self._geometry, self._settings = geometry, settings
        self._fineness = layout.FINENESS[settings.accuracy]
        self._frequencies_hz = np.linspace(*layout.solved_band_hz(geometry), _SAMPLES)
        self.warnings = list(assessment.warnings)
        self._discretise()

    def solve(self, folder: Path, report: Report = lambda message, fraction: None) -> SolveOutput:
        """Write the S-parameters and far fields into `folder`."""
        if self._system is None:
            raise EngineError("SOLVER_FAILED", "the model has no port to excite", hint="Add one.")
        system = self._system
        passes = [self._solve_once(system, folder, report)]
        changes: list[float] = []
        converged = None
        if self._settings.accuracy == "converge":
            converged = self._converge(passes, changes, folder, report)
        last = passes[-1]
        assert self._system is not None
        return SolveOutput(
            engine="emerge",
            engine_version=engine_version(),
            s_parameters=export.write_s_parameters(
                folder, self._system, self._frequencies_hz, last.scattering
            ),
            farfields=last.farfields,
            failed_checks=last.failed_checks,
            converged=converged,
            warnings=tuple(dict.fromkeys(self.warnings)),
            observables=self._observables(passes, changes),
        )

    def _discretise(self) -> None:
        estimate = feasibility.estimate_tetrahedra(self._geometry, self._fineness)
        if feasibility.memory_shortage(estimate / _ESTIMATE_MARGIN, _available_bytes()):
            _check_memory(estimate)
        mesh, self.domain, warnings = make_mesh(self._geometry, self._fineness)
        self.tetrahedra = len(mesh.tets)
        _check_memory(self.tetrahedra)
        self.warnings += warnings
        ported = bool(self._geometry.ports)
        self._system = System(Space(mesh), self.domain, self.warnings) if ported else None

    def _converge(
        self, passes: list[_Pass], changes: list[float], folder: Path, report: Report
    ) -> bool:
        """Refine until a pass agrees with the one before it."""
        why = f"{convergence.MOST_PASSES} passes are the limit"
        while len(passes) < convergence.MOST_PASSES:
            self._fineness = self._fineness.refined(convergence.REFINEMENT)
            try:
                self._discretise()
            except EngineError as error:
                why = error.message
                break
            assert self._system is not None
            prefix = f"pass {len(passes) + 1}: "
            passes.append(
                self._solve_once(self._system, folder, lambda m, f, p=prefix: report(p + m, f))  # type: ignore[misc]
            )
            curves = (found.scattering for found in passes[-2:])
            changes.append(convergence.change(self._frequencies_hz, *curves))
            if changes[-1] <= convergence.TOLERANCE:
                return True
        moved = f"S last moved by {changes[-1]:.3g}" if changes else "there was one pass"
        self.warnings.append(f"The mesh has not converged: {moved}, and {why}.")
        return False

    def _solve_once(self, system: System, folder: Path, report: Report) -> _Pass:
        k = self._frequencies_hz * layout.wavenumber(1)
        shell = Shell(system.space, system.domain)
        with closing(Factorisation(system)) as direct:
            model = ReducedModel(system, direct)
            sweep = model.sweep(k, lambda message, fraction: report(message, 0.9 * fraction))
            carrying = checks.carrying_power(system, k)
            failed = [*checks.curve(sweep), *checks.passivity(k, sweep.scattering, carrying)]
            # Power is hardest to account for where the model accepts most.
            returned = (np.abs(sweep.scattering) ** 2 * carrying[..., None]).sum(axis=1)
            hungriest = float(k[((1 - returned) * carrying).max(axis=1).argmax()])
            report("checking the balance of power", 0.9)
            failed += checks.power_balance(system, shell, hungriest, model.fields(hungriest))
            farfields: list[FarfieldFile] = []
            for frequency_hz in self._monitors_hz(shell):
                at_k = layout.wavenumber(frequency_hz)
                report(f"far field {checks.at_ghz(at_k)}", 0.95)
                x = model.fields(at_k)
                failed += checks.power_balance(system, shell, at_k, x)
                farfields += export.write_far_fields(
                    folder, system, shell, frequency_hz, x, self._settings.farfield_step_deg
                )
        shifts = np.column_stack(
            [
                mode.shift(k) if mode.shift else 1 + 0 * k
                for mode in system.modes[: system.port_count]
            ]
        )
        scattering = sweep.scattering * shifts[:, None] * shifts[..., None]
        tetrahedra = len(system.space.mesh.tets)
        return _Pass(tetrahedra, system.size, sweep, scattering, tuple(farfields), tuple(failed))

    def _monitors_hz(self, shell: Shell) -> list[float]:
        low_hz, high_hz = layout.solved_band_hz(self._geometry)
        monitors = sorted(set(self._geometry.farfield_hz))
        within = [hz for hz in monitors if low_hz * (1 - 1e-9) <= hz <= high_hz * (1 + 1e-9)]
        if len(within) < len(monitors):
            self.warnings.append("Far-field monitors outside the solved band were left out.")
        if within and not shell.has_far_field:
            self.warnings.append(
                "EMerge gives far fields only in free space, with at most one wall on each axis, "
                "so the monitors were left out."
            )
            return []
        if within and not shell.encloses_structure:
            self.warnings.append(
                'The structure touches an "open" boundary, so its far field is approximate.'
            )
        return within

    def _observables(self, passes: list[_Pass], changes: list[float]) -> dict[str, Any]:
        def describe(found: _Pass, change: float | None) -> dict[str, Any]:
            reflection = np.abs(found.scattering[:, 0, 0])
            return {
                "mesh_cells": found.tetrahedra,
                "unknowns": found.unknowns,
                "s11_min_ghz": float(self._frequencies_hz[reflection.argmin()] / 1e9),
                "delta_s": change,
            }

        return {
            "mesh_timeline": {
                "adaptation_result_count": len(changes),
                "pass_count": len(passes),
                "final_mesh_cells": passes[-1].tetrahedra,
                "passes": list(map(describe, passes, [None, *changes])),
            },
            "frequency_sweep_state": {
                "present": True,
                "calculation_count": passes[-1].sweep.factorisations,
                "final_interpolation_error": passes[-1].sweep.unseen_error,
            },
        }


def _available_bytes() -> float:
    """What this process could grow to."""
    process = psutil.Process(os.getpid())
    available = psutil.virtual_memory().available + process.memory_info().rss
    if sys.platform == "linux" and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        available = min(available, limit)
    return float(available)


def _check_memory(tetrahedra: float) -> None:
    if shortage := feasibility.memory_shortage(tetrahedra, _available_bytes()):
        raise layout.build_failure(shortage, _MEMORY_HINT)
