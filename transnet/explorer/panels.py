"""What a page shows of one run. Each panel is worked out again only when what it shows has changed."""

import functools
import time
from collections.abc import Callable, Hashable
from typing import Any

import networkx as nx
import numpy as np

from transnet.analysis.bounds import Floor, floor_in
from transnet.analysis.floor import FAILURES, judged
from transnet.analysis.neutrality import Neutrality
from transnet.compiled.struct import Ints
from transnet.evaluators.interface import LETHAL_LOSS
from transnet.explorer.controls import in_words
from transnet.explorer.side import Side
from transnet.model.genotype import BASAL, Edges
from transnet.model.mutation import MUTATIONS
from transnet.model.network import without_silent
from transnet.scenario.features import Features, Genes
from transnet.scenario.schedule import World
from transnet.view.mutations import cause, differences
from transnet.view.network.layout import layout
from transnet.view.network.svg import network_svg
from transnet.view.plot.muller import muller_bands
from transnet.view.report.behaviour import behaviour_data
from transnet.view.report.film import weights_of
from transnet.view.report.player import muller_data
from transnet.view.style import printable
from transnet.wording import counted, listed, rounded

Part = tuple[str, ...]
"""A gene or a factor, or a regulator and the gene that it regulates."""

_MOST_CLONES, _MOST_CENSUSES = 60, 150
_MOST_EVENTS = 50
_MOST_FADED = 8  # fixed genes. With more, the silent ones would bury the circuit, and are left out
_PATIENCE = 12  # in play, a panel that took long waits so many times as long before it is redone
_QUICK_SECONDS = 0.004


class Panels:
    def __init__(self, side: Side) -> None:
        self.side = side
        self.knocked: list[Part] = []
        self._present = side.simulation.present()
        self._made: dict[str, tuple[Hashable, float, Any]] = {}  # of what, until when it will do, and the panel
        self._floor = functools.cache(self._floor_in)
        self._wiring: Hashable = None
        self._told: tuple[int, Any, str] = 0, None, "The founder."

    def knock(self, part: Part) -> None:
        """Knock a part out, or put it back. Evolution does not see it."""
        others = [each for each in self.knocked if each != part]
        self.knocked = others if part in self.knocked else [*others, part]

    def show(self, is_hurried: bool) -> dict[str, Any]:
        """In a hurry, slow panels may be a moment old."""
        side, organism = self.side, self.side.simulation.organism
        cut, world = self._cut(organism), side.world
        state = organism.tobytes(), world

        def panel(name: str, subject: Hashable, make: Callable[[], Any]) -> Any:
            made, started = self._made.get(name), time.perf_counter()
            if not made or (made[0] != subject and not (is_hurried and started < made[1])):
                content, now = make(), time.perf_counter()
                wait = min(_PATIENCE * max(now - started - _QUICK_SECONDS, 0), 2.0)
                made = self._made[name] = subject, now + wait, content
            return made[2]

        damaged, losses = organism.copy(), None
        damaged[cut, 2] = 0.0
        if len(cut) or side.moment > side.generation:
            losses = self._present.assay_for(organism, world).losses([organism, damaged])
        loss = side.curve[-1][1] if side.moment == side.generation or losses is None else losses[0]
        network = panel("network", state, lambda: self._network(organism))
        if self._made["network"][0] == state:
            self._told = side.generation, *self._told[1:]
        latest, population = side.simulation.latest, side.population
        facts = {
            "Generation": f"{side.generation:,}",
            "Loss": rounded(loss),
            "Edges": rounded(latest["edges"]),
            "Depth": rounded(latest["depth"]),
        }
        if side.experiment.scenario.development:
            del facts["Depth"]
        if population and (first := side.experiment.scenario.population):
            sizes = dict.fromkeys([side.schedule.population_at(side.generation, first).organisms, population.organisms])
            facts |= {"Organisms": " → ".join(f"{size:,}" for size in sizes), "Clones": rounded(latest["clones"])}
        return {
            "values": dict(side.values),
            "start": {key: value for key, value in side.course.items() if key != "generation"},
            "generation": side.course["generation"],
            "controls": panel("controls", (world, repr(population)), side.controls),
            "acts": panel("acts", world, side.offers),
            "facts": facts,
            "status": self._status(),
            "events": side.events[-_MOST_EVENTS:],
            **network,
            "computed": panel(
                "computed", (state, cut.tobytes()), lambda: behaviour_data(self._present, 0, organism, world, damaged)
            ),
            "clones": population and panel("clones", side.generation, self._clones),
            "knocked": self.knocked,
            "knockout": self._knockout(*losses) if losses is not None and len(cut) else "",
            "floor": floor.loss if (floor := self._floor(world)).bound or floor.is_exact else None,
        }

    def _floor_in(self, world: World) -> Floor:
        """A search among a table's columns is slow, and is made only if a verdict hangs on it."""
        experiment = self.side.experiment
        return floor_in(experiment.task(world, [0]), has_table=experiment.scenario.epsilon is not None)

    def _status(self) -> dict[str, str]:
        side = self.side
        epsilon = side.experiment.scenario.epsilon
        if side.simulation.is_extinct:
            return {"kind": "bad", "text": "Extinct: no offspring was good enough to survive."}
        if side.goal_at is not None and epsilon is not None:
            text = f"Reached the goal in generation {side.goal_at:,}" if side.goal_at else "The founder met the goal"
            if side.changed_at:
                text += f" ({counted(side.goal_at - side.changed_at + 1, 'generation')} in the new world)"
            if side.curve[-1][1] > epsilon:
                return {"kind": "", "text": f"{text}, but the loss has risen again."}
            if side.experiment.scenario.network.noise:
                text += f". With noise the goal is a loss of {rounded(epsilon)}"
            if Features.of(side.experiment.scenario).has_idle_noise:
                text += ". In one layer, noise adds the same to every network's loss, so it favours none"
            return {"kind": "good", "text": f"{text}."}
        if epsilon is None:
            return {"kind": "", "text": "Its time is up." if side.is_resting else "No goal is set: lower is better."}
        floor, is_met = self._floor(side.world), side.world in side.met_worlds
        found = judged([floor], [is_met], epsilon, lambda _: side.experiment.task(side.world, [0]))
        reason = in_words(found.reason)
        if found.verdict == "no":
            text = f"The target {found.label}: {reason}. No loss can be below {rounded(floor.loss)}."
            is_derived = "network.max_weight" in side.experiment.derived
            if is_derived and "network.max_weight" in found.reason and side.values != side.first_values:
                text += " That limit was derived from the first target: raise it under “More constraints”, or restart."
            return {"kind": "bad", "text": text}
        if side.is_resting:
            return {"kind": "", "text": f"Its time is up ({FAILURES[found.verdict]}): {reason}."}
        return {"kind": "", "text": f"The goal is a loss of {rounded(epsilon)}."}

    def _network(self, organism: Edges) -> dict[str, Any]:
        side = self.side
        whole = Neutrality(self._present, organism, 0, side.moment).graph()
        graph = without_silent(whole) if (Genes.of(side.experiment.scenario).fixed or 0) > _MOST_FADED else whole
        hidden = len(whole.edges) - len(graph.edges)
        if true := {gene: list(weights) for gene, weights in side.true_weights(side.world).items() if weights}:
            graph.graph["true_regulators"] = true
        if (wiring := (frozenset(graph.edges), repr(true))) != self._wiring:
            self._wiring, self._places = wiring, layout(graph)
        return {
            "network": str(network_svg(graph, positions=self._places, legend=True)),
            "edges": [list(map(printable, edge)) for edge in whole.edges],
            "undrawn": f"Not drawn: {counted(hidden, 'edge')} into silent genes, which reach no output." * bool(hidden),
            "story": self._story(graph),
        }

    def _story(self, graph: nx.DiGraph) -> str:
        """The latest difference between two networks that were shown."""
        (since, old, story), side, new = self._told, self.side, weights_of(graph)
        if old is not None and (did := "; ".join(differences(old, new))):
            mutation = int(side.simulation.latest["mutation"])
            is_one_step = since == side.generation - 1 and not side.population and mutation >= 0
            story = f"From generation {since:,} to {side.generation:,} it {did}."
            if is_one_step:
                story = f"In generation {side.generation:,} it {did}. {cause([MUTATIONS[mutation]])}".strip()
        self._told = side.generation, new, story
        return story

    def _cut(self, organism: Edges) -> Ints:
        """The rows that are knocked out. Parts that the organism no longer has are forgotten."""
        names, rows, kept = self.side.experiment.names, [], set()
        for row, (gene, regulator, _) in enumerate(organism.tolist() if self.knocked else ()):
            if regulator != BASAL:
                edge = printable(names.regulator(int(regulator))), printable(names.gene(int(gene)))
                if parts := {edge, edge[:1]} & set(self.knocked):
                    rows.append(row)
                    kept |= parts
        self.knocked = [part for part in self.knocked if part in kept]
        return np.array(rows, np.int64)

    def _knockout(self, whole: float, without: float) -> str:
        parts = listed(" → ".join(part) for part in self.knocked)
        if self.side.experiment.scenario.development and without >= LETHAL_LOSS:
            return f"Without {parts} it never settles, which is lethal. Intact, its loss is {rounded(whole)}."
        return f"Without {parts} the loss is {rounded(without)}. Intact, it is {rounded(whole)}."

    def _clones(self) -> dict[str, Any]:
        return muller_data(muller_bands(self.side.simulation.so_far(), 0, _MOST_CLONES, _MOST_CENSUSES))
