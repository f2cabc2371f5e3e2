"""The rule by which every question is answered yes, no or cannot tell."""

from dataclasses import dataclass

from leeway.stats.intervals import FEWEST_SEEDS


@dataclass(frozen=True)
class Finding:
    """What one test gave."""

    found: bool
    words: str  # what was compared, with its number and interval


def verdict(
    yes: str,
    no: str,
    effect: Finding,
    null: Finding,
    positive: Finding,
    seeds: int,
    ruled_out: bool = True,
) -> list[str]:
    """An answer, in the sentence `yes` or `no` if there is one, and then the findings behind it.

    `null` is the same test where the effect must be absent, and `positive` where it is built in.
    `ruled_out` says whether the effect's interval lies below every size that would matter.
    """
    if seeds < FEWEST_SEEDS:
        answer = f"Cannot tell: it takes {FEWEST_SEEDS} seeds, and {seeds} can be used."
    elif null.found:
        answer = "Cannot tell: the test finds an effect where there is none."
    elif effect.found:
        answer = f"Yes: {yes}."
    elif not positive.found:
        answer = "Cannot tell: the test misses an effect that was built in."
    elif not ruled_out:
        answer = "Cannot tell: the interval allows both no effect and one that matters."
    else:
        answer = f"No: {no}."
    return [
        answer,
        effect.words,
        f"Null control, {'failed' if null.found else 'passed'}. {null.words}",
        f"Positive control, {'passed' if positive.found else 'failed'}. {positive.words}",
    ]
