"""How long jobs will take, from their costs and the rates that `leeway check` measured."""

import json
from collections import defaultdict
from collections.abc import Sequence

from llvmlite.binding import get_host_cpu_features

from leeway.jobs.job import Job
from leeway.store.files import write_text
from leeway.workflow.environment import OWN_FOLDER
from leeway.workflow.site import Site
from leeway.workflow.words import duration

_RATES = OWN_FOLDER / "rates.json"
# Seconds for each second of `Job.core_seconds`, until they are measured. A cluster's nodes are
# taken to be like this machine. The GPU's come from design goals, and not from timings.
_ASSUMED_ON_A_CPU = 1.2 if get_host_cpu_features().get("avx512f") else 2
_ASSUMED_ON_A_GPU = {"train": 1 / 50, "simulate": 1 / 400, "evolve": 1 / 25}
_START_SECONDS = 1.5
_DRAWING_SECONDS = 5


class Forecast:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._rates: dict[str, float] = json.loads(_RATES.read_text()) if _RATES.exists() else {}
        self._expected = self._taken = 0.0

    def keep_rate(self, stage: str, on_gpu: bool, rate: float) -> None:
        self._rates[self._key(stage, on_gpu)] = rate
        write_text(_RATES, json.dumps(self._rates, indent=1))

    def learn(self, job: Job, seconds: float) -> None:
        """Correct the time left by how long a finished job took."""
        self._expected += self.seconds_for(job)
        self._taken += seconds

    def seconds_for(self, job: Job) -> float:
        on_gpu = self._site.gives_gpu(job)
        assumed = _ASSUMED_ON_A_GPU[job.stage] if on_gpu else _ASSUMED_ON_A_CPU
        rate = self._rates.get(self._key(job.stage, on_gpu), assumed)
        return (
            _DRAWING_SECONDS if job.stage == "draw" else _START_SECONDS
        ) + rate * job.core_seconds

    def seconds_left(self, jobs: Sequence[Job]) -> float:
        """`jobs` has needs first."""
        ends: dict[Job, float] = {}
        shared = 0.0
        for job in jobs:
            own = self.seconds_for(job)
            shares_a_gpu = self._site.gives_gpu(job) and not self._site.on_slurm
            shared += own if shares_a_gpu else own / self._site.jobs_at_once
            # A job takes one core, so further cores cannot shorten a chain of jobs.
            ends[job] = own + max((ends.get(need, 0) for need in job.needed), default=0)
        # The first few short jobs say little, so a minute's worth of agreement is assumed.
        return max(shared, *ends.values(), 0) * (60 + self._taken) / (60 + self._expected)

    def sentence(self, jobs: Sequence[Job]) -> str:
        site, seconds = self._site, self.seconds_left(jobs)
        shares: dict[str, float] = defaultdict(float)
        for job in jobs:
            shares[job.experiment] += self.seconds_for(job)
        total = sum(shares.values())
        if site.on_slurm:
            where = (
                f"if Slurm starts up to {site.jobs_at_once} jobs at once, and uses "
                f"{duration(total)} of job time"
            )
        elif any(map(site.gives_gpu, jobs)):
            where = "with this GPU"
        else:
            where = f"on {site.jobs_at_once} CPU core{'s' if site.jobs_at_once > 1 else ''}"
        parts = [f"{name} {each / total:.0%}" for name, each in shares.items() if name]
        if len(parts) > 1:
            where += f" ({', '.join(parts)})"
        text = f"This should take roughly {duration(seconds)} {where}."
        keys = {self._key(job.stage, site.gives_gpu(job)) for job in jobs if job.core_seconds}
        if seconds > 600 and not keys <= self._rates.keys():
            text += " That is a guess until `leeway check` has measured the rates."
        return text

    def _key(self, stage: str, on_gpu: bool) -> str:
        place = "on Slurm" if self._site.on_slurm else "here"
        return f"{stage} on a {'GPU' if on_gpu else 'CPU'} {place}"
