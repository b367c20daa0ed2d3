"""Metrics, rules, slices of time, and the planner that turns checks into few statements."""
