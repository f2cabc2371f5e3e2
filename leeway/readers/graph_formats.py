"""Networks in formats that numpy, scipy and networkx read."""

import io
import re
from typing import Any

import networkx as nx
import numpy as np
import scipy.io
import scipy.sparse

from leeway.config.formats import GraphFormat
from leeway.errors import LeewayError
from leeway.readers.delimited import split
from leeway.readers.edge_list import from_titled
from leeway.readers.fields import is_number
from leeway.readers.matrix import oriented
from leeway.readers.sheets import Sheet
from leeway.readers.weights import Graph, check_size

_NUMPY = "an array saved by numpy.save"
_OPENINGS = {
    "Matrix Market": r"\A\s*%+MatrixMarket",
    "GraphML": "<graphml",
    "GEXF": "<gexf",
    "GML": r"^\s*graph\s*\[",
    "Pajek": r"^\s*\*vertices\s+\d",
}


def format_of(text: str, file: GraphFormat) -> str | None:
    suffix = file.path.suffix.lower()
    if file.layout == "adjacency" or (suffix == ".adjlist" and file.layout == "auto"):
        return "an adjacency list"
    found = (name for name, mark in _OPENINGS.items() if re.search(f"(?im){mark}", text[: 2**16]))
    return _NUMPY if suffix == ".npy" else next(found, None)


def read_format(name: str, text: str, file: GraphFormat) -> Graph:
    try:
        if name == _NUMPY:
            return _from_array(np.load(file.path, mmap_mode="r"), file, first=0)
        if name == "Matrix Market":
            return _from_array(_matrix_market(text, file), file, first=1)
        graph = _graph(name, text, file)
    except (LeewayError, MemoryError):
        raise
    except Exception as error:  # the libraries raise a dozen kinds for a damaged file
        raise LeewayError(f"{file.path} cannot be read as {name}: {error}") from error
    return _from_graph(graph, file)


def _from_graph(graph: Any, file: GraphFormat) -> Graph:
    """As an edge list, the edges' attributes get the same care as columns do."""
    for key in "name", "label":
        labels = {node: str(own) for node, own in graph.nodes(key) if own is not None}
        if len(set(labels.values())) == len(graph):
            graph = nx.relabel_nodes(graph, labels)
            break
    edges = [*graph.to_directed(as_view=True).edges(data=True)]
    defaults = graph.graph.get("edge_default", {})
    keys = {key for *_, own in edges for key in own}.union(defaults) - {"id", "graphics", "viz"}
    if not edges:
        raise LeewayError(f"{file.path} has no edges.")
    titles = ("source", "target", *sorted(keys))
    rows = [{"weight": 1} | defaults | own | {"source": a, "target": b} for a, b, own in edges]
    fields = np.array([[str(row.get(title, "")) for title in titles] for row in rows], object)
    places = np.array([f"of {a} to {b}" for a, b, _ in edges], object)
    sheet = Sheet(file, fields, places, np.zeros(len(edges)), titles)
    return from_titled(sheet, file, list(map(str, graph)))


def _from_array(stored: np.ndarray, file: GraphFormat, first: int) -> Graph:
    """`first` is the number of the first unit."""
    _check_shape(stored.shape, file)
    if stored.dtype.kind not in "biuf":
        raise ValueError(f"it holds {stored.dtype}; save real numbers")
    weights = np.array(stored, float)
    if file.missing:  # compared as float32, since either may be rounded
        codes = np.array([code for code in file.missing if is_number(code)], "f4")
        weights[np.isnan(weights) | np.isin(weights.astype("f4"), codes)] = 0
    for place in np.argwhere(~np.isfinite(weights))[:1].tolist():
        raise ValueError(f"it has a gap or an infinity at {place}; write 0 for no link")
    return oriented([str(first + k) for k in range(len(stored))], weights, file)


def _check_shape(shape: tuple[int, ...], file: GraphFormat) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"it is not square: its shape is {shape}")
    check_size(file, shape[0])


def _matrix_market(text: str, file: GraphFormat) -> np.ndarray:
    data = re.sub(r"\A\s*%+", "%%", text).encode()
    rows, columns, _, layout, field, symmetry = scipy.io.mminfo(io.BytesIO(data))
    _check_shape((rows, columns), file)
    # scipy passes over whatever follows the number that the first line promises.
    value = {"pattern": "", "integer": r"[-+]?\d+(\.0*)?"}.get(field, r"[-+.\w]+")
    entry = value if layout == "array" else rf"\d+[ \t]+\d+[ \t]*{value}"
    entries = re.sub(r"(?m)^\s*%.*", "", text).lstrip().partition("\n")[2]
    if wrong := re.search(rf"(?m)^(?![ \t]*({entry})?[ \t]*$).*", entries):
        raise ValueError(f"{wrong[0]!r} is no {field} entry; correct it, or the first line")
    matrix = scipy.sparse.coo_array(scipy.io.mmread(io.BytesIO(data)))
    if symmetry != "general" and matrix.tocsr().nnz < matrix.nnz:
        raise ValueError(f"it lists a pair twice; write general for {symmetry} in the first line")
    return matrix.toarray()


def _graph(name: str, text: str, file: GraphFormat) -> Any:
    if name in ("GraphML", "GEXF"):
        if len(re.findall(r"<graph[\s>]", text)) > 1:
            raise ValueError("it holds several graphs; save one alone")
        check_size(file, len(re.findall(r"<node\s", text)))
        return (nx.read_gexf if name == "GEXF" else nx.read_graphml)(io.BytesIO(text.encode()))
    if name == "GML":
        check_size(file, len(re.findall(r"\bnode\s*\[", text)))
        return nx.parse_gml(text, label=None)
    if name == "Pajek":
        return _pajek(text, file)
    return _neighbours(text)


def _neighbours(text: str) -> Any:
    if "{" in text:
        raise ValueError("it has attributes; save it with write_weighted_edgelist")
    lines = re.sub(r"[,;]|:(?!\S)", " ", text).split("\n")
    rows = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    return nx.parse_adjlist(rows, comments="\0", create_using=nx.MultiDiGraph)


def _pajek(text: str, file: GraphFormat) -> Any:
    """networkx reads one section of edges, and needs a line for each vertex."""
    graph = nx.MultiDiGraph()
    for section in re.split(r"(?m)^\s*\*", re.sub(r"(?m)^\s*%.*", "", text))[1:]:
        title, *lines = filter(str.strip, section.split("\n"))
        kind, *counts = title.lower().split()
        if kind == "vertices":
            check_size(file, int(counts[0]))
            labels = dict(row[:2] for row in (split(line, " ") for line in lines) if row[1:])
            numbers = map(str, range(1, int(counts[0]) + 1))
            graph.add_nodes_from((k, {"label": labels.get(k, k)}) for k in numbers)
        elif kind in ("arcs", "edges", "arcslist", "edgeslist"):
            # Colours and the like follow the weight.
            plain = [" ".join(re.split(r"\s[A-Za-z]", line)[0].split()[:3]) for line in lines]
            part = nx.parse_edgelist(plain, create_using=nx.MultiDiGraph, data=[("weight", float)])
            part = _neighbours("\n".join(lines)) if kind.endswith("list") else part
            edges = part.edges(data=True)
            graph.add_edges_from(edges)
            if kind.startswith("edges"):
                graph.add_edges_from((b, a, own) for a, b, own in edges if a != b)
        elif kind == "matrix":
            graph.update(nx.from_numpy_array(np.loadtxt(lines), False, nx.DiGraph, nodelist=graph))
        elif kind != "network":
            raise ValueError(f"its section *{title} is not known; delete it")
    return graph
