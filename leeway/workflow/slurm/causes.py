"""What Slurm's refusals and states mean, and which line of the profile answers them."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leeway.workflow.site import asks_for_gpu

_PROFILE = "LEEWAY_PROFILE"
QUEUE_IS_FULL = re.compile(r"MaxSubmit|GrpSubmit|job submit limit has been reached", re.I)
LIMIT_IS_SHARED = re.compile(r"GrpSubmit|PerAccount")  # so other users' jobs may be filling it
SLURM_IS_AWAY = re.compile(
    r"Unable to contact slurm|Socket timed out|temporarily unavailable|temporarily unable"
    r"|Zero Bytes were transmitted|Transport endpoint|in standby mode",
    re.I,
)
# The first pattern that a refusal holds tells which resources to look at.
_SUSPECTS = {
    r"--cluster|No cluster|invalid (entry for )?cluster": ["clusters"],
    r"gres|gpu|generic resource": ["gpu", "gres", "slurm_partition"],
    r"time ?limit (is|spec)|PartitionTimeLimit|MaxWall": ["runtime"],
    r"memory|MaxMem": ["mem_mb"],
    r"invalid account|InvalidAccount|AccountNotAllowed|AssocMaxSubmit": ["slurm_account"],
    r"invalid qos|InvalidQOS|QOSNotAllowed": ["qos"],
    r"node config|PartitionConfig|BadConstraint": ["slurm_partition", "gpu", "gres", "mem_mb"],
    r"partition": ["slurm_partition"],
    r"": ["slurm_account", "slurm_partition", "runtime", "mem_mb"],
}
_ENDINGS = {
    "TIMEOUT": ("it ran out of time", "runtime"),
    "OUT_OF_MEMORY": ("it ran out of memory", "mem_mb"),
    "CANCELLED": ("it was cancelled", None),
    "DEADLINE": ("it could not end before its deadline", None),
    "PREEMPTED": ("it was preempted", None),
    "NODE_FAIL": ("its node failed", None),
    "BOOT_FAIL": ("its node did not start", None),
}


@dataclass(frozen=True)
class Profile:
    path: Path | None  # None without one, as when resources are given as options

    @classmethod
    def in_use(cls) -> "Profile":
        return cls(Path(os.environ[_PROFILE]) if _PROFILE in os.environ else None)

    @staticmethod
    def name_the_one_in_use(profiles: list[str] | None) -> None:
        """The launcher calls this, since Snakemake does not tell a workflow."""
        from snakemake.cli import get_profile_dir

        if profiles and (found := get_profile_dir(profiles[-1])):
            os.environ[_PROFILE] = str(found[1].absolute())

    def advice_on_refusal(self, refusal: str, rule: str, resources: Mapping[str, Any]) -> str:
        keys = next(keys for sign, keys in _SUSPECTS.items() if re.search(sign, refusal, re.I))
        on_gpu = asks_for_gpu(resources)
        if not on_gpu:
            keys = [key for key in keys if key not in ("gpu", "gres")]
        advice = self.lines_to_edit(keys, rule, resources)
        if on_gpu and "gpu" in keys:
            advice += "\nOn a cluster without GPUs, set `device: cpu` in the config."
        return advice

    def ending(self, state: str, rule: str, resources: Mapping[str, Any]) -> str | None:
        """None if the state says no more than that the job failed."""
        if state not in _ENDINGS:
            return None
        text, key = _ENDINGS[state]
        return f"{text}. {self.lines_to_edit([key], rule, resources)}" if key else f"{text}."

    def lines_to_edit(self, keys: list[str], rule: str, resources: Mapping[str, Any]) -> str:
        lines = self.path.read_text().splitlines() if self.path else []
        # GPU jobs have a block of their own, below the defaults.
        own_block = asks_for_gpu(resources)
        found = []
        for key in keys:
            numbers = [at for at, line in enumerate(lines) if re.match(rf" *(# *)?{key}:", line)]
            if numbers:
                at = numbers[-1] if own_block else numbers[0]
                found.append(f"  line {at + 1}: {lines[at].strip()}")
        if not self.path or not found:
            return f"Set {' or '.join(f'`{key}`' for key in keys)} for the rule `{rule}`."
        return "\n".join([f"Edit {os.path.relpath(self.path)}:", *found])
