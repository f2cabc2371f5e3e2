"""The `leeway` command: Snakemake, pointed at the study's workflow, and its other commands."""

import gc
import io
import os
import shutil
import sys
import uuid
from argparse import Namespace
from contextlib import chdir, nullcontext, redirect_stderr
from pathlib import Path

import leeway
from leeway.errors import LeewayError
from leeway.workflow import environment, site, terminal
from leeway.workflow.arguments import snakemake_arguments, without_export_folder
from leeway.workflow.environment import WORKFLOW

_USAGE = """\
usage: leeway [COMMAND] [demo] [TARGET] [Snakemake options]

  leeway                            run the study in config.yaml
  leeway demo                       run a small study into results/demo
  leeway -n                         show what would run, why, and roughly how long it would take
  leeway --configfile mine.yaml     change some settings
  leeway --profile profiles/slurm   run on a Slurm cluster
  leeway --show-snakemake           print Snakemake's own output too

Commands, which take the same --configfile and --profile:
  check    try this machine, or one small job on each kind of node, and measure their speed
  status   show what is done, running, queued and failed, and the time left
  prune    list the files that the config no longer uses; with --yes, delete them
  export   write figures, tables, methods and datasets for a paper, into a folder that you name
  init     write config.yaml, profiles and examples here, to edit

Targets: training, decision, evolution, figures, report (the default), or a file.
`snakemake --help` lists the other options."""


def main() -> None:
    words = sys.argv[1:]
    if "-h" in words or "--help" in words:
        print(_USAGE)
    elif words == ["--version"]:
        print(leeway.__version__)
    elif words == ["init"]:
        _copy_here("config.yaml", "profiles", "examples")
    else:
        with terminal.refusing():
            _run(words)


def _run(words: list[str]) -> None:
    gc.set_threshold(100_000)  # planning makes many objects, and keeps nearly all
    environment.use_writable_caches()
    folder, words = without_export_folder(words)
    own, arguments = snakemake_arguments(words)
    if "export" in own and not folder:
        raise LeewayError("export comes first, as in: leeway export paper --configfile mine.yaml")
    if "demo" in own:
        _copy_here("examples/sunspots.csv", quietly=True)
    options = _parsed(arguments)
    if options.executor in (None, "local"):
        os.environ[site.LOCAL] = "1"
    if own & {"status", "prune", "export"}:
        options.configfile = [path.absolute() for path in options.configfile or []]
        with chdir(options.directory or "."):
            _inspect(own, options, folder)
        return

    from snakemake.cli import main as snakemake

    from leeway.workflow import check, driver
    from leeway.workflow.slurm.causes import Profile

    if "check" in own:
        os.environ[check.ASKED] = uuid.uuid4().hex
    Profile.name_the_one_in_use(options.profile)
    with nullcontext() if "--show-snakemake" in own else terminal.holding_output():
        try:
            snakemake(arguments)
        finally:
            if not driver.conclude():
                sys.exit(1)


def _inspect(own: set[str], options: Namespace, export_folder: Path | None) -> None:
    """The commands that need the plan, but no workflow."""
    from leeway.validation import read_study
    from leeway.workflow.config_files import merged_config
    from leeway.workflow.plan import Plan
    from leeway.workflow.prune import prune
    from leeway.workflow.status import status

    config = merged_config(options.configfile, options.config)
    study = read_study(config)
    place = site.Site.of(study.device, options.set_resources, options.jobs, options.cores)
    plan = Plan.of(study, for_gpu=bool(place.gpu_stages))
    if export_folder:
        from leeway.workflow.export import export

        print(export(export_folder, config, study, plan))
    elif "status" in own:
        print(status(plan, place))
    else:
        prune(plan, delete="--yes" in own and not options.dryrun)


def _parsed(arguments: list[str]) -> Namespace:
    """Snakemake's options, with those that profiles set."""
    from snakemake.cli import parse_args

    with redirect_stderr(remarks := io.StringIO()):
        try:
            return parse_args(arguments)[1]
        except SystemExit:
            terminal.say(remarks.getvalue().strip().splitlines()[-1], is_error=True)
            raise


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
