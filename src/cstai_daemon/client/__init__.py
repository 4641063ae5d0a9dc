"""Find or start the daemon and make one call. Standard library, 3.9 syntax."""
