"""The kernels that sum over each trial's units in all cells, and their rehearsals."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from leeway.compute.dispatch import Form, Kernel
from leeway.compute.rehearsal import Rehearsal, Results
from leeway.compute.streams import Stream
from leeway.decision.engines import sums_torch


def _triton_read_out() -> Form:
    from leeway.decision.engines.sums_gpu import read_out

    return read_out


def _triton_lengths() -> Form:
    from leeway.decision.engines.sums_gpu import lengths

    return lengths


READ_OUT = Kernel("the readout", sums_torch.read_out, None, _triton_read_out)
LENGTHS = Kernel("tangents' lengths", sums_torch.lengths, None, _triton_lengths)


def rehearsals(
    rates: Callable[[Tensor], Tensor], units: int, trials: int, device: torch.device
) -> Iterator[Rehearsal]:
    state = Stream(0, "rehearsal state", device).normal(2, trials, units)
    weights = Stream(0, "rehearsal readout", device).normal(2, rates(state[0]).shape[1])
    offsets = Stream(0, "rehearsal offsets", device).normal(2, trials)

    def read(read_out: Form) -> Results:
        return {"the sums": read_out(rates, state, weights, offsets)}

    def measure(lengths: Form) -> Results:
        return {"the lengths": lengths(state)}

    yield Rehearsal(READ_OUT, f"{weights.shape[1]} units", read, tolerance=1e-5)
    yield Rehearsal(LENGTHS, f"{units} units", measure, tolerance=1e-5)
