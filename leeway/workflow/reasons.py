"""Why jobs have to run: how they differ from the nearest ones that ran before."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from leeway.jobs.job import Job
from leeway.store.files import write_text
from leeway.workflow.words import by_stage

_MOST_NAMED = 3


def note_ingredients(results: Path, job: Job) -> None:
    write_text(_note(results, job), json.dumps(job.ingredients))


def dry_run_table(results: Path, jobs: Sequence[Job], forced: set[Job]) -> str:
    """For each target, network and world: each change, and the jobs that it sets off."""
    stages: dict[str, dict[str, list[Job]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        stages[job.subject][job.stage].append(job)
    lines, running, width = [], set(jobs), max(len(subject) for subject in [*stages, "report"])
    for subject, own in stages.items():
        rows: list[tuple[list[str], list[Job]]] = []
        for alike in own.values():
            firsts = {job.function: job for job in reversed(alike)}.values()
            reasons = [
                reason
                for job in firsts
                for reason in (["forced"] if job in forced else _reasons(results, job, running))
                if not any(reason in told for told, _ in rows)
            ]
            if reasons or not rows:
                rows.append((list(dict.fromkeys(reasons)), []))
            rows[-1][1].extend(alike)
        for reasons, set_off in rows:
            lines.append(f"{subject or 'report':{width}}  {by_stage(set_off)}: {_listed(reasons)}")
    return "\n".join(lines)


def _listed(reasons: list[str]) -> str:
    text = ", ".join(reasons[:_MOST_NAMED]) or "its inputs change"
    return f"{text} and {len(reasons) - _MOST_NAMED} more" if reasons[_MOST_NAMED:] else text


def _reasons(results: Path, job: Job, running: set[Job]) -> list[str]:
    """None for a job that runs only because its inputs are new."""
    follows = not running.isdisjoint(job.needed)
    if _note(results, job).exists():
        return [] if follows and job.is_stamped else ["a file that it made is gone or replaced"]
    paths = _note(results, job).parent.glob(f"{job.label}-*.json")
    newest_first = sorted(paths, key=lambda path: -path.stat().st_mtime)
    earlier = [json.loads(path.read_bytes()) for path in newest_first]
    changes = [_changes(each, job.ingredients) for each in earlier if each["job"] == job.function]
    if not changes:
        return ["new"]
    # The report's own arguments list the other jobs.
    return [] if follows and job.stage == "report" else min(changes, key=len)


def _changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    changes = []
    for name in dict.fromkeys([*now, *before]):
        old, new = before.get(name), now.get(name)
        kind, _, rest = name.partition(" ")
        if old == new:
            continue
        if kind in ("file", "code", "folder", "variable", "data"):
            how = "changed" if old and new else "is new" if new else "is gone"
            changes.append(f"{rest or 'its data'} {how}")
        else:
            key = name.removeprefix("recorded ")
            changes.append(f"{key} is {new or 'unset'} (was {old or 'unset'})")
    return list(dict.fromkeys(changes))


def _note(results: Path, job: Job) -> Path:
    return results / job.log.with_suffix(".json")
