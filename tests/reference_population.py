"""Populations, slowly and literally: a list of organisms, each a graph. It shares no code with the engine."""

import itertools
import os
from collections import Counter

import networkx as nx
import numpy as np
import reference

_SERIAL = itertools.count()


def birth(parent, rng, scenario, world):
    """A copy of `parent`, perhaps mutated, or None if it is lethal. Each graph lists the mutations behind it."""
    if rng.random() >= scenario["population"]["mutation_rate"]:
        return parent
    ((kind, child),) = reference.brood(parent, rng, scenario, world.factors, 1)
    if child is reference.LETHAL or kind == "identical":
        return None if child is reference.LETHAL else parent
    child = nx.relabel_nodes(child, {"h1": f"new{next(_SERIAL)}"}) if "h1" in child else child
    child.graph["mutations"] = (*parent.graph.get("mutations", ()), next(_SERIAL))
    return child


def generation(organisms, rng, scenario, world):
    selection, population = scenario["selection"], scenario["population"]
    sample, size, scores = world.sample(rng, selection["samples"]), population["size"], {None: np.inf}

    def score(graph):
        if graph not in scores:
            cost = selection["edge_cost"] * len(graph.edges) + selection["depth_cost"] * reference.depth(
                graph, scenario["network"]
            )
            scores[graph] = round(world.loss(graph, sample) + cost, 10)
        return scores[graph]

    def by_fitness(count):
        fitness = np.exp(-population["strength"] * np.array([score(graph) for graph in organisms]))
        return [organisms[i] for i in rng.choice(len(organisms), count, p=fitness / fitness.sum())]

    if population["model"] == "wright-fisher":
        children = [birth(parent, rng, scenario, world) for parent in by_fitness(size)]
        return [child for child in children if child is not None]
    if population["model"] == "moran":
        organisms = list(organisms)
        for _ in range(size):
            if (child := birth(by_fitness(1)[0], rng, scenario, world)) is not None:
                organisms[rng.integers(size)] = child
        return organisms
    entrants, winners = organisms + [birth(parent, rng, scenario, world) for parent in organisms], []
    while len(winners) < size:
        if (winner := min((entrants[i] for i in rng.integers(2 * size, size=4)), key=score)) is not None:
            winners.append(winner)
    return winners


def evolve(scenario, world, rng):
    """The last row of history of one population."""
    organisms, is_extinct = [reference.founder(scenario, world)] * scenario["population"]["size"], False
    for _ in range(scenario["generations"]):
        children = generation(organisms, rng, scenario, world)
        if is_extinct := not children:
            break
        organisms = children
    losses = {graph: world.loss(graph) for graph in set(organisms)}
    counts = np.array(
        list(
            Counter(
                frozenset([*graph.edges(data="weight"), *graph.nodes(data="basal")]) for graph in organisms
            ).values()
        )
    )
    return {
        "is_extinct": is_extinct,
        "loss": np.mean([losses[graph] for graph in organisms]),
        "best_loss": min(losses.values()),
        "clones": len(counts),
        "diversity": 1 - np.sum((counts / counts.sum()) ** 2),
        "fixations": len(os.path.commonprefix([graph.graph.get("mutations", ()) for graph in organisms])),
    }
