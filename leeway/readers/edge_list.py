"""Reading a network from an edge list. Where a column's role is in doubt, the user is asked."""

from collections.abc import Sequence

import numpy as np

from leeway.config.formats import MAX_UNITS, GraphFormat
from leeway.readers.edge_types import Types, of_types, refuse_echoes, signed, to_reverse
from leeway.readers.fields import counts_up, is_number, is_word, label, words
from leeway.readers.sheets import HEAD, Sheet
from leeway.readers.weights import Graph, check_size, read_weights

_SOURCES = {"source", "src", "from", "pre", "presynaptic", "origin", "sender"}
_TARGETS = {"target", "dst", "to", "post", "postsynaptic", "destination", "receiver"}
_WEIGHTS = {"weights", "strength", "synapses", "count", "value", "number", "nbr"}
_SERIALS = {"", "id", "index"}
_ASK = "set `columns: [SOURCE, TARGET, WEIGHT]`, leaving out the last if there are no weights"


def is_header(row: Sequence[str], file: GraphFormat) -> bool:
    """Whether a row names a source and a target."""
    if file.columns:
        return set(map(label, file.columns)) <= set(map(label, row))
    return any(a != b for a in _named(row[:100], _SOURCES) for b in _named(row[:100], _TARGETS))


def looks_like_edges(sheet: Sheet) -> bool:
    """Whether a sheet with no known header has names in its second column, or is long and thin."""
    last, first = sheet.row(-1), sheet.row(0)
    if any(field.startswith("{") for field in last):
        problem = "networkx's attributes cannot be read; save with write_weighted_edgelist"
        raise sheet.error(problem, -1)
    if any(map(is_word, last[1:3])) or "+" in sheet.fields[:HEAD, 2:4]:
        return True
    if all(map(is_number, first)) and first != ["0", "1", "2"] and "0" in sheet.fields[:, 2]:
        return False  # a weight of 0 is at home in a matrix
    is_thin = len(last) - (not first[0]) <= 3 and len(sheet.rows) > len(last) + (len(last) > 2)
    return is_thin and all(label(field).isdigit() for field in set(sheet.fields[1:, :2].flat))


def from_ordered(sheet: Sheet, file: GraphFormat) -> Graph:
    """Under a header of unknown names, or none."""
    first, last = sheet.row(0), sheet.row(-1)
    named_below = set(map(label, set(sheet.fields[1:, :2].flat)))
    if file.header == "auto" and _gives_sizes(first, named_below, len(sheet.rows) - 1):
        problem = "this could be the numbers of units and of edges; delete it"
        raise sheet.error(f"{problem}, or set `header: false` if it is an edge", 0)
    are_new = named_below.isdisjoint(map(label, filter(is_word, first[:2])))
    above_numbers = any(is_word(a) and is_number(b) for a, b in zip(first, last, strict=False))
    has_header = not first[0] or (above_numbers and (are_new or any(map(is_word, first[2:]))))
    is_weighted = any(map(is_number, first[2:]))
    in_doubt = not is_weighted and named_below.isdisjoint(map(label, first[:2]))
    if first[0] == "0" and counts_up(first) and sheet.separator == ",":  # as pandas writes it
        has_header, in_doubt = not is_number(last[0]), True
    if in_doubt and not has_header and file.header == "auto":
        problem = f"this could be a header or an edge; set `header: {sheet.rows[0]}` for a header"
        raise sheet.error(f"{problem}, `header: false` for an edge, or `layout: matrix`", 0)
    if isinstance(file.header, list) and (has_header or is_header(first, file)):
        sheet = sheet[1:]  # the names replace the file's own
    elif isinstance(file.header, list) and in_doubt and not is_number(first[0]):
        raise sheet.error("this could be a header or an edge; delete it, or move it down", 0)
    return from_titled(sheet.under_header(0 if has_header else None), file)


def _gives_sizes(row: list[str], units: set[str], edges: int) -> bool:
    """Whether a first row is such as "30 100" or "30 30 100", for 30 units and 100 edges."""
    if row[-1] != str(edges) or len(set(row[:-1])) != 1:
        return False
    return all(map(str.isdecimal, {row[0], *units})) and int(row[0]) >= max(map(int, units))


def from_titled(body: Sheet, file: GraphFormat, units: Sequence[str] = ()) -> Graph:
    """`units` are in the network even if no edge touches them."""
    if file.source != "row":
        raise body.error("`source: column` is for matrices; for an edge list, set `columns`")
    roles = _roles(body, file)
    others = sorted({*range(len(body.titles))} - {*roles[:2]})
    if file.types:
        body = body[of_types(body, [Types.read(body, at) for at in others], file.types)]
    names, ends = _ends(body, roles[:2], units, file)
    _refuse_neighbours(body, names, has_weights=len(roles) > 2)

    # A column such as pre_type can give a sign, but it tells of a unit and not of the edge.
    titles = [title if at in others else "" for at, title in enumerate(body.titles)]
    of_source, of_target = _named(titles, _SOURCES), _named(titles, _TARGETS)
    columns = [Types.read(body, at) for at in others if at not in of_target]
    signs = {types.column: types for types in columns if types.are_signs()}
    weights = np.ones(len(body.rows))
    if roles[2:] and roles[2] not in signs:
        weights = read_weights(body, roles[2:], in_matrix=False)[:, 0]
    for types in signs.values():
        weights = signed(body, types, weights)
    columns = [types for types in columns if types.column not in of_source]
    for types in [] if file.types else columns:
        if types.column not in signs:
            refuse_echoes(body, types, ends, weights)
    reverse = to_reverse(body, columns, ends, file)
    links = np.zeros((len(names), len(names)))
    np.add.at(links, tuple(ends), weights)
    np.add.at(links, tuple(ends[::-1, reverse]), weights[reverse])
    return Graph(names, links)


def _ends(
    body: Sheet, columns: list[int], units: Sequence[str], file: GraphFormat
) -> tuple[list[str], np.ndarray]:
    """Names, sorted so that the order of the rows changes nothing, and (end, edge) indices."""
    for column in columns:
        body.refuse(body.fields[:, column] == "", column, "a unit's name is missing")
    fields = np.append(body.fields[:, columns].T, np.array(units, object))
    if (spellings := len(set(fields))) > 4 * MAX_UNITS:  # too many to be worth comparing
        check_size(file, spellings)
    found, index = body.names(fields, file.letter_case)
    check_size(file, len(found))
    order = np.argsort([len(name) if name.isdigit() else 99 for name in found], kind="stable")
    ends = np.argsort(order)[index[: 2 * len(body.rows)]].reshape(2, -1)
    return [found[at] for at in order], ends


def _refuse_neighbours(body: Sheet, names: list[str], has_weights: bool) -> None:
    if len(body.titles) > 2 and not any(body.titles):
        third = set(map(label, set(body.fields[:, 2])))
        if ("" in third or not has_weights) and not third.isdisjoint(names):
            problem = "the third column names units; for lists of targets, set `layout: adjacency`"
            advice = "set `header` to a name for each column, among them source and target"
            raise body.error(f"{problem}, and otherwise {advice}")


def _roles(body: Sheet, file: GraphFormat) -> list[int]:
    """The columns of the source, the target and perhaps the weight."""
    titles = list(map(label, body.titles))
    if file.columns:
        if not set(map(label, file.columns)) <= set(titles):
            raise body.error(f"no row names the columns {', '.join(file.columns)}; set `header`")
        return [titles.index(label(name)) for name in file.columns]
    ends = [_named(body.titles, _SOURCES), _named(body.titles, _TARGETS)]
    is_named = all(ends) and ends[0] != ends[1]
    if not is_named:
        first = int(any(titles) and titles[0] in _SERIALS and len(titles) > 2)  # past row numbers
        if ends[0] != ends[1] and (first + 1 in ends[0] or first in ends[1]):
            raise body.error(f"its header suggests that the target comes first; {_ASK}")
        ends = [[first], [first + 1]]
    if len(titles) < 2:
        raise body.error("it has one column; try setting `separator`")
    weights = [at for at, title in enumerate(titles) if title == "weight"]
    weights = weights or [at for at, title in enumerate(titles) if title in _WEIGHTS]
    for doubtful in *ends, weights:
        if len(doubtful) > 1:
            names = " and ".join(body.titles[at] for at in doubtful)
            raise body.error(f"{names} could play one role; {_ASK}")
    numeric = [at for at in range(len(titles)) if any(map(is_number, body.fields[:100, at]))]
    serials = [at for at in numeric if titles[at] in _SERIALS and (is_named or at == 0)]
    signs = [at for at in numeric if Types.read(body[:100], at).are_signs()]
    spare = [at for at in numeric if at not in {*ends[0], *ends[1], *serials, *signs}]
    if weights or not spare or (not is_named and spare == [ends[1][0] + 1]):
        return [*ends[0], *ends[1], *(weights or spare)]
    if titles[spare[0]]:
        raise body.error(f"{body.titles[spare[0]]} may or may not hold the weights; {_ASK}")
    problem = "it is unclear which column holds the weights; set `header` to a name for each column"
    raise body.error(f"{problem}, among them weight, or set `layout: adjacency`")


def _named(titles: Sequence[str], names: set[str]) -> list[int]:
    """The columns with one of these names, or else those with one among a few words."""
    parts = list(map(words, titles))
    exact = [at for at, each in enumerate(parts) if " ".join(each) in names]
    return exact or [at for at, each in enumerate(parts) if len(each) <= 4 and names & set(each)]
