"""What every task provides. Planning imports the built-in ones, so they import torch late.

Leeway draws the evidence, whose true side is the right answer. A task says how the network sees
it. So every experiment, from a pulse to a reversal, can be put to any task.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import PlainSerializer, PlainValidator

from leeway.config.kinds import names_in
from leeway.config.user_code import Call
from leeway.decision import tasks
from leeway.jobs.code import Code

if TYPE_CHECKING:
    from torch import Tensor

    from leeway.decision.settings import Procedure


@dataclass(frozen=True)
class Stimulus:
    """When seeds are taught together, the streams have a dimension for them before trial."""

    evidence: "Tensor"  # (step, trial), positive for the answer +
    distractor: "Tensor"  # the same, but with no bearing on the answer
    cue: "Tensor"  # (trial,) +1 or -1, at random
    seeds: list[int]  # for any draws of the task's own, one for each of the study's seeds


@dataclass(frozen=True)
class Task:
    inputs: Callable[[Stimulus], "Tensor"]  # (step, trial, channel)
    channels: int
    has_distractor: bool = False
    has_cue: bool = False
    lead: int = 0  # steps that it adds before the evidence
    tail: int = 0  # and after it
    rests_at_zero: bool = False  # while a network settles; or else as it is without evidence
    extends: bool = True  # whether a long trial begins just as a short one runs
    jitter: int = 0  # steps by which the evidence may begin later than `lead`


def _parse(value: object) -> Code | Call:
    if isinstance(value, Code):
        return value
    if not isinstance(value, str) or ":" in value:
        return Call.parse(value)
    if value not in (names := sorted({*names_in(tasks)} - {"task", "own"})):
        raise ValueError(f"should be one of {', '.join(names)}, or your own, such as mine.py:task")
    return Code(f"{tasks.__name__}.{value}", "make")


def name_of(chosen: Code | Call) -> str:
    return chosen.file_name if isinstance(chosen, Code) else str(chosen)


Chosen = Annotated[Code | Call, PlainValidator(_parse), PlainSerializer(name_of)]


def task_of(procedure: "Procedure") -> Task:
    if isinstance(procedure.task, Code):
        return procedure.task.load()(procedure)
    from leeway.decision.tasks.own import own_task

    return own_task(procedure.task, procedure)
