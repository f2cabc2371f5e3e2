import re

import numpy as np
import pytest
import yaml

from leeway.decision.networks.file import File
from leeway.errors import LeewayError
from leeway.training.targets.table import Table


@pytest.fixture
def table(tmp_path):
    def table(text, **settings):
        (tmp_path / "mine.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Table(kind="table", path=tmp_path / "mine.csv", **settings)

    return table


@pytest.fixture
def source(tmp_path):
    def source(content, suffix=".txt", **settings):
        path = tmp_path / (f"mine{suffix}" if isinstance(content, str) else "mine.npy")
        path.write_text(content, "utf-8") if isinstance(content, str) else np.save(path, content)
        return File(kind="file", path=path, **settings)

    return source


@pytest.fixture
def advice():
    """The settings that a refusal spells out, read as a config would read them."""

    def advice(kind, message):
        with pytest.raises(LeewayError, match=message) as refusal:
            kind.build() if isinstance(kind, Table) else kind.check_input()
        return [yaml.safe_load(each) for each in re.findall(r"`(\w+: [^`]+)`", str(refusal.value))]

    return advice
