"""With evidence: choices at each coherence, accuracy over time, and changes of mind."""

import numpy as np

from leeway.decision.measures.following import Gathered, Measures, Outcomes, follow
from leeway.decision.measures.readout import Readout
from leeway.decision.measures.trials import Trials
from leeway.decision.settings import Battery, Probes


def choices(trials: Trials, readout: Readout, decoder: Readout | None, probes: Probes) -> Outcomes:
    """`decoder` is a second readout of the same trials."""
    read, plus, time = readout.on(trials), trials.sides > 0, trials.procedure.trial_time
    state = trials.settled.clone()
    trials.finish(state, trials.evidence(trials.signed_coherences, "frames", time), "evidence")

    # Decision time has trials of its own, since a seventh of the others would be too few.
    inputs = trials.evidence(probes.decision_coherence * trials.sides, "timing", time)
    frame = trials.steps(trials.procedure.frame_time)
    course = follow(trials, read, inputs, "timing", list(range(frame, len(inputs) + 1, frame)))
    found = {"right": (read(state) > 0) == plus, "timed": (course > 0) == plus}
    return found | ({"decoded": (decoder.on(trials)(state) > 0) == plus} if decoder else {})


def reversals(trials: Trials, readout: Readout, probes: Probes) -> Outcomes:
    """Whether the choice follows evidence for one side, and then for the other."""
    read, state, right = readout.on(trials), trials.settled.clone(), []
    for sides, purpose in (trials.sides, "before"), (-trials.sides, "after"):
        signed = probes.reversal_coherence * sides
        trials.finish(state, trials.evidence(signed, purpose, trials.procedure.trial_time), purpose)
        right.append((read(state) > 0) == (sides > 0))
    return {"flexible": right[0] & right[1]}


def measures(each: Gathered, battery: Battery) -> Measures:
    counted = {
        "right_count": ("right", "trials that end on the true side"),
        "decodable_count": ("decoded", "trials whose true side a fitted readout finds"),
    }
    return {
        name: ("cell coherence side", by_condition(each[outcome], battery), long_name, "1")
        for name, (outcome, long_name) in counted.items()
        if outcome in each
    } | {
        "accuracy_over_time": ("cell time", each["timed"].mean(-1), "accuracy", "1"),
        "flexibility": ("cell", each["flexible"].mean(-1), "flexibility", "1"),
    }


def by_condition(values: np.ndarray, battery: Battery) -> np.ndarray:
    """Sums over trials, as (..., coherence, side)."""
    cycle = 2 * len(battery.coherences)
    sums = [values[..., condition::cycle].sum(-1) for condition in range(cycle)]
    return np.stack(sums, -1).reshape(*values.shape[:-1], -1, 2)
