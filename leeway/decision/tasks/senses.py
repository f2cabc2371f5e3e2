"""Evidence as an organism meets it: +1 is a plant to its right, and -1 one to its left.

No evidence is half a plant on each side, so that it lies midway between the two.
"""

from leeway.decision.settings import Procedure
from leeway.decision.tasks.task import Task


def make(procedure: Procedure) -> Task:
    return Task(
        lambda stimulus: 0.5 + stimulus.evidence[..., None] * stimulus.cue.new_tensor([0.5, -0.5]),
        channels=2,
    )
