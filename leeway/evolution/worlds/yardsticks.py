"""Genomes that are built, so that their abilities are known. Evolved ones are held to them."""

import torch
from torch import Tensor

from leeway.compute.controller import ACTION_NAMES, GENE_NAMES, GENES, HIDDEN

Genes = dict[str, float]

_REFLEX: Genes = {"leak": 0.05} | {
    f"bias > {action}": 4 if action in ("walk", "eat", "breed") else -4 for action in ACTION_NAMES
}
# The squares that one move reaches, best first, and what it takes besides walking.
_IN_REACH = {
    "1 ahead": ["eat"],
    "1 left": ["turn left", "eat"],
    "1 right": ["turn right", "eat"],
    "2 ahead": ["sprint", "eat"],
    "2 left": ["turn left", "sprint", "eat"],
    "2 right": ["turn right", "sprint", "eat"],
}
# Those that take two: the square that the first move goes to, and where they lie from there.
_TWO_MOVES_AWAY = {
    f"{first} {then}": (first, then)
    for first in ("1 ahead", "2 ahead")
    for then in ("1 left", "1 right", "2 left", "2 right")
}


def reflex() -> Tensor:
    """Blind. It walks straight on, eats whatever it finds, and breeds when it can."""
    return _genome(_REFLEX)


def seer() -> Tensor:
    """Goes for the nearest green plant that one move reaches, and eats nothing else."""
    return _genome(_REFLEX | _picking([*_IN_REACH]) | _reaching(_IN_REACH))


def rememberer() -> Tensor:
    """The seer, which also goes for a plant that it saw a tick ago, when it was two moves away."""
    moves = _IN_REACH | {
        place: [action for action in _IN_REACH[first] if action != "eat"]
        for place, (first, _) in _TWO_MOVES_AWAY.items()
    }
    units = {place: f"h{unit}" for unit, place in enumerate(moves)}
    genes = _REFLEX | _picking([*moves]) | _reaching(moves)
    for place, (_, then) in _TWO_MOVES_AWAY.items():
        genes[f"{units[place]} > {units[then]}"] = 2
        genes[f"bias > {units[then]}"] += 2
    return _genome(genes)


def learner() -> Tensor:
    """Walks straight on and eats one colour, at first green. Poison turns it to the other."""
    genes = _REFLEX | {"bias > eat": 0.3, "reinforcement by poisoned": -4}
    for unit in range(HIDDEN // 2):
        genes |= {f"green 1 ahead > h{unit}": 4, f"purple 1 ahead > h{unit}": -4}
        genes |= {f"h{unit} > eat": 0.07}
    return _genome(genes | {"plasticity": 0.2 ** (1 / 3)})


def _picking(places: list[str]) -> Genes:
    """A unit for each place: near 1 if it is the first that has a green plant, or else near -1."""
    genes: Genes = {}
    for unit, place in enumerate(places):
        genes |= {f"green {better} > h{unit}": -4 for better in places[:unit]}
        genes |= {f"green {place} > h{unit}": 4, f"bias > h{unit}": -2}
    return genes


def _reaching(moves: dict[str, list[str]]) -> Genes:
    """An action is taken if any of the units of the places that need it is on."""
    genes: Genes = {}
    for action in "turn left", "turn right", "sprint", "eat":
        units = [unit for unit, needs in enumerate(moves.values()) if action in needs]
        genes |= {f"h{unit} > {action}": 0.5 for unit in units}
        genes[f"bias > {action}"] = 0.5 * (len(units) - 1)
    return genes


def _genome(genes: Genes) -> Tensor:
    genome = torch.zeros(GENES)
    genome[[GENE_NAMES.index(name) for name in genes]] = torch.tensor([*genes.values()])
    return genome
