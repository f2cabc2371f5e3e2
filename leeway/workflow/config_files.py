"""Config files, apart from what their settings mean."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from leeway.errors import LeewayError
from leeway.workflow.environment import WORKFLOW


def usual_config_files() -> list[Path]:
    """The full study, then the working folder's own config. Overlays come after these."""
    return [path for path in (WORKFLOW / "config.yaml", Path("config.yaml")) if path.exists()]


def merged_config(overlays: Iterable[Path], assignments: list[str] | None) -> dict[str, Any]:
    """The config that the workflow gets from --configfile and --config."""
    from snakemake.cli import parse_config
    from snakemake.common.configfile import load_configfile
    from snakemake.utils import update_config

    config: dict[str, Any] = {}
    for path in *usual_config_files(), *overlays:
        update_config(config, load_configfile(path))
    update_config(config, parse_config(assignments))
    return config


def check_config_file(path: Path) -> None:
    """Snakemake names no line for a mistake, nor a repeated key."""
    if not path.is_file():
        raise LeewayError(f"There is no config file {path}.")
    try:
        top = yaml.compose(path.read_bytes())
    except yaml.YAMLError as error:
        raise LeewayError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(top, yaml.MappingNode):
        raise LeewayError(f"{path} holds no `key: value` settings. Write {{}} to change nothing.")

    nodes: list[yaml.Node] = [top]
    for node in nodes:
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            keys = [str(key.value) for key, _ in node.value]
            for at, (key, value) in enumerate(node.value):
                if keys[at] in keys[:at]:
                    place = f"{path}, line {key.start_mark.line + 1}"
                    raise LeewayError(f"{place}: `{keys[at]}` is set twice; merge the two.")
                children.append(value)
        nodes += [
            each for each in children if isinstance(each, yaml.CollectionNode) and each not in nodes
        ]
