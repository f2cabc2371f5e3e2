"""Every kind of long job, killed again and again, ends as an undisturbed one does."""

import numpy as np
import pytest
import torch
import xarray as xr

from leeway.compute.devices import Backend
from leeway.store import seals
from leeway.store.saves import Saves
from tests.workflow.studies import TINY, planned

CPU = Backend(torch.device("cpu"), "torch")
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


def test_a_state_comes_back_with_its_types(tmp_path):
    state = {3: (np.int64(2), [None, True, "a", float("inf")]), "columns": np.eye(2, 3).T}
    Saves(tmp_path / "state-0").save(CPU, 1, (state, torch.arange(3, dtype=torch.int32)))
    restored, tensor = Saves(tmp_path / "state-0").restore(CPU)
    assert repr(restored) == repr(state)
    assert tensor.dtype == torch.int32 and tensor.tolist() == [0, 1, 2]


def test_a_state_zeroed_anywhere_is_passed_over_for_an_earlier_one(tmp_path):
    saves = Saves(tmp_path / "state-0")
    saves.save(CPU, 1, "earlier", ends=True)
    saves.save(CPU, 2, [torch.ones(3000), np.ones(3000)])
    path = tmp_path / "state-0-2.npz"
    whole = path.read_bytes()
    for start in range(0, len(whole), 499):
        path.write_bytes((whole[:start] + bytes(4096) + whole[start + 4096 :])[: len(whole)])
        assert saves.restore(CPU) == "earlier"


def test_a_state_that_holds_a_pickle_is_not_unpickled(tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    path = tmp_path / "state-0-1.npz"
    np.savez(path, np.array(Touches()), outline=np.frombuffer(b'["array", 0]', np.uint8))
    seals.seal(path)
    with pytest.raises(ValueError, match="allow_pickle"):
        Saves(tmp_path / "state-0").restore(CPU)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(TypeError, match="cannot hold a Touches"):
        Saves(tmp_path / "state-0").save(CPU, 2, Touches())


def test_running_out_of_memory_does_not_throw_a_state_away(tmp_path, monkeypatch):
    def exhausted(*arguments, **keywords):
        raise torch.OutOfMemoryError

    saves = Saves(tmp_path / "state-0")
    saves.save(CPU, 1, torch.ones(2))
    with monkeypatch.context() as patch, pytest.raises(torch.OutOfMemoryError):
        patch.setattr(torch, "tensor", exhausted)
        saves.restore(CPU)
    assert saves.restore(CPU).tolist() == [1, 1]
