"""With evidence: choices and reaction times, accuracy over time, ties, and changes of mind."""

import numpy as np
import torch
from torch import Tensor

from leeway.decision.measures import regression
from leeway.decision.measures.following import Gathered, Measures, Outcomes, follow
from leeway.decision.measures.reactions import mean_times
from leeway.decision.measures.readout import Readout
from leeway.decision.measures.trials import Trials, frame_stops, frame_times
from leeway.decision.settings import Battery, Probes
from leeway.decision.tasks.task import Task


def ties(trials: Trials, readout: Readout) -> Outcomes:
    """Trials at coherence 0, for the kernel and the bound."""
    tied, stops = 0 * trials.sides, frame_stops(trials.task, trials.procedure)
    course = follow(trials, readout.on(trials), trials.shown(tied, "frames"), "evidence", stops)
    return {
        "frames": trials.frames(tied, "frames", trials.procedure.trial_time),
        "tied choice": course[:, -1] > 0,
        "peak": course.abs().amax(1),
    }


def bound(tied: list[Outcomes], probes: Probes) -> Tensor:
    """For each cell, how far its readout must go for a reaction."""
    peaks = torch.cat([part["peak"] for part in tied], 1)
    median = peaks.sort().values[:, peaks.shape[1] // 2]
    return median if probes.bound is None else torch.full_like(median, probes.bound)


def choices(
    trials: Trials, readout: Readout, decoder: Readout | None, bounds: Tensor, keep: int
) -> Outcomes:
    """Trials that take each coherence in turn. `decoder` is a second readout of their ends."""
    read, plus, state = readout.on(trials), trials.sides > 0, trials.settled.clone()
    inputs = trials.shown(trials.signed_coherences, "frames")
    stops = trials.run(state, inputs, "evidence", frame_stops(trials.task, trials.procedure))
    course = torch.stack([read(state) for _ in stops], 1)
    beyond = course.abs() >= bounds[:, None, None]
    first, kept = beyond.byte().argmax(1), max(0, keep - trials.numbers.start)
    found = {
        "choice": course[:, -1] > 0,
        "reaction": torch.where(beyond.any(1), first, -1),
        "reaction's choice": course.gather(1, first[:, None])[:, 0] > 0,
        "signed": trials.signed_coherences,
        "distraction": trials.distractions("frames"),
        "cue": trials.cues,
        "course": course[..., :kept].clone(),
        "inputs": inputs.mT[..., :kept].clone(),
    }
    return found | ({"decoded": (decoder.on(trials)(state) > 0) == plus} if decoder else {})


def timing(trials: Trials, readout: Readout, probes: Probes) -> Outcomes:
    """Decision time has trials of its own, since a seventh of the others would be too few."""
    inputs = trials.shown(probes.decision_coherence * trials.sides, "timing")
    stops = frame_stops(trials.task, trials.procedure)
    course = follow(trials, readout.on(trials), inputs, "timing", stops)
    return {"timed": (course > 0) == (trials.sides > 0)}


def reversals(trials: Trials, readout: Readout, probes: Probes) -> Outcomes:
    """Whether the choice follows evidence for one side, and then for the other."""
    read, state, right = readout.on(trials), trials.settled.clone(), []
    for sides, purpose in (trials.sides, "before"), (-trials.sides, "after"):
        trials.finish(state, trials.shown(probes.reversal_coherence * sides, purpose), purpose)
        right.append((read(state) > 0) == (sides > 0))
    return {"flexible": right[0] & right[1]}


def measures(each: Gathered, task: Task, battery: Battery) -> Measures:
    numbers, coherences = np.arange(battery.trials), len(battery.coherences)
    plus, level = numbers % 2 == 0, numbers // 2 % coherences
    times = np.append(frame_times(task, battery), np.nan)[each["reaction"]]
    means, reached = mean_times(level, coherences, each["reaction's choice"] == plus, times)
    median = np.median(np.nan_to_num(times, nan=np.inf), -1)
    right, counts = by_condition(each["choice"] == plus, battery), "cell coherence side"
    found: Measures = {
        "right_count": (counts, right, "trials that end on the true side", "1"),
        "accuracy_over_time": ("cell time", each["timed"].mean(-1), "accuracy", "1"),
        "flexibility": ("cell", each["flexible"].mean(-1), "flexibility", "1"),
        "reaction_time": ("cell coherence outcome", means, "mean reaction time", "TIME"),
        "reaction_count": ("cell coherence outcome", reached, "trials that reach the bound", "1"),
        "hasty": ("cell", (each["reaction"] == 0).mean(-1), "share that react at once", "1"),
        "median_reaction_time": (
            "cell",
            np.where(np.isinf(median), np.nan, median),
            "median reaction time",
            "TIME",
        ),
    }
    if "decoded" in each:
        decoded = by_condition(each["decoded"], battery)
        found["decodable_count"] = counts, decoded, "trials that a fitted readout gets right", "1"
    return found | _kernel(each, battery) | _selectivity(each, task) | _kept(each, times, task)


def by_condition(values: np.ndarray, battery: Battery) -> np.ndarray:
    """Sums over trials, as (..., coherence, side)."""
    cycle = 2 * len(battery.coherences)
    sums = [values[..., condition::cycle].sum(-1) for condition in range(cycle)]
    return np.stack(sums, -1).reshape(*values.shape[:-1], -1, 2)


def _kernel(each: Gathered, battery: Battery) -> Measures:
    frames, chosen = each["frames"].astype(float), each["tied choice"]
    weights = regression.kernel(frames, chosen)
    ages = battery.trial_time - regression.kernel_times(len(frames), battery.frame_time)
    age = regression.evidence_age(weights, ages, frames, chosen)
    return {
        "kernel": ("cell frame", weights, "weight of a frame in the choice", "1"),
        "evidence_age": ("cell", age, "mean age of the evidence that counts", "TIME"),
    }


def _selectivity(each: Gathered, task: Task) -> Measures:
    if not task.has_distractor:
        return {"selectivity": ("cell", np.full(len(each["choice"]), np.nan), "selectivity", "1")}
    found, slopes = regression.selectivity(each["signed"], each["distraction"], each["choice"])
    return {
        "selectivity": ("cell", found, "selectivity", "1"),
        "cued_slope": ("cell", slopes[:, 0], "slope on the evidence", "1"),
        "distractor_slope": ("cell", slopes[:, 1], "slope on the distractor", "1"),
    }


def _kept(each: Gathered, times: np.ndarray, task: Task) -> Measures:
    if not (count := each["course"].shape[-1]):
        return {}
    first = {name: values[..., :count] for name, values in (each | {"time": times}).items()}
    sides = 1 - 2 * (np.arange(count, dtype=np.int32) % 2)
    reacted = np.where(np.isnan(first["time"]), 0, np.where(first["reaction's choice"], 1, -1))
    found: Measures = {
        "trial_inputs": ("trial step channel", first["inputs"].transpose(2, 0, 1), "input", "1"),
        "trial_side": ("trial", sides, "true side", "1"),
        "trial_coherence": ("trial", first["signed"], "signed coherence", "1"),
        "trial_choice": (
            "cell trial",
            np.where(first["choice"], 1, -1).astype("i1"),
            "choice",
            "1",
        ),
        "trial_reaction": ("cell trial", reacted.astype("i1"), "choice at the bound", "1"),
        "trial_reaction_time": ("cell trial", first["time"], "reaction time", "TIME"),
        "trial_readout": ("cell trial time", first["course"].swapaxes(1, 2), "readout", "1"),
    }
    if task.has_distractor:
        found["trial_distractor"] = "trial", first["distraction"], "distractor's coherence", "1"
    return found | ({"trial_cue": ("trial", first["cue"], "cue", "1")} if task.has_cue else {})
