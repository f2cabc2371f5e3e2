"""Elementary cellular automata."""

import numpy as np


def run_automaton(rings: np.ndarray, rule: int, steps: int) -> np.ndarray:
    """(..., cell) rings of 0 and 1, `steps` later."""
    rings = rings.astype(np.uint8)
    for _ in range(steps):
        pattern = 4 * np.roll(rings, 1, -1) + 2 * rings + np.roll(rings, -1, -1)
        rings = (np.uint8(rule) >> pattern) & 1
    return rings
