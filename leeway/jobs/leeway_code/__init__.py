"""Counting the part of Leeway's own source that a job can reach, without importing it."""
