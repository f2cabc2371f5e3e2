"""Stamps: files named by a digest, which vouch for products whose names never change."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from leeway.jobs.job import Job
from leeway.store.files import write_text


def write_stamp(results: Path, job: Job, contents: dict[str, Any]) -> None:
    products = contents.get("products", [path.as_posix() for path in job.products])
    write_text(results / job.path, json.dumps(contents | {"products": products}))


def is_done(results: Path, job: Job) -> bool:
    if not job.is_stamped:
        return (results / job.path).exists()
    try:
        products = json.loads((results / job.path).read_bytes())["products"]
    except (FileNotFoundError, json.JSONDecodeError):
        return False
    return all((results / name).exists() for name in products)


def remove_stamped(results: Path, stamp: Path, keep: Collection[Path]) -> None:
    """Delete a stamp, and its tables, figures and pages that are not to be kept. Datasets stay."""
    with suppress(json.JSONDecodeError):  # a truncated stamp
        for name in json.loads(stamp.read_bytes())["products"]:
            if results / name not in keep and not name.endswith(".nc"):
                (results / name).unlink(missing_ok=True)
    stamp.unlink()
