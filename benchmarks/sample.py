"""Prints the core-seconds that each entry of ./config.yaml would take, from one seed and gain.

It runs on release 0.1.0 too, so it uses little but the Python calls. It leaves out drawing, the
spectrum, fixed points, and comparing seeds with each other.
"""

import json
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

import leeway
from leeway import api
from leeway.validation import read_study

config = yaml.safe_load(Path("config.yaml").read_text())
study = read_study(config)
seconds: dict[str, dict[str, float]] = {}
taken: dict[str, float] = defaultdict(float)
compute = api.Job.compute


def timed(job: Any, *arguments: Any, **keywords: Any) -> Any:
    start = time.process_time()
    result = compute(job, *arguments, **keywords)
    is_teaching = "teach" in job.function
    if job.stage == "simulate" and not is_teaching:
        taken["a gain"] += time.process_time() - start
    elif job.stage in ("train", "simulate", "evolve") or "twins" in job.function:
        taken["a seed"] += time.process_time() - start
    return result


def sample(experiment: str, call: Any, entry: dict[str, Any], **settings: Any) -> Any:
    taken.clear()
    results = call(entry, seeds=1, device="cpu", **settings)
    count = len(study.seeds)
    seconds[f"{experiment}/{entry['name']}"] = {key: count * taken[key] for key in taken}
    return results


api.Job.compute = timed  # type: ignore[method-assign, assignment]
for target in config["training"]["targets"]:
    extras = [key for key in ("twins", "late_nudges", "strengths") if hasattr(study.training, key)]
    sample("training", leeway.train, target, **{k: getattr(study.training, k) for k in extras})
worlds = [sample("evolution", leeway.evolve, world) for world in config["evolution"]["worlds"]]
worlds[0].to_netcdf("first-world.nc")
for network in config["decision"]["networks"]:
    network.pop("fixed_points", None)
    origin = {"path": "first-world.nc"} if network["kind"] == "evolved" else {}
    sample("decision", leeway.decide, network | origin, gains=[1.5], spectrum_seeds=0)
print(json.dumps({"gains": len(study.decision.gains), "seconds": seconds}))
