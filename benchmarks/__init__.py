"""Side-by-side measurements. Each module here that has `measure()` is one benchmark."""
