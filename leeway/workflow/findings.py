"""What `leeway check` reports. The login node reads these too, so this imports no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    topic: str
    ok: bool
    text: str  # what was found and, unless it is ok, the fix
