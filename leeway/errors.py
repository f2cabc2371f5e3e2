"""The exceptions that users see without a traceback."""

from pathlib import Path


class LeewayError(ValueError):
    """Something the user can fix. The message names the cause and the fix."""


class DamagedFile(LeewayError):
    """A stored result whose bytes are not those that were written."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return (
            f"{self.path} is damaged. Restore it from a copy, or run its study again to remake it."
        )
