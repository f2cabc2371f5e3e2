"""Aligning any two torch modules of one shape, and what is measured between them.

`recording` notes the operations of one forward pass. `tracing` applies their `rules`, which join
the `axes` that must be permuted together. Those left free make the `groups`, `matching` finds an
order for each, and `symmetry` checks the outputs at both ends.
"""
