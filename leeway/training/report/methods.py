"""What a paper's methods say of one target."""

from leeway.report.prose import in_a_row, listing, readable
from leeway.training.settings import Target
from leeway.training.targets.checkpoints import Checkpoints


def clauses(target: Target) -> list[str | None]:
    metrics = [each if isinstance(each, str) else each.name for each in target.metrics]
    training = [_network(target), _optimizer(target), _length(target), *_copies(target)]
    if isinstance(target, Checkpoints):  # which were trained elsewhere
        training = [None for _ in training]
    return [*training, f"seeds were compared, where the metric applies, by {listing(metrics)}"]


def _network(target: Target) -> str | None:
    if target.model:
        arguments = f" ({readable(target.arguments)})" if target.arguments else ""
        return f"the network was `{target.model}`{arguments}"
    weights = {"he": "He", "standard": "standard normal"}[target.initial_weights]
    return (
        f"the network was a {'mesh ' if target.mesh else ''}perceptron with hidden layers of"
        f" {in_a_row(target.hidden)} {target.activation} units and {weights} starting weights,"
        f" at dropout {in_a_row(target.dropout)}"
    )


def _optimizer(target: Target) -> str | None:
    options = {key: value for key, value in target.optimizer.items() if key not in ("name", "lr")}
    return (
        f"it learned by {target.optimizer['name']}{f' ({readable(options)})' if options else ''} at"
        f" a rate of {target.regimen.learning_rate:g} on a {target.schedule} schedule, in batches"
        f" of {target.batch_size}" + (f", with the loss `{target.loss}`" if target.loss else "")
    )


def _length(target: Target) -> str | None:
    if target.rounds:
        return f"training took {target.rounds:,} passes through the data"
    return (
        f"training stopped once the loss had not fallen by {target.min_change:g} for"
        f" {target.patience} passes through the data, or after {target.max_rounds:,}"
    )


def _copies(target: Target) -> list[str | None]:
    kinds = [f"{name} from {share:.0%}" if share else name for name, share in target.twin_kinds]
    twins = (
        f"each run had twins that differed in one thing ({', '.join(kinds)}), where a nudge is"
        f" Gaussian noise of {target.nudge_size:g} on the weights"
    )
    passes = (
        f"the double pass taught {target.probes} held-out rows, repeated to make up"
        f" {in_a_row(target.strengths)} of the data"
    )
    return [twins if kinds else None, passes if target.strengths else None]
