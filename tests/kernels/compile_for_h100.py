"""Compiles every Triton launch that the engines make, for an H100, and prints what each needs.

It runs as a process of its own, because the interpreter must be off when kernels are defined.
"""

import json
import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from leeway.compute.kernels import draws_gpu
from leeway.compute.streams import stream_keys
from leeway.decision.engines import stretch_gpu
from leeway.evolution.engines import ticks_gpu
from leeway.training.engines import round_gpu
from tests.kernels import cases


class AbsentH100:
    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)


def compile_instead(kernel, *arguments, grid, warmup, **options):
    compiled = launch(kernel, *arguments, grid=grid, warmup=True, **options)
    rounds = re.search(r"inputPrecision = tf32 : tensor<\d+x\d+xf32>", compiled.asm["ttir"])
    needs = {"shared": compiled.metadata.shared, "spilled": spilled_bytes(compiled)}
    print(json.dumps({"kernel": kernel.__name__, "tf32": bool(rounds)} | needs), flush=True)


def spilled_bytes(compiled):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(compiled.asm["cubin"])
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        return int(re.search(r"STACK:(\d+)", subprocess.check_output(command, text=True))[1])


launch, JITFunction.run = JITFunction.run, compile_instead
triton.runtime.driver.set_active(AbsentH100())

for widths, batch_size, network in [
    ((1, 5, 5, 1), 64, {}),
    ((2, 16, 2), 64, {"activation": "tanh", "classifies": True}),  # tempts Triton to plain TF32
    ((32, 64, 64, 32), 64, {}),
    ((1, 32, 32, 1), 64, {}),
    ((32, 200, 200, 130), 150, {"classifies": True}),
    ((3, 7, 20, 3), 40, {"activation": "tanh", "mesh": True, "classifies": True}),
]:
    problem = cases.problem(widths, 150, batch_size, **network)
    round_gpu.train_round(problem, problem.first_runs([0]), torch.zeros(2, 150, dtype=torch.int32))

order = torch.zeros(2, 150, dtype=torch.int32)
round_gpu.train_round(replace(problem, learns=False), problem.first_runs([0]), order)

for units in 7, 128, 256, 448:
    for tangent in False, True:
        stretch_gpu.advance(*cases.stretch(units, 130, 1, tangent))

worlds = cases.worlds(size=64)
ticks_gpu.advance(worlds.state, worlds.laws, range(1))

keys, draws = stream_keys([0], "test"), torch.tensor([0])
draws_gpu.fill_uniform(torch.empty(1, 100), keys, draws, 0)
draws_gpu.fill_shuffles(torch.empty(1, 6001, dtype=torch.int32), keys, draws, 94, 6)
