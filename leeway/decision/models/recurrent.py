"""torch's RNN, GRU and LSTM, with or without a linear head, as a module that has a `step`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn

from leeway.compute.streams import Stream
from leeway.errors import LeewayError

_CELLS: dict[str, Any] = {
    "RNN_TANH": torch.rnn_tanh_cell,
    "RNN_RELU": torch.rnn_relu_cell,
    "GRU": torch.gru_cell,
}
_CONTAINERS = (nn.RNNBase, nn.Sequential, nn.ModuleList, nn.ModuleDict)
_OR_WRAP = "or give the module `units`, `step` and `choice` of its own"


class Recurrent(nn.Module):
    """Its state is each layer's h in turn, after that layer's c in an LSTM. It starts from 0."""

    start: Tensor

    def __init__(self, rnn: nn.RNNBase) -> None:
        super().__init__()
        self.rnn = rnn
        self.units = rnn.hidden_size * rnn.num_layers * (2 if rnn.mode == "LSTM" else 1)
        self.register_buffer("start", torch.zeros(self.units))

    def step(self, state: Tensor, inputs: Tensor, gain: float) -> Tensor:
        parts, moved = iter(state.split(self.rnn.hidden_size, 1)), []
        for input_weights, recurrent, *biases in self.rnn.all_weights:
            weights = input_weights, gain * recurrent, *biases
            if self.rnn.mode == "LSTM":
                c, h = next(parts), next(parts)
                inputs, c = torch.lstm_cell(inputs, (h, c), *weights)
                moved.append(c)
            else:
                inputs = _CELLS[self.rnn.mode](inputs, next(parts), *weights)
            moved.append(inputs)
        return torch.cat(moved, 1)

    def rates(self, state: Tensor) -> Tensor:
        return state[:, -self.rnn.hidden_size :]


class WithHead(Recurrent):
    def __init__(self, rnn: nn.RNNBase, head: nn.Linear) -> None:
        super().__init__(rnn)
        self.head = head

    def choice(self, state: Tensor) -> Tensor:
        return self.head(self.rates(state))


def as_recurrent(made: Any, channels: int) -> Recurrent | None:
    """None if there is no RNN, GRU or LSTM in what the user made. That may be a pair."""
    if isinstance(made, tuple | list) and all(isinstance(each, nn.Module) for each in made):
        made = nn.ModuleList(made)
    parts = list(made.modules()) if isinstance(made, nn.Module) else []
    rnns = [part for part in parts if isinstance(part, nn.RNNBase)]
    heads = [part for part in parts if isinstance(part, nn.Linear)]
    if not rnns:
        return None
    made.to("cpu", torch.float32).eval()
    rnn, kind = rnns[0], type(rnns[0]).__name__
    found = WithHead(rnn, heads[0]) if heads else Recurrent(rnn)
    if len(list(made.parameters())) > len(list(found.parameters())):
        raise LeewayError(
            f"The module has weights besides one {kind} and its head. Drop them, {_OR_WRAP}."
        )
    if rnn.bidirectional or rnn.proj_size:
        raise LeewayError(f"The {kind} is bidirectional or projected. Use a plain one, {_OR_WRAP}.")
    if rnn.input_size != channels:
        raise LeewayError(
            f"The {kind} takes (trial, {rnn.input_size}) inputs, but the task gives (trial,"
            f" {channels}). Set `task` to one with {rnn.input_size} channels."
        )
    if heads and (heads[0].in_features != rnn.hidden_size or heads[0].out_features > 2):
        raise LeewayError(
            f"The head turns (trial, {heads[0].in_features}) into (trial, {heads[0].out_features})."
            f" It should turn (trial, {rnn.hidden_size}) into one output, or the logits of - and +."
        )
    has_forward = type(made).forward is not nn.Module.forward and not isinstance(made, _CONTAINERS)
    others = [part for part in parts if part not in rnns + heads and part is not made]
    if has_forward:
        _require_same_outputs(made, found, channels)
    elif not all(isinstance(part, nn.Dropout | nn.Identity) for part in others):
        raise LeewayError(
            f"The module has layers besides its {kind} and head. Drop them, {_OR_WRAP}."
        )
    return found


@torch.no_grad()
def _require_same_outputs(made: nn.Module, found: Recurrent, channels: int) -> None:
    """A `forward` may do anything between its parts, which would then go unsimulated."""
    inputs = Stream(0, "inputs for a module's check").normal(7, 3, channels)
    state = found.start.float().expand(3, -1)
    for shown in inputs:
        state = found.step(state, shown, 1)
    ours = found.choice(state) if isinstance(found, WithHead) else found.rates(state)
    forms = ours, ours.sigmoid(), ours.tanh(), ours.softmax(1), ours.log_softmax(1)
    for theirs in _last_outputs(made, inputs):
        if theirs.numel() == ours.numel() and any(
            torch.allclose(theirs.reshape(ours.shape), form, rtol=1e-3, atol=1e-4) for form in forms
        ):
            return
    raise LeewayError(
        f"On {tuple(inputs.shape)} inputs, the module's forward does not give what its"
        f" {type(found.rnn).__name__} and head give at the last step. To test those alone return"
        f" them as a pair, {_OR_WRAP}."
    )


def _last_outputs(made: nn.Module, inputs: Tensor) -> Iterator[Tensor]:
    """All that could be the output at the last step, whichever of step and trial comes first."""
    for given in inputs, inputs.transpose(0, 1):
        with suppress(TypeError, RuntimeError, IndexError):
            outputs = made(given)
            for each in outputs if isinstance(outputs, tuple | list) else [outputs]:
                if isinstance(each, Tensor):
                    yield from [each, *([each[-1], each[:, -1]] if each.ndim > 1 else [])]
