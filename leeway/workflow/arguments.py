"""From the words after `leeway` to Snakemake's arguments."""

from pathlib import Path

from leeway.errors import LeewayError
from leeway.workflow.config_files import check_config_file
from leeway.workflow.environment import WORKFLOW

_COMMANDS = {"check", "export", "prune", "status"}
_OWN_OPTIONS = {"--yes", "--show-snakemake"}
_TARGETS = {"all", "training", "decision", "evolution", "figures", "report"}
_SETTING_CORES = ("-c", "--cores", "-j", "--jobs", "--profile", "--executor")


def without_export_folder(words: list[str]) -> tuple[Path | None, list[str]]:
    """The folder that follows `export` or `export demo`, and the other words."""
    if "export" not in words[:2] or words[0].startswith("-"):
        return None, words
    at = 2 if "demo" in words[:2] else 1
    if not words[at:] or words[at].startswith("-"):
        raise LeewayError("Name a folder to export to, as in: leeway export paper")
    return Path(words[at]).expanduser().absolute(), words[:at] + words[at + 1 :]


def snakemake_arguments(words: list[str]) -> tuple[set[str], list[str]]:
    """Leeway's own words, and the arguments for Snakemake.

    Snakemake's --configfile swallows a target after it, and forgets an earlier --configfile.
    """
    own: set[str] = set()
    targets: list[str] = []
    options: list[str] = []
    overlays: list[str] = []
    option, values = "", 0
    for word in words:
        if word.startswith(("--configfile=", "--configfiles=")):
            option, values, word = "--configfile", 0, word.partition("=")[2]
        elif word in _OWN_OPTIONS:
            own.add(word)
            continue
        elif word.startswith("-"):
            option, values = word, -1
        values += 1
        # The first word after an option may be its value, whatever it says.
        stands_alone = not option or values > 1 or option in ("-n", "--dry-run", "--dryrun")
        if word in {*_COMMANDS, "demo"} and stands_alone:
            own.add(word)
        elif word in _TARGETS and option in ("--config", "--configfile", "--configfiles"):
            targets.append(word)
        elif not option.startswith("--configfile"):
            options.append(word)
        elif word != option:
            overlays.append(word)

    if len(commands := sorted(own & _COMMANDS)) > 1:
        raise LeewayError(f"Give one command at a time, not {' and '.join(commands)}.")
    if "demo" in own:
        overlays.insert(0, str(WORKFLOW / "examples" / "demo.yaml"))
    for path in map(Path, overlays):
        check_config_file(path)
    if Path("config.yaml").exists():
        check_config_file(Path("config.yaml"))
    if not any(word.startswith(_SETTING_CORES) for word in options):
        options += ["--cores", "all"]
    if overlays:
        options += ["--configfile", *overlays]
    return own, [*targets, *options, "--snakefile", str(WORKFLOW / "Snakefile")]
