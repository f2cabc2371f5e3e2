"""From a config to valid settings."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from typing import Any

from pydantic import ValidationError

from leeway.config.base import distinct
from leeway.settings import SUBJECTS, Study
from leeway.sweeps.labels import in_words
from leeway.sweeps.pairing import Extent, unshared
from leeway.validation.evolved import against_founders, with_worlds
from leeway.validation.messages import explain, refusal

Points = list[Any]  # an entry at each point of its sweep, or alone if it has none


def read_study(config: Mapping[str, Any]) -> Study:
    """Valid settings, in which every entry holds all that it inherits.

    A swept entry becomes one entry for each combination of its values. They share its name.
    """
    try:
        study = Study.model_validate(config)
    except ValidationError as error:
        raise refusal([explain(each, config) for each in error.errors()]) from None

    entries = {name: _Entries(study, name) for name in SUBJECTS}
    for each in entries.values():
        each.expand(config)
    _refuse_problems(entries)
    entries["decision"].tie_to(entries["evolution"].flat())
    _refuse_problems(entries)
    for each in entries.values():
        each.check_contrasts()
    _refuse_problems(entries)

    flat = {name: each.flat() for name, each in entries.items()}
    flat["decision"] = against_founders(flat["decision"])
    return study.model_copy(
        update={
            name: getattr(study, name).model_copy(update={key: flat[name]})
            for name, key in SUBJECTS.items()
        }
    )


class _Entries:
    """One experiment's entries while they are being settled, and what is wrong with them."""

    def __init__(self, study: Study, name: str) -> None:
        self.name, self.key = name, SUBJECTS[name]
        self.experiment = getattr(study, name).under(study)
        self.written = getattr(self.experiment, self.key)
        self.points: list[Points] = [[] for _ in self.written]
        self.problems: list[str] = []

    def flat(self) -> Points:
        return [entry for points in self.points for entry in points]

    def expand(self, config: Mapping[str, Any]) -> None:
        for index, entry in enumerate(self.written):
            points = self._swept(index, config) if entry.sweep else [entry]
            self.points[index] = [each.under(self.experiment) for each in points]
            for each in self.points[index]:
                with self._noting(index, each.point):
                    each.check()

    def tie_to(self, worlds: Points) -> None:
        for index, points in enumerate(self.points):
            own_seeds = "seeds" in self.written[index].model_fields_set
            with self._noting(index):
                self.points[index] = with_worlds(points, worlds, own_seeds)

    def check_contrasts(self) -> None:
        by_name = {entry.name: own for entry, own in zip(self.written, self.points, strict=True)}
        for index, entry in enumerate(self.written):
            if entry.against and self.points[index]:
                with self._noting(index):
                    _check_contrast(entry.name, entry.against, by_name)

    def _swept(self, index: int, config: Mapping[str, Any]) -> Points:
        entry, given = self.written[index], config[self.name][self.key][index]
        points = []
        for values in product(*entry.sweep.values()):
            sweep = {key: [value] for key, value in zip(entry.sweep, values, strict=True)}
            try:
                point = type(entry).model_validate({**given, "sweep": sweep})
            except ValidationError as error:
                place: tuple[Any, ...] = (
                    self.name,
                    self.key,
                    index,
                    *([entry.kind] if "kind" in given else []),
                )
                for each in error.errors():
                    each["loc"] = (*place, *each["loc"])
                    self.problems.append(explain(each, config))
                continue
            points.append(point.with_plain_point())
        try:
            distinct([in_words(each.point) for each in points])
        except ValueError as error:
            self.problems.append(f"{self.name}.{self.key}[{index}].sweep: {error}")
        return points

    @contextmanager
    def _noting(self, index: int, point: Mapping[str, Any] | None = None) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            name = self.written[index].name + (f", with {in_words(point)}" if point else "")
            self.problems.append(f"{self.name}.{self.key}[{index}] ({name}): {error}")


def _check_contrast(name: str, against: str, by_name: dict[str, Points]) -> None:
    if against == name:
        raise ValueError("against names this entry itself; name another")
    if against not in by_name:
        others = [other for other in by_name if other != name]
        advice = f"choose from {', '.join(others)}" if others else "add it"
        raise ValueError(f"against names {against}, which is no entry of this list; {advice}")
    if not by_name[against]:
        raise ValueError(f"against names {against}, which is skipped for want of a world; add one")
    own, other = ([Extent.of(each) for each in by_name[which]] for which in (name, against))
    if missing := unshared(own, other):
        raise ValueError(f"against: it shares no {missing} with {against}; give them one in common")


def _refuse_problems(entries: dict[str, _Entries]) -> None:
    if problems := [problem for each in entries.values() for problem in each.problems]:
        raise refusal(problems)
