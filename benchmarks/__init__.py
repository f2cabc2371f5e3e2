"""Leeway beside what a researcher would write instead."""
