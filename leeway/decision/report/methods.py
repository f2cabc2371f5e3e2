"""What a paper's methods say of one network."""

from leeway.decision.settings import Network
from leeway.report.prose import in_a_row

_READOUTS = {
    "auto": "the network's own output where it had one, and otherwise a fitted ridge regression",
    "own": "the network's own output",
    "fitted": "a ridge regression that was fitted in each cell, on trials that no measure used",
    "random": "a random readout",
    "unit": "a single unit",
}


def clauses(network: Network) -> list[str | None]:
    task = network.model_dump(mode="json")["task"]
    return [
        f"each network was tested at gains {in_a_row(network.gains)} and noises"
        f" {in_a_row(network.noises)}, in time steps of {network.dt:g}",
        f"trials of the `{task}` task began after settling for {network.settle_time:g}, and showed"
        f" frames of ±{network.frame_size:g} for {network.frame_time:g} each and"
        f" {network.trial_time:g} in all, at coherences {in_a_row(network.coherences)}",
        f"choices were read from {_READOUTS[network.readout]}, with noise of"
        f" {network.readout_noise:g} on each unit",
        f"a cell's psychometric curve had {network.trials:,} trials, and its exponent, flips,"
        f" control and double pass {network.settled_states():,} each",
        f"the exponent was measured over {network.chaos_time:g}, and control after pulses of"
        f" {in_a_row(network.pulse_sizes())} that lasted {network.pulse_time:g}",
        f"copies differed by a nudge of {network.nudge:g} a unit or by fresh noise, and chose after"
        f" {in_a_row(network.durations)}",
    ]
