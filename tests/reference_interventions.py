"""Changes of size and of rates, and newcomers, in the literal population. It shares no code with the engine."""

import reference


def intervene(demes, change, rng, scenario, world):
    """Each deme is a list of graphs. Returns the demes as they are after one of a scenario's changes."""
    if size := change.get("population", {}).get("size"):
        demes = [[deme[rng.integers(len(deme))] for _ in range(size)] if deme else [] for deme in demes]
    if newcomers := change.get("introduce"):
        graph = reference.founder(
            {**scenario, "network": scenario["network"] | {"start": newcomers["organism"]}}, world
        )
        places = [(number, place) for number, deme in enumerate(demes) for place in range(len(deme))]
        demes = [list(deme) for deme in demes]
        for chosen in rng.permutation(len(places))[: newcomers["count"]]:
            number, place = places[chosen]
            demes[number][place] = graph
    return demes
