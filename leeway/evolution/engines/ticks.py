"""The kernel for a stretch of ticks, and its rehearsals."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from leeway.compute.controller import DECAY, RATE, WEIGHTS, matrices
from leeway.compute.dispatch import Form, Kernel
from leeway.compute.rehearsal import Rehearsal, Results
from leeway.compute.streams import Stream
from leeway.evolution.engines import ticks_cpu, ticks_torch
from leeway.evolution.worlds.genomes import founder_genomes
from leeway.evolution.worlds.state import CERTAIN, YOKED, Laws, State, new_state, rows_of

_TICKS = range(41, 43)
_GENOMES = 64


def _triton() -> Form:
    from leeway.evolution.engines.ticks_gpu import advance

    return advance


TICKS = Kernel("evolution", ticks_torch.advance, ticks_cpu.advance, _triton)


def rehearsals(each_laws: list[Laws], device: torch.device) -> Iterator[Rehearsal]:
    """Two ticks under each set of laws, in crowded worlds where some die and many give birth."""
    for laws in each_laws:
        gentle = laws._replace(mutation_size=CERTAIN // 100)
        variant = f"{2**laws.bits} squares a side, {laws.slots} slots"
        yield Rehearsal(TICKS, variant, partial(_perform, gentle, device), tolerance=2e-5)


def _perform(laws: Laws, device: torch.device, advance: Form) -> Results:
    seeds = [0, 1] if laws.slots <= 2**13 else [0]  # a second large world may not fit
    genomes = _decided_genomes().to(device)
    living = torch.arange(laws.slots * 7 // 8, device=device) % _GENOMES
    state = new_state(laws, seeds, "rehearsal", genomes[living].expand(len(seeds), -1, -1))
    state.energy.mul_(3)
    state.age[::16] = laws.lifespan - 1
    state.lesion[:] = torch.arange(len(state.lesion), device=device) % 7 % (YOKED + 1)
    rows_of(state, "trace")[:] = Stream(0, "rehearsal trace").uniform(WEIGHTS).to(device) - 0.5
    advance(state, laws, _TICKS)
    return {f"`{name}`": array for name, array in zip(State._fields, state, strict=True)}


def _decided_genomes() -> Tensor:
    """Controllers whose outputs stay far from 0, so that rounding cannot change an action.

    A bias of 2 outweighs the other weights (0.5 in all), a mutation (0.75) and learning (0.35).
    """
    genomes = founder_genomes(0, _GENOMES)
    acting = matrices(genomes)[1]
    acting[:, :-1].clamp_(-0.02, 0.02)
    acting[:, -1] = 2 * acting[:, -1].sign()
    genomes[:, RATE], genomes[:, DECAY] = 0.3, 0.5
    genomes[::5, RATE] = 0
    return genomes
