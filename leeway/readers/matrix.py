"""Reading a network from a matrix in a sheet."""

import re
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np

from leeway.config.formats import GraphFormat
from leeway.errors import LeewayError
from leeway.readers.fields import counts_up, is_number, is_word, label, spelling
from leeway.readers.sheets import Sheet
from leeway.readers.weights import Graph, check_size, read_weights

_TARGETS_DOWN = r"(to|post|target)\w* ?[/\\] ?(from|pre|source)\w*"  # a corner such as post\pre


def from_corner(sheet: Sheet, file: GraphFormat) -> Graph | None:
    """Looks for an empty field with the same names to its right as below it.

    Group labels lie outside that corner, and the names may be repeated at the far sides.
    """
    shared = {}
    for row, column in product(range(min(20, len(sheet.rows) - 2)), range(3)):
        fields = sheet.fields[row:, column:]
        if fields.size and not fields[0, 0] and (across := [*filter(is_word, fields[0, 1:])]):
            shared[row, column] = len({*map(label, across)} & {*map(label, fields[:, 0])})
    if max(shared.values(), default=0) < 2:
        return None
    row, column = max(reversed(shared), key=shared.__getitem__)
    fields = sheet.fields[row:, column:]
    rows, columns = ([0, *np.flatnonzero(side)] for side in (fields[:, 0], fields[0]))
    unnamed = [*np.delete(fields, rows, 0).flat, *np.delete(fields, columns, 1).flat]
    if any(map(is_number, unnamed)):
        raise sheet.error("a row or a column of numbers has no name; name it, or delete it")
    inner = replace(sheet[row:][rows], fields=fields[np.ix_(rows, columns)])
    return from_sheet(inner, file, is_grouped=column > 0)


def from_sheet(sheet: Sheet, file: GraphFormat, is_grouped: bool = False) -> Graph:
    """With or without labels on the rows and on the columns."""
    first, below = sheet.row(0), sheet.fields[1:, 0].tolist()
    has_header = (
        sum(map(is_word, first[1:])) >= len(first) / 2
        or (not is_number(first[0]) and _same(first[1:], below))
        or (len(first) == len(below) and (counts_up(first) or first == below))
    )
    body = sheet.under_header(0 if has_header else None)
    if file.source == "row" and re.fullmatch(_TARGETS_DOWN, label(body.titles[0])):
        problem = f"{body.titles[0]!r} suggests that the rows are the targets"
        raise body.error(f"{problem}; set `source: column`, or empty that field")
    titles, labels = list(body.titles), body.fields[:, 0].tolist()
    if all(map(is_word, labels)) or (
        len(titles) == len(labels) + 1
        and (counts_up(labels) or (any(titles) and (not titles[0] or _same(titles[1:], labels))))
    ):
        body = replace(body, fields=body.fields[:, 1:], titles=body.titles[1:])
    else:
        labels = titles if all(titles) else [str(k) for k in range(len(labels))]
    return _by_name(body, labels, file, is_grouped)


def _by_name(body: Sheet, labels: list[str], file: GraphFormat, is_grouped: bool) -> Graph:
    """Columns are matched to rows by name, unless they have names of their own, such as R's V1."""
    plain = spelling if file.letter_case == "keep" else label
    sources, targets = list(map(plain, labels)), list(map(plain, body.titles))
    height, width = body.fields.shape
    by_name = len(sources) == height and not set(sources).isdisjoint(targets)
    if height != width and not (by_name and (is_grouped or file.layout == "matrix")):
        problem = f"the matrix is not square: it has {height} rows and {width} columns. If"
        if by_name:
            raise body.error(f"{problem} each names a unit, set `layout: matrix`")
        raise body.error(f"{problem} it is an edge list, set `layout: edges`")
    targets = targets if by_name else sources
    for side in sources, targets:
        name, count = Counter(side).most_common(1)[0]
        if count > 1 or "" in side:
            raise body.error("a unit has no name" if "" in side else f"two units are named {name}")
    if height == width and not is_grouped and (unmatched := set(sources) - set(targets)):
        name = min(unmatched)
        raise body.error(f"{name} has a row but no column; correct it", sources.index(name))
    place = {name: at for at, name in enumerate(dict.fromkeys(sources + targets))}
    check_size(file, len(place))
    weights = values = read_weights(body, list(range(width)), in_matrix=True)
    if sources != targets:
        weights = np.zeros((len(place), len(place)))
        weights[np.ix_(*([place[name] for name in side] for side in (sources, targets)))] = values
    for half in body.fields, body.fields.T:
        is_blank = not any(any(row[at + 1 :]) for at, row in enumerate(half))
        if is_blank and height == width > 2 and file.undirected is None:
            raise body.error("half of it is blank; set `undirected: true`, or `undirected: false`")
    return oriented(list(place), weights, file)


def oriented(names: list[str], weights: np.ndarray, file: GraphFormat) -> Graph:
    if file.types or file.both_ways or file.columns:
        raise LeewayError(f"{file.path} is a matrix; unset `types`, `both_ways` and `columns`.")
    return Graph(names, weights if file.source == "row" else weights.T)


def _same(names: list[str], others: list[str]) -> bool:
    return sorted(map(label, names)) == sorted(map(label, others))
