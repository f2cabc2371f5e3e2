"""Building one seed's network, for each kind in the settings."""

from collections.abc import Callable

import torch
import xarray as xr
from torch import Tensor

from leeway.decision.connectome import read_connectome
from leeway.decision.evolved_network import EvolvedNetwork, evolved_genomes
from leeway.decision.module_network import ModuleNetwork, make_module
from leeway.decision.network import Network
from leeway.decision.rate_network import RateNetwork, random_coupling, random_input_weights
from leeway.decision.settings import Evolved, File, Module, Rate, Source, Trained
from leeway.decision.stretch_torch import Circuit
from leeway.decision.wiring import seeded_coupling
from leeway.devices import Backend
from leeway.errors import LeewayError


def network_maker(
    source: Source, learned: tuple[xr.Dataset, ...], dt: float, backend: Backend
) -> Callable[[int], Network]:
    """A function from seed to network. `learned` is the result of the job that made it, if any."""

    def rate_network(
        rate: Rate, coupling: Tensor, input_weights: Tensor, readout: Tensor | None = None
    ) -> Network:
        weights = (
            w.to(backend.device, torch.float32)
            for w in (coupling, rate.input_scale * input_weights)
        )
        return RateNetwork(Circuit(*weights, dt), backend.engine, readout)

    if isinstance(source, Module):
        make = source.call.load()
        return lambda seed: ModuleNetwork(make_module(make, seed, backend.device), dt)

    if isinstance(source, Evolved):
        genomes = evolved_genomes(source, learned)

        def evolved(seed: int) -> Network:
            if seed not in genomes:
                raise LeewayError(
                    f"{source.path} has no seed {seed}; set seeds to {list(genomes)}."
                )
            return EvolvedNetwork(genomes[seed].to(backend.device))

        return evolved

    if isinstance(source, Trained):

        def trained(seed: int) -> Network:
            own = learned[0].sel(seed=seed)
            coupling, input_weights = (
                torch.tensor(own[name].values) for name in ("coupling", "input_weights")
            )
            return rate_network(source, coupling, input_weights[None])

        return trained

    if isinstance(source, File):
        connectome = read_connectome(source)
        units = len(connectome.names)
        receives = torch.zeros(units).index_fill_(
            0, torch.tensor(connectome.find(source.input_units)), 1
        )
        readout = torch.tensor(connectome.find(source.readout_units), device=backend.device)
        coupling_of = seeded_coupling(connectome, source)
        return lambda seed: rate_network(
            source,
            torch.from_numpy(coupling_of(seed)),
            receives * random_input_weights(seed, units),
            readout if source.readout_units else None,
        )

    return lambda seed: rate_network(
        source, random_coupling(seed, source.units), random_input_weights(seed, source.units)
    )
