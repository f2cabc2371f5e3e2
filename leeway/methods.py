"""A paper's methods, written from the study's own settings."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from leeway import __version__
from leeway.config.base import Settings
from leeway.decision.report import methods as decision
from leeway.evolution.report import methods as evolution
from leeway.report.prose import listing, readable
from leeway.settings import Study
from leeway.stats.intervals import FEWEST_SEEDS
from leeway.stats.leeway_bounds import LEAST_LEEWAY
from leeway.sweeps.labels import in_words
from leeway.training.report import methods as training

# From an entry's settings to a clause on each topic, or None where the topic does not apply.
Clauses = Callable[[Any], list[str | None]]

_GENERAL = (
    f"All results were computed with Leeway {__version__}, and the seed is the unit of every"
    " statistic. In a double pass, two copies of a system got identical evidence for, against or"
    " neutral between two outcomes, and differed by a small nudge or by fresh noise. Leeway is the"
    " lesser of the response to the evidence, and twice the share of pairs that disagree on neutral"
    " evidence less that on decisive evidence. It was reported where its lower 95% bound over"
    f" seeds, with Bonferroni's correction for all cells of an experiment, exceeded {LEAST_LEEWAY}."
    f" Every verdict needed {FEWEST_SEEDS} seeds, and had a null and a positive control."
)


def methods(study: Study) -> str:
    experiments: dict[str, tuple[Sequence[Any], Clauses]] = {
        "Training": (study.training.targets, training.clauses),
        "Decision": (study.decision.networks, decision.clauses),
        "Evolution": (study.evolution.worlds, evolution.clauses),
    }
    paragraphs = [
        f"**{name}.** {_paragraph(entries, clauses)}"
        for name, (entries, clauses) in experiments.items()
        if entries
    ]
    return "\n\n".join(["# Methods", _GENERAL, *paragraphs]) + "\n"


def _paragraph(entries: Sequence[Any], clauses: Clauses) -> str:
    """What all entries share is said once, and the rest names the entries that it is true of."""
    by_entry = [[_seeds(each), _kind(each), *clauses(each)] for each in entries]
    sentences = []
    for topic in zip(*by_entry, strict=True):
        sharing = defaultdict(list)
        for entry, clause in zip(entries, topic, strict=True):
            if clause:
                sharing[clause].append(entry)
        for clause, own in sharing.items():
            if len(own) < len(entries):
                clause = f"for {_names(own, entries)}, {clause}"
            sentences.append(f"{clause[0].upper()}{clause[1:]}.")
    return " ".join(sentences)


def _names(some: list[Any], entries: Sequence[Any]) -> str:
    """A swept entry's points are named only if it is not true of them all."""
    others = {each.name for each in entries if each not in some}
    names = [
        f"`{each.name}` at {in_words(each.point)}" if each.name in others else f"`{each.name}`"
        for each in some
    ]
    return listing(dict.fromkeys(names), most=len(names))


def _seeds(entry: Any) -> str:
    return f"we ran {len(entry.seeds)} seeds ({readable(entry.seeds).strip('[]')})"


def _kind(entry: Any) -> str | None:
    """The settings that are its kind's own."""
    if not hasattr(entry, "kind"):
        return None
    source: Settings = entry.of_kind
    own = source.model_dump(mode="json", exclude={"kind"}, exclude_none=True)
    given = {key: value for key, value in own.items() if value not in ([], {}, "auto")}
    return f"the kind was `{entry.kind}`" + (f" ({readable(given)})" if given else "")
