"""Checking config files as text. Snakemake names no line for a mistake, nor a repeated key."""

from pathlib import Path

import yaml

from leeway.errors import LeewayError


def check_config_file(path: Path) -> None:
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
