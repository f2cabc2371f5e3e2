"""A table of animals' or people's trials, counted as a network's are."""

from typing import TYPE_CHECKING

import numpy as np

from leeway.config.base import DataFile, Label
from leeway.config.formats import TextFormat

if TYPE_CHECKING:
    import xarray as xr

    from leeway.readers.columns import Columns

_MOST_TRIALS, _MOST_LEVELS, _MOST_ANIMALS = 2**21, 100, 1000
_YES, _NO = {"1", "true", "yes"}, {"0", "-1", "false", "no"}


class Animals(TextFormat):
    path: DataFile
    """A CSV, TSV or whitespace-separated file, with a row for each trial."""
    coherence: Label = "coherence"
    """The column of coherences. They are signed, unless there is a column `correct`."""
    percent: bool = False
    """Whether coherences are percentages."""
    choice: Label = "choice"
    """The column of choices, which takes two values."""
    plus: Label | None = None
    """The choice that positive coherence favours. Needed unless that is 1, true or yes."""
    correct: Label | None = None
    """A column that is 1, true or yes where the choice was right."""
    reaction_time: Label | None = None
    """A column of reaction times, in any one unit."""
    animal: Label | None = None
    """A column that tells the animals apart. They are fitted together, and each alone."""

    def check_input(self) -> None:
        prepare(self)


def prepare(source: Animals) -> "xr.Dataset":
    import xarray as xr

    from leeway.decision.measures.reactions import OUTCOMES, mean_times
    from leeway.readers.columns import read_columns
    from leeway.store.datasets import quantity

    numbers = [name for name in (source.coherence, source.reaction_time) if name]
    labels = [name for name in (source.choice, source.correct, source.animal) if name]
    columns = read_columns(source, [*numbers, *labels], labels, _MOST_TRIALS)
    strength, side, right = _trials(source, columns)
    times = np.full(len(side), np.nan)
    if source.reaction_time:
        times = columns.numbers(columns.place[source.reaction_time])
        problem = "{} is no reaction time; if it is a code for none, list it in `missing`"
        columns.sheet.refuse(times <= 0, columns.place[source.reaction_time], problem)
    groups = _groups(source, columns)
    whole = ~np.isnan(strength + side + right)
    levels, level = np.unique(np.where(whole, strength, np.nan), return_inverse=True)
    levels = levels[~np.isnan(levels)]
    if not 0 < len(levels) <= _MOST_LEVELS or not levels.any():
        problem = f"its whole rows have {len(levels)} strengths of coherence"
        raise columns.sheet.error(f"{problem}; up to {_MOST_LEVELS} are allowed, one of them not 0")

    def counted(among: np.ndarray) -> np.ndarray:
        conditions = (2 * level + (side < 0))[among & whole]
        return np.bincount(conditions, minlength=2 * len(levels)).reshape(-1, 2)

    rights = [counted(own & (right == 1)) for own in groups.values()]
    means = [
        mean_times(level[own], len(levels), right[own] == 1, times[own])[0]
        for own in groups.values()
    ]
    dims = "animal animal_coherence"
    found = {
        "animal_trial_count": quantity(
            f"{dims} side", list(map(counted, groups.values())), "trials"
        ),
        "animal_right_count": quantity(f"{dims} side", rights, "right choices"),
        "animal_reaction_time": quantity(f"{dims} outcome", means, "mean reaction time"),
        "animal_rows_left_out": quantity("", (~whole).sum(), "rows without a whole trial"),
    }
    coordinates = {
        "animal": quantity("animal", list(groups), "animal"),
        "animal_coherence": quantity("animal_coherence", levels, "coherence"),
        "side": quantity("side", [1, -1], "true side"),
        "outcome": quantity("outcome", OUTCOMES, "outcome"),
    }
    return xr.Dataset(found, coordinates)


def _trials(source: Animals, columns: "Columns") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's unsigned coherence, its true side, and 1 if it was right. NaN marks gaps."""
    sheet, place = columns.sheet, columns.place[source.coherence]
    coherence = columns.numbers(place) / (100 if source.percent else 1)
    advice = (
        "scale them to at most 100" if source.percent else "set `percent: true` for percentages"
    )
    sheet.refuse(abs(coherence) > 1, place, f"{{}} is beyond full coherence; {advice}")
    choice = _signs(columns, source.choice, source.plus, "set `plus` to the one that stands for +")
    # Where there is no true side, trials take sides in turn, as a network's do.
    side = 1.0 - 2 * (np.arange(len(choice)) % 2)
    if source.correct:
        side = choice * _signs(columns, source.correct, None, "write 1 for right and 0 for wrong")
    if (coherence < 0).any():
        # Rewards may be withheld at times, but not on most trials.
        if source.correct and np.nansum(side * np.sign(coherence)) < 0:
            problem = "most choices that it calls right go against the sign of the coherence"
            advice = "set `plus` to the choice that positive coherence favours"
            raise sheet.error(f"{problem}; {advice}", None, columns.place[source.correct])
        side = np.where(coherence == 0, side, np.sign(coherence))
    elif not source.correct:
        problem = "no coherence is negative, so the true sides are unknown"
        raise sheet.error(f"{problem}; sign them, or name a column in `correct`", None, place)
    return abs(coherence), side, (1 + side * choice) / 2


def _signs(columns: "Columns", name: str, plus: str | None, advice: str) -> np.ndarray:
    """+1 or -1 for a column of two labels, and NaN for gaps."""
    labels, index = columns.categories(columns.place[name], "ignore")
    plain, chosen = list(map(_plain, labels)), {_plain(plus)} if plus else _YES
    is_known = chosen & {*plain} if plus else {*plain} <= _YES | _NO
    if len({*plain}) > 2 or {"0", "-1"} <= {*plain}:
        is_known, advice = False, "it should take two values, so list any others in `missing`"
    if not is_known:
        problem = f"it holds {', '.join(labels[:5])}; {advice}"
        raise columns.sheet.error(problem, None, columns.place[name])
    return np.array([*(1 if each in chosen else -1 for each in plain), np.nan])[index]


def _plain(text: str) -> str:
    """So that 1 and 1.0 are one label, with a decimal comma too."""
    from leeway.readers.fields import to_number

    number = to_number(text.replace(",", "."), ".")
    return text.casefold() if number is None else f"{number:g}"


def _groups(source: Animals, columns: "Columns") -> dict[str, np.ndarray]:
    """The rows of all animals, and then of each."""
    groups = {"all together": np.ones(len(columns.sheet.rows), bool)}
    if source.animal:
        place = columns.place[source.animal]
        names, index = columns.categories(place, source.letter_case)
        if len(names) > _MOST_ANIMALS:
            problem = f"it names {len(names)} animals; the limit is {_MOST_ANIMALS}"
            raise columns.sheet.error(problem, None, place)
        groups |= {name: index == at for at, name in enumerate(names)}
    return groups
