"""Intervals, tests and contrasts over seeds, and the double pass."""
