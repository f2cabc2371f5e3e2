"""The node's side of `leeway check`: its device, its tools, and each kernel that it would run."""

from collections.abc import Callable, Iterator
from functools import partial

import torch

from leeway.compute import diagnosis
from leeway.compute.devices import Backend, choose_backend, full_precision
from leeway.compute.kernels import draws
from leeway.compute.rehearsal import Rehearsal
from leeway.config.base import Hardware
from leeway.decision.engines import stretch, sums
from leeway.decision.settings import Battery
from leeway.evolution.engines import ticks
from leeway.evolution.settings import Habitat
from leeway.evolution.worlds.state import BLOCK, Laws
from leeway.training.engines import round as training_round
from leeway.training.engines.problem import Problem
from leeway.training.models.perceptron import Perceptron
from leeway.training.settings import Regimen
from leeway.workflow.findings import Finding


def examine(hardware: Hardware, needs_gpu: bool) -> list[Finding]:
    """What would go wrong here for a job with these settings. This never raises."""
    findings: list[Finding] = []
    try:
        for finding in _findings(hardware, needs_gpu):
            findings.append(finding)
    except Exception as error:
        findings.append(Finding("node", False, f"The check stopped: {diagnosis.brief(error)}."))
    return findings


def _findings(hardware: Hardware, needs_gpu: bool) -> Iterator[Finding]:
    takes_gpu = hardware.device == "auto" and torch.cuda.is_available()
    if needs_gpu or takes_gpu or hardware.device == "cuda":
        if fault := diagnosis.gpu_fault():
            yield Finding("GPU", False, fault)
            return
        build = f"torch {torch.__version__}, built for CUDA {torch.version.cuda},"
        yield Finding("torch", True, f"{build} suits the driver and the GPU.")
    elif hardware.device == "auto" and (driver := diagnosis.read_driver()) and driver.capability:
        unused = f"A GPU is here, but jobs would take the CPU. {diagnosis.gpu_fault()}"
        yield Finding("GPU", False, f"{unused} To do without, set `device: cpu`.")

    backend = choose_backend(hardware)
    device = f"{backend.device_name}, with the {backend.engine} engine. {backend.fallback}"
    yield Finding("device", True, device.strip())
    if backend.engine == "triton":
        yield from _tools()
    if backend.engine != "torch":
        with full_precision():
            for topic, rehearsals in _KERNELS.items():
                yield _compared(topic, rehearsals, backend)


def _tools() -> Iterator[Finding]:
    for topic, found, missing in [
        ("C compiler", diagnosis.c_compiler(), diagnosis.NO_COMPILER),
        ("Python's headers", diagnosis.python_header(), diagnosis.NO_HEADERS),
    ]:
        yield Finding(topic, bool(found), str(found) if found else f"{missing}.")


def _compared(
    topic: str, rehearsals: Callable[[torch.device], Iterator[Rehearsal]], backend: Backend
) -> Finding:
    topic, engine = f"kernels for {topic}", backend.engine
    fused = [
        each
        for each in rehearsals(backend.device)
        if each.kernel.numba or engine == "triton"  # the rest are their definitions on a CPU
    ]
    for rehearsal in fused:
        if fault := rehearsal.fault(engine):
            if engine == "triton":
                return Finding(topic, False, f"{fault} Jobs would use torch, which is slower.")
            return Finding(topic, False, f"{fault} Set `engine: torch`.")
    return Finding(topic, True, f"They match their torch definitions in {engine}.")


def _training(device: torch.device) -> Iterator[Rehearsal]:
    for widths in (1, 5, 5, 1), (32, 64, 64, 32):  # one for each of Triton's two kernels
        zeros = partial(torch.zeros, 1000, dtype=torch.float32, device=device)
        problem = Problem(Perceptron(widths), Regimen(), zeros(widths[0]), zeros(widths[-1]))
        yield from training_round.rehearsals(problem)


def _decisions(device: torch.device) -> Iterator[Rehearsal]:
    battery = Battery()
    yield from stretch.rate_rehearsals(256, battery.trials, battery.dt, device)
    yield from stretch.group_rehearsals(64, battery.trials, battery.dt, device)
    yield from stretch.evolved_rehearsals(battery.trials, device)
    yield from sums.rehearsals(torch.tanh, 256, battery.trials, device)


def _evolution(device: torch.device) -> Iterator[Rehearsal]:
    laws = Laws.of(Habitat())
    return ticks.rehearsals([laws, laws._replace(slots=BLOCK, breeds=2)], device)


_KERNELS = {
    "random draws": draws.uniform_rehearsals,
    "training": _training,
    "decisions": _decisions,
    "evolution": _evolution,
}
