"""Experiment 3: controllers that nobody trained."""
