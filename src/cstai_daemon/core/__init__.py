"""Errors, the home folder, atomic files and process identity. Standard library, 3.9 syntax."""
