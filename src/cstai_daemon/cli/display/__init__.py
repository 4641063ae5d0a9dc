"""How envelopes look to people."""
