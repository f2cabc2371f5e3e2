"""The page that replays a recorded stretch of a world."""

import base64
import zlib
from pathlib import Path

import numpy as np
import xarray as xr

from leeway.report.page import fill
from leeway.store.datasets import settings_of

MAX_BYTES = 20_000_000


def watch_page(results: xr.Dataset, template: Path) -> str:
    """As much of the recording as fits the page's limit."""
    settings, ticks = settings_of(results), results.sizes["watch_tick"]
    about = {
        "senses": results["sense"].values.tolist(),
        "actions": results["action"].values.tolist(),
        "learns": settings["plasticity"],
        "bound": results["watch_bound"].item(),
    }
    while True:
        page = fill(
            template,
            name=settings["name"],
            seed=results["watch_seed"].item(),
            evolved=results["watch_evolved"].item(),
            about=about,
            arrays=_packed(results, ticks),
        )
        if (size := len(page.encode())) <= MAX_BYTES or ticks == 1:
            return page
        ticks = max(1, int(0.95 * ticks * MAX_BYTES / size))


def _packed(results: xr.Dataset, ticks: int) -> dict[str, str]:
    """Each recorded array as deflated float32, which holds its whole numbers exactly too."""
    recording = results[[name for name in results if str(name).startswith("watch_")]]
    recording = recording.isel(
        watch_tick=slice(ticks), sighting=slice(int(results["watch_count"][:ticks].sum()))
    )
    recording = recording.isel(organism=np.isin(recording["organism"], recording["watch_name"]))
    arrays = {str(name).removeprefix("watch_"): array for name, array in recording.items()}
    return {
        name: base64.b64encode(zlib.compress(array.values.astype("<f4").tobytes(), 1)).decode()
        for name, array in (arrays | {"organism": recording["organism"]}).items()
    }
