"""Floors under constraints: the known answers, and a search of all tiny networks."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import transnet
from transnet.analysis.bounds import floor_in
from transnet.runs.prepare import prepare
from transnet.scenario.schedule import World
from transnet.scenario.source import read_settings

NAMES = list("abc")
LEVELS = np.array(list(itertools.product([-1.0, 1.0], repeat=3))).T
TARGETS = {
    "a xor b": lambda a, b, c: -a * b,
    "a and not b": lambda a, b, c: np.minimum(a, -b),
    "a and b": lambda a, b, c: np.minimum(a, b),
    "not (a or b or c)": lambda a, b, c: -np.maximum(a, np.maximum(b, c)),
    "a and b or c and not a": lambda a, b, c: np.where(a > 0, b, c),
    "count(a, b, c) >= 2": lambda a, b, c: np.sign(a + b + c),
}
WEIGHTS = {"a": 1.0, "b": -0.8, "c": 0.6, "d": -0.4}


def scenario(target, network, factors=NAMES, **more):
    is_formula = isinstance(target, str)
    environment = {"factors": list(factors)} | ({"kind": "binary"} if is_formula else {})
    target = {"formula": target} if is_formula else {"weights": target}
    return {"seed": 1, "replicates": 1, "environment": environment, "target": target, "network": network} | more


def floor_of(settings):
    return floor_in(prepare(read_settings(settings)).task(World(), [0]))


def least_loss(ideal, network, weights, basals):
    """Of every network with these weights and basal levels, on three binary factors, that keeps to `network`."""
    gate, signs, allowed = network.get("gate", "linear"), network.get("signs"), network.get("allowed", {})
    weights = [each for each in weights if each * {"activating": 1, "repressing": -1}.get(signs, 0) >= 0]
    most = network.get("genes", sum(network.get("layers", [])) or network.get("max_genes"))
    is_fixed, least = "max_genes" not in network, math.inf

    def genes(name, known, before):
        """The levels and the signs of the edges of each different gene."""
        readable = [each in allowed.get(name, before) for each in [*NAMES, "h1", "h2", "h3"][: len(known)]]
        choices = np.array(list(itertools.product(*([0, *weights] if each else [0] for each in readable), basals)))
        choices = choices[np.count_nonzero(choices[:, :-1], axis=1) <= network["max_fan_in"]]
        edges = np.sign(choices[:, :-1])
        given, on, count = choices[:, :-1] @ known + choices[:, -1:], -edges @ (known > 0), -edges.sum(1)[:, None]
        is_on = {"threshold": given > 0, "nand": (on < count) | (count == 0), "nor": on == 0}
        both = np.unique(np.hstack([2.0 * is_on[gate] - 1 if gate in is_on else given, edges]), axis=0)
        return both[:, :8], np.pad(both[:, 8:], ((0, 0), (0, 6 - len(known))))

    def search(known, depths, wiring):
        nonlocal least
        made, everything = len(known) - 3, [*NAMES, "h1", "h2", "h3"]
        levels, edges = genes("output", known, everything[3:] if "layers" in network else everything)
        up, down = ((edges == sign) + sum(each == sign for each in wiring) for sign in (1, -1))
        is_kept = (np.abs(edges[:, : len(known)]) * depths).max(axis=1) < network["max_depth"]
        is_kept &= (up + down).sum(axis=1) <= network.get("max_edges", 99)
        is_kept &= (up + down).max(axis=1) <= network.get("max_fan_out", 99)
        is_kept &= ~(up * down).any(axis=1) if signs == "by-regulator" else True
        least = min(least, ((levels - ideal) ** 2).mean(axis=1)[is_kept].min(initial=math.inf))
        if made < most:
            for level, own in zip(*genes(f"h{made + 1}", known, everything), strict=True):
                if own.any() or is_fixed:
                    depth = max((depths[i] + 1 for i in np.flatnonzero(own)), default=0)
                    search(np.vstack([known, level]), [*depths, depth], [*wiring, own])

    search(LEVELS, [0, 0, 0], [])
    return least


def random_case(rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    gate = pick("threshold", "threshold", "nand", "nor", "linear")
    network = {"gate": gate, "max_fan_in": pick(1, 2, 2, 3), "max_depth": pick(1, 2, 3)}
    count = pick(0, 1, 2) if gate in ("nand", "nor") else pick(0, 1)
    network |= pick({"max_genes": count}, {"genes": count}, {"genes": count}, {"layers": [1], "max_depth": 2})
    network["max_depth"] += network["max_depth"] == 1 and bool(network.get("genes"))
    if gate in ("nand", "nor"):
        weights, basals = [-1], [0]
    else:  # these weights make every threshold function of three regulators
        weights, basals = [-2, -1, 1, 2], list(range(-7, 8))
        if gate == "linear" or rng.random() < 0.5:
            weights, basals = pick([-1, 1], [-2, 1], [-1, 0.5]), pick([0], [-1, 0, 1], [-1, 1])
            network |= {"weight_values": weights, "basal_values": basals}
        network |= pick({}, *({"signs": each} for each in ("activating", "repressing", "by-regulator")))
    network |= pick({}, {}, {"max_edges": pick(1, 2, 3, 4) + ("layers" in network)}) | pick({}, {}, {"max_fan_out": 1})
    lists = [{"output": ["a", "c"]}] * ("layers" not in network)
    lists += [{"h1": ["b", "c"]}, {"output": ["h1"], "h1": ["a", "b"]}] * bool(
        network.get("genes") or "layers" in network
    )
    network |= pick({}, {}, {"allowed": pick(*lists)})
    if gate == "linear":
        true = pick({"a": 1.0, "b": -1.0}, {"a": 0.8, "b": -1.6, "c": 0.4}, {"a": 1.0, "b": 1.0, "c": 1.0})
        settings = scenario(true, network) | {"environment": {"kind": "binary", "factors": NAMES}}
        return settings, np.array([true.get(name, 0) for name in NAMES]) @ LEVELS, weights, basals
    formula = pick(*TARGETS)
    rates = {"add": 1} | ({"recruit": 1} if "max_genes" in network else {})  # which keeps NAND genes from being fixed
    return scenario(formula, network, mutation={"rates": rates}), TARGETS[formula](*LEVELS), weights, basals


@pytest.mark.parametrize("seeds", [range(120), pytest.param(range(120, 1500), marks=pytest.mark.slow)])
def test_a_search_of_all_tiny_networks_lies_between_the_bound_and_what_was_built(seeds):
    exact = 0
    for seed in seeds:
        settings, ideal, weights, basals = random_case(np.random.default_rng(seed))
        floor, least = floor_of(settings), least_loss(ideal, settings["network"], weights, basals)
        assert floor.bound - 1e-9 <= least <= floor.reached + 1e-9, (seed, settings)
        exact += floor.is_exact
    assert exact > len(seeds) / 3  # they are tight enough for a wrong one to show


@pytest.mark.parametrize(
    ("network", "floor"),
    [
        ({"signs": "activating"}, 0.64 + 0.16),
        ({"signs": "activating", "max_fan_in": 2, "max_depth": 3}, 0.64 + 0.16),
        ({"signs": "activating", "max_fan_in": 1}, 0.64 + 0.36 + 0.16),
        ({"signs": "repressing"}, 1 + 0.36),
        ({"signs": "by-regulator"}, 0),
        ({"weight_values": [-1, 1]}, 0.04 + 0.16 + 0.16),
        ({"weight_values": [-0.8, 0.2], "max_fan_in": 1}, 1 + 0.36 + 0.16),  # b gains 0.64, and a only 0.36
        ({"max_edges": 2}, 0.36 + 0.16),
        ({"max_edges": 4, "max_fan_in": 2, "max_depth": 3}, 0.16),  # a third factor takes a gene, and its edge
        ({"max_edges": 6, "max_fan_in": 2, "max_depth": 3}, 0),
        ({"allowed": {"output": ["b", "c"]}}, 1 + 0.16),
        ({"allowed": {"output": ["b", "c"]}, "max_depth": 2}, 1 + 0.16),
        ({"genes": 1, "max_fan_in": 2, "max_depth": 2}, 0.16),
    ],
)
def test_the_known_floors_of_linear_genes(network, floor):
    found = floor_of(scenario(WEIGHTS, {"max_fan_in": 4, "max_depth": 1} | network, WEIGHTS))
    assert found.bound == pytest.approx(floor) and found.is_exact


@pytest.mark.parametrize("depth", [1, 3])
def test_activation_alone_cannot_give_a_and_not_b(depth):
    def floor(gate, signs="activating"):
        return floor_of(scenario("a and not b", {"gate": gate, "signs": signs, "max_depth": depth, "max_weight": 20.0}))

    assert floor("threshold").bound == pytest.approx(1) and floor("threshold").is_exact
    assert floor("sigmoid").bound == pytest.approx(0.5)
    assert floor("threshold", "repressing").bound == pytest.approx(1 if depth == 1 else 0)


@pytest.mark.parametrize(
    ("formula", "gate", "least"), [("a xor b", "nand", 4), ("a xor b", "nor", 5), ("count(a, b, c) >= 2", "nand", 6)]
)
def test_one_gate_fewer_than_the_known_least_is_ruled_out(formula, gate, least):
    fewer, enough = (floor_of(scenario(formula, {"gate": gate, "max_genes": least - less})) for less in (2, 1))
    assert fewer.bound > 0 and enough.bound == 0 and (enough.reached == 0 or least == 6)


def test_nothing_is_built_around_a_frozen_edge():
    network = {"start": {"output": {"d": 1.0}}, "frozen": [["d", "output"]], "max_depth": 1}
    assert floor_of(scenario({"a": 1.0}, network, WEIGHTS)).reached >= 1


@pytest.mark.parametrize(
    ("target", "network", "advice"),
    [
        (
            "a and not b",
            {"gate": "sigmoid", "signs": "activating", "max_depth": 2},
            "needs that. Remove network.signs.",
        ),
        ("a and b", {"gate": "sigmoid", "signs": "repressing", "max_depth": 1}, "or raise network.max_depth to 2."),
        ("a xor b", {"gate": "nand", "genes": 2}, "Raise network.genes to 3 or more."),
        ("a xor b", {"gate": "nor", "max_genes": 3}, "Raise network.max_genes to 4 or more."),
        (WEIGHTS, {"max_edges": 2}, "Raise network.max_edges."),
        (WEIGHTS, {"max_edges": 9, "weight_values": [-1, 1], "max_depth": 1}, "Give more values, or raise epsilon."),
        (WEIGHTS, {"allowed": {"output": ["a"]}}, "List more regulators there, or raise epsilon."),
    ],
)
def test_advice_names_the_constraint_and_no_other_cause(target, network, advice):
    result = transnet.run(scenario(target, network, WEIGHTS, generations=0))
    (given,) = result.advice
    assert result.representability.verdict == "no" and given.endswith(advice)


@pytest.mark.parametrize("allowed", [["b", "c"], []])
def test_the_regressions_and_the_floor_keep_to_the_allowed_regulators(allowed):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(80, 4)), columns=list("abcd"))
    table["y"] = 2 * table.a + table.b + 0.5 * table.c
    network = {"allowed": {"y": allowed}, "max_fan_in": 3}
    settings = {"seed": 1, "replicates": 1, "environment": {"table": table}, "target": {"column": "y"}}
    result = transnet.run(settings | {"network": network, "generations": 20})
    design = table[allowed].assign(constant=1.0)
    left = (table.y - design @ np.linalg.lstsq(design, table.y)[0]).var() / table.y.var()
    scores = result.scores.set_index("method")
    assert scores.r2[["pursuit regression", "best subset"]].tolist() == pytest.approx([1 - left] * 2, abs=1e-9)
    assert scores.r2.max() <= 1 - left + 1e-6 and scores.regulators.max() <= len(allowed)
    assert result.replicates.floor[0] == pytest.approx(left)


def random_run(rng):
    """With what the search lacks: sigmoid and product genes, two outputs, tables, and factors that correlate."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    network = {"max_fan_in": pick(2, 3), "max_depth": pick(1, 2, 3)} | pick({}, {}, {"max_edges": pick(2, 4)})
    network |= pick({}, *({"signs": each} for each in ("activating", "repressing", "by-regulator")))
    network |= pick({}, {}, {"weight_values": [-1, 0.5, 1]}) | pick({}, {}, {"allowed": {"y": ["a", "c", "d"]}})
    network |= pick({}, {"genes": 2}) if network["max_depth"] > 1 else {}
    table = pd.DataFrame(rng.normal(size=(12, 4)) @ rng.normal(size=(4, 4)), columns=list(WEIGHTS))
    environment = pick({"table": table}, {"table": table, "smoothness": 0.7}, {"factors": list(WEIGHTS), "modules": 2})
    targets = [{"weights": WEIGHTS}, {"weights": {"a": -1.0, "d": 0.5}}]
    if rng.random() < 0.6:
        environment = {"kind": "binary", "factors": list(WEIGHTS), "chance_on": pick(0.5, 0.5, 0.2)}
        network |= {"gate": pick("linear", "sigmoid", "sigmoid", "threshold", "product")}
        targets = [{"formula": pick(*TARGETS, "a*b + 0.6*c")} for _ in range(2)]
    targets = [target | {"gene": gene} for target, gene in zip(targets, pick("y", "yz"), strict=False)]
    settings = {"seed": 1, "replicates": 3, "generations": 150, "mutation": {"offspring": 200}}
    return transnet.run(settings | {"environment": environment, "target": targets, "network": network})


@pytest.mark.parametrize("seeds", [range(60), pytest.param(range(60, 600), marks=pytest.mark.slow)])
def test_evolution_never_beats_a_floor(seeds):
    close = 0
    for seed in seeds:
        result = random_run(np.random.default_rng(seed))
        least, floor = result.history.loss.min(), result.replicates.floor[0]
        assert not least < floor * (1 - 1e-5) - 1e-6, seed
        close += least < 1.02 * floor
    assert close > len(seeds) / 6


@pytest.mark.parametrize(
    ("target", "network", "named"),
    [
        (WEIGHTS, {"start": {"d": 1}, "frozen": [["d", "output"]]}, "keeps to network.frozen"),
        ("a + 3", {"basal_values": [0, 1]}, "keeps to network.basal_values"),
        ("a xor b", {"gate": "nand", "max_fan_out": 1}, "keeps to network.max_fan_out"),
        ("a xor b", {"gate": "nand", "max_edges": 8, "genes": 30}, "Lower network.genes"),
    ],
)
def test_advice_suspects_a_constraint_that_no_floor_accounts_for(target, network, named):
    advice = " ".join(transnet.run(scenario(target, network, WEIGHTS, replicates=4, generations=100)).advice)
    assert named in advice and "No setting is clearly at fault" not in advice


def test_lineages_that_die_at_their_floor_are_not_told_to_breed_more():
    result = transnet.run(scenario("a and b", {"gate": "nand", "max_depth": 1}, "ab", replicates=4, generations=200))
    (advice,) = result.advice
    assert (result.replicates.outcome == "extinct").any() and "network.max_depth" in advice
