"""Intervals, tests and contrasts over seeds."""
