"""The binomial and multinomial samplers against SciPy's distributions."""

import numba
import numpy as np
import pytest
from agreement import SIGNIFICANCE
from scipy import stats

from transnet.compiled.random import new_stream
from transnet.evolve.population.draws import binomial, multinomial, new_urn


@numba.njit
def fill_binomials(out, stream, trials, chance):
    for i in range(len(out)):
        out[i] = binomial(stream, trials, chance)


@numba.njit
def fill_multinomials(out, stream, urn, total, trials):
    for i in range(len(out)):
        multinomial(urn, out.shape[1], total, trials, stream)
        for j in range(out.shape[1]):
            out[i, j] = urn.drawn[j]


def fit(draws, trials, chance):
    """Chi-squared, on bins of about equal chance with the tails apart."""
    law = stats.binom(trials, chance)
    edges = np.unique(law.ppf([0.0005, 0.005, *np.linspace(0.02, 0.98, 49), 0.995, 0.9995]))
    edges = edges[law.sf(edges) * len(draws) > 5]
    expected = np.diff([0, *law.cdf(edges), 1]) * len(draws)
    return stats.chisquare(np.bincount(np.searchsorted(edges, draws), minlength=len(expected)), expected).pvalue


@pytest.mark.parametrize(
    ("trials", "chance"),
    [(1, 0.3), (19, 0.5), (20, 0.5), (100, 0.101), (60, 0.93), (1000, 0.7), (10**9, 1e-7), (10**12, 3e-12)]
    + [(10**12, 2e-11), (10**12, 0.37), (10**12, 1 - 2**-33)],
)
def test_binomial_follows_scipy(trials, chance):
    draws = np.empty(400_000, np.int64)
    fill_binomials(draws, new_stream(1), trials, chance)
    assert fit(draws, trials, chance) > SIGNIFICANCE
    shift = 0.03 * np.sqrt(chance * (1 - chance) / trials)  # of the mean, by 3% of a deviation
    assert fit(draws, trials, chance - shift) < SIGNIFICANCE


@pytest.mark.parametrize(("chance", "expected"), [(0.0, 0), (1.0, 10**12)])
def test_binomial_of_a_certainty(chance, expected):
    draws = np.empty(3, np.int64)
    fill_binomials(draws, new_stream(1), 10**12, chance)
    assert (draws == expected).all()


@pytest.mark.parametrize(
    ("trials", "shares"),
    [(5, [0, 1, 2, 0, 0.1, 3, 0]), (100, [1, 40, 0, 3, 13, 11, 30]), (10**12, [2, 7e11, 0, 0.5, 3e11, 20, 1])],
)
def test_multinomial_has_binomial_margins(trials, shares):
    urn, draws, chances = new_urn(len(shares)), np.empty((50_000, len(shares)), np.int64), shares / np.sum(shares)
    urn.share[:] = shares
    fill_multinomials(draws, new_stream(2), urn, float(sum(shares)), trials)
    assert (draws.sum(axis=1) == trials).all()
    assert not draws[:, chances == 0].any()
    for group in [[category] for category in np.flatnonzero(chances)] + [[1, 5], [0, 4, 5]]:
        counts, chance = draws[:, group].sum(axis=1), chances[group].sum()
        assert fit(counts, trials, chance) > SIGNIFICANCE
        assert fit(counts, trials, chance - 0.1 * np.sqrt(chance * (1 - chance) / trials)) < SIGNIFICANCE
