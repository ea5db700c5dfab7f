"""Bottlenecks and newcomers, against mathematics and against the literal population."""

import numpy as np
import pandas as pd
import pytest
import reference
import reference_population
from agreement import SIGNIFICANCE, categories_p
from scipy import stats

import transnet
from transnet.scenario.source import overridden

NEUTRAL = {
    "seed": 1,
    "replicates": 1500,
    "generations": 12,
    "epsilon": "none",
    "environment": {"factors": 1},
    "target": {"weights": {"TF0": 1.0}},
    "network": {"start": [{"organism": {"TF0": weight}, "count": 10} for weight in (0.1, 0.2, 0.3, 0.4)]},
    "changes": [{"at": 4, "population": {"size": 5}}, {"at": 8, "population": {"size": 25}}],
}
# The share of its diversity that a neutral population of n is expected to keep through a generation.
KEPT = {"wright-fisher": lambda n: 1 - 1 / n, "moran": lambda n: (1 - 2 / n**2) ** n}


@pytest.mark.parametrize("model", KEPT)
def test_neutral_diversity_decays_at_the_known_rate_through_a_bottleneck(model):
    population = {"size": 40, "mutation_rate": 0.0, "strength": 0.0, "model": model}
    history = transnet.run({**NEUTRAL, "population": population}).history
    found = history.pivot(index="replicate", columns="generation", values="diversity").to_numpy()[:, 1:]
    sizes = np.array([40] * 3 + [5] * 4 + [25] * 5)
    sampling = np.where(np.isin(np.arange(1, 13), [4, 8]), 1 - 1 / sizes, 1)

    def p_value(kept):
        return 12 * stats.ttest_1samp(found, 0.75 * np.cumprod(kept)).pvalue.min()

    assert p_value(KEPT[model](sizes) * sampling) > SIGNIFICANCE
    assert p_value(KEPT[model](sizes)) < SIGNIFICANCE  # had the size changed with no sample taken
    assert p_value(KEPT[model](np.maximum(sizes, 6)) * sampling) < SIGNIFICANCE


SMALL = {
    "generations": 4,
    "epsilon": "none",
    "environment": {"factors": 3},
    "target": {"weights": {"TF0": 1.0, "TF1": -0.5}},
    "network": {"max_fan_in": 2, "max_weight": 1.5, "start": {"TF0": 0.5}},
    "mutation": {"rates": {"adjust": 1, "add": 1}},
    "population": {"size": 6, "mutation_rate": 0.4},
    "changes": [
        {"at": 2, "population": {"size": 2, "mutation_rate": 0.1}},
        {"at": 3, "population": {"size": 7}, "introduce": {"organism": {"output": {"TF0": 0.6}}, "count": 2}},
    ],
}
DEMES = {"population.demes": 2, "population.migration": 0.1, "changes.1.population.recombination": 0.5}
QUICK = [("wright-fisher", {}), ("moran", DEMES)]
ALL = [(model, demes) for model in ("wright-fisher", "moran", "tournament") for demes in ({}, DEMES)]


def agreement(expected, scenario):
    last = transnet.run({**scenario, "seed": 1, "replicates": 2 * len(expected)}).history.groupby("replicate").last()
    values = [stats.ks_2samp(expected[name].round(8), last[name].round(8)).pvalue for name in ("loss", "best_loss")]
    values += [categories_p(expected[name].round(8), last[name].round(8)) for name in ("clones", "diversity")]
    return min(values) * len(values)


@pytest.mark.parametrize(
    ("model", "demes", "count"),
    [(*case, 400) for case in QUICK] + [pytest.param(*case, 3000, marks=pytest.mark.slow) for case in ALL],
)
def test_engine_follows_the_literal_population_through_changes_and_a_wrong_engine_does_not(model, demes, count):
    settings = demes | {"population.model": model} | ({} if model == "tournament" else {"population.strength": 2.0})
    scenario = transnet.run(overridden(SMALL, settings | {"replicates": 1})).scenario
    world, rng = reference.World(scenario), np.random.default_rng(0)
    expected = pd.DataFrame([reference_population.evolve(scenario, world, rng) for _ in range(count)])
    assert agreement(expected, scenario) > SIGNIFICANCE
    for fault in ({"changes.1.introduce.count": 6}, {"changes.0.population.mutation_rate": None}):
        assert agreement(expected, overridden(scenario, fault)) < SIGNIFICANCE
