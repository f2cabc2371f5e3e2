"""`leeway check`: one small job on each kind of node, and what they found."""

import json
import os
from collections.abc import Mapping
from typing import Any

from leeway.config.base import Hardware
from leeway.jobs.job import Job
from leeway.settings import Study
from leeway.workflow.environment import OWN_FOLDER
from leeway.workflow.findings import Finding
from leeway.workflow.forecast import Forecast
from leeway.workflow.plan import Plan
from leeway.workflow.site import GPU_STAGES, Site
from leeway.workflow.terminal import has_refused, say
from leeway.workflow.words import counted

ASKED = "LEEWAY_CHECK"  # the launcher puts a new word here each time, so no trial is ever done
_TRIAL = "leeway.workflow.trial:try_node"
_SIZES = ("mem_mb", "mem", "runtime")  # which do not tell one kind of node from another


def is_asked_for() -> bool:
    return ASKED in os.environ


class Check:
    """A trial is a job of one of the stages that it stands for, and so is sent just as they are."""

    def __init__(self, real: Plan, study: Study, site: Site, resources: Mapping[str, Any]) -> None:
        self._real, self._site = real, site
        kinds: dict[str, list[str]] = {}
        for stage in *GPU_STAGES, "compare":
            asked = {name: value.raw for name, value in resources[stage].items()}
            node = {name: value for name, value in asked.items() if name not in _SIZES}
            kinds.setdefault(json.dumps(node, sort_keys=True, default=str), []).append(stage)
        trials = [self._trial(stages, study) for stages in kinds.values()]
        self.plan = Plan(OWN_FOLDER / "check", study.save_seconds, [], [], trials)

    def introduction(self) -> str:
        if not self._site.on_slurm:
            return "The settings and inputs are sound. Trying this machine, for a minute or two."
        return (
            f"The settings and inputs are sound. Sending {counted(len(self.plan.goals), 'job')}, "
            "one to each kind of node. Each takes a few minutes once it starts."
        )

    def conclude(self, trouble: str) -> bool:
        from leeway.store.datasets import read_dataset

        if has_refused():
            return False
        forecast, failed = Forecast(self._site), 0
        for job in self.plan.goals:
            if not (path := self.plan.results / job.path).exists():
                failed += 1
                continue
            found = json.loads(read_dataset(path).attrs["found"])
            say(f"\nWhere {', '.join(job.arguments['stages'])} jobs run:")
            for finding in (Finding(**each) for each in found["findings"]):
                say(f"  {'ok' if finding.ok else 'FAILS':5}  {finding.topic}: {finding.text}")
                failed += not finding.ok
            for stage, (on_gpu, rate) in found["rates"].items():
                forecast.keep_rate(stage, on_gpu, rate)
        if trouble:
            say(f"\n{trouble}")
        if failed:
            say(f"\nThe check found {counted(failed, 'problem')}.")
        else:
            pending = self._real.pending()
            outlook = forecast.sentence(pending) if pending else "It is up to date."
            say(f"\nThe study is ready to run. {outlook}")
        return not failed

    def _trial(self, stages: list[str], study: Study) -> Job:
        needs_gpu = stages[0] in self._site.gpu_stages
        on = study.only(Hardware) if needs_gpu else Hardware(device="cpu", engine=study.engine)
        arguments = {"on": on, "needs_gpu": needs_gpu, "stages": stages, "ask": os.environ[ASKED]}
        stage: Any = stages[0]
        return Job(stage, f"check/{'GPU' if needs_gpu else 'CPU'}-nodes", _TRIAL, arguments)
