"""Distances between two networks: one metric a file, which gives it its name.

A file defines `measure(pairs)`. It may list the held-out rows that it reads in `NEEDS`, give the
`FEWEST_ROWS` that it is defined for, and say that it `NEEDS_CLASSES` or `ALIGNS`. One that is
`COSTLY` is measured only at the start, the middle and the end of training.
"""
