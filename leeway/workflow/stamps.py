"""Stamps: files named by a digest, which vouch for products whose names never change."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from leeway.jobs.job import Job
from leeway.store.files import write_text


def write_stamp(results: Path, job: Job, contents: dict[str, Any]) -> None:
    """The stamp replaces its older siblings, and whatever they alone vouched for."""
    products = contents.get("products", [path.as_posix() for path in job.products])
    for stamp in _stamps_of(results, job):
        for path in stamped_files(results, stamp, keep=products):
            path.unlink(missing_ok=True)
    write_text(results / job.path, json.dumps(contents | {"products": products}))


def revoke_stamps(results: Path, job: Job) -> None:
    """Before products are overwritten, so that a kill leaves no stamp vouching for new ones."""
    for stamp in _stamps_of(results, job):
        write_text(stamp, json.dumps({"products": products_of(stamp), "revoked": True}))


def is_done(results: Path, job: Job) -> bool:
    if not job.is_stamped:
        return (results / job.path).exists()
    if job.stage == "combine":
        return _holds_its_digest(results / job.products[0], job)
    stamp = _read(results / job.path)
    return not stamp["revoked"] and all((results / name).exists() for name in stamp["products"])


def products_of(stamp: Path) -> list[str]:
    return _read(stamp)["products"]


def stamped_files(results: Path, stamp: Path, keep: Collection[str]) -> list[Path]:
    """A stamp, after its tables, figures and pages that are not to be kept. Datasets always are."""
    names = [name for name in products_of(stamp) if name not in keep and not name.endswith(".nc")]
    return [*(results / name for name in names), stamp]


def _stamps_of(results: Path, job: Job) -> list[Path]:
    """Those of every digest."""
    return list((results / job.path).parent.glob(f"{job.label}-{16 * '?'}.json"))


def _read(stamp: Path) -> dict[str, Any]:
    try:
        return {"revoked": False} | json.loads(stamp.read_bytes())
    except (FileNotFoundError, ValueError):  # or truncated
        return {"revoked": True, "products": []}


def _holds_its_digest(dataset: Path, job: Job) -> bool:
    """A dataset vouches for itself, so it can be drawn from after the shards have gone."""
    if not dataset.exists():
        return False
    from leeway.store.netcdf import recorded_digest

    return recorded_digest(dataset) == job.digest
