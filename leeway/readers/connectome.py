"""Reading the user's network from a matrix or an edge list."""

from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from leeway.errors import LeewayError
from leeway.readers import edge_list, matrix
from leeway.readers.fields import label
from leeway.readers.sheets import Sheet, read_sheet


@dataclass(frozen=True)
class Connectome:
    path: Path
    names: list[str]
    weights: np.ndarray  # (target, source)

    def find(self, names: list[str] | None) -> list[int]:
        """The indices of named cells, or of all."""
        index = {name: at for at, name in enumerate(self.names)}
        wanted = [name if name in index else label(name) for name in names or self.names]
        for name in wanted:
            if name not in index:
                near = ", ".join(get_close_matches(name, index) or self.names[:3])
                raise LeewayError(f"{self.path} has no cell named {name}. It has {near} and so on.")
        return [index[name] for name in wanted]


def read_connectome(source: Any) -> Connectome:
    names, links = _read(source)
    connectome = Connectome(source.path, names, links.T)

    inhibitory = source.inhibitory if isinstance(source.inhibitory, list) else None
    for named in inhibitory, source.input_units, source.readout_units:
        connectome.find(named)
    loops = connected_components(csr_array(links), connection="strong")[0] < len(links)
    if not (loops or links.diagonal().any()):
        raise _no_radius(source.path)
    if source.rewire and (links.astype(bool) | np.eye(len(links), dtype=bool)).all():
        raise LeewayError(
            f"{source.path} links every pair of cells, so `rewire` has nothing to move."
        )
    return connectome


def check_connectome(source: Any) -> None:
    weights = read_connectome(source).weights
    if len(weights) <= 512:
        spectral_radius(weights, source.path)


def spectral_radius(weights: np.ndarray, path: Path) -> float:
    radius = np.abs(np.linalg.eigvals(weights)).max()
    if radius <= 1e-5 * np.abs(weights).max():
        raise _no_radius(path)
    return radius


def _no_radius(path: Path) -> LeewayError:
    return LeewayError(
        f"{path} has spectral radius 0, so it cannot be scaled to 1: it has no loops, or they "
        "cancel. If it lists each undirected edge once, add the reverse edges."
    )


def _read(source: Any) -> tuple[list[str], np.ndarray]:
    """Names, and (source, target) weights."""
    if source.path.suffix.lower() == ".npy":
        names, weights = matrix.from_npy(source.path)
    else:
        sheet = read_sheet(source.path)
        if source.layout != "matrix" and (at := edge_list.find_header(sheet, source)) is not None:
            return edge_list.from_named_columns(sheet, at, source)
        sheet = _without_titles(sheet)
        if source.layout == "edges" or (
            source.layout == "auto" and edge_list.looks_like_edges(sheet)
        ):
            return edge_list.from_ordered_columns(sheet, source)
        names, weights = matrix.from_text(sheet, source)
    return names, weights if source.source == "row" else weights.T


def _without_titles(sheet: Sheet) -> Sheet:
    width = Counter(map(len, sheet.rows[::-1])).most_common(1)[0][0]
    for at, row in enumerate(sheet.rows):
        # Of the comments at the top, only the last can be the labels of a matrix.
        is_remark = at < sheet.comments and (
            at < sheet.comments - 1 or len(row) != len(sheet.rows) - at - 1
        )
        if sum(map(bool, row)) >= max(2, width - 1) and not is_remark:
            return sheet[at:]
    raise sheet.error("this is neither a matrix nor an edge list: it has one column")
