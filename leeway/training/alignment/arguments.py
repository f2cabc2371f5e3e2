"""Checking the modules and inputs that are passed to `align` and `distance`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from leeway.errors import LeewayError
from leeway.readers.arrays import as_array
from leeway.training.alignment.inputs import Inputs, some_rows, tensors_in
from leeway.training.alignment.model import TOLERANCE, Model, relative_change, run
from leeway.training.alignment.states import State, made_plain, state_of

_PARTS_OF_A_PERCEPTRON = (
    *(nn.Sequential, nn.Linear, nn.Dropout, nn.Flatten, nn.Identity),
    *(nn.CELU, nn.ELU, nn.GELU, nn.Hardswish, nn.Hardtanh, nn.LeakyReLU, nn.Mish, nn.ReLU),
    *(nn.SELU, nn.SiLU, nn.Sigmoid, nn.Softplus, nn.Softsign, nn.Tanh, nn.LogSoftmax, nn.Softmax),
)
_PROBE_SIZES = 0.1, 1, 10, 100  # so that units which sleep on some inputs wake on others
_PROBES_A_SIZE = 16


def read_model(module: nn.Module) -> Model:
    _check(module)
    return Model(module)


def state_for(model: Model, other: nn.Module) -> State:
    """Another module's state in effect, under the model's names."""
    _check(other)
    own, given = (state_of(made_plain(each)) for each in (model.given, other))
    if _input_width(model.given) and _input_width(other) and len(own) == len(given):
        # Dropout or nesting may number the same layers differently.
        given = {new: given[old] for new, old in zip(*map(_by_layer, (own, given)), strict=True)}
    for name in own | given:
        shapes = [tuple(state[name].shape) if name in state else "absent" for state in (given, own)]
        if shapes[0] != shapes[1]:
            raise LeewayError(
                f"The networks differ in their widths or layers: {name} is {shapes[0]} in the"
                f" first, and {shapes[1]} in the second."
            )
    return {name: tensor.detach().cpu() for name, tensor in given.items()}


def check_runs_alike(model: Model, other: nn.Module, state: State, inputs: Inputs) -> None:
    """The model will stand in for the other module, so it must compute the same from its state."""
    example, own = some_rows(inputs, 16), Model(other, dtype=model.dtype)
    wanted = run(own.holding(state_of(other)), own.prepared(example))
    if relative_change(wanted, run(model.holding(state), model.prepared(example))) > TOLERANCE:
        raise LeewayError(
            "The networks differ in their activations, their forward, or a tensor that is not in"
            " their state_dict. Build them alike, and save any such tensor with register_buffer."
        )


def given_or_made_up(module: nn.Module, inputs: Any) -> Inputs | None:
    """Rows can be made up for a `Sequential` perceptron, whose layers tell what it takes."""
    if inputs is not None:
        return read_inputs(module, inputs)
    if not (width := _input_width(module)):
        return None
    noise = np.random.default_rng(0).normal(size=(_PROBES_A_SIZE, width))
    return torch.from_numpy(np.concatenate([size * noise for size in _PROBE_SIZES]))


def read_inputs(module: nn.Module, inputs: Any) -> Inputs:
    """A tuple of arrays gives a module several arguments, and a dict gives it keywords."""
    if width := _input_width(module):
        return _vectors(read_rows("inputs", inputs), width)
    rows: Inputs
    if isinstance(inputs, Mapping):
        rows = {key: read_rows(f"inputs[{key!r}]", values) for key, values in inputs.items()}
    elif isinstance(inputs, tuple) and all(hasattr(each, "shape") for each in inputs):
        rows = tuple(read_rows(f"inputs[{at}]", values) for at, values in enumerate(inputs))
    else:
        rows = read_rows("inputs", inputs)
    counts = [len(each) for each in tensors_in(rows)]
    if len(set(counts)) != 1:
        raise LeewayError(f"inputs must hold arrays with equally many rows, not {counts}.")
    return rows


def read_array(name: str, values: Any) -> np.ndarray:
    try:
        return as_array(values)
    except ValueError as error:
        raise LeewayError(f"{name} is not an array: {error}") from error


def read_rows(name: str, values: Any) -> Tensor:
    if not isinstance(values, Tensor):
        values = read_array(name, values)
        if values.dtype.kind not in "biuf":
            raise LeewayError(f"{name} must be an array of real numbers.")
        values = torch.tensor(np.array(values, order="C"))
    if not values.ndim or not values.numel():
        raise LeewayError(f"{name} has shape {tuple(values.shape)}; it needs rows, along dim 0.")
    for at in (~values.isfinite()).nonzero()[:1].tolist():
        raise LeewayError(f"{name} holds {values[*at]} in row {at[0]}; leave such rows out.")
    return values.detach().cpu()


def _vectors(rows: Tensor, width: int) -> Tensor:
    """A perceptron also takes whole numbers, a flat list for one input, and sequences."""
    if rows[0].numel() == width:
        return rows.reshape(-1, width).double()
    if rows.ndim < 3 or rows.shape[-1] != width:
        raise LeewayError(f"inputs has shape {tuple(rows.shape)}; it should be (rows, {width}).")
    return rows.double()


def _check(module: object) -> None:
    if not isinstance(module, nn.Module):
        raise LeewayError(
            f"A network must be a torch.nn.Module, not {type(module).__name__}. Load a state dict"
            " into its module first."
        )
    if not (weights := dict(module.named_parameters())):
        raise LeewayError(f"{type(module).__name__} has no parameters to compare.")
    for name, weight in weights.items():
        if nn.parameter.is_lazy(weight) or weight.is_meta:
            raise LeewayError(f"{name} has no values yet; load the network, or run it once.")
        if not weight.detach().isfinite().all():
            raise LeewayError(f"A network has weights that are not finite, in {name}.")
    for name, buffer in module.named_buffers():
        if buffer.isnan().any():
            raise LeewayError(f"A network has NaN in its buffer {name}.")


def _input_width(module: nn.Module) -> int | None:
    """If it is a `Sequential` perceptron."""
    if not isinstance(module, nn.Sequential):
        return None
    parts = [part for path, part in module.named_modules() if "parametrizations" not in path]
    if not all(isinstance(part, _PARTS_OF_A_PERCEPTRON) for part in parts):
        return None
    return next((part.in_features for part in parts if isinstance(part, nn.Linear)), None)


def _by_layer(state: State) -> list[str]:
    """The names, with those of one layer in a fixed order."""
    layers = list(dict.fromkeys(name.rpartition(".")[0] for name in state))
    return sorted(state, key=lambda name: (layers.index(name.rpartition(".")[0]), name))
