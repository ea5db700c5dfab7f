"""Every sentence of a run's answer, against figures worked out afresh from its history and networks."""

import math
import re
import statistics
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sentences.reading import WHO, N, Rules, count_of, near, random_scenario

import transnet
from transnet.results.estimates import Estimate
from transnet.view import answer as answers
from transnet.view.terminal import headline_figures

rules = Rules()
GOAL = rf"the goal, a loss of at most {N}"


class Facts:
    def __init__(self, result):
        self.result, self.scenario, self.table = result, result.scenario, result.replicates
        self.total, self.epsilon = len(self.table), self.scenario.get("epsilon")
        column = "commonest_loss" if "population" in self.scenario else "loss"
        self.losses = [rows[column].to_numpy() for _, rows in result.history.groupby("replicate")]
        self.dead = (self.table.outcome == "extinct").tolist()
        change, budget = (self.scenario.get("changes") or [{}])[0], self.scenario["generations"]
        every = change.get("every")
        times = list(range(every, budget + 1, every)) if every else [change["at"]] if change else []
        self.turns, self.late = [], []
        for i, losses in enumerate(self.losses):
            for at in (at for at in times if at < len(losses)):
                end = min(at + every if every else math.inf, len(losses)) - 1
                died = self.dead[i] and end == len(losses) - 1
                is_late = not died and (end == at or (every and at > every and end < at + every - 1))
                wait = self.first_within(losses[at : end + 1 - died]) + 1
                (self.late if is_late else self.turns).append((i, at, end, wait, died))
        self.solved = [
            self.first_within(losses[: len(losses) - dead]) for losses, dead in zip(self.losses, self.dead, strict=True)
        ]
        self.first_change = min((turn[1] for turn in self.turns + self.late), default=math.inf)
        self.last = [self.regulators(i) for i in range(self.total)]
        self.true = [set(result.target(i)["output"]) for i in range(self.total)]

    def first_within(self, losses):
        return next((g for g, loss in enumerate(losses) if self.epsilon != "none" and loss <= self.epsilon), math.inf)

    def regulators(self, replicate, generation=None, neutral=False):
        nodes = self.result.network(replicate, generation).nodes(data=True)
        return {node for node, keys in nodes if keys["role"] == "factor" and keys["neutral"] == neutral}

    def recovery_time(self):
        replicates = {turn[0] for turn in self.turns}
        return statistics.median(statistics.median(t[3] for t in self.turns if t[0] == i) for i in replicates)

    def fates(self):
        """How many survivors there are, and what they gained, kept and lost."""
        at = max((turn[1] for turn in self.turns), default=None)
        spans = [(i, at - 1, end) for i, time, end, _, died in self.turns if time == at and not died]
        spans = spans if at else [(i, 0, None) for i in range(self.total) if not self.dead[i]]
        fates = {"gained": Counter(), "kept": Counter(), "lost": Counter()}
        for i, before, end in spans:
            old, new = self.regulators(i, before), self.regulators(i, end)
            for fate, names in zip(fates, (new - old, new & old, old - new), strict=True):
                fates[fate].update(names)
        return len(spans), fates


@rules.add(
    rf"The target changed (?:at|{N} times, from) generation {N}(?: to {N})?, which left a (?:median )?loss of {N}"
)
def _(f, count, first, last, loss):
    times = sorted({turn[1] for turn in f.turns})
    assert near(count or "1", len(times)) and near(first, times[0]) and near(last or first, times[-1])
    assert near(loss, statistics.median(f.losses[i][at] for i, at, *_ in f.turns))


@rules.add(rf"{WHO} (w(?:as|ere) killed by|died before recovering from) the changes? at generations? (.*)")
def _(f, who, how, times):
    dead = [at for _, at, end, wait, died in f.turns if died and wait == math.inf and (at == end) == ("killed" in how)]
    assert count_of(who, f.total) == len(dead) and times.startswith(str(min(dead)))


@rules.add(rf"{WHO}(?: that met it)? then reached {GOAL}")
def _(f, who, epsilon):
    assert count_of(who, len(f.turns)) == sum(turn[3] < math.inf for turn in f.turns) and near(epsilon, f.epsilon)


@rules.add(rf"The networks reached {GOAL}, after {N} of the {N} changes that they met")
def _(f, epsilon, recovered, met):
    assert near(recovered, sum(turn[3] < math.inf for turn in f.turns)) and near(met, len(f.turns))


@rules.add(rf"Recovery took (?:a median of )?{N} generations?")
def _(f, time):
    assert near(time, f.recovery_time())


@rules.add(rf"The change at generation {N} came too near the end to count, .*")
def _(f, at):
    assert near(at, f.late[0][1])


@rules.add(r"(?:After the change at generation \S+|Compared with the founder,) (.*)")
def _(f, said):
    total, fates = f.fates()
    if means := re.fullmatch(rf"a .*network gained {N}, kept {N} and lost {N} of its regulators on average", said):
        assert all(
            near(mean, counts.total() / total) for mean, counts in zip(means.groups(), fates.values(), strict=True)
        )
        return
    for fate, counts in fates.items():
        part = re.search(rf"\b{fate} (TF[^;]*)", said)
        named = (
            {name: int(count or total) for name, count in re.findall(r"(TF\d)(?: \(in (\d+)\))?", part[1])}
            if part
            else {}
        )
        assert named == {name: count for name, count in counts.items() if 4 * count >= total}


@rules.add(
    rf"{WHO} (began within|had reached|reached) {GOAL}"
    rf"(?:, before the world changed|, in (?:a median of )?{N} generations?)?"
)
def _(f, who, verb, epsilon, time):
    solved = [time for time in f.solved if time < f.first_change]
    assert count_of(who, f.total) == len(solved) and near(epsilon, f.epsilon)
    assert verb != "began within" or set(solved) == {0}
    assert time is None or near(time, statistics.median(f.solved))


@rules.add(rf"The median time, over all {N}, is {N} generations?")
def _(f, total, time):
    assert near(total, f.total) and near(time, statistics.median(f.solved))


@rules.add(rf"{WHO} went extinct")
def _(f, who):
    assert count_of(who, f.total) == sum(f.dead)


@rules.add(rf"The (?:median )?loss ended at {N}(?: for the commonest genotype, and at {N} for the population's mean)?")
def _(f, loss, mean):
    assert near(loss, statistics.median(losses[-1] for losses in f.losses)) and near(
        mean or loss, f.table.loss.median()
    )


@rules.add(rf"The least loss that the constraints allow is (a median of )?{N}")
def _(f, median, floor):
    assert near(floor, f.table.floor.median()) and (median or f.table.floor.nunique() == 1)


@rules.add(r"The run ended at generation 0")
def _(f):
    assert max(map(len, f.losses)) == 1


@rules.add(rf"{WHO} ended with every true regulator(?: of \w+ last target)?")
def _(f, who):
    assert count_of(who, f.total) == sum(true <= last for true, last in zip(f.true, f.last, strict=True))


@rules.add(rf"No regulator is spurious|{WHO} had {N} spurious regulators?(?: between them)?")
def _(f, who, count):
    spurious = [len(last - true) for true, last in zip(f.true, f.last, strict=True)]
    assert (count_of(who, f.total) if who else 0) == np.count_nonzero(spurious) and near(count or "0", sum(spurious))


@rules.add(r"No network ended with a regulator( that matters)?")
def _(f, matters):
    assert not any(f.last) and bool(matters) == bool(f.table.edges.any())


@rules.add(r"(TF.*) ended as a regulator in (every|most) replicates?")
def _(f, names, where):
    counts = Counter(name for last in f.last for name in last)
    common = {name for name in counts if 2 * counts[name] > f.total}
    assert set(re.findall(r"TF\d", names)) == common and (where == "every") == all(counts[n] == f.total for n in common)


@rules.add(
    rf"Not counted: {N} neutral regulators?(?: in {N} of \S+ replicates)?(?: \((.*)\))?, where a knockout .* than {N}"
)
def _(f, count, replicates, names, least):
    neutral = [f.regulators(i, neutral=True) for i in range(f.total)]
    assert near(count, sum(map(len, neutral))) and near(replicates or "1", sum(map(bool, neutral)))
    assert names is None or set(re.findall(r"TF\d", names)) == set().union(*neutral)
    for i in range(f.total):  # the factors are independent, so a knockout's effect is known from net weights
        graph, true = f.result.network(i), f.result.target(i)["output"]
        for name in neutral[i] | f.last[i]:
            paths = nx.all_simple_edge_paths(graph, name, "output")
            weight = sum(math.prod(graph.edges[edge]["weight"] for edge in path) for path in paths)
            effect = abs(true.get(name, 0) ** 2 - (true.get(name, 0) - weight) ** 2)
            assert near(least, effect) or (effect < float(least)) == (name in neutral[i])


def check(seed):
    result = transnet.run(random_scenario(seed))
    facts, figures = Facts(result), headline_figures(result)
    rules.check(facts, " ".join(answers.answer(result)))
    if "Changes" in figures:
        assert figures["Changes"] == f"recovered from {sum(t[3] < math.inf for t in facts.turns)} of {len(facts.turns)}"
    for label, time in (("To recover", facts.recovery_time), ("To success", lambda: statistics.median(facts.solved))):
        if label in figures:
            assert "did not" in figures[label] if time() == math.inf else near(figures[label].split()[-2], time())
    spurious = statistics.mean(len(last - true) for true, last in zip(facts.true, facts.last, strict=True))
    assert near(re.search(rf"{N} spurious", figures["Regulators"])[1], spurious)


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 1000), marks=pytest.mark.slow)])
def test_every_sentence_agrees_with_the_history(seeds):
    for seed in seeds:
        check(seed)
    assert len(seeds) < 100 or not rules.unused()


def test_the_check_catches_a_median_over_the_finished_alone(monkeypatch):
    monkeypatch.setattr(answers, "estimate", lambda run, _: Estimate(run.replicates.solved_at.median()))
    with pytest.raises(AssertionError, match="median time"):
        for seed in range(200):
            check(seed)


@pytest.mark.parametrize("settings", [{"loss": lambda predicted, ideal: np.abs(predicted - ideal)}, {}])
def test_the_variance_explained_is_r2_whatever_the_loss(settings):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(60, 3)), columns=["a", "b", "noise"])
    table = table.assign(y=table.a + 0.6 * table.pop("noise"))
    scenario = {"seed": 1, "replicates": 1, "generations": 5, "folds": 0, "environment": {"table": table}}
    result = transnet.run(scenario | {"target": {"column": "y"}}, **settings)
    scaled = (table - table.mean()) / table.std(ddof=0)
    predicted = sum(weight * scaled[name] for name, _, weight in result.network().edges(data="weight"))
    assert f"explains {1 - ((scaled.y - predicted) ** 2).mean():.1%} of the variance" in answers.answer(result)[0]
