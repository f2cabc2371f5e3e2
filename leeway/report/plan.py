"""Finding the figures for a job to draw, without importing them."""

from types import ModuleType

from leeway.config.kinds import names_in
from leeway.jobs.code import Code


def figures_in(folder: ModuleType) -> list[Code]:
    return [Code(f"{folder.__name__}.{name}", "draw") for name in names_in(folder)]
