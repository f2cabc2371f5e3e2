"""One stream of evidence and then silence, after which its true side is to be reported."""

from typing import TYPE_CHECKING

from leeway.decision.settings import Procedure
from leeway.decision.tasks.task import Stimulus, Task

if TYPE_CHECKING:
    from torch import Tensor


def make(procedure: Procedure) -> Task:
    delay = round(procedure.delay_time / procedure.dt)

    def inputs(stimulus: Stimulus) -> "Tensor":
        import torch

        evidence = stimulus.evidence
        return torch.cat([evidence, evidence.new_zeros(delay, *evidence.shape[1:])])[..., None]

    return Task(inputs, channels=1, tail=delay, extends=False)
