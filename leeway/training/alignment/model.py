"""One module that runs any state of its shape."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from leeway.compute.streams import CPU
from leeway.errors import LeewayError
from leeway.training.alignment.inputs import Inputs, batches, count_rows, tensors_in
from leeway.training.alignment.states import State as State
from leeway.training.alignment.states import copied, fill, made_plain, state_of

TOLERANCE = 1e-5  # of a change in the outputs, over their norm


class Model:
    """A private copy of a module, on the CPU, in eval mode and at least float32.

    A state may be as the module stores it, or *in effect*: with pruning, weight norm and the like
    replaced by the weights that they give.
    """

    def __init__(self, module: nn.Module, dtype: torch.dtype | None = None) -> None:
        self.given = module
        doubles = any(each.dtype == torch.float64 for each in module.parameters())
        self.dtype = dtype or (torch.float64 if doubles else torch.float32)
        if any(each.is_complex() for each in module.parameters()):
            raise LeewayError(
                f"{type(module).__name__} has complex weights; store them as pairs of real ones."
            )
        self._stored = copied(module).to(CPU, self.dtype).eval()
        self._plain = made_plain(self._stored)
        self._stored_state, self._plain_state = state_of(self._stored), state_of(self._plain)
        self.weight_names = [name for name, _ in self._plain.named_parameters()]

    @property
    def layers(self) -> list[list[str]]:
        """The weights' names, by the module that holds them."""
        layers = defaultdict(list)
        for name in self.weight_names:
            layers[name.rpartition(".")[0]].append(name)
        return list(layers.values())

    def in_effect(self, state: State) -> State:
        if self._is_in_effect(state):
            return state
        plain = state_of(made_plain(self.holding(state)))
        return {name: tensor.detach() for name, tensor in plain.items()}

    def weights(self, state: State) -> State:
        """What a distance counts: the parameters in effect, with shared ones once."""
        state = self.in_effect(state)
        return {name: state[name].detach() for name in self.weight_names}

    def with_weights(self, state: State, weights: State) -> State:
        """A state in effect with some weights replaced, under every name that each has."""
        new = {id(self._plain_state[name]): tensor for name, tensor in weights.items()}
        return {name: new.get(id(own), state[name]) for name, own in self._plain_state.items()}

    def holding(self, state: State) -> nn.Module:
        """The module, with this state until the next call."""
        if self._is_in_effect(state):
            fill(self._plain_state, state)
            return self._plain
        fill(self._stored_state, state)
        return self._stored

    def prepared(self, inputs: Inputs) -> Inputs:
        """A copy of the module's type, which it may overwrite."""

        def moved(tensor: Tensor) -> Tensor:
            dtype = self.dtype if tensor.is_floating_point() else tensor.dtype
            return tensor.detach().to(CPU, dtype, copy=True)

        return tree_map_only(Tensor, moved, inputs)

    def outputs(self, state: State, inputs: Inputs) -> Tensor:
        """The first tensor that the module returns, for each row."""
        module, outputs = self.holding(state), []
        for _, batch in batches(inputs):
            outputs.append(run(module, self.prepared(batch))[0])
            if outputs[-1].shape[:1] != (count_rows(batch),):
                raise LeewayError(
                    f"{type(module).__name__} gave shape {tuple(outputs[-1].shape)} for"
                    f" {count_rows(batch)} rows. Inputs and outputs must have their rows first."
                )
        return torch.cat(outputs)

    def change(self, before: State, after: State, inputs: Inputs) -> float:
        """How far any output moves, over its norm. Rounding is not let past the tolerance."""
        worst = 0.0
        for _, batch in batches(inputs):
            change = self._change(before, after, batch)
            if change > TOLERANCE and self._in_float64:
                try:
                    change = self._in_float64._change(before, after, batch)
                except LeewayError:  # its code insists on float32
                    self._in_float64 = None
            worst = max(worst, change)
        return worst

    def _change(self, before: State, after: State, batch: Inputs) -> float:
        # The first are copied, since an output may be a view of the module's own tensors.
        first = [each.clone() for each in run(self.holding(before), self.prepared(batch))]
        return relative_change(first, run(self.holding(after), self.prepared(batch)))

    @cached_property
    def _in_float64(self) -> "Model | None":
        return Model(self.given, torch.float64) if self.dtype != torch.float64 else None

    def _is_in_effect(self, state: State) -> bool:
        return self._plain is self._stored or state.keys() >= self._plain_state.keys()


def run(module: nn.Module, inputs: Inputs, gradients: bool = False) -> list[Tensor]:
    """Every tensor that it returns. Any random numbers are the same on each call."""
    arguments = () if isinstance(inputs, dict) else inputs
    keywords = inputs if isinstance(inputs, dict) else {}
    name = type(module).__name__
    with torch.set_grad_enabled(gradients), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        try:
            returned = module(*tensors_in(arguments), **keywords)
        except Exception as error:  # it is the user's code
            given = " and ".join(f"{x.dtype} of shape {tuple(x.shape)}" for x in tensors_in(inputs))
            raise LeewayError(f"{name} failed on inputs of {given}: {error}") from error
    if not (outputs := tensors_in(returned)):
        raise LeewayError(
            f"{name} returned {type(returned).__name__}; it should return a tensor, or a tuple or"
            " dict of them."
        )
    return outputs


@contextmanager
def without_fast_path() -> Iterator[None]:
    """torch's transformers would otherwise fuse whole layers, and pack padded sequences."""
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)


def relative_change(before: list[Tensor], after: list[Tensor]) -> float:
    """The largest among pairs of tensors. Values that are not finite must stay as they were."""
    if [each.shape for each in before] != [each.shape for each in after]:
        return torch.inf
    worst = 0.0
    for old, new in zip(before, after, strict=True):
        old, new = old.double(), new.double()
        moved = (new - old).masked_fill_((new == old) | (new.isnan() & old.isnan()), 0)
        if (size := moved.norm()) != 0:
            share = size / old.nan_to_num(0, 0, 0).norm()
            worst = max(worst, share.nan_to_num(torch.inf, torch.inf).item())
    return worst
