"""The `leeway` command: Snakemake, pointed at the study's workflow."""

import shutil
import sys
from pathlib import Path

import yaml

import leeway

_PACKAGE = Path(leeway.__file__).parent
# A wheel carries the workflow inside the package. In a checkout it lies beside it.
WORKFLOW = _PACKAGE / "study" if (_PACKAGE / "study").is_dir() else _PACKAGE.parent
_TARGETS = {"all", "training", "decision", "evolution", "figures", "report", "prune"}
_USAGE = """\
usage: leeway [demo] [TARGET] [Snakemake options]
       leeway init

  leeway                            run the study in config.yaml
  leeway demo                       run a small study into results/demo
  leeway init                       write config.yaml, profiles and examples here, to edit
  leeway -n                         show what would run, and roughly how long it would take
  leeway --configfile mine.yaml     change some settings
  leeway --profile profiles/slurm   run on a Slurm cluster

Targets: training, decision, evolution, figures, report (the default), and prune, which deletes the
shards that the config no longer uses. `snakemake --help` lists the other options."""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] in (["-h"], ["--help"]):
        print(_USAGE)
    elif arguments == ["--version"]:
        print(leeway.__version__)
    elif arguments == ["init"]:
        _copy_here("config.yaml", "profiles", "examples")
    else:
        from snakemake.cli import main as snakemake

        overlays = []
        if arguments[:1] == ["demo"]:
            _copy_here("examples/sunspots.csv", quietly=True)
            overlays, arguments = [str(WORKFLOW / "examples" / "demo.yaml")], arguments[1:]
        snakemake(snakemake_arguments(arguments, overlays))


def snakemake_arguments(arguments: list[str], overlays: list[str]) -> list[str]:
    """Snakemake's --configfile swallows a target after it, and forgets an earlier --configfile."""
    targets, overlays, options, option = [], list(overlays), [], ""
    for word in arguments:
        if word.startswith(("--configfile=", "--configfiles=")):
            option, _, word = word.partition("=")
        elif word.startswith("-"):
            option = word
        if option not in ("--configfile", "--configfiles"):
            (targets if option == "--config" and word in _TARGETS else options).append(word)
        elif word in _TARGETS:
            targets.append(word)
        elif word != option:
            if not Path(word).is_file():
                sys.exit(f"There is no config file {word}.")
            overlays.append(word)
    for overlay in [*overlays, *filter(Path.is_file, [Path("config.yaml")])]:
        _check_yaml(Path(overlay))
    chosen = any(
        word.startswith(("-c", "--cores", "-j", "--jobs", "--profile", "--executor"))
        for word in options
    )
    configs = ["--configfile", *overlays] if overlays else []
    return [
        *targets,
        *options,
        *([] if chosen else ["--cores", "all"]),
        *configs,
        "--snakefile",
        str(WORKFLOW / "Snakefile"),
    ]


def _check_yaml(path: Path) -> None:
    """Snakemake names no line for a mistake, and lets a repeated key silently replace the first."""
    try:
        nodes = [yaml.compose(path.read_bytes())]
    except yaml.YAMLError as error:
        sys.exit(f"{path} is not valid YAML: {error}")
    if not isinstance(nodes[0], yaml.MappingNode):
        sys.exit(f"{path} holds no `key: value` settings. Write {{}} to change nothing.")
    for node in nodes:
        if isinstance(node, yaml.MappingNode):
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    sys.exit(
                        f"{path}, line {key.start_mark.line + 1}: `{key.value}` is set twice; merge the two."
                    )
                seen.add(str(key.value))
            nodes += [value for _, value in node.value if value not in nodes]
        elif isinstance(node, yaml.SequenceNode):
            nodes += [
                item
                for item in node.value
                if isinstance(item, yaml.MappingNode) and item not in nodes
            ]


def _copy_here(*names: str, quietly: bool = False) -> None:
    """Copy files of the workflow into the working folder, leaving any that are already there."""
    for name in names:
        for source in sorted([WORKFLOW / name, *(WORKFLOW / name).rglob("*")]):
            copy = source.relative_to(WORKFLOW)
            if source.is_file() and source.suffix != ".pyc":
                exists = copy.exists()
                if not exists:
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, copy)
                if not (quietly and exists):
                    print(f"{'Kept' if exists else 'Wrote'} {copy}")
