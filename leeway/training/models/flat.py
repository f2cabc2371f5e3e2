"""A torch module whose state travels as one float32 vector."""

import numpy as np
import torch
from torch import Tensor, nn

from leeway.training.alignment.inputs import tensors_in
from leeway.training.alignment.states import State, state_of
from leeway.training.models.dropout import dropout_layers


class FlatModule:
    """The vector has the parameters, as `parameters_to_vector` orders them, and then the buffers.

    A buffer that float32 cannot hold, such as a mask of infinities, is taken to be constant.
    """

    def __init__(self, module: nn.Module, fixed_dropout: float = 0) -> None:
        """`fixed_dropout` is a rate outside its layers. With one, no rate is ever changed."""
        self.module = module
        parameters = [name for name, _ in module.named_parameters()]
        saved = state_of(module)
        buffers = [name for name, each in module.named_buffers() if name in saved and _fits(each)]
        self._names = [*parameters, *buffers]
        self._sizes = [saved[name].numel() for name in self._names]
        self.size, self.parameter_count = sum(self._sizes), sum(self._sizes[: len(parameters)])
        rates = {place: getattr(*place) for place in dropout_layers(module)}
        self.highest_dropout = float(max([fixed_dropout, *rates.values()]))
        self._rates = {} if fixed_dropout else rates
        self.scales_dropout = bool(self._rates)

    @torch.no_grad()
    def load(self, vector: Tensor) -> None:
        for tensor, part in zip(self._tensors(), vector.split(self._sizes), strict=True):
            tensor.copy_(part.view(tensor.shape))

    def vector(self) -> Tensor:
        return torch.cat([tensor.detach().reshape(-1).float() for tensor in self._tensors()])

    def state(self, weights: np.ndarray) -> State:
        """As `state_dict` would be with these weights. It shares their memory."""
        parts = zip(self._tensors(), torch.from_numpy(weights).split(self._sizes), strict=True)
        new = {id(old): part.view(old.shape).to(old.dtype) for old, part in parts}
        return {name: new.get(id(old), old) for name, old in state_of(self.module).items()}

    def matrices(self) -> Tensor:
        """1 for each weight of a matrix or a kernel that learns, and 0 for the others."""
        marks = [float(tensor.requires_grad and tensor.ndim > 1) for tensor in self._tensors()]
        return torch.tensor(marks).repeat_interleave(torch.tensor(self._sizes))

    def set_dropout(self, highest: float) -> None:
        """Scale the rates of its dropout layers, so that this is the highest."""
        for place, rate in self._rates.items():
            share = rate / self.highest_dropout if self.highest_dropout else 1
            setattr(*place, highest * share)

    def __call__(self, inputs: Tensor) -> Tensor:
        """The first tensor that the module returns."""
        returned = self.module(inputs)
        if isinstance(returned, Tensor):
            return returned
        if not (tensors := tensors_in(returned)):
            raise TypeError(f"the model returned {type(returned).__name__}, and no tensor")
        return tensors[0]

    def _tensors(self) -> list[Tensor]:
        """Looked up each time, since a module may put a new buffer in an old one's place."""
        saved = state_of(self.module)
        return [saved[name] for name in self._names]


def _fits(buffer: Tensor) -> bool:
    return bool(buffer.isfinite().all() and (buffer.float().to(buffer.dtype) == buffer).all())
