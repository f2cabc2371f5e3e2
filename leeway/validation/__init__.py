"""Checking a config, and settling what each of its entries inherits, sweeps and refers to."""

from leeway.settings import SUBJECTS
from leeway.validation.messages import models_in
from leeway.validation.reading import read_study

__all__ = ["SUBJECTS", "models_in", "read_study"]
