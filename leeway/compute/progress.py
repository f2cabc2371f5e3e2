"""Progress bars that stay out of the way of short jobs."""

import sys

from tqdm import tqdm


def progress(label: str, total: int | None, unit: str) -> tqdm:
    seconds_between = 0.2 if sys.stderr.isatty() else 15
    return tqdm(desc=label, total=total, unit=unit, delay=5, mininterval=seconds_between)
