"""Reading a network from a square matrix."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from leeway.errors import LeewayError
from leeway.readers.fields import counts_up, is_gap, is_number, label
from leeway.readers.sheets import Sheet, check_size


def from_npy(path: Path) -> tuple[list[str], np.ndarray]:
    try:
        matrix = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise LeewayError(f"{path} is not an array of numbers saved by numpy.save.") from error
    if matrix.dtype.kind not in "biuf":
        raise LeewayError(f"{path} holds {matrix.dtype}; save real numbers.")
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1]:
        raise LeewayError(f"{path} is not square: its shape is {matrix.shape}.")
    check_size(path, len(matrix))
    for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
        raise LeewayError(
            f"{path} has a gap or an infinity at [{row}, {column}]; write 0 for no link."
        )
    return [str(index) for index in range(len(matrix))], np.array(matrix, float)


def from_text(sheet: Sheet, source: Any) -> tuple[list[str], np.ndarray]:
    """Names and weights, with or without labels on the rows and on the columns."""
    header, body = sheet.split_at(0) if _has_header(sheet) else ([], sheet)
    size, labels = len(body.rows), body.column(0)
    width = max(len(header), Counter(map(len, body.rows or [[]])).most_common(1)[0][0])
    body.check_body(width)
    has_labels = not any(map(is_number, labels)) or (
        width == size + 1
        and (counts_up(labels) or bool(header and (not header[0] or _same(header[1:], labels))))
    )
    if width - has_labels != size:
        raise sheet.error(
            f"the matrix is not square: it has {size} rows and {width - has_labels} columns. If it"
            " is an edge list, set `layout: edges`"
        )
    check_size(source.path, size)
    titles = header[has_labels:]
    if header and len(titles) != size:
        raise sheet.error(f"the header names {len(titles)} cells, but the matrix has {size}", 0)
    links = body.filled(
        range(has_labels, width), header or [str(k + 1) for k in range(width)], source.decimal
    )

    cells = labels if has_labels else titles or [str(k) for k in range(size)]
    if "" in cells:
        raise body.error("a cell's name is missing", cells.index("") if has_labels else None)
    name_of = body.names(cells + titles, "keep" if source.letter_case == "keep" else "ignore")
    names, columns = (
        [name_of[cell] for cell in cells],
        {name_of[cell]: at for at, cell in enumerate(titles)},
    )
    if len(set(names)) < size:
        raise sheet.error(f"two cells are named {Counter(names).most_common(1)[0][0]}")
    # Columns follow the rows by name, unless they have names of their own, such as R's V1.
    if has_labels and not columns.keys().isdisjoint(names):
        for row, name in enumerate(names):
            if name not in columns:
                raise body.error(f"{name} has a row but no column", row)
        links = links[:, [columns[name] for name in names]]
    return names, links


def _has_header(sheet: Sheet) -> bool:
    first, labels = sheet.rows[0], sheet[1:].column(0)
    worded = sum(not is_number(cell) and not is_gap(cell) for cell in first[1:]) >= len(first) / 2
    with_corner = not is_number(first[0]) and _same(first[1:], labels)
    return (
        worded
        or with_corner
        or (len(first) == len(labels) and (counts_up(first) or first == labels))
    )


def _same(names: list[str], others: list[str]) -> bool:
    return sorted(map(label, names)) == sorted(map(label, others))
