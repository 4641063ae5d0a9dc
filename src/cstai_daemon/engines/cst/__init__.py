"""The engine that drives a running CST Studio Suite, through a worker under CST's Python."""
