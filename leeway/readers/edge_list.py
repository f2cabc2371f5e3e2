"""Reading a network from an edge list. Where a column's role is in doubt, the user is asked."""

import re
from typing import Any

import numpy as np

from leeway.readers.fields import counts_up, is_gap, is_number, label
from leeway.readers.sheets import Sheet, check_size

_SOURCES = {"source", "src", "from", "pre", "presynaptic", "origin", "sender"}
_TARGETS = {"target", "dst", "to", "post", "postsynaptic", "destination", "receiver"}
_WEIGHTS = {"weight", "weights", "strength", "synapses", "count", "value"}
_SERIALS = {"", "id", "index"}
_ASK = "set `columns: [SOURCE, TARGET, WEIGHT]`, leaving out the last if there are no weights"


def find_header(sheet: Sheet, source: Any) -> int | None:
    """The row that names a source and a target, if any does."""
    for at, row in enumerate(sheet.rows[:50]):
        if source.columns:
            if {label(name) for name in source.columns} <= set(map(label, row)):
                return at
        elif any(a != b for a in _named(row, _SOURCES) for b in _named(row, _TARGETS)):
            return at
    if source.columns:
        raise sheet.error(f"no row names the columns {', '.join(source.columns)}")
    return None


def from_named_columns(sheet: Sheet, at: int, source: Any) -> tuple[list[str], np.ndarray]:
    header, body = sheet.split_at(at)
    labels = list(map(label, header))
    if "type" in labels and "undirected" in map(label, body.column(labels.index("type"))):
        raise sheet.error(
            "edges must be directed; list each undirected one both ways", None, "type"
        )
    if source.columns:
        return _edges(body, header, [labels.index(label(name)) for name in source.columns], source)

    ends = [_named(header, _SOURCES), _named(header, _TARGETS)]
    weights = [k for k, name in enumerate(labels) if name == "weight"] or [
        k for k, name in enumerate(labels) if name in _WEIGHTS
    ]
    spare = [
        k for k in _numeric(body, len(header)) if labels[k] not in _SERIALS and [k] not in ends
    ]
    for doubtful in *ends, weights:
        if len(doubtful) > 1:
            raise sheet.error(
                f"{' and '.join(header[k] for k in doubtful)} could play one role; {_ASK}", at
            )
    if spare and not weights:
        raise sheet.error(f"{header[spare[0]]} may or may not hold the weights; {_ASK}", at)
    return _edges(body, header, [*ends[0], *ends[1], *weights], source)


def looks_like_edges(sheet: Sheet) -> bool:
    """Whether a sheet with no known header has names in its second column, or is long and thin."""
    last, first = sheet.rows[-1], sheet.rows[0]
    if any(cell.startswith("{") for cell in last):
        raise sheet.error(
            "networkx's attributes cannot be read; save with write_weighted_edgelist", -1
        )
    if (
        last[1:]
        and not is_number(last[1])
        and not is_gap(last[1])
        and label(last[1]) not in ("true", "false")
    ):
        return True
    if all(map(is_number, first)) and first != ["0", "1", "2"] and "0" in sheet.column(2):
        return False  # a weight of 0 is at home in a matrix
    too_long = len(sheet.rows) > len(last) + (len(last) > 2)
    are_ids = all(label(cell).isdigit() for row in sheet.rows[1:] for cell in row[:2])
    return len(last) - (not first[0]) <= 3 and too_long and are_ids


def from_ordered_columns(sheet: Sheet, source: Any) -> tuple[list[str], np.ndarray]:
    """Source, target and perhaps weight, in that order, under any header or none."""
    header, body = sheet.split_at(0)
    last = (body.rows or [header])[-1]
    has_header = not header[0] or any(
        not is_number(a) and is_number(b) for a, b in zip(header, last, strict=False)
    )
    if counts_up(header) and header[0] == "0" and sheet.separator == ",":  # as pandas writes it
        has_header = not is_number(last[0])
        in_doubt = not has_header
    else:
        elsewhere = {label(cell) for row in body.rows for cell in row[:2]}
        in_doubt = not any(map(is_number, header[2:])) and elsewhere.isdisjoint(
            map(label, header[:2])
        )
    if not has_header:
        if in_doubt:
            problem = "this could be a header or an edge; start the file with source,target,weight"
            raise sheet.error(f"{problem}, or set `layout: matrix`", 0)
        header, body = [str(k + 1) for k in range(max(map(len, sheet.rows)))], sheet

    first = int(label(header[0]) in _SERIALS and len(header) > 2)  # past a column of row numbers
    weights = [k for k in _numeric(body, len(header)) if k > first + 1]
    if weights not in ([], [first + 2]):
        raise sheet.error(
            "it is unclear which column holds the weights; add a header that calls it weight"
        )
    return _edges(body, header, [first, first + 1, *weights], source)


def _edges(
    body: Sheet, header: list[str], columns: list[int], source: Any
) -> tuple[list[str], np.ndarray]:
    """Names, and (source, target) weights."""
    body.check_body(len(header))
    if source.source != "row":
        raise body.error("`source: column` is for matrices; for an edge list, set `columns`")
    ends = [body.column(at) for at in columns[:2]]
    for at, cells in zip(columns, ends, strict=False):
        if "" in cells:
            raise body.error("a cell's name is missing", cells.index(""), header[at])
    name_of = body.names(ends[0] + ends[1], source.letter_case)
    # Sorted, so that the order of the rows changes nothing.
    names = sorted(
        set(name_of.values()), key=lambda name: (len(name) if name.isdigit() else 99, name)
    )
    check_size(source.path, len(names))

    weights = body.filled(columns[2:], header, source.decimal)[:, 0] if columns[2:] else 1
    links, place = np.zeros((len(names), len(names))), {name: at for at, name in enumerate(names)}
    np.add.at(links, tuple([place[name_of[cell]] for cell in cells] for cells in ends), weights)
    return names, links


def _named(header: list[str], names: set[str]) -> list[int]:
    """The columns with one of these names, or else those with one among a few words."""
    words = [label(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", cell)).split() for cell in header]
    exact = [at for at, each in enumerate(words) if " ".join(each) in names]
    return exact or [
        at for at, each in enumerate(words) if len(each) <= 4 and names.intersection(each)
    ]


def _numeric(body: Sheet, width: int) -> list[int]:
    return [at for at in range(width) if any(map(is_number, body[:100].column(at)))]
