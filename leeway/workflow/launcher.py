"""The `leeway` command: Snakemake, pointed at the study's workflow."""

import shutil
import sys
from pathlib import Path

import leeway
from leeway.errors import LeewayError
from leeway.workflow.config_files import check_config_file
from leeway.workflow.driver import has_local_gpu

_PACKAGE = Path(leeway.__file__).parent
# A wheel carries the workflow inside the package. In a checkout it lies beside it.
WORKFLOW = _PACKAGE / "study" if (_PACKAGE / "study").is_dir() else _PACKAGE.parent
_TARGETS = {"all", "training", "decision", "evolution", "figures", "report", "prune"}
_SWALLOWING = {"--config", "--configfile", "--configfiles"}
_SETTING_CORES = ("-c", "--cores", "-j", "--jobs", "--profile", "--executor")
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
        try:
            arguments = snakemake_arguments(arguments, overlays)
        except LeewayError as error:
            sys.exit(str(error))
        snakemake(arguments)


def snakemake_arguments(arguments: list[str], overlays: list[str]) -> list[str]:
    """Snakemake's --configfile swallows a target after it, and forgets an earlier --configfile."""
    targets: list[str] = []
    options: list[str] = []
    overlays, option = list(overlays), ""
    for word in arguments:
        if word.startswith(("--configfile=", "--configfiles=")):
            option, _, word = word.partition("=")
        elif word.startswith("-"):
            option = word
        if word in _TARGETS and option in _SWALLOWING:
            targets.append(word)
        elif not option.startswith("--configfile"):
            options.append(word)
        elif word != option:
            overlays.append(word)

    for name in overlays + ["config.yaml"] * Path("config.yaml").exists():
        check_config_file(Path(name))
    if not any(word.startswith(_SETTING_CORES) for word in options):
        options += ["--cores", "all"]
    if has_local_gpu() and not any(
        word.startswith(("--res", "--profile", "--exec")) for word in options
    ):
        options += ["--resources", "gpu_share=4"]  # more jobs would only compete for its memory
    options += ["--configfile", *overlays] if overlays else []
    return [*targets, *options, "--snakefile", str(WORKFLOW / "Snakefile")]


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
