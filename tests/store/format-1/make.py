"""How the datasets here were made. Run it in this folder, with commit 6753d53 on PYTHONPATH."""

from pathlib import Path

from leeway.results import write_dataset

import leeway

TRAINING = {"hidden": [3, 3], "max_rounds": 8, "masks": 4, "late_nudges": [0.5]}
WORLD = {"size": 16, "founders_per_cell": 0.02, "upkeep": 1, "sample": 2, "ticks": 200}
TESTS = {"test_ticks": 20, "replay_ticks": 20, "watch_ticks": 2}

for name, results in {
    "training": leeway.train(
        {"name": "logistic", "kind": "logistic", "rows": 100, "held_out_rows": 12},
        seeds=3,
        twins=["init", "nudge", "none"],
        **TRAINING,
    ),
    "decision": leeway.decide(
        {"name": "trained", "kind": "trained", "units": 6, "updates": 2},
        seeds=2,
        gains=[0.5, 3],
        noises=[0, 0.2],
        trials=126,
    ),
    "evolution": leeway.evolve({"name": "seasons"}, seeds=2, **WORLD, **TESTS),
}.items():
    write_dataset(results, Path(f"{name}.nc"))
