"""One CST Studio Suite session, shared safely. Importing this package loads nothing."""

__version__ = "3.0.0"
