"""The embedded solver against theory, other solvers and CST, through a real daemon.

Each generator in `cases` is a case: it takes a `Bench` and yields `Finding`s.
"""
