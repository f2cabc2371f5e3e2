"""The user's own function as a task."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from leeway.config.user_code import Call
from leeway.decision.settings import Procedure
from leeway.decision.tasks.task import Stimulus, Task
from leeway.errors import LeewayError

MAX_CHANNELS = 256
_GIVEN = ("evidence", "distractor", "cue")
_TRIED, _DRAWS = 6, 32  # trials, and seeds for any random numbers of its own


def own_task(call: Call, procedure: Procedure) -> Task:
    """Its channels, and the steps that it adds, are found by trying it."""
    function = call.load()
    wanted = _parameters(call, function)

    def of_one_seed(stimulus: Stimulus, seed: int) -> Tensor:
        given = {name: getattr(stimulus, name).cpu().clone() for name in wanted}
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            try:
                result = function(**given)
            except (RuntimeError, IndexError, TypeError, ValueError) as error:
                raise LeewayError(
                    f"{call.failure(error)}. It was given {tuple(stimulus.evidence.shape)}"
                    f" evidence of size up to {stimulus.evidence.abs().max():g}, and must take any"
                    " size, and any number of steps and trials."
                ) from error
        return _checked(call, result, *stimulus.evidence.shape)

    def inputs(stimulus: Stimulus) -> Tensor:
        if stimulus.evidence.ndim == 2:
            return of_one_seed(stimulus, stimulus.seeds[0]).to(stimulus.cue.device)
        streams = (each.unbind(1) for each in (stimulus.evidence, stimulus.distractor))
        made = [
            of_one_seed(replace(stimulus, evidence=evidence, distractor=distractor), seed)
            for evidence, distractor, seed in zip(*streams, stimulus.seeds, strict=True)
        ]
        return torch.stack(made, 1).to(stimulus.cue.device)

    task = _measured(call, inputs, procedure)
    return replace(task, has_distractor="distractor" in wanted, has_cue="cue" in wanted)


def _parameters(call: Call, function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters
    needed = {
        name
        for name, each in parameters.items()
        if each.default is each.empty and each.kind is not each.VAR_KEYWORD
    }
    if "evidence" not in parameters or needed - {*_GIVEN}:
        raise LeewayError(
            f"The task {call} takes ({', '.join(parameters)}). It should take `evidence`, and may"
            " take `distractor` and `cue`."
        )
    return [name for name in _GIVEN if name in parameters]


def _checked(call: Call, result: Any, steps: int, trials: int) -> Tensor:
    shape = tuple(getattr(result, "shape", ()))
    if (
        len(shape) != 3
        or shape[0] < steps
        or shape[1] != trials
        or not 0 < shape[2] <= MAX_CHANNELS
    ):
        raise LeewayError(
            f"The task {call} turned ({steps}, {trials}) evidence into"
            f" {shape or type(result).__name__}. Return (step, trial, channel) inputs, with at"
            f" least {steps} steps, {trials} trials and up to {MAX_CHANNELS} channels."
        )
    inputs = torch.as_tensor(result).detach().to("cpu", torch.float32)
    if not inputs.isfinite().all():
        raise LeewayError(f"The task {call} returned inputs that are not finite.")
    return inputs


def _measured(call: Call, inputs: Callable[[Stimulus], Tensor], procedure: Procedure) -> Task:
    steps = round(procedure.trial_time / procedure.dt)
    nothing = torch.zeros(steps, _TRIED, dtype=torch.float32)
    cue = nothing.new_tensor([1, -1]).repeat(_TRIED // 2)

    def shown(evidence: Tensor, seed: int) -> Tensor:
        return inputs(Stimulus(evidence, nothing, cue, [seed]))

    silent = shown(nothing, 0)
    if not torch.equal(silent, shown(nothing, 0)):
        raise LeewayError(
            f"The task {call} gives other inputs each time it is called, so twins could not share"
            " them. Draw its random numbers with torch, which is seeded."
        )
    onsets: set[int] = set()
    for seed in range(_DRAWS):
        # One trial at a time, since a pulse may shift the random numbers that the others get.
        trial, pulse = seed % _TRIED, nothing.clone()
        pulse[0, trial] = procedure.frame_size or 1
        without, pulsed = shown(nothing, seed), shown(pulse, seed)
        if odd := {without.shape, pulsed.shape} - {silent.shape}:
            raise LeewayError(
                f"The task {call} turned {tuple(nothing.shape)} evidence into {tuple(silent.shape)}"
                f" inputs, and then into {tuple(odd.pop())}. Choices are read at fixed steps, so"
                " add the same number each time. To vary a delay, give each its own entry."
            )
        onsets.update((without != pulsed)[:, trial].any(1).nonzero()[:1, 0].tolist())
    lead = min(onsets, default=len(silent))
    if lead + steps > len(silent):
        raise LeewayError(
            f"The task {call} does not show all {steps} steps of its evidence, so a pulse would be"
            " lost. To start with a pause or a cue, add steps before the evidence."
        )
    longer = nothing.new_zeros(2 * steps + 1, 2)  # as other experiments show it
    inputs(Stimulus(longer, longer, cue[:2], [0]))
    return Task(
        inputs,
        silent.shape[2],
        lead=lead,
        tail=len(silent) - lead - steps,
        rests_at_zero=True,
        extends=False,
        jitter=max(onsets) - lead,
    )
