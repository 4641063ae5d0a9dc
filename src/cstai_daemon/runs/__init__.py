"""The durable queue: store, scheduler, stages, recovery and solve cache."""
