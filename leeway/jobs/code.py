"""A reference to one of Leeway's own functions, as an argument of a job."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Code:
    """Planning does not import it, and it counts in the job's digest as the job's own code does."""

    module: str
    function: str

    @property
    def file_name(self) -> str:
        return self.module.rpartition(".")[2]

    def home(self) -> ModuleType:
        return import_module(self.module)

    def load(self) -> Any:
        return getattr(self.home(), self.function)
