"""The process that plays CST: strict about calls, and able to misbehave on request."""
