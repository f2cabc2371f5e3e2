"""How a figure is declared: once, in a file of its own, which gives it its name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Captioned:
    """A figure that is ready to be drawn."""

    draw: Callable[[], Figure]
    caption: str  # its first sentence is the figure's title
    table: str | None = None  # that holds its numbers
    about: tuple[str, ...] = ()  # the questions whose answers link to it


@dataclass(frozen=True)
class Drawing:
    """Its functions all take what the section draws from: for an entry, `results` and `tables`."""

    draw: Callable[..., Figure]
    caption: str | Callable[..., str]
    when: Callable[..., Any] | None
    place: int
    table: str | None
    about: tuple[str, ...]

    def applies_to(self, *material: Any) -> bool:
        return self.when is None or bool(self.when(*material))

    def of(self, *material: Any) -> Captioned:
        caption = self.caption if isinstance(self.caption, str) else self.caption(*material)
        return Captioned(partial(self.draw, *material), caption, self.table, self.about)


def drawing(
    caption: str | Callable[..., str],
    when: Callable[..., Any] | None = None,
    place: int = 1000,
    table: str | None = None,
    about: str | tuple[str, ...] = (),
) -> Callable[[Callable[..., Figure]], Drawing]:
    """Declares a file's `draw` to be a figure, which is made `when` the results allow it.

    A section's figures are in order of `place`, and then of name. The answers to the questions
    that it is `about` link to it, and to its `table`.
    """
    about = (about,) if isinstance(about, str) else about
    return partial(Drawing, caption=caption, when=when, place=place, table=table, about=about)
