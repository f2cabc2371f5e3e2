"""Fixed and slow points, as minima of a map's speed (after Sussillo and Barak 2013)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from leeway.compute.streams import Stream
from leeway.decision.measures.maps import Step, differentiable, jacobians
from leeway.errors import LeewayError
from leeway.readers.arrays import as_array

Batched = Callable[[Tensor], Tensor]  # takes (point, unit) states
_ITERATIONS = 200
_SLOW = 0.1  # of the median speed among the visited states
_FLOATS = 2**23  # in the Jacobians that are held at once


@dataclass(frozen=True)
class Points:
    points: np.ndarray  # (point, unit)
    unstable: np.ndarray  # (point,) counts of the Jacobian's eigenvalues outside the unit circle
    speeds: np.ndarray  # (point,) lengths of one step


@dataclass(frozen=True)
class FixedPoints(Points):
    slow: Points  # where the speed has a low minimum that is not 0


def fixed_points(step: Step, states: ArrayLike, starts: int = 256) -> FixedPoints:
    """The fixed points of a map near the (..., unit) states that it visits, and its slow points.

    `step` takes a torch vector to the next, and must be differentiable. Half of the `starts` are
    among the states, and half are scattered around them.
    """
    try:
        visited = torch.from_numpy(as_array(states).astype(float))
    except (TypeError, ValueError) as error:
        raise LeewayError(f"states must be numbers, as (state, unit): {error}") from error
    if visited.ndim < 2 or not visited.numel() or not visited.isfinite().all():
        raise LeewayError(f"states must be finite, as (state, unit), not {tuple(visited.shape)}.")
    if not hasattr(starts, "__index__") or starts < 2:
        raise LeewayError(f"starts should be a whole number of at least 2, not {starts!r}.")
    visited = visited.flatten(0, -2)
    visited = visited.to(differentiable(step, visited[0]).dtype)

    @torch.no_grad()
    def move(points: Tensor) -> Tensor:
        try:
            return torch.func.vmap(step)(points.clone())
        except RuntimeError:  # a step that branches on the state cannot be batched
            return torch.stack([step(point.clone()) for point in points])

    return search(move, partial(jacobians, step), visited, starts)


def search(move: Batched, linearise: Batched, visited: Tensor, starts: int) -> FixedPoints:
    """`linearise` gives (point, moved unit, unit) Jacobians."""
    rounding, spreads = torch.finfo(visited.dtype).eps, visited.std(0, correction=0)
    size = visited.norm(dim=1).square().mean().sqrt().item() or 1
    still = max(30 * rounding, 1e-12) * size
    # Rounding leaves a point uncertain along its slow directions.
    radius = max(1e-3, 50 * rounding**0.5) * spreads.norm().item() + rounding**0.5 * size

    order = Stream(0, "starts").uniform(len(visited)).argsort(stable=True)
    chosen = visited[order[torch.arange(starts // 2) % len(order)]]
    scattered = chosen + 0.5 * spreads * Stream(0, "scatter").normal(*chosen.shape)
    at_once = max(1, _FLOATS // visited.shape[1] ** 2)
    ends = [
        _descend(move, linearise, some, still)
        for some in torch.cat([chosen[: len(order)], scattered]).split(at_once)
    ]
    points, speeds = (torch.cat(each) for each in zip(*ends, strict=True))
    slow = _SLOW * (move(chosen) - chosen).norm(dim=1).median().item()

    kept: list[int] = []
    for at in speeds.argsort(stable=True).tolist():
        if (
            speeds[at] <= max(still, slow)
            and ((points[kept] - points[at]).norm(dim=1) > radius).all()
        ):
            kept.append(at)

    def described(among: list[int]) -> Points:
        among = sorted(among, key=lambda at: (points[at] / radius).round().tolist())
        moduli = [torch.linalg.eigvals(linearise(points[[at]])[0].double()).abs() for at in among]
        unstable = np.array([(each > 1 + 10 * rounding).sum() for each in moduli], int)
        return Points(points[among].numpy(), unstable, speeds[among].numpy())

    fixed = described([at for at in kept if speeds[at] <= still])
    return FixedPoints(**vars(fixed), slow=described([at for at in kept if speeds[at] > still]))


def _descend(
    move: Batched, linearise: Batched, points: Tensor, still: float
) -> tuple[Tensor, Tensor]:
    """Levenberg and Marquardt's method. A point that reaches no minimum gets infinite speed."""
    points, eye = points.clone(), torch.eye(points.shape[1], dtype=torch.float64)
    gaps = (move(points) - points).double()
    speeds, damping = gaps.norm(dim=1), torch.full((len(points),), 1e-2, dtype=torch.float64)
    steepest = torch.full_like(damping, 1e-300)  # damping must not fade with the slope at a minimum
    going = speeds.isfinite() & (speeds > still / 30)
    for _ in range(_ITERATIONS):
        if not len(at := going.nonzero()[:, 0]):
            break
        slopes = linearise(points[at]).double() - eye
        curvature = slopes.mT @ slopes
        steepest[at] = steepest[at].maximum(curvature.diagonal(dim1=1, dim2=2).mean(1))
        scale = damping[at] * steepest[at]
        lower, _ = torch.linalg.cholesky_ex(curvature + scale[:, None, None] * eye)
        tried = points[at] - torch.cholesky_solve(slopes.mT @ gaps[at, :, None], lower)[..., 0]
        tried = tried.to(points.dtype)
        gap = (move(tried) - tried).double()
        gain = 1 - gap.norm(dim=1) / speeds[at]
        better = gain > 0
        points[at[better]], gaps[at[better]] = tried[better], gap[better]
        speeds = gaps.norm(dim=1)
        # Heavy damping makes any gain small, and so says less of a minimum.
        levelled = better & (gain < torch.where(damping[at] < 1e-4, 1e-4, 1e-7))
        damping[at] = (damping[at] * torch.where(better, 1 / 5, 4)).clamp(min=1e-12)
        at_rest = (speeds[at] <= still / 30) | (~better & (speeds[at] <= still))
        going[at] = ~(levelled | at_rest | (damping[at] > 1e4))
    return points, torch.where(going & (speeds > still), torch.inf, speeds.nan_to_num(torch.inf))
