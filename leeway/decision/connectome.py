"""Reading the user's network from a matrix or an edge list."""

from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from leeway.decision.settings import MAX_UNITS, File
from leeway.errors import LeewayError
from leeway.sheets import Sheet, is_gap, is_number, label, read_sheet

_SOURCES = {"source", "src", "from", "pre", "presynaptic", "origin", "sender"}
_TARGETS = {"target", "dst", "to", "post", "postsynaptic", "destination", "receiver"}
_WEIGHTS = {"weight", "weights", "strength", "synapses", "count", "value"}


@dataclass(frozen=True)
class Connectome:
    path: Path
    names: list[str]
    weights: np.ndarray  # (target, source)

    def find(self, names: list[str] | None) -> list[int]:
        """The indices of named cells, or of all."""
        index = {name: at for at, name in enumerate(self.names)}
        for name in names or []:
            if _cell(name) not in index:
                near = ", ".join(get_close_matches(_cell(name), index) or self.names[:3])
                raise LeewayError(f"{self.path} has no cell named {name}. It has {near} and so on.")
        return [index[_cell(name)] for name in names] if names else list(index.values())


def read_connectome(source: File) -> Connectome:
    if source.path.suffix.lower() == ".npy":
        names, links = _from_npy(source.path)
        links = _source_first(links, source)
    else:
        names, links = _from_text(source)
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


def check_connectome(source: File) -> None:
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


def _from_npy(path: Path) -> tuple[list[str], np.ndarray]:
    try:
        matrix = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise LeewayError(f"{path} is not an array of numbers saved by numpy.save.") from error
    if matrix.dtype.kind not in "biuf":
        raise LeewayError(f"{path} holds {matrix.dtype}; save real numbers.")
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise LeewayError(f"{path} is not square: its shape is {matrix.shape}.")
    _check_size(path, len(matrix))
    for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
        raise LeewayError(
            f"{path} has a gap or an infinity at [{row}, {column}]; write 0 for no link."
        )
    return [str(index) for index in range(len(matrix))], np.array(matrix, float)


def _from_text(source: File) -> tuple[list[str], np.ndarray]:
    """Names, and (source, target) weights."""
    sheet = read_sheet(source.path)
    if source.layout != "matrix":
        for at, row in enumerate(sheet.rows[:50]):
            if _find(row, _SOURCES) is not None and _find(row, _TARGETS) is not None:
                return _from_edges(sheet[at + 1 :], row, source)

    width = Counter(map(len, sheet.rows[::-1])).most_common(1)[0][0]
    full = (at for at, row in enumerate(sheet.rows) if sum(map(bool, row)) >= max(2, width - 1))
    start = next(full, None)
    if start is None:
        raise sheet.error("this is neither a matrix nor an edge list: it has one column")
    sheet = sheet[start:]
    if source.layout == "edges" or (source.layout == "auto" and _looks_like_edges(sheet, width)):
        return _from_unnamed_edges(sheet, width, source)
    return _from_matrix(sheet, width, source)


def _looks_like_edges(sheet: Sheet, width: int) -> bool:
    last = sheet.rows[-1]
    if len(last) > 1 and last[1] and not is_number(last[1]) and not is_gap(last[1]):
        return True
    ids = [cell for row in sheet.rows[1:] for cell in row[:2]]
    too_long = len(sheet.rows) > width + (not all(map(is_number, sheet.rows[0])))
    return width <= 3 and too_long and all(_cell(cell).isdigit() for cell in ids)


def _from_unnamed_edges(sheet: Sheet, width: int, source: File) -> tuple[list[str], np.ndarray]:
    """An edge list whose columns are source, target and perhaps weight, in that order."""
    first, rest = sheet.rows[0], sheet.rows[1:]
    if rest and any(
        not is_number(a) and is_number(b) for a, b in zip(first, rest[-1], strict=False)
    ):
        return _from_edges(sheet[1:], ["source", "target", *first[2:]], source)
    weighted = width > 2 and any(map(is_number, sheet.column(2)))
    elsewhere = {_cell(cell) for row in rest for cell in row[:2]}
    if not weighted and elsewhere.isdisjoint(map(_cell, first[:2])):
        raise sheet.error("this could be a header or an edge; start the file with source,target", 0)
    return _from_edges(
        sheet, ["source", "target", "weight" * weighted, *[""] * width][:width], source
    )


def _from_edges(sheet: Sheet, header: list[str], source: File) -> tuple[list[str], np.ndarray]:
    sheet.check_body(len(header))
    indices = _find(header, _SOURCES) or 0, _find(header, _TARGETS) or 0
    ends = []
    for index in indices:
        cells = sheet.column(index)
        if "" in cells:
            raise sheet.error("a cell's name is missing", cells.index(""), header[index])
        known = {cell: _cell(cell) for cell in set(cells)}
        ends.append([known[cell] for cell in cells])
    # Sorted, so that the order of the rows changes nothing.
    names = sorted(
        {*ends[0], *ends[1]}, key=lambda name: (len(name) if name.isdigit() else 99, name)
    )
    _check_size(source.path, len(names))

    weights = np.ones(len(sheet.rows))
    if (at := _weight_column(sheet, header, indices)) is not None:
        weights = _filled(sheet, [sheet.column(at)], [header[at]], source)[:, 0]
    links, place = np.zeros((len(names), len(names))), {name: at for at, name in enumerate(names)}
    np.add.at(links, tuple([place[name] for name in end] for end in ends), weights)
    return names, links


def _weight_column(sheet: Sheet, header: list[str], ends: tuple[int, int]) -> int | None:
    if (named := _find(header, _WEIGHTS)) is not None:
        return named
    others = [at for at, name in enumerate(header) if name and at not in ends]
    numeric = [at for at in others if any(map(is_number, sheet[:100].column(at)))]
    if len(numeric) > 1:
        choices = " or ".join(header[at] for at in numeric)
        raise sheet.error(f"the weights could be {choices}; name that column `weight`")
    return numeric[0] if numeric else None


def _from_matrix(sheet: Sheet, width: int, source: File) -> tuple[list[str], np.ndarray]:
    first, header = sheet.rows[0], None
    counts_up = any(first == [str(start + k) for k in range(width)] for start in (0, 1))
    worded = sum(not is_number(cell) and not is_gap(cell) for cell in first[1:]) >= len(first) / 2
    blank_corner = not first[0] and sorted(first[1:]) == sorted(sheet[1:].column(0))
    named_corner = not is_number(first[0]) and first[1:] == sheet[1:].column(0)
    if worded or blank_corner or named_corner or (counts_up and len(sheet.rows) == width + 1):
        header, sheet = first, sheet[1:]
        width = max(width, len(header))
    sheet.check_body(width)

    size = len(sheet.rows)
    has_names = not any(map(is_number, sheet.column(0))) or bool(
        header
        and sorted(map(_cell, header[-size:])) == sorted(map(_cell, sheet.column(0)))
        and width > size
    )
    if width - has_names != size:
        raise sheet.error(
            f"the matrix is not square: it has {size} rows and {width - has_names} columns"
        )
    _check_size(source.path, size)

    titles = header[-size:] if header else [str(at + has_names + 1) for at in range(size)]
    if len(titles) != size:
        raise sheet.error(f"the header names {len(titles)} cells, but the matrix has {size}")
    links = _filled(sheet, [sheet.column(has_names + at) for at in range(size)], titles, source)
    labels = sheet.column(0) if has_names else titles if header else map(str, range(size))
    names = list(map(_cell, labels))
    if len(set(names)) < size:
        raise sheet.error(f"two cells are named {Counter(names).most_common(1)[0][0]}")
    if has_names and header:
        columns = {_cell(title): at for at, title in enumerate(titles)}
        for row, name in enumerate(names):
            if name not in columns:
                raise sheet.error(f"{name} has a row but no column", row)
        links = links[:, [columns[name] for name in names]]
    return names, _source_first(links, source)


def _source_first(matrix: np.ndarray, source: File) -> np.ndarray:
    return matrix if source.source == "row" else matrix.T


def _filled(sheet: Sheet, columns: list[list[str]], titles: list[str], source: File) -> np.ndarray:
    mark = sheet.decimal_mark(columns, source.decimal)
    values = np.column_stack(
        [sheet.numbers(c, mark, t) for c, t in zip(columns, titles, strict=True)]
    )
    for row, column in np.argwhere(np.isnan(values))[:1]:
        raise sheet.error("there is a gap; write 0 for no link", row, titles[column])
    return values


def _check_size(path: Path, cells: int) -> None:
    if not 2 <= cells <= MAX_UNITS:
        raise LeewayError(f"{path} has {cells} cells; a network may have 2 to {MAX_UNITS}.")


def _find(header: list[str], names: set[str]) -> int | None:
    """The column with one of these names, or else the first with one among its words."""
    words = [label(cell).replace("_", " ").split() for cell in header]
    exact = [at for at, each in enumerate(words) if " ".join(each) in names]
    partial = [at for at, each in enumerate(words) if len(each) <= 3 and names.intersection(each)]
    return next(iter(exact + partial), None)


def _cell(name: str) -> str:
    """A cell's name in the form that is compared. 7 and 7.0 are the same cell."""
    name = label(name)
    if not name.isdigit() and name[:1].isdigit() and "." in name:
        try:
            return str(int(float(name))) if float(name).is_integer() else name
        except ValueError:
            return name
    return name
