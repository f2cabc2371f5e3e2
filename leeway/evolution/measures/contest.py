"""Two groups compete for one world, at its own density, and breed without mutation."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from leeway.compute.controller import HIDDEN, RATE, SENSES, WEIGHTS
from leeway.compute.streams import Stream
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.measures.laboratory import Laboratory, changed_copies
from leeway.evolution.measures.usual import readings
from leeway.evolution.worlds.state import INTACT, founder_count


class Rivals(NamedTuple):
    genomes: Tensor
    lesion: int = INTACT
    # Twins of the hosts have what the lesion stills held at their own mean, so that they lose
    # what it told them and keep its steady drive. Others have it at 0.
    are_twins: bool = False


class Outcome(NamedTuple):
    """Each is (seed, contest), and NaN where nobody lived to be counted."""

    host_share: np.ndarray  # of those alive at the end
    host_intake: np.ndarray  # energy eaten, less poison, for each tick of life
    rival_intake: np.ndarray


def unable_to_learn(genomes: Tensor) -> Tensor:
    twins = genomes.clone()
    twins[..., RATE] = 0
    return twins


def contests(lab: Laboratory, hosts: Tensor, rivals: Sequence[Rivals], ticks: int) -> Outcome:
    """The hosts live alone for half the ticks, which sets the density. Then each contest begins.

    Every body gets a new controller, from the hosts or the rivals by the toss of a coin. So the
    two sides start alike, and neither has been sifted by its time alone.
    """
    count = min(hosts.shape[1], founder_count(lab.habitat))
    worlds = lab.fresh(hosts[:, :count], "contest", mutation_rate=0)
    usual = _usual_of_each(worlds, count, -(-ticks // 2)).to(hosts.device)
    coin, draw = Stream(lab.seeds, "sides", hosts.device).uniform(2, lab.laws.slots).unbind(1)
    is_rival, picks = coin < 0.5, (draw.double() * count).long()

    def begin(group: Rivals, copy: Worlds) -> None:
        living = world, _ = copy.alive.nonzero(as_tuple=True)
        theirs, pick = is_rival[living][:, None], picks[living]
        genomes = torch.where(theirs, group.genomes[world, pick], hosts[world, pick])
        held = usual[world, pick] * theirs * group.are_twins
        copy["genome"][living], copy["weights"][living] = genomes, genomes[:, :WEIGHTS]
        copy["senses"][living], copy["hidden"][living] = held[:, :SENSES], held[:, SENSES:]
        copy["lesion"][:] = group.lesion * is_rival
        copy["line"][:] = torch.arange(lab.laws.slots, device=hosts.device)
        for name in "trace", "gained", "lived":
            copy[name].zero_()

    outcomes = []
    for batch, copies in changed_copies(worlds, [partial(begin, group) for group in rivals]):
        batch.advance(ticks)
        outcomes += [_outcome(copy, is_rival) for copy in batch.parts(copies)]
    return Outcome(*np.stack(outcomes, -1))


def _usual_of_each(worlds: Worlds, count: int, ticks: int) -> Tensor:
    """(world, genome, value): the mean senses, and then hidden values, of each genome's clones."""
    sums = torch.zeros(len(worlds) * count, SENSES + HIDDEN + 1, dtype=torch.float64)
    for thought in readings(worlds, ticks):
        living = world, _ = torch.from_numpy(thought).nonzero(as_tuple=True)
        line, senses, hidden = (worlds[name].cpu()[living] for name in ("line", "senses", "hidden"))
        values = torch.cat([senses, hidden, torch.ones(len(line), 1)], 1)
        sums.index_add_(0, world * count + line % count, values.double())
    return (sums[:, :-1] / sums[:, -1:].clamp(min=1)).float().view(len(worlds), count, -1)


def _outcome(worlds: Worlds, is_rival: Tensor) -> np.ndarray:
    hosts = (worlds.alive & ~is_rival.gather(1, worlds["line"])).sum(1)
    parts = [hosts, *((worlds["gained"] * side).sum(1) for side in (~is_rival, is_rival))]
    wholes = [worlds.alive, *(worlds["lived"] * side for side in (~is_rival, is_rival))]
    part, whole = (torch.stack(each).cpu().numpy() for each in (parts, [w.sum(1) for w in wholes]))
    return part / np.where(whole, whole, np.nan)
