"""Mean-field theory of the `random` network with infinitely many units.

After Sompolinsky, Crisanti and Sommers (1988) and, with noise, Schuecker, Goedeke and Helias
(2018). The autocorrelation of a unit moves like a particle in a potential, whose energy fixes the
variance; the exponent comes from the ground state of that potential's curvature.
"""

import numpy as np
from numpy.polynomial.polynomial import polyder, polyint, polyval
from scipy.linalg import eigh_tridiagonal
from scipy.optimize import brentq

_Z = np.linspace(-12, 12, 6001)
_GAUSS = np.exp(-(_Z**2) / 2) / np.exp(-(_Z**2) / 2).sum()


def variance(gain: float, noise: float = 0) -> float:
    """The stationary variance of a unit's state."""
    if noise == 0 and gain <= 1:
        return 0.0

    def spare_energy(size: float) -> float:
        x = np.sqrt(size) * _Z
        log_cosh = np.logaddexp(x, -x) - np.log(2)
        spread = _GAUSS @ (log_cosh - _GAUSS @ log_cosh) ** 2
        return (noise**4 + 2 * gain**2 * spread) / size**2 - 1

    return brentq(spare_energy, max(noise**2 / 2, 1e-7), 2 * (gain**2 + noise**2) + 1)


def exponent(gain: float, noise: float = 0) -> float:
    """The largest Lyapunov exponent."""
    if noise == 0 and gain < 1.01:
        return min(gain - 1, (gain - 1) ** 2 / 2)  # the leading term above the onset
    size = variance(gain, noise)
    correlation = gain**2 / size * _rate_correlation(size)

    # Steps of equal length in s, with correlation 1 / cosh(s), resolve both ends of the fall.
    edges = np.linspace(0, 10, 1001)
    rho = 1 / np.cosh((edges[1:] + edges[:-1]) / 2)
    speed = np.sqrt(rho**2 - 2 * polyval(rho, polyint(correlation)))
    durations = -np.diff(1 / np.cosh(edges)) / speed
    times = np.cumsum(durations) - durations / 2

    spacing = times[-1] / 1000
    well = np.interp(
        (np.arange(4000) + 0.5) * spacing, times, 1 - polyval(rho, polyder(correlation))
    )
    kinetic = np.full(len(well), 2.0)
    kinetic[[0, -1]] = 1  # the ground state is even, and flat far away
    links = np.full(len(well) - 1, -1 / spacing**2)
    (ground,) = eigh_tridiagonal(well + kinetic / spacing**2, links, True, "i", (0, 0))
    return float(np.sqrt(max(1 - ground, 0)) - 1)


def onset_of_chaos(noise: float) -> float:
    """The gain at which the exponent crosses 0."""

    def excess(gain: float) -> float:
        size = variance(gain, noise)
        return gain**2 * (_GAUSS @ np.tanh(np.sqrt(size) * _Z) ** 2) / size - 1

    return brentq(excess, 1, 3 + 3 * noise) if noise > 1e-4 else 1.0


def _rate_correlation(size: float) -> np.ndarray:
    """<tanh(x) tanh(y)> as a power series in the correlation of x and y (Mehler's formula)."""
    weighted = _GAUSS * np.tanh(np.sqrt(size) * _Z)
    before, hermite = np.zeros_like(_Z), np.ones_like(_Z)
    series = np.zeros(int(100 + 40 * size))
    for order in range(1, len(series)):
        before, hermite = hermite, (_Z * hermite - np.sqrt(order - 1) * before) / np.sqrt(order)
        series[order] = (weighted @ hermite) ** 2
    return series
