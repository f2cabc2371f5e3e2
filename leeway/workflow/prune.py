"""`leeway prune`: the files that a config no longer uses."""

import re
from collections import defaultdict
from pathlib import Path

from leeway.workflow import recovery
from leeway.workflow.plan import Plan
from leeway.workflow.stamps import products_of, stamped_files
from leeway.workflow.words import counted, size

_OURS = re.compile(r"(\.partial-\w+-)?[\w.-]+-[0-9a-f]{16}(\.nc|\.json|-\d+(-end)?\.\w+)")


def prune(plan: Plan, delete: bool) -> None:
    if delete and plan.results.exists():
        recovery.take_over(plan.results)
    unused = unused_files(plan)
    if not unused:
        print(f"This config uses every shard, table and figure in {plan.results}.")
        return
    sizes: dict[Path, list[int]] = defaultdict(list)
    for path in unused:
        sizes[path.parent].append(path.stat().st_size)
    print("This config does not use:")
    for folder, own in sorted(sizes.items()):
        print(f"  {folder}: {counted(len(own), 'file')}, {size(sum(own))}")
        if not folder.is_relative_to(plan.results / "shards"):
            print(*(f"    {path.name}" for path in unused if path.parent == folder), sep="\n")
    total = f"{counted(len(unused), 'file')} ({size(sum(map(sum, sizes.values())))})"
    if delete:
        for path in unused:
            path.unlink()
        print(f"Deleted {total}.")
    else:
        print(f"Nothing was deleted. If this is your usual config, --yes deletes those {total}.")


def unused_files(plan: Plan) -> list[Path]:
    """Shards and saved states that the plan does not name, and what its stale stamps list."""
    used = {plan.results / job.path for job in plan.jobs}
    kept = {
        name for job in plan.jobs if job.is_stamped for name in products_of(plan.results / job.path)
    }
    states = tuple(str(plan.results / job.state) for job in plan.jobs if job.resumes)
    unused: list[Path] = []
    for path in sorted((plan.results / "shards").rglob("*")):
        if _OURS.fullmatch(path.name) and path not in used and not str(path).startswith(states):
            unused += stamped_files(plan.results, path, kept) if path.suffix == ".json" else [path]
    return [path for path in dict.fromkeys(unused) if path.exists()]
