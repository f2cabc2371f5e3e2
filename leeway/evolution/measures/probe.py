"""How controllers, as they are born, answer one fixed recording of senses."""

import numpy as np
import torch
from torch import Tensor

from leeway.compute import controller
from leeway.compute.controller import HIDDEN, LEAK
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.measures.laboratory import Laboratory
from leeway.evolution.worlds import rules
from leeway.evolution.worlds.genomes import MIRRORED_SENSES, founder_genomes

_TICKS, _ORGANISMS = 16, 16


def record_probe(lab: Laboratory) -> Tensor:
    """(tick, row, sense): what a few founders sense at first in one world, whatever the seeds."""
    founders = founder_genomes(0, _ORGANISMS)[None]
    worlds, senses = Worlds.stocked(founders, lab.laws, [0], "probe", lab.backend), []
    for _ in range(_TICKS):
        worlds.advance(1)
        senses.append(worlds["senses"][0, :_ORGANISMS].cpu().clone())
    return torch.stack(senses)


def responses(genomes: Tensor, probe: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """For each world: its genomes' mean (probe, action) outputs, and the variance about those."""
    answers = [_outputs(own, probe).flatten(1, 2).numpy() for own in genomes.cpu()]
    variances = [own.var(0, ddof=1).mean(dtype=float) for own in answers]
    return np.stack([own.mean(0) for own in answers]), np.array(variances)


def green_preference(genomes: Tensor, probe: Tensor) -> float:
    """From -1, if all the plants that these genomes would bid for are purple, to 1 if green.

    They see the probe in both colourings, so those that cannot tell colours apart get exactly 0.
    """
    scenes = torch.cat([probe, probe[..., MIRRORED_SENSES]], 1)
    does = (_outputs(genomes, scenes) > 0).long().unbind(-1)
    turn = does[rules.TURN_RIGHT] - does[rules.TURN_LEFT]
    steps = (1 - does[rules.SHELTER]) * does[rules.WALK] * (1 + does[rules.SPRINT])
    place = 2 + steps * torch.where(turn == 0, 5, turn)  # among the 3 rows of 5 that it sees
    seen = scenes.expand(len(genomes), -1, -1, -1)
    green, purple = (
        int((seen.gather(-1, first + place[..., None])[..., 0] * does[rules.EAT]).count_nonzero())
        for first in (rules.GREEN, rules.PURPLE)
    )
    return (green - purple) / max(1, green + purple)


def _outputs(genomes: Tensor, probe: Tensor) -> Tensor:
    """(organism, tick, row, action)."""
    hidden, outputs = genomes.new_zeros(len(genomes), probe.shape[1], HIDDEN), []
    for senses in probe:
        hidden = controller.next_hidden(genomes, genomes[:, LEAK, None, None], senses, hidden)
        outputs.append(controller.outputs(genomes, hidden))
    return torch.stack(outputs, 1)
