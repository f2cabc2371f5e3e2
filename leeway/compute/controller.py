"""The 53-24-8 controller and its genome, which evolution shapes and the decision experiments test.

A genome starts with two (source, unit) matrices, each with its biases as a last row. The hidden
layer's sources are the senses and then the hidden units.
"""

import torch
from torch import Tensor

_PLACES = [
    " ".join(filter(None, [ahead, side])) or "here"
    for ahead in ("", "1 ahead", "2 ahead")
    for side in ("2 left", "1 left", "", "1 right", "2 right")
]
_FEELINGS = ["energy", "age", "nourished", "poisoned", "exposure", "effort"]
SENSE_NAMES = [
    *(f"{plant} {place}" for plant in ("green", "purple") for place in _PLACES),
    *(
        f"{what} {place}"
        for what in ("others", "scent")
        for place in ("ahead", "right", "behind", "left")
    ),
    *("others here", "scent here", "storm here", "storm 4 ahead", "soil here", "soil 4 ahead"),
    *("warmth", "daylight", "outbid"),
    *_FEELINGS,
]
ACTION_NAMES = ["walk", "sprint", "turn left", "turn right", "eat", "breed", "shelter", "mark"]

SENSES, HIDDEN, ACTIONS, FEELINGS = len(SENSE_NAMES), 24, len(ACTION_NAMES), len(_FEELINGS)
SOURCES = SENSES + HIDDEN + 1
OUTPUT_WEIGHTS = SOURCES * HIDDEN  # where they start
WEIGHTS = OUTPUT_WEIGHTS + (HIDDEN + 1) * ACTIONS
LEAK, RATE, DECAY, REINFORCEMENT = range(WEIGHTS, WEIGHTS + 4)
GENES = REINFORCEMENT + FEELINGS
WEIGHT_BOUND = 4.0

_UNITS = [f"h{unit}" for unit in range(HIDDEN)]
GENE_NAMES = [
    *(f"{source} > {unit}" for source in [*SENSE_NAMES, *_UNITS, "bias"] for unit in _UNITS),
    *(f"{source} > {action}" for source in [*_UNITS, "bias"] for action in ACTION_NAMES),
    *("leak", "plasticity", "trace decay"),
    *(f"reinforcement by {feeling}" for feeling in _FEELINGS),
]


def matrices(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Views of the hidden layer's matrix and the output layer's, from (..., weight or gene)."""
    return (
        weights[..., :OUTPUT_WEIGHTS].unflatten(-1, (SOURCES, HIDDEN)),
        weights[..., OUTPUT_WEIGHTS:WEIGHTS].unflatten(-1, (HIDDEN + 1, ACTIONS)),
    )


def next_hidden(weights: Tensor, leak: Tensor, senses: Tensor, hidden: Tensor) -> Tensor:
    """(..., row, unit) values a tick later."""
    recurrent = hidden @ matrices(weights)[0][..., SENSES:-1, :]
    return respond(leak, hidden, recurrent + sensed(weights, senses))


def sensed(weights: Tensor, senses: Tensor) -> Tensor:
    """What the hidden units get from the senses and their biases."""
    matrix = matrices(weights)[0]
    return senses @ matrix[..., :SENSES, :] + matrix[..., -1:, :]


def respond(leak: Tensor, hidden: Tensor, total: Tensor) -> Tensor:
    return leak * hidden + (1 - leak) * total.tanh()


def outputs(weights: Tensor, hidden: Tensor) -> Tensor:
    matrix = matrices(weights)[1]
    return (hidden @ matrix[..., :-1, :] + matrix[..., -1:, :]).tanh()


def learn(weights: Tensor, trace: Tensor, step: Tensor, decay: Tensor, *activity: Tensor) -> None:
    """Change (organism, weight) lifetime weights by their trace, then add this tick to the trace.

    `activity` is the senses, the hidden values before and after the tick, and the outputs.
    """
    senses, before, after, acted = activity
    weights.add_(step * trace).clamp_(-WEIGHT_BOUND, WEIGHT_BOUND)
    one = torch.ones_like(step)
    ends = [(torch.cat([senses, before, one], 1), after), (torch.cat([after, one], 1), acted)]
    together = torch.cat(
        [(source[:, :, None] * unit[:, None]).flatten(1) for source, unit in ends], 1
    )
    trace.copy_(decay * trace + (1 - decay) * together)
