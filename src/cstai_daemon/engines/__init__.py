"""The solvers, behind one protocol. Each has a host side and a worker side."""
