import functools
import json
import os
import sys
import tempfile

from leeway.errors import LeewayError
from leeway.validation import read_study
from leeway.workflow import driver
from leeway.jobs.job import SHARD_STAGES
from leeway.workflow.plan import Plan
from leeway.workflow.stamps import is_done

# Cluster jobs parse this workflow again. They get the config as it was at launch.
if workflow.is_main_process:
    os.environ.update(LEEWAY_CONFIG=json.dumps(config, default=str))
# Results are replaced whole, so HDF5's locks protect nothing, and some file systems lack them.
os.environ.update(HDF5_USE_FILE_LOCKING="FALSE")
try:
    PLAN = Plan.of(read_study(json.loads(os.getenv("LEEWAY_CONFIG"))))
    if workflow.is_main_process:
        PLAN.check_inputs()
except LeewayError as error:
    sys.exit(str(error))

RESULTS = PLAN.results
ENVIRONMENT = "../envs/conda.yaml"


@functools.cache
def begin():
    """Input functions call this: only then is it known whether jobs will run, and none is chosen."""
    if workflow.is_main_process and workflow.execution_settings:
        # A dry run hides its executor, but only a cluster's profile asks for GPUs.
        asked = workflow.resource_settings.overwrite_resources.get("train", {})
        on_slurm = workflow.non_local_exec or "gpu" in asked or "gres" in asked
        try:
            if not workflow.dryrun:
                driver.begin(PLAN, is_forced)
        except (LeewayError, OSError) as error:
            sys.exit(str(error))
        cores = 1 if on_slurm else workflow.cores
        print(driver.forecast(PLAN, cores, on_slurm), file=sys.stderr)


def is_forced(job):
    asked = workflow.dag_settings
    return asked.forceall or not {job.stage, str(RESULTS / job.path)}.isdisjoint(asked.forcerun)


def outputs_of(jobs):
    def files(wildcards):
        begin()
        return PLAN.outputs(jobs)

    return files


def planned(wildcards):
    try:
        return PLAN.find(f"{wildcards.experiment}/{wildcards.name}", wildcards.digest)
    except LeewayError as error:
        sys.exit(str(error))


def needs(job):
    begin()
    # Names carry digests, so a file's age says nothing, unless its job is forced to run again.
    files = PLAN.outputs(job.needed)
    if not (workflow.dag_settings and workflow.dag_settings.forcerun):
        files = list(map(ancient, files))
    # A stale product must be remade even when it is asked for by name, without its stamp.
    is_stale = job.is_stamped and not is_done(RESULTS, job)
    return [*files, just_written().name] if is_stale else files


@functools.cache
def just_written():
    file = tempfile.NamedTemporaryFile("w", prefix="leeway-changed-")
    print(file.name, file=file, flush=True)
    return file


def shard_file(folder, stage, suffix):
    return RESULTS / folder / "{experiment}" / "{name}" / f"{stage}-{{digest}}.{suffix}"
