"""Every kind of long job, killed again and again, ends as an undisturbed one does."""

import pytest
import xarray as xr

from leeway.store.saves import Saves
from tests.workflow.studies import TINY, planned

TARGET = {
    "name": "a",
    "kind": "logistic",
    "rows": 100,
    "patience": 2,
    "min_change": 0.02,
    "max_rounds": 12,
}
NETWORK = {
    "name": "a",
    "kind": "trained",
    "units": 6,
    "updates": 2,
    "settle_time": 1,
    "chaos_time": 1,
}


class Fatal(Saves):
    """Dies at its second save."""

    count = 0

    def save(self, *arguments):
        super().save(*arguments)
        self.count += 1
        if self.count == 2:
            raise KeyboardInterrupt


@pytest.mark.parametrize(
    "config",
    [
        {"training": {"targets": [TARGET], "twins": ["nudge"], "metrics": ["raw"]}},
        {"decision": TINY["decision"] | {"networks": [NETWORK], "spectrum_time": 1}},
        {"evolution": TINY["evolution"] | {"ticks": 500}},
    ],
    ids=lambda config: next(iter(config)),
)
def test_a_killed_job_resumes_with_identical_results(config, tmp_path):
    results = {}
    for job in planned({"seeds": 3} | config).jobs:
        if job.stage in ("prepare", "train", "simulate", "evolve"):
            results[job] = job.compute(results.get, Saves())
        if job.resumes:
            for kills in range(30):
                try:
                    resumed = job.compute(results.get, Fatal(tmp_path / job.state.name, 0))
                except KeyboardInterrupt:
                    continue
                assert kills > 0
                break
            else:
                pytest.fail("it makes no progress")
            xr.testing.assert_identical(resumed, results[job])
