"""A metric from the user's function of two modules."""

import inspect
from collections.abc import Callable
from typing import Any

import torch

from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.training.measures.pairs import Distance, Pairs, whole_only


def own_metric(call: Call) -> Callable[[Pairs], Distance]:
    """The user's fn(a, b) of two modules. It also gets the held-out `inputs` if it names them."""
    measure = call.load()
    wants_inputs = "inputs" in inspect.signature(measure).parameters

    def as_number(value: Any) -> float:
        try:
            return float(value)
        except (TypeError, ValueError) as error:
            raise LeewayError(
                f"The metric {call} must return one number, not {value!r}."
            ) from error

    @torch.no_grad()
    def metric(pairs: Pairs) -> Distance:
        modules = [pairs.module(member) for member in range(pairs.members.max() + 1)]
        extra = {"inputs": pairs.inputs} if wants_inputs else {}
        return whole_only(
            pairs, [as_number(measure(modules[a], modules[b], **extra)) for a, b in pairs.members]
        )

    return metric
