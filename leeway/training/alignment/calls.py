"""`leeway.align` and `leeway.permutations`."""

from typing import Any

import torch
from torch import nn

from leeway.errors import LeewayError
from leeway.training.alignment.arguments import given_or_made_up, read_model, state_for
from leeway.training.alignment.groups import reordered
from leeway.training.alignment.inputs import Inputs
from leeway.training.alignment.model import Model
from leeway.training.alignment.states import Module, copied, fill, loose_tensors, state_of
from leeway.training.alignment.symmetry import Symmetry


@torch.inference_mode(False)  # which would hide the operations that are recorded
def align(a: nn.Module, b: Module, inputs: Any = None) -> Module:
    """A copy of b that computes the same function, with its hidden units permuted to match a's.

    Its outputs are checked on every row of `inputs`, which a `Sequential` perceptron does not need.
    """
    model = read_model(b)
    target = state_for(model, a)
    order = symmetry_to_align_by(model, given_or_made_up(b, inputs)).match(target, state_of(b))
    aligned, names = copied(b), {name for name, _ in order}
    held = state_of(aligned) | loose_tensors(aligned)
    moving = {name: tensor for name, tensor in held.items() if name in names}
    fill(moving, reordered(moving, order))
    return aligned


@torch.inference_mode(False)
def permutations(module: nn.Module, inputs: Any = None) -> Symmetry:
    """What `align` may move: its groups' `sizes`, their `share` and any `unknown_operations`."""
    return _symmetry(read_model(module), given_or_made_up(module, inputs))


def symmetry_to_align_by(model: Model, inputs: Inputs | None) -> Symmetry:
    symmetry = _symmetry(model, inputs)
    if symmetry.unknown_operations and not symmetry.groups:
        raise LeewayError(
            f"This {type(model.given).__name__} cannot be aligned: there is no rule for how"
            f" {' or '.join(symmetry.unknown_operations)} treats the order of units, and no others"
            " are free to move. Compare with the raw, function or cka metric."
        )
    return symmetry


def _symmetry(model: Model, inputs: Inputs | None) -> Symmetry:
    if inputs is None:
        raise LeewayError(
            f"Aligning this {type(model.given).__name__} needs inputs=: a few rows to run it on."
        )
    return Symmetry(model, inputs, check_every_row=True)
