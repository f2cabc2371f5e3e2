"""Comparing a fused kernel with its definition, before anything relies on it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from leeway.compute.diagnosis import brief, triton_failure
from leeway.compute.dispatch import Engine, Form, Kernel

Results = dict[str, Tensor]


@dataclass(frozen=True)
class Rehearsal:
    """A few steps of one variant of a kernel.

    The inputs have a job's shapes but none of its numbers, so the verdict is the same whatever
    shares the job. They keep clear of every threshold at which rounding could grow.
    """

    kernel: Kernel
    variant: str
    perform: Callable[[Form], Results]  # on fresh copies of the inputs
    tolerance: float = 0  # as a share of each result's largest value; whole numbers get none

    def fault(self, engine: Engine) -> str | None:
        """What is wrong with the engine's form of the kernel, as one sentence."""
        subject = f"The {engine.title()} kernel for {self.kernel.name} ({self.variant})"
        wanted = self._results(self.kernel.definition)
        try:
            got = self._results(self.kernel.on(engine))
        except torch.OutOfMemoryError:
            raise  # no fault of the kernel's, and the verdict would depend on the neighbours
        except Exception as error:
            cause = triton_failure(error) if engine == "triton" else brief(error)
            return f"{subject} could not run: {cause}."
        for name in wanted:
            if gap := _gap(got[name], wanted[name], self.tolerance):
                return f"{subject} differs from its torch definition in {name}, {gap}."
        return None

    def _results(self, form: Form) -> Results:
        # The copy waits for the device, which reports a failed launch only then.
        return {name: values.cpu() for name, values in self.perform(form).items()}


def _gap(got: Tensor, wanted: Tensor, tolerance: float) -> str | None:
    if not (tolerance and wanted.is_floating_point()):
        wrong = int((got != wanted).sum())
        return f"at {wrong} of {wanted.numel()} places" if wrong else None
    gap, allowed = float((got - wanted).abs().max()), tolerance * float(wanted.abs().max())
    if gap <= allowed:  # which NaN never is
        return None
    return f"by {gap:.1e} where rounding explains {allowed:.1e}"
