"""How a figure is declared. Each is one file in a `figures` folder, which gives it its name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Drawing:
    """Its functions all take what the section draws from: for an entry, `results` and `tables`."""

    draw: Callable[..., Figure]
    caption: str | Callable[..., str]
    when: Callable[..., Any] | None
    place: int

    def applies_to(self, *material: Any) -> bool:
        return self.when is None or bool(self.when(*material))

    def caption_for(self, *material: Any) -> str:
        return self.caption if isinstance(self.caption, str) else self.caption(*material)


def drawing(
    caption: str | Callable[..., str], when: Callable[..., Any] | None = None, place: int = 1000
) -> Callable[[Callable[..., Figure]], Drawing]:
    """Declares a file's `draw` to be a figure, which is made `when` the results allow it.

    A section's figures are in order of `place`, and then of name.
    """
    return partial(Drawing, caption=caption, when=when, place=place)
