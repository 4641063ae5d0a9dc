"""Listeners, framing, JSON-RPC dispatch, the daemon's life cycle and its log."""
