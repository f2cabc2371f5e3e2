"""Sweeps and contrasts, written once for all three experiments."""
