"""Result file formats, observables, plots and the bundle."""
