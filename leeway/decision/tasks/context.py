"""Two streams, and a cue for each, of which one is on (after Mante et al. 2013).

The cued stream holds the evidence, and the other a distractor. The cue is on while the network
settles too, or a trial would start from a state in which it has never had to decide.
"""

from typing import TYPE_CHECKING

from leeway.decision.settings import Procedure
from leeway.decision.tasks.task import Stimulus, Task

if TYPE_CHECKING:
    from torch import Tensor


def make(procedure: Procedure) -> Task:
    return Task(_inputs, channels=4, has_distractor=True, has_cue=True)


def _inputs(stimulus: Stimulus) -> "Tensor":
    import torch

    evidence, distractor = stimulus.evidence, stimulus.distractor
    first = (stimulus.cue > 0).expand_as(evidence)
    streams = torch.where(first, evidence, distractor), torch.where(first, distractor, evidence)
    return torch.stack([*streams, first.float(), (~first).float()], -1)
