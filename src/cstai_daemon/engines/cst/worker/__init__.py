"""The only code that calls CST. It runs under CST's Python: standard library and 3.9 syntax.

It is imported there as the top-level package `worker`, so its imports are relative.
"""
