"""Lyapunov spectra by the QR method (Benettin et al. 1980)."""

import numpy as np
import torch
from torch import Tensor

from leeway.compute.groups import in_equal_groups
from leeway.decision.measures.maps import Step, differentiable, jacobians
from leeway.errors import LeewayError

_ORTHONORMAL = 1e-7  # as good as float32 can hold


def lyapunov_spectrum(
    step: Step, state: Tensor, steps: int = 10_000, dt: float = 1.0, settle: int | None = None
) -> np.ndarray:
    """All Lyapunov exponents of a map, per unit of time, the largest first.

    `step` takes a torch vector to the next, `dt` later, and must be differentiable. The first
    `settle` steps, by default a tenth of `steps`, are not measured.
    """
    if not (steps >= 1 and dt > 0 and (settle or 0) >= 0):
        raise LeewayError("steps and dt must be positive, and settle must not be negative.")
    steps, settle = int(steps), int(steps // 10 if settle is None else settle)
    state = differentiable(step, torch.atleast_1d(torch.as_tensor(state)).detach())

    basis = torch.eye(len(state), dtype=torch.float64, device=state.device)
    growth = torch.zeros_like(basis[0])
    at_once = max(1, min(4096, 2**22 // len(state) ** 2))
    for start in range(-settle, steps, at_once):
        path = []
        with torch.no_grad():
            for _ in range(min(at_once, steps - start)):
                path.append(state)
                state = step(state.clone())
        if not state.isfinite().all():
            raise LeewayError(
                "The state stopped being finite. Try another start or a smaller step."
            )
        for now, jacobian in enumerate(jacobians(step, torch.stack(path)).double(), start):
            basis, stretches = reorthonormalise(basis @ jacobian.T)
            if now >= 0:
                growth += stretches
    return (growth / (steps * dt)).sort(descending=True).values.cpu().numpy()


def reorthonormalise(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Orthonormal rows with the same nested spans, and the log of how far each had grown."""
    q, r = torch.linalg.qr(vectors.mT)
    return q.mT, _diagonal(r).abs().log()


def reorthonormalise_each(bases: Tensor) -> Tensor:
    """The same for (cell, ..., vector, unit) bases, in place. Returns the logs."""
    logs, singly = bases.new_empty(bases.shape[:-1]), list(range(len(bases)))
    if bases.is_cuda:  # where reflections take many launches for each matrix
        turned, logs, sound = in_equal_groups(by_cholesky, bases)
        bases.copy_(torch.where(sound.view(-1, *[1] * (bases.ndim - 1)), turned, bases))
        singly = [cell for cell, done in enumerate(sound.tolist()) if not done]
    for cell in singly:
        bases[cell], logs[cell] = reorthonormalise(bases[cell])
    return logs


def by_cholesky(bases: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Cholesky QR of a batch, and for which cells it is sound.

    It squares the condition number, so it works in float64 and then measures its own result.
    """
    vectors = bases.double()
    lower, failed = torch.linalg.cholesky_ex(vectors @ vectors.mT)
    turned = torch.linalg.solve_triangular(lower, vectors, upper=False)
    errors = turned @ turned.mT
    _diagonal(errors).sub_(1)
    sound = (failed == 0) & (errors.abs().amax((-2, -1)) <= _ORTHONORMAL)
    logs = _diagonal(lower).log()
    return turned.to(bases.dtype), logs.to(bases.dtype), sound.view(len(bases), -1).all(1)


def _diagonal(matrices: Tensor) -> Tensor:
    return matrices.diagonal(dim1=-2, dim2=-1)
