"""One launch of the workflow: all that the rules ask of Leeway."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from leeway.jobs.job import SHARD_STAGES, Job
from leeway.validation import read_study
from leeway.workflow import check, environment
from leeway.workflow.driver import Driver
from leeway.workflow.plan import Plan
from leeway.workflow.site import Site, asks_for_gpu
from leeway.workflow.stamps import is_done
from leeway.workflow.terminal import refusing

_CHOICES = "LEEWAY_CHOICES"  # what the driver chose, so that its cluster jobs find the same plan


class Launch:
    """Made whenever the workflow is parsed: by the driver, and again by each cluster job."""

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow, self._driver = workflow, None
        # Results are replaced whole, so HDF5's locks protect nothing. Some file systems lack them.
        os.environ["HDF5_USE_FILE_LOCKING"] = "FALSE"
        with refusing():
            environment.use_writable_caches()
            environment.make_python_safe_for_shells()
            study, settings = read_study(config), workflow.resource_settings
            resources = self._resources_by_stage(may_use_gpu=study.device != "cpu")
            site = Site.of(study.device, resources, settings.nodes, settings.cores)
            if workflow.is_main_process:
                self.plan = Plan.of(study, for_gpu=bool(site.gpu_stages))
                self.plan.check_inputs()
                os.environ[_CHOICES] = json.dumps([self.plan.cuts, list(site.gpu_stages)])
            else:
                cuts, gpu_stages = json.loads(os.environ[_CHOICES])
                site = replace(site, gpu_stages=frozenset(gpu_stages))
                self.plan = Plan.of(study, cuts=cuts)
        trials = check.Check(self.plan, study, site, resources) if check.is_asked_for() else None
        if trials:
            self.plan = trials.plan
        if workflow.is_main_process:
            self._driver = Driver(workflow, self.plan, site, trials)

    @cached_property
    def conda_environment(self) -> str:
        methods = self._workflow.deployment_settings.deployment_method
        if any(method.name == "CONDA" for method in methods):
            return str(environment.conda_environment())
        return str(environment.WORKFLOW / "envs" / "conda.yaml")

    def job(self, wildcards: Any) -> Job:
        with refusing():
            return self.plan.find(f"{wildcards.experiment}/{wildcards.name}", wildcards.digest)

    def outputs_of(self, jobs: Iterable[Job]) -> Callable[[Any], list[str]]:
        """An input function, for a rule that only names a target."""
        return lambda _: self._files(jobs)

    def inputs_of(self, job: Job, ancient: Callable[[str], Any]) -> list[Any]:
        files: list[Any] = self._files(job.needed)
        # Names carry digests, so a file's age says nothing, unless its job is forced to run again.
        if not (self._workflow.dag_settings and self._workflow.dag_settings.forcerun):
            files = list(map(ancient, files))
        if job.is_stamped and not is_done(self.plan.results, job):
            files.append(self._file_written_just_now.name)
        return files

    def drawings_behind(self, wildcards: Any) -> list[str]:
        """The stamps of the jobs that may draw a table, figure or page of this name."""
        name = f"evolution-{wildcards.file}" if wildcards.folder == "watch" else wildcards.file
        stems = {job: job.subject.replace("/", "-") for job in self.plan.drawings}
        return self._files(job for job, stem in stems.items() if name.startswith(stem))

    @cached_property
    def _file_written_just_now(self) -> Any:
        """As an input, this has a stale product made again.

        A dataset or page keeps its name when it goes stale. Asked for by that name and not by its
        stamp, it would pass for done, unless one of its inputs is newer.
        """
        file = tempfile.NamedTemporaryFile("w", prefix="leeway-stale-")  # noqa: SIM115
        print(file.name, file=file, flush=True)
        return file

    def _resources_by_stage(self, may_use_gpu: bool) -> dict[str, Any]:
        """What the profile sets. With `device: cpu`, its defaults replace what asks for a GPU."""
        by_rule = self._workflow.resource_settings._parsed_overwrite_resources
        rules = {stage: self._workflow.modifier.modify_rulename(stage) for stage in SHARD_STAGES}
        for rule in rules.values():
            if not may_use_gpu and asks_for_gpu(by_rule.get(rule, {})):
                del by_rule[rule]
        return {stage: by_rule.get(rule, {}) for stage, rule in rules.items()}

    def _files(self, jobs: Iterable[Job]) -> list[str]:
        # Only in an input function is it known whether jobs will run, while none is chosen yet.
        if self._driver and self._workflow.execution_settings:
            self._driver.begin()
        return [path for job in jobs for path in self.plan.outputs(job)]
