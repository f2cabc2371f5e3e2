"""Running the user's tasks and modules while planning, to check them and see what they load."""

from leeway.decision.networks.kind import Size, Source
from leeway.decision.settings import Procedure


def try_out(source: Source, procedure: Procedure, seeds: list[int], needs_choice: bool) -> Size:
    source.check_tasks(procedure)
    return source.try_networks(procedure, seeds, needs_choice)
