"""The example patch as a plain EMerge script: half of it, five solves, a curve and a far field.

Prints its number of tetrahedra, and the frequency of least S11 in GHz.
"""


def main() -> None:
    import emerge as em
    import numpy as np

    mm, height = 1e-3, 1.524e-3
    model = em.Simulation("patch", loglevel="ERROR")
    model.mw.set_resolution(0.24)
    model.mw.set_frequencies([2e9, 2.25e9, 2.43e9, 2.7e9, 3e9])
    laminate = em.Material(er=3.38, tand=1e-3)
    em.geo.Box(60 * mm, 30 * mm, height, (-30 * mm, 0, 0)).set_material(laminate)
    ground = em.geo.XYPlate(60 * mm, 30 * mm, (-30 * mm, 0, 0)).set_material(em.lib.PEC)
    patch = em.geo.XYPlate(32 * mm, 20 * mm, (-16 * mm, 0, height)).set_material(em.lib.PEC)
    feed = em.geo.Plate((-6 * mm, 0, 0), (0, 0.25 * mm, 0), (0, 0, height))
    air = em.geo.Box(110 * mm, 55 * mm, 50 * mm + height, (-55 * mm, 0, -25 * mm)).background()
    model.commit_geometry()
    model.mesher.set_boundary_size(patch, 2 * mm)
    model.mesher.set_boundary_size(ground, 8 * mm)
    model.generate_mesh()

    outside = air.boundary(exclude=("front",))
    model.mw.bc.AbsorbingBoundary(outside)
    model.mw.bc.PMC(model.select.face.inplane(0, 0, 0, (0, 1, 0)))
    model.mw.bc.LumpedPort(feed, 1, width=0.25 * mm, height=height, direction=em.ZAX, Z0=100)
    data = model.mw.run_sweep(frequency_groups=1)
    frequencies = np.linspace(2e9, 3e9, 1001)
    s11 = data.scalar.grid.model_S(1, 1, frequencies)
    angles = np.radians(np.arange(0, 181, 5)), np.radians(np.arange(0, 360, 5))
    data.field.find(freq=2.43e9).farfield_3d(outside, *angles, origin=(0, 0, 0))
    print(model.mesh.n_tets, frequencies[np.abs(s11).argmin()] / 1e9)


if __name__ == "__main__":
    main()
