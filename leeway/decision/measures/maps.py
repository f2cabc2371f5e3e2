"""A user's map from one state vector to the next, and its Jacobians."""

from collections.abc import Callable

import torch
from torch import Tensor

from leeway.errors import LeewayError

Step = Callable[[Tensor], Tensor]


@torch.enable_grad()
def differentiable(step: Step, state: Tensor) -> Tensor:
    """The state in float64 if the step takes it: in float32 the logistic map soon falls onto 0."""
    failure = None
    for start in state.double(), state.float():
        try:
            tracked = start.clone().requires_grad_()
            moved = step(tracked.clone())
            (slopes,) = torch.autograd.grad(moved.sum(), tracked)
        except (RuntimeError, AttributeError, TypeError) as error:
            failure = failure or error
            continue
        if start.ndim != 1 or moved.shape != slopes.shape:
            raise LeewayError(
                "state must be a vector, and step must return one of the same length."
            )
        return start
    raise LeewayError(
        f"step cannot be differentiated ({failure}). Use torch's functions, build its result with "
        "torch.stack, and leave out no_grad and detach."
    ) from failure


def jacobians(step: Step, path: Tensor) -> Tensor:
    def on_copy(state: Tensor) -> Tensor:
        return step(state.clone())

    try:
        return torch.func.vmap(torch.func.jacrev(on_copy))(path).detach()
    except RuntimeError:  # a step that branches on the state cannot be batched
        jacobian = torch.autograd.functional.jacobian
        return torch.stack([jacobian(on_copy, state, strict=True) for state in path])
