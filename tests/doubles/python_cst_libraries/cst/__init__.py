"""A stand-in for the `cst` package that CST Studio Suite ships."""
