"""The encodings and the losses of a batch, against plain loops and closed forms."""

import itertools
import tracemalloc

import numpy as np
import pytest

from transnet.model.environment import Environment
from transnet.sal.space import Space
from transnet.searches.loss import RoundSample, expected_losses
from transnet.searches.space import ENCODINGS, Bids, Networks, Slots


def points_of(encoding, count, rng):
    """Uniform points, and corners of the box, where ties and repeats are commonest."""
    unit = rng.random((count, encoding.variables))
    return Space(*encoding.box()).decode(np.concatenate([unit, unit.round()]))


@pytest.mark.parametrize("kind", ENCODINGS.values())
@pytest.mark.parametrize(("factors", "outputs", "fan_in"), [(1, 1, 1), (3, 2, 3), (6, 3, 2), (2, 1, 10**18)])
def test_every_point_is_a_network_within_the_bounds(kind, factors, outputs, fan_in):
    encoding = kind(factors, outputs, fan_in, 1.7)
    networks = encoding.decode(points_of(encoding, 100, np.random.default_rng(1)))
    for number in range(200):
        edges = networks.edges(number).tolist()
        assert len({(gene, factor) for gene, factor, _ in edges}) == len(edges)
        assert all(0 <= factor < factors and 0 < abs(weight) <= 1.7 for _, factor, weight in edges)
        assert all(sum(gene == output for gene, *_ in edges) <= fan_in for output in range(outputs))


@pytest.mark.parametrize("kind", ENCODINGS.values())
def test_every_wiring_has_a_point(kind):
    encoding = kind(4, 2, 2, 3.0)
    choices = [chosen for size in range(3) for chosen in itertools.combinations(range(4), size)]
    for wiring in itertools.product(choices, repeat=2):
        weights = itertools.cycle([-3.0, 1e-3, 3.0])
        edges = np.array([(gene, i, next(weights)) for gene in range(2) for i in wiring[gene]]).reshape(-1, 3)
        point = encoding.encode(edges)
        bounds, _ = encoding.box()
        assert ((bounds[:, 0] <= point) & (point <= bounds[:, 1])).all()
        np.testing.assert_allclose(encoding.decode(point[None]).edges(0), edges)


def test_a_repeated_regulator_counts_once():
    point = np.array([[2, 0.05, 2, -1.0, 2, -1.0, 0, 0.55]])
    np.testing.assert_allclose(Slots(5, 1, 4, 2.0).decode(point).edges(0), [[0, 0, 1.0], [0, 2, -2.0]])


def test_a_bid_wins_by_its_lead():
    point = np.array([[0.55, -1.0, 0.2, 0.775]])
    np.testing.assert_allclose(Bids(4, 1, 2, 2.0).decode(point).edges(0), [[0, 1, -1.0], [0, 3, 0.5]])


def world(kind, factors, rng):
    """An environment with its covariance matrix, written out from the definition."""
    if kind == "independent":
        return Environment(factors), np.eye(factors)
    if kind == "modules":
        same = np.equal.outer(np.arange(factors) % 3, np.arange(factors) % 3)
        return Environment(factors, 0.6, 3), 0.64 * same + 0.36 * np.eye(factors)
    table = rng.normal(size=(factors + 1, 9)) + rng.normal(size=9)
    table = (table - table.mean(axis=1, keepdims=True)) / table.std(axis=1, keepdims=True)
    share = np.append(np.full(factors, 0.8), 1)
    covariance = np.outer(share, share) * np.corrcoef(table) + np.diag(1 - share**2)
    return Environment(factors, 0.6, table=table), covariance


@pytest.mark.parametrize("kind", ["independent", "modules", "table"])
@pytest.mark.parametrize("factors", [5, 300])
def test_losses_are_the_quadratic_form(kind, factors):
    rng = np.random.default_rng(2)
    environment, covariance = world(kind, factors, rng)
    target = np.array([[0, 1, 0.7], [0, 4, -1.0], [1, len(covariance) - 1, 1.0]])
    encoding = Slots(factors, 2, 3, 2.0)
    networks = encoding.decode(points_of(encoding, 6, rng))
    truth = []
    for number in range(12):
        errors = np.zeros((2, len(covariance)))
        for sign, edges in ((1, networks.edges(number)), (-1, target)):
            for gene, column, weight in edges:
                errors[int(gene), int(column)] += sign * weight
        truth.append(np.trace(errors @ covariance @ errors.T))
    ideal = Networks.of(target, 2)
    np.testing.assert_allclose(expected_losses(environment, networks, ideal), truth, rtol=1e-12)
    sampled = RoundSample(environment, 20_000, np.random.SeedSequence(1)).losses(networks, ideal)
    np.testing.assert_allclose(sampled, truth, rtol=0.05)  # five standard errors of a normal error's square
    assert not np.allclose(sampled, truth, rtol=1e-4)


@pytest.mark.parametrize("factors", [5, 300])
def test_a_round_shares_one_sample(factors):
    networks = Networks(np.full((2, 1, 1), 3), np.array([2.0, 3.0]).reshape(2, 1, 1))
    sample = RoundSample(Environment(factors), 3, np.random.SeedSequence(1))
    near, far = sample.losses(networks, Networks.of(np.array([[0, 3, 1.0]]), 1))
    assert far == pytest.approx(4 * near)


def test_a_large_environment_is_never_drawn_whole():
    environment, encoding = Environment(10**7, 0.7, 10**6), Slots(10**7, 1, 12, 2.0)
    networks = encoding.decode(points_of(encoding, 25, np.random.default_rng(1)))
    target = Networks.of(np.array([[0, 3, 1.0]]), 1)
    tracemalloc.start()
    sampled = RoundSample(environment, 5000, np.random.SeedSequence(1)).losses(networks, target)
    expected = expected_losses(environment, networks, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # one draw of all factors takes 80 MB
    np.testing.assert_allclose(sampled, expected, rtol=0.1)
