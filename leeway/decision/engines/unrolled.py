"""The kernel for a whole trial with its gradients. A GPU runs the definition, on many seeds."""

from leeway.compute.dispatch import Kernel
from leeway.decision.engines import unrolled_cpu, unrolled_torch

LAST_STATE = Kernel("teaching", unrolled_torch.last_state, unrolled_cpu.last_state, None)
