"""Do neural networks have any leeway? The study's experiments and measures, from Python."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
FORMAT_VERSION = 2  # of the datasets that this version writes

# Imported on first use, so that planning a run does not wait for torch.
_HOMES = {
    "DamagedFile": "errors",
    "LeewayError": "errors",
    "align": "training.alignment.calls",
    "at_point": "sweeps.stacking",
    "contrast": "tables",
    "decide": "api",
    "distance": "training.comparing",
    "double_pass": "own_passes",
    "evolve": "api",
    "fit_psychometric": "decision.measures.observer",
    "fixed_points": "decision.measures.fixed_points",
    "load": "store.formats",
    "load_network": "training.calls",
    "lyapunov_spectrum": "decision.measures.lyapunov",
    "mutual_information": "decision.measures.information",
    "permutations": "training.alignment.calls",
    "plot": "plots",
    "simulate": "api",
    "summarise": "tables",
    "train": "api",
}

if TYPE_CHECKING:
    from leeway.api import decide as decide
    from leeway.api import evolve as evolve
    from leeway.api import simulate as simulate
    from leeway.api import train as train
    from leeway.decision.measures.fixed_points import fixed_points as fixed_points
    from leeway.decision.measures.information import mutual_information as mutual_information
    from leeway.decision.measures.lyapunov import lyapunov_spectrum as lyapunov_spectrum
    from leeway.decision.measures.observer import fit_psychometric as fit_psychometric
    from leeway.errors import DamagedFile as DamagedFile
    from leeway.errors import LeewayError as LeewayError
    from leeway.own_passes import double_pass as double_pass
    from leeway.plots import plot as plot
    from leeway.store.formats import load as load
    from leeway.sweeps.stacking import at_point as at_point
    from leeway.tables import contrast as contrast
    from leeway.tables import summarise as summarise
    from leeway.training.alignment.calls import align as align
    from leeway.training.alignment.calls import permutations as permutations
    from leeway.training.calls import load_network as load_network
    from leeway.training.comparing import distance as distance


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'leeway' has no attribute {name!r}")
    return getattr(import_module(f"leeway.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
