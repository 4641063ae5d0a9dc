"""The example patch on openEMS, for Debian's own Python: `patch_openems.py THREADS [STEPS]`.

Without STEPS openEMS stops by itself, at -40 dB. Prints the frequency of least S11, in GHz.
"""

import os
import sys
import tempfile


def main(threads: int, steps: int = 0) -> None:
    import numpy as np

    np.float, np.int = float, int  # The bindings use names that Debian's NumPy has dropped.
    from CSXCAD import ContinuousStructure
    from openEMS import openEMS

    height, epsilon, cell, edge = 1.524, 3.38, 7.0, 2.2
    solver = openEMS(NrTS=steps or 100_000, EndCriteria=1e-12 if steps else 1e-4)
    solver.SetGaussExcite(2.5e9, 1e9)
    solver.SetBoundaryCond(["MUR"] * 6)
    model = ContinuousStructure()
    solver.SetCSX(model)
    grid = model.GetGrid()
    grid.SetDeltaUnit(1e-3)
    for axis, half in (("x", 16), ("y", 20)):
        # A metal edge belongs a third of the way into a cell.
        lines = [55, 30, half - edge / 3, half + 2 * edge / 3]
        grid.AddLine(axis, [*lines, *(-line for line in lines), -6 if axis == "x" else 0])
    grid.AddLine("z", [-25, *np.linspace(0, height, 3), 30])
    grid.SmoothMeshLines("all", cell, 1.5)
    for axis in "xyz":  # Smoothing shifts lines by 1e-15, which would lose the sheets.
        grid.SetLines(axis, np.round(grid.GetLines(axis), 6))

    conductivity = 1e-3 * 2 * np.pi * 2.45e9 * 8.854e-12 * epsilon
    laminate = model.AddMaterial("laminate", epsilon=epsilon, kappa=conductivity)
    laminate.AddBox([-30, -30, 0], [30, 30, height])
    metal = model.AddMetal("metal")
    metal.AddBox([-30, -30, 0], [30, 30, 0], priority=10)
    metal.AddBox([-16, -20, height], [16, 20, height], priority=10)
    port = solver.AddLumpedPort(1, 50, [-6, 0, 0], [-6, 0, height], "z", 1.0, priority=5)

    frequencies = np.linspace(2e9, 3e9, 1001)
    with tempfile.TemporaryDirectory() as folder:
        solver.Run(folder, verbose=0, numThreads=threads)
        port.CalcPort(folder, frequencies)
        os.chdir("/")  # Run leaves us in its folder.
    print(frequencies[np.abs(port.uf_ref / port.uf_inc).argmin()] / 1e9)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
