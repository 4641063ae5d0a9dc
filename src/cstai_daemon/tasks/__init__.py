"""Task and configuration types, their validation, and the planner."""
