"""Variations on the small dipole, and helpers that several test files share."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from cstai_daemon.core.errors import CstAiError
from cstai_daemon.core.files import hash_file
from tests.engines.driver import until
from tests.support.cst import DIPOLE

GRID_GHZ = 0.011
"""Half a frequency step of the stand-in's curves for the dipole, and a little more."""


def dipole_with(parameters=None, **blocks):
    return {
        "parameters": DIPOLE["parameters"] | (parameters or {}),
        "command_blocks": DIPOLE["command_blocks"] | blocks,
    }


def unit_cell(zmin="expanded open", stimulation='"All+Floquet", "All"', **blocks):
    faces = ["Zmax"] if zmin == "electric" else ["Zmin", "Zmax"]
    sides = "".join(f'.{side} "unit cell"\n' for side in ("Xmin", "Xmax", "Ymin", "Ymax"))
    modes = "".join(f'.Port "{face}"\n.SetNumberOfModesConsidered "2"\n' for face in faces)
    return {
        "parameters": {"period": 10, "length": 50},
        "command_blocks": {
            "units": DIPOLE["command_blocks"]["units"],
            "band": DIPOLE["command_blocks"]["band"],
            "slab": 'With Brick\n.Reset\n.Name "slab"\n.Component "cell"\n.Material "Vacuum"\n'
            '.Xrange "0", "period"\n.Yrange "0", "12"\n.Zrange "0", "length/50"\n.Create\nEnd With',
            "walls": f'With Boundary\n{sides}.Zmin "{zmin}"\n.Zmax "expanded open"\nEnd With',
            "floquet": f"With FloquetPort\n.Reset\n{modes}End With",
            "solver": f'ChangeSolverType "HF Frequency Domain"\nFDSolver.Stimulation {stimulation}',
            **blocks,
        },
    }


@contextmanager
def refused(code, *words):
    with pytest.raises(CstAiError) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message
    for word in words:
        assert word in caught.value.message


def assert_given_back(cst, *foreign):
    state = cst.state()
    assert (state["open_projects"], state["quiet"]) == ([str(path) for path in foreign], False)


async def held_by_dialog(driver, cst, words):
    """The obstacle, once the dialog is really open: a merely slow call can show one too."""
    await until(lambda: cst.state()["dialog"])
    return await driver.obstacle(words)


def worker_pid(home):
    return json.loads(Path(home.root, "cst_worker.json").read_text())[0]


def hashes(project):
    """Of a project's file and everything in its folder."""
    files = [project, *project.with_suffix("").rglob("*")]
    return {path: hash_file(path) for path in files if path.is_file()}
