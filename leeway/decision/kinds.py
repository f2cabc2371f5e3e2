"""Building one seed's network, for each kind in the settings."""

from collections.abc import Callable

import torch
import xarray as xr

from leeway.decision.connectome import read_connectome
from leeway.decision.evolved_network import EvolvedNetwork, evolved_genomes
from leeway.decision.module_network import ModuleNetwork, make_module
from leeway.decision.network import Network
from leeway.decision.rate_network import RateNetwork, random_coupling, random_input_weights
from leeway.decision.settings import Evolved, File, Module, Source, Trained
from leeway.decision.wiring import seeded_coupling
from leeway.devices import Backend
from leeway.errors import LeewayError

Maker = Callable[[int], Network]


def network_maker(
    source: Source, made: tuple[xr.Dataset, ...], dt: float, backend: Backend
) -> Maker:
    """A function from seed to network. `made` holds the results of any jobs that made it."""
    match source:
        case Module():
            make = source.call.load()
            return lambda seed: ModuleNetwork(make_module(make, seed, backend.device), dt)
        case Evolved():
            return _evolved(source, made, backend)
        case File():
            return _from_file(source, dt, backend)

    def rate_network(seed: int) -> Network:
        if isinstance(source, Trained):
            own = made[0].sel(seed=seed)
            coupling, inputs = (
                torch.tensor(own["coupling"].values),
                torch.tensor(own["input_weights"].values)[None],
            )
        else:
            coupling, inputs = (
                random_coupling(seed, source.units),
                random_input_weights(seed, source.units),
            )
        return RateNetwork.on(backend, coupling, source.input_scale * inputs, dt)

    return rate_network


def _evolved(source: Evolved, made: tuple[xr.Dataset, ...], backend: Backend) -> Maker:
    genomes = evolved_genomes(source, made)

    def network(seed: int) -> Network:
        if seed not in genomes:
            raise LeewayError(f"{source.path} has no seed {seed}; set seeds to {list(genomes)}.")
        return EvolvedNetwork(genomes[seed].to(backend.device))

    return network


def _from_file(source: File, dt: float, backend: Backend) -> Maker:
    connectome = read_connectome(source)
    coupling_of, units = seeded_coupling(connectome, source), len(connectome.names)
    receives = torch.zeros(units)
    receives[connectome.find(source.input_units)] = source.input_scale
    readout = connectome.find(source.readout_units) if source.readout_units else None

    def network(seed: int) -> Network:
        inputs = receives * random_input_weights(seed, units)
        return RateNetwork.on(backend, torch.from_numpy(coupling_of(seed)), inputs, dt, readout)

    return network
