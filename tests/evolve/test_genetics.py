"""Recombination and demes against mathematics, SLiM and literal coin tosses; and what results say of them."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import reference
import reference_population
from agreement import SIGNIFICANCE, categories_p
from scipy import stats

import transnet
from benchmarks.slim_model import NO_SLIM, SLIM, run_slim, scenario
from transnet.scenario.source import overridden
from transnet.view.answer import answer

MODELS = ("wright-fisher", "moran", "tournament")


def last_rows(settings, changes=()):
    settings = overridden(settings, {"seed": 1, "record_every": 10**6, "epsilon": "none", **dict(changes)})
    return transnet.run(settings).history.groupby("replicate").last()


def z_score(values, expected):
    return abs(np.mean(values) - expected) / stats.sem(values)


def hybrids(settings, other, generations=1):
    """The organisms that descend from equal numbers of the founder and another, without selection or mutation."""
    settings = {**settings, "seed": 1, "replicates": 1, "epsilon": "none", "generations": generations}
    settings["population"] = {"mutation_rate": 0.0, "strength": 0.0, **settings["population"]}
    simulation = transnet.Simulation(settings)
    simulation.run(until=0)
    simulation.snapshots()[0].introduce(other, count=settings["population"]["size"] // 2)
    simulation.run(until=generations)
    return simulation.snapshots()[0].organisms, simulation.result().scenario


# k regulates g in one parent and g regulates k in the other, which lacks m. Both pathways are as deep as is allowed.
FIRST = {"output": {"g": 0.5, "m": 0.2}, "g": {"k": 0.7}, "k": {"TF0": 0.9}, "m": {"TF1": -0.4}}
SECOND = {"output": {"k": -0.3, "g": 0.6}, "k": {"g": 1.1}, "g": {"TF1": 0.8}}
BASAL = {"g": (0.1, -0.1), "m": (0.3, None)}
CROSSES = {
    "linear": {},
    "sigmoid": {"gate": "sigmoid"},
    "feedback": {"gate": "sigmoid", "feedback": True, "max_genes": 3},
}


@pytest.mark.parametrize("case", CROSSES)
def test_two_wirings_cross_as_coins_say(case):
    network = CROSSES[case]
    parents = [{gene: dict(inputs) for gene, inputs in parent.items()} for parent in (FIRST, SECOND)]
    for gene, levels in BASAL.items() if network else ():
        for parent, level in zip(parents, levels, strict=True):
            if level is not None:
                parent[gene]["basal"] = level
    settings = {
        "environment": {"factors": 2},
        "target": {"weights": {"TF0": 1.0}},
        "network": {"max_fan_in": 2, "max_depth": 3, "max_weight": 2.0, "start": parents[0], **network},
        "population": {"size": 20_000, "recombination": 1.0},
        **({"time": {"steps": 4}, "selection": {"samples": 1}} if case == "feedback" else {}),
    }

    def children(changes):
        organisms, filled = hybrids(overridden(settings, changes), parents[1])
        kinds = [reference_population.genotype(graph) for graph, _ in organisms]
        kept = [reference.viable(graph.copy(), filled["network"]) for graph, _ in organisms]
        assert len(set(kinds)) == len(kinds) and [*map(reference_population.genotype, kept)] == kinds
        counts = [count for _, count in organisms]
        return pd.Series(np.repeat([*map(hash, kinds), 0], [*counts, 20_000 - sum(counts)])), filled

    found, filled = children({})
    world, rng = reference.world_of(filled), np.random.default_rng(0)
    graphs = [reference.founder(overridden(filled, {"network.start": parent}), world) for parent in parents]
    couples = ([reference.pick(rng, graphs) for _ in range(2)] for _ in range(2000))
    crossed = (reference_population.recombinant(*couple, rng, filled["network"]) for couple in couples)
    expected = pd.Series([0 if child is None else hash(reference_population.genotype(child)) for child in crossed])
    assert (expected == 0).any() and set(expected) <= set(found)
    assert categories_p(expected, found) > SIGNIFICANCE
    assert categories_p(expected, children({"population.recombination": 0.75})[0]) < SIGNIFICANCE


@pytest.mark.parametrize(("size", "recombination"), [(10**5, 0.6), (2 * 10**6, 0.05)])
def test_linkage_decays_by_half_the_rate_of_recombination(size, recombination):
    # 60 edges need more coins than one random number gives, but only the first and the last differ.
    start = {f"TF{i}": 0.5 for i in range(60)}
    settings = {"environment": {"factors": 60}, "target": {"weights": {"TF0": 1.0}}, "network": {"start": start}}
    settings["population"] = {"size": size, "recombination": recombination}
    organisms, _ = hybrids(settings, start | {"TF0": 1.0, "TF48": 1.0}, generations=3)
    mixed = [count for graph, count in organisms if graph["TF0"]["output"] != graph["TF48"]["output"]]
    assert len(organisms) == 4
    assert sum(mixed) / size == pytest.approx((1 - (1 - recombination / 2) ** 3) / 2, rel=0.02)


def island_diversities(size, demes, migration, mutation_rate, generations):
    """Within demes and over all, from the chances that two different organisms are alike at home and apart."""
    stays = (1 - migration) ** 2 + migration**2 / (demes - 1)
    meets, home, apart = (1 - stays) / (demes - 1), 1.0, 1.0
    for _ in range(generations):
        together = 1 / size + (1 - 1 / size) * home
        home, apart = ((1 - mutation_rate) ** 2 * (same * together + (1 - same) * apart) for same in (stays, meets))
    together = 1 / size + (1 - 1 / size) * home
    return 1 - together, 1 - (together + (demes - 1) * apart) / demes


@pytest.mark.parametrize(("size", "demes", "migration"), [(20, 5, 0.02), (60, 3, 0.3)])
def test_neutral_demes_follow_the_island_model(size, demes, migration):
    settings = scenario(1500, 60, size=size, demes=demes, migration=migration, mutation_rate=0.01, strength=0.0)
    last = last_rows(settings)
    within, overall = island_diversities(size, demes, migration, 0.01, 60)
    assert max(z_score(last.deme_diversity, within), z_score(last.diversity, overall)) < 4
    gaps = last.diversity - last.deme_diversity
    wrong = island_diversities(size, demes, migration / 2, 0.01, 60)
    assert z_score(gaps, overall - within) < 4 < z_score(gaps, wrong[1] - wrong[0])


@pytest.mark.parametrize(("recombination", "loci"), [(0.0, 1), (1.0, 10)])
def test_the_measure_fst_is_that_of_the_island_model(recombination, loci):
    population = {"size": 20, "demes": 5, "migration": 0.02, "recombination": recombination}
    settings = scenario(10 if recombination else 40, 2000, mutation_rate=0.01 * loci, strength=0.0, **population)
    fst = transnet.run(settings | {"seed": 1, "epsilon": "none", "measures": ["fst"]}).replicates.fst
    right, wrong = (1 - np.divide(*island_diversities(20, 5, migration, 0.01, 2000)) for migration in (0.02, 0.016))
    assert z_score(fst, right) < 4 < z_score(fst, wrong)


# Each case: its population, and a fault that the test must notice.
SLIM_CASES = {
    "sex": ({"size": 300, "recombination": 0.5}, {"population.recombination": 0.0}),
    "demes": ({"size": 60, "demes": 5, "migration": 0.01}, {"population.migration": 0.1}),
    "both": ({"size": 60, "demes": 5, "migration": 0.01, "recombination": 0.5}, {"population.recombination": 0.1}),
}


@pytest.mark.skipif(not SLIM, reason=NO_SLIM)
@pytest.mark.parametrize("runs", [30, pytest.param(400, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", SLIM_CASES)
def test_the_engine_agrees_with_slim_and_a_wrong_one_does_not(case, runs):
    population, fault = SLIM_CASES[case]
    settings = scenario(5 * runs, 150, mutation_rate=0.03, **population)
    expected = pd.DataFrame([run_slim(settings, seed, with_diversity=True) for seed in range(1, runs + 1)])

    def agreement(changes):
        last = last_rows(settings, changes)
        names = [name for name in expected if name in last]
        return min(stats.ks_2samp(expected[name], last[name]).pvalue for name in names) * len(names)

    assert agreement({}) > SIGNIFICANCE > agreement(fault)


EVOLVING = {
    "seed": 2,
    "replicates": 1,
    "generations": 60,
    "epsilon": "none",
    "environment": {"factors": 6},
    "target": {"weights": {"TF0": 1.0, "TF1": -0.6, "TF4": 0.8}},
    "network": {"max_fan_in": 3, "max_depth": 2},
    "population": {"size": 40, "mutation_rate": 0.2, "demes": 3, "migration": 0.02, "recombination": 0.7},
}


def differences(organisms):
    """The mean number of edges in which two differ."""
    weights = [{(u, v): weight for u, v, weight in graph.edges(data="weight")} for graph in organisms]
    return np.mean([sum(a.get(edge) != b.get(edge) for edge in {*a, *b}) for a in weights for b in weights])


@pytest.mark.parametrize("model", MODELS)
def test_history_describes_the_demes_that_observers_see(model):
    seen = {}
    observer = transnet.Observer(lambda now: seen.update({now.generation: (now.organisms, now.demes)}), every=20)
    result = transnet.run(overridden(EVOLVING, {"population.model": model}), observers=[observer])
    world, history = reference.World(result.scenario), result.history.set_index("generation")
    assert history.clones[[20, 40, 60]].max() > 3
    assert history.fst[:1].isna().all() and history.fixations.isna().all()
    for generation in (20, 40, 60):
        organisms, demes = seen[generation]
        listed = [[graph for graph, count in deme for _ in range(count)] for deme in demes]
        everyone, row = [graph for deme in listed for graph in deme], history.loc[generation]
        assert all(len(deme) <= 40 if model == "wright-fisher" else len(deme) == 40 for deme in listed)
        counts = Counter(map(reference_population.genotype, everyone))
        assert counts == {reference_population.genotype(graph): count for graph, count in organisms}
        assert row.clones == len(counts) and row.loss == pytest.approx(np.mean([*map(world.loss, everyone)]))
        within = np.average([*map(reference_population.diversity, listed)], weights=[*map(len, listed)])
        assert row.deme_diversity == pytest.approx(within)
        within, overall = np.average([*map(differences, listed)], weights=[*map(len, listed)]), differences(everyone)
        assert row.fst == pytest.approx(1 - within / overall if overall else np.nan, nan_ok=True)


def test_the_line_of_descent_and_the_muller_plot_follow_first_parents():
    result = transnet.run(overridden(EVOLVING, {"generations": 200, "population.size": 400}))
    line, world = result.descent(networks=True), reference.World(result.scenario)
    assert "recombination" in set(line.mutation) & set(result.history.mutation)
    assert line.loss.tolist() == pytest.approx([world.loss(graph) for graph in line.network])
    assert reference_population.genotype(line.network.iloc[-1]) == reference_population.genotype(result.network())
    assert "first parent" in result.plot.muller().axes[0].get_title("left")
    assert "died out" not in " ".join(answer(result))


@pytest.mark.parametrize("model", MODELS)
def test_rates_can_change_and_such_a_run_resumes_exactly(model, tmp_path, monkeypatch):
    monkeypatch.setattr(transnet.Result, "publish", lambda *_, **__: None)
    changes = [
        {"at": 20, "population": {"recombination": 1.0, "migration": 0.5, "size": 25}},
        {"at": 40, "population": {"recombination": 0.0, "migration": 0.0}},
    ]
    settings = overridden(EVOLVING, {"population.model": model, "changes": changes, "population.recombination": 0.0})
    history = transnet.run(settings | {"population": settings["population"] | {"migration": 0.0}}).history
    assert history.fixations[:20].notna().all() and history.fixations[20:].isna().all()
    assert history.fst[25:40].mean() < min(history.fst[10:20].mean(), history.fst[50:].mean())
    transnet.run(settings | {"generations": 45}, out=tmp_path)
    resumed = transnet.resume(tmp_path, {"generations": 60})
    pd.testing.assert_frame_equal(resumed.history, transnet.run(settings).history, check_exact=True)


@pytest.mark.parametrize("model", MODELS[:2])
def test_a_deme_breeds_however_far_behind_the_others_it_is(model):
    changes = {"population.model": model, "population.strength": 1e308, "population.migration": 0.0}
    sizes = []
    observer = transnet.Observer(lambda now: sizes.extend(sum(count for _, count in deme) for deme in now.demes), 30)
    history = transnet.run(overridden(EVOLVING, changes), observers=[observer]).history
    assert min(sizes) > 20 and history.loss.iloc[-1] < history.loss[0] / 2


PLUGINS = {
    "loss": lambda predicted, ideal: np.abs(predicted - ideal),
    "mutator": lambda parent, rng, count: [_with_edge(parent, rng) for _ in range(count)],
}


def _with_edge(parent, rng):
    child = parent.copy()
    child.add_edge(f"TF{rng.choice([0, 1, 4])}", "output", weight=rng.uniform(-1, 1))
    return child


@pytest.mark.parametrize("name", PLUGINS)
def test_plugins_work_with_sex_and_demes(name):
    history = transnet.run(overridden(EVOLVING, {"generations": 30}), **{name: PLUGINS[name]}).history
    assert "recombination" in set(history.mutation) and history.loss.iloc[-1] < history.loss[0] / 2
