"""Whether what parents learn reaches their children."""

import numpy as np
import torch
from torch import Tensor

from leeway.compute.controller import RATE, WEIGHTS
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.measures.laboratory import Laboratory
from leeway.evolution.worlds.state import BLOCK, NEVER, Laws

_PARENTS = 32
_PLASTICITY = 0.3  # evolved parents may have none, and would then have nothing to pass on


def nursery_laws(laws: Laws) -> Laws:
    return laws._replace(slots=BLOCK, learns=1, breeds=0, lifespan=NEVER)


def inheritance(lab: Laboratory, genomes: Tensor, ticks: int) -> np.ndarray:
    """Parents live, and then each has a child by the same draws as a twin that did not learn.

    Returns four largest differences from that twin's weights, for each seed: in the parents, and in
    the children; in children of parents that did not learn either; and in children of parents whose
    learning was written into their genomes.
    """
    genomes = genomes[:, :_PARENTS]
    count, laws = genomes.shape[1], nursery_laws(lab.laws)
    worlds = Worlds.stocked(genomes, laws, lab.seeds, "inheritance", lab.backend).copies(4)
    twins, learners, null, positive = worlds.parts(4)
    worlds["energy"][:, :count] = NEVER
    for own, rate in (twins, 0), (learners, _PLASTICITY), (null, 0), (positive, _PLASTICITY):
        own["genome"][..., RATE] = rate
    worlds.advance(ticks)
    positive["genome"][..., :WEIGHTS] = positive["weights"]
    worlds.laws = laws._replace(breeds=2)
    worlds.advance(1)

    def gap(own: Worlds, slots: slice) -> Tensor:
        gaps = [(own[name] - twins[name])[:, slots, :WEIGHTS] for name in ("genome", "weights")]
        return torch.cat(gaps, -1).abs().amax((1, 2))

    in_children = [gap(own, slice(count, 2 * count)) for own in (learners, null, positive)]
    return torch.stack([gap(learners, slice(count)), *in_children]).double().cpu().numpy()
