"""Reading the user's network, in whichever form the file has."""

import re
from collections import Counter

import numpy as np

from leeway.config.formats import MAX_UNITS, GraphFormat
from leeway.errors import LeewayError
from leeway.readers import edge_list, matrix
from leeway.readers.delimited import read_sheet, read_text
from leeway.readers.fields import is_word
from leeway.readers.graph_formats import format_of, read_format
from leeway.readers.sheets import HEAD, Sheet
from leeway.readers.weights import Graph

_SAYS_UNDIRECTED = r"(?im)^ *[#%](.*(?<!not )\bundirected\b| *sym\b)|undirected (graph|network)"


def read_graph(file: GraphFormat) -> Graph:
    text = "" if file.path.suffix.lower() == ".npy" else read_text(file.path)
    name = format_of(text, file)
    names, weights = read_format(name, text, file) if name else _from_sheet(text, file)
    if file.undirected:
        weights = np.where(weights == 0, weights.T, weights)
        for a, b in np.argwhere(weights != weights.T)[:1]:
            problem = f"{names[a]} to {names[b]} and its reverse have different weights"
            raise LeewayError(f"{file.path}: {problem}; make them equal, or unset `undirected`")
    said = re.search(_SAYS_UNDIRECTED, text[: 2**12])
    if said and file.undirected is None and (weights != weights.T).any():
        problem = "says that it is undirected, but lists edges one way"
        raise LeewayError(f"{file.path} {problem}; set `undirected: true`, or `undirected: false`")
    return Graph(names, weights)


def _from_sheet(text: str, file: GraphFormat) -> Graph:
    sheet = read_sheet(text, file, file.columns or [], (MAX_UNITS**2, MAX_UNITS))
    names = file.header if isinstance(file.header, list) else []
    for at in range(0 if file.layout == "matrix" or names else min(50, len(sheet.rows))):
        is_longer = sheet.separator == " " and len(sheet.row(at)) > len(sheet.row(-1))
        is_remark = sheet.is_comment(at) and is_longer  # such as "links from one page to another"
        if edge_list.is_header(sheet.row(at), file) and not is_remark:
            return edge_list.from_titled(sheet.under_header(at), file)
    if file.layout != "edges" and (graph := matrix.from_corner(sheet, file)):
        return graph
    if file.header and isinstance(file.header, int):
        sheet = sheet[min(np.searchsorted(sheet.rows, file.header), len(sheet.rows) - 1) :]
    else:
        sheet = _without_titles(sheet)
    is_named = file.columns or edge_list.is_header(names, file)
    if file.layout == "edges" or (
        file.layout == "auto" and (is_named or edge_list.looks_like_edges(sheet))
    ):
        return edge_list.from_ordered(sheet, file)
    return matrix.from_sheet(sheet, file)


def _without_titles(sheet: Sheet) -> Sheet:
    top = [sheet.row(at) for at in range(min(HEAD, len(sheet.rows)))]
    width = Counter(map(len, top[::-1])).most_common(1)[0][0]
    for at, row in enumerate(top):
        if sheet.is_comment(at):  # which can only be the labels of a matrix
            if len(row) == len(sheet.rows) - at - 1 and not sheet.is_comment(at + 1):
                return sheet[at:]
        elif sum(map(bool, row)) >= max(2, width - 1) or (width > 1 and not any(map(is_word, row))):
            return sheet[at:]
    raise sheet.error("it has one column, so it is no matrix or edge list; try setting `separator`")
