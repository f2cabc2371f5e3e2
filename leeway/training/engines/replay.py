"""A small module's forward and backward passes, recorded once and replayed without autograd.

A replay runs the very operations that the module would, so it changes no bit. It needs no compiler.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

from leeway.training.alignment.states import state_of
from leeway.training.models.flat import FlatModule
from leeway.training.seeding import seeded

Loss = Callable[[Tensor, Tensor], Tensor]  # of inputs and targets
Passes = Loss  # which also leaves each parameter's gradient

_DEPEND_ON_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Example(NamedTuple):
    weights: Tensor
    inputs: Tensor
    targets: Tensor


class Replay:
    """The passes for batches of one size, at the rates of dropout that were set."""

    def __init__(self, module: nn.Module, loss: Loss, inputs: Tensor, targets: Tensor) -> None:
        self._module, self._held = module, [each.detach() for each in state_of(module).values()]
        self._parameters = [each for each in module.parameters() if each.requires_grad]
        # Dynamo reads the Python. It refuses any that keeps state, draws or branches on values.
        with torch._dynamo.config.patch(side_effect_replay_policy="error", trace_numpy=False):
            forward = torch._dynamo.export(loss)(inputs, targets).graph_module

        def passes(inputs: Tensor, targets: Tensor) -> tuple[Tensor, ...]:
            value = forward(inputs, targets)
            return value, *torch.autograd.grad(value, self._parameters, allow_unused=True)

        # Tensors without values fail wherever an operation would build one into the recording.
        record = make_fx(passes, tracing_mode="fake", _allow_non_fake_inputs=True)
        self._run = _streamlined(record(inputs, targets)).forward

    def __call__(self, inputs: Tensor, targets: Tensor) -> Tensor:
        with torch._C._AutoDispatchBelowADInplaceOrView():
            loss, *gradients = self._run(inputs, targets)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient
        return loss

    @property
    def is_current(self) -> bool:
        """False once the module has put new memory in the place of a weight or a buffer."""
        return all(map(Tensor.is_set_to, self._held, state_of(self._module).values()))


def replay_of(
    flat: FlatModule, loss: Loss, eager: Passes, recorded: Example, checked: Example
) -> Replay | None:
    """If the module always runs the same operations, and their replay gives `eager`'s bits."""
    if _has_hooks(flat.module):
        return None
    try:
        with warnings.catch_warnings(action="ignore"), torch.enable_grad():
            flat.module.train()
            flat.load(recorded.weights)
            replay = Replay(flat.module, loss, recorded.inputs, recorded.targets)
            wanted, found = (_outcome(flat, passes, checked) for passes in (eager, replay))
            return replay if found == wanted and replay.is_current else None
    except Exception:  # a fault of the user's will show in `eager` again
        return None


def _outcome(flat: FlatModule, passes: Passes, example: Example) -> Sequence[object]:
    """All that a step leaves behind. Optimizers also rely on how gradients lie in memory."""
    flat.load(example.weights)
    with seeded(0):
        loss = passes(example.inputs.clone(), example.targets.clone())
        left = [loss, flat.vector(), torch.get_rng_state()]
    gradients = [each.grad for each in flat.module.parameters() if each.grad is not None]
    return [
        [each.detach().numpy().tobytes() for each in left + gradients],
        [each.is_contiguous() for each in gradients],
        len({each.untyped_storage().data_ptr() for each in gradients}),
    ]


def _streamlined(recording: GraphModule) -> GraphModule:
    """Without its `detach`es, and through torch's plain functions, which are quicker to call."""
    for node in list(recording.graph.nodes):
        if node.target is torch.ops.aten.detach.default:
            node.replace_all_uses_with(node.args[0])
            recording.graph.erase_node(node)
        elif isinstance(op := node.target, torch._ops.OpOverload):
            if op.namespace != "aten" or _DEPEND_ON_VALUES.intersection(op.tags):
                raise NotImplementedError(f"{op} may lead to other operations on another batch")
            node.target = getattr(torch._C._VariableFunctions, op._opname, op)
    recording.recompile()
    return recording


def _has_hooks(module: nn.Module) -> bool:
    """Those that run in the backward pass, which Dynamo does not read."""
    return any(
        each._backward_hooks or each._post_accumulate_grad_hooks for each in module.parameters()
    ) or any(part._backward_hooks or part._backward_pre_hooks for part in module.modules())
