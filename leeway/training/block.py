"""The training job: a block of seeds of one target, at every dropout."""

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from leeway.base_settings import Hardware
from leeway.devices import computing_on
from leeway.results import provenance, quantity
from leeway.streams import stream_keys
from leeway.training.model import Perceptron
from leeway.training.settings import Architecture, Protocol, Source
from leeway.training.state import Problem, Runs
from leeway.training.targets import make_data
from leeway.training.trainer import Trainer

_TENTHS = np.arange(11)


def train_block(
    *,
    source: Source,
    architecture: Architecture,
    protocol: Protocol,
    seeds: list[int],
    hardware: Hardware,
) -> xr.Dataset:
    data = make_data(source)
    network = Perceptron.for_data(data, architecture)
    doublings = 2 ** np.arange(protocol.max_rounds.bit_length())
    with computing_on(hardware) as backend:
        training, held_out = data.on(backend.device)
        trainer = Trainer(Problem(network, protocol, *training), backend.engine)
        start = _first_runs(network, architecture, protocol, seeds, backend.device)
        rule, history = trainer.converge(start)

        def checkpoints(rounds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """Weights and both losses at (run, checkpoint) rounds, NaN past a run's end."""
            reached = rounds <= rule.rounds[:, None]
            columns = [trainer.recall(history, at).weights.clone() for at in (rounds * reached).T]
            weights = torch.stack(columns, 1)
            weights[torch.from_numpy(~reached)] = torch.nan
            loss = _losses(network, weights, reached, *training)
            test_loss = _losses(network, weights, reached, *held_out) if data.holds_out else loss
            return weights.cpu().numpy(), loss, test_loss

        tenths = (_TENTHS * rule.rounds[:, None] + 5) // 10
        weights, loss, test_loss = checkpoints(tenths)
        early = checkpoints(np.tile(doublings, (len(start), 1)))

    def per_run(dims: str, values: np.ndarray, long_name: str) -> xr.Variable:
        values = values.reshape(len(protocol.dropout), len(seeds), *values.shape[1:])
        return quantity(f"dropout seed {dims}", values, long_name)

    round_loss = rule.losses
    return xr.Dataset(
        {
            "rounds": per_run("", rule.rounds, "rounds of training"),
            "converged": per_run("", rule.converged, "stopped for want of progress"),
            "round_loss": per_run("round", round_loss, "mean batch loss"),
            "checkpoint_round": per_run("progress", tenths, "round of the checkpoint"),
            "weights": per_run("progress weight", weights, "weights and biases"),
            "loss": per_run("progress", loss, "training loss"),
            "test_loss": per_run("progress", test_loss, "held-out loss"),
            "early_weights": per_run("early_round weight", early[0], "weights and biases"),
            "early_loss": per_run("early_round", early[1], "training loss"),
            "early_test_loss": per_run("early_round", early[2], "held-out loss"),
        },
        {
            "dropout": quantity("dropout", protocol.dropout, "dropout"),
            "seed": quantity("seed", seeds, "seed"),
            "progress": quantity("progress", _TENTHS / 10, "share of the run's own training"),
            "round": quantity("round", np.arange(round_loss.shape[1]) + 1, "round"),
            "early_round": quantity("early_round", doublings, "round"),
        },
        provenance(backend.device_name, trainer.engine) | {"network": network.to_json()},
    )


def _first_runs(
    network: Perceptron,
    architecture: Architecture,
    protocol: Protocol,
    seeds: list[int],
    device: torch.device,
) -> Runs:
    """Every seed at every dropout, which leaves a seed's weights and shuffles as they are."""
    init, order, masks = (
        stream_keys(seeds * len(protocol.dropout), purpose, device)
        for purpose in ("init", "order", "masks")
    )
    weights = network.initial_weights(init, he=architecture.initial_weights == "he")
    dropout = weights.new_tensor(protocol.dropout).repeat_interleave(len(seeds))
    return Runs.start(weights, dropout, order, masks)


def _losses(
    network: Perceptron, weights: Tensor, wanted: np.ndarray, inputs: Tensor, targets: Tensor
) -> np.ndarray:
    """The loss of each wanted checkpoint. One at a time, so that rounding ignores the block."""
    rows = network.rows_at_once(inputs.device)
    parts = [(x, y, len(x) / len(inputs)) for x, y in zip(inputs.split(rows), targets.split(rows), strict=True)]
    totals = [
        sum(network.loss(one, x, y) * share for x, y, share in parts)
        for one in map(Tensor.clone, weights[torch.from_numpy(wanted)])
    ]
    losses = np.full(wanted.shape, np.nan, np.float32)
    losses[wanted] = torch.stack(totals).cpu().numpy()  # type: ignore[arg-type]
    return losses
