"""Every sentence and cell of a comparison, and a search's ranking, against the tables of replicates."""

import math
import random
import re
import statistics

import pytest
from sentences.reading import N, Rules, near, random_scenario

import transnet
from transnet.comparisons.answer import findings
from transnet.comparisons.view.grid import cell_words
from transnet.searches.view.summary import answer as search_answer

rules = Rules()
KEY = "network.max_fan_in"


class Facts:
    def __init__(self, comparison):
        self.scenario, self.summary = comparison.settings, comparison.summary.set_index(KEY)
        self.cells = dict(list(comparison.replicates.groupby(KEY)))
        self.epsilon = self.scenario["epsilon"]
        self.measure = comparison.measures[0]
        self.values = {size: self.average(size, comparison) for size in self.cells}
        self.known = {size: value for size, value in self.values.items() if math.isfinite(value)}

    def average(self, size, comparison):
        cell = self.cells[size]
        if self.measure == "recovery_time":
            changes = comparison.result({KEY: size}).changes.query("counted")
            waits = changes.recovery_time.fillna(math.inf).groupby(changes.replicate).median()
            return statistics.median(waits) if len(waits) else math.nan
        if self.measure == "generations":
            return math.nan if self.epsilon == "none" else statistics.median(cell.solved_at.fillna(math.inf))
        return cell.loss.median() if self.measure == "loss" else cell[self.measure].mean()

    def success(self, size):
        cell = self.cells[size]
        return (cell.outcome == "success").mean() if "changes" in self.scenario else cell.solved_at.notna().mean()

    def extinct(self, size):
        return (self.cells[size].outcome == "extinct").mean()

    def beyond(self, size):
        return self.epsilon != "none" and (self.cells[size].floor > self.epsilon).mean() > 0.5

    def failing(self):
        return [size for size in self.cells if self.success(size) <= 0.5]

    def interval(self, size):
        return self.summary.loc[size, [f"{self.measure}_low", f"{self.measure}_high"]].tolist()

    def part(self, one, other):
        (low, high), (other_low, other_high) = self.interval(one), self.interval(other)
        return high < other_low or other_high < low


@rules.add(r"The (?:median|mean) .*? (is|stays|rises|falls|goes|shows) (.*?)(; with fan-in limit = .*)?")
def _(f, verb, said, gaps):
    reasons = {int(size): gap.rpartition(", ")[2] for gap in (gaps or "").split(";") for size in re.findall(r"\d", gap)}
    assert sorted(reasons) == [size for size in f.values if size not in f.known]
    for size, why in reasons.items():
        unended = "the target cannot be represented" if f.beyond(size) else "half or more never got there"
        assert why == (unended if f.values[size] == math.inf else "it has no value")
    first, last, figures = min(f.known), max(f.known), re.findall(N, said)
    assert near(figures[0], f.known[first])
    if verb == "is":
        assert list(f.known) == [int(figures[1])]
    elif verb == "stays":
        assert all(near(figures[0], value) for value in f.known.values())
    else:
        assert near(figures[1], f.known[last]) and figures[2:4] == [str(first), str(last)]
        if len(figures) > 4:
            turn = int(figures[5])
            assert near(figures[4], (max if "peak" in said else min)(f.known.values()))
            assert f.part(turn, first) and f.part(turn, last)
        else:
            assert f.part(first, last) == (verb in ("rises", "falls"))
            assert verb != "rises" or f.known[last] > f.known[first]
            assert verb != "falls" or f.known[last] < f.known[first]


@rules.add(rf"In (?:every cell|{N} of {N} cells), most replicates reached the goal, .*")
def _(f, count, total):
    assert int(total or 3) == len(f.summary) and int(count or 3) == len(f.cells) - len(f.failing())


@rules.add(rf"In {N}, the target cannot be represented: .*")
def _(f, count):
    assert int(count) == sum(map(f.beyond, f.failing()))


@rules.add(rf"In {N}, at least half went extinct")
def _(f, count):
    assert int(count) == sum(f.extinct(size) >= 0.5 and not f.beyond(size) for size in f.failing())


@rules.add(rf"In {N}, the target can be represented, but half or more did not reach it")
def _(f, count):
    assert int(count) == sum(f.extinct(size) < 0.5 and not f.beyond(size) for size in f.failing())


def check_cell(f, size, value, remark):
    share, _, claim = remark.partition("% ")
    shares = {"went extinct": f.extinct(size), "succeed": f.success(size)}
    if claim:
        assert int(share) == round(100 * shares.get(claim, 1 - f.success(size)))
    elif value:  # so that it cannot be read as the end of a phrase that the value begins
        assert remark == "" or (remark == "the floor is above ε" and f.beyond(size))


@pytest.mark.parametrize("seeds", [range(12), pytest.param(range(12, 300), marks=pytest.mark.slow)])
def test_every_sentence_and_cell_agrees_with_the_replicates(seeds):
    for seed in seeds:
        measures = random.Random(-seed).choice([{}, {}, {"measures": ["spurious"]}, {"measures": ["loss"]}])
        comparison = transnet.compare(random_scenario(seed) | measures, {KEY: [1, 2, 4]})
        facts = Facts(comparison)
        rules.check(facts, " ".join(findings(comparison)))
        for size, (value, remark) in zip(facts.cells, cell_words(comparison, facts.measure), strict=True):
            assert near(value, facts.known[size]) if value else size not in facts.known
            assert value or (remark == "no value") == math.isnan(facts.values[size])
            check_cell(facts, size, value, remark)
        for size, (value, remark) in zip(facts.cells, cell_words(comparison, "success_rate"), strict=True):
            assert value == ("" if facts.epsilon == "none" else f"{facts.success(size):.0%}")
            check_cell(facts, size, value, remark)
    assert len(seeds) < 100 or not rules.unused()


def test_a_typical_network_is_typical_in_the_leading_measure():
    scenario = {"seed": 1, "replicates": 9, "environment": {"factors": 8}, "target": {"sparsity": 3}}
    comparison = transnet.compare(scenario, {"seed": [1, 2, 3]})
    for number in range(3):
        run = comparison.result(number)
        assert run.replicates.solved_at[comparison.typical_replicate(run)] == comparison.summary.generations[number]


def test_a_cell_that_crashed_is_not_among_those_that_reached_the_goal():
    def broken(losses, parent_loss, rng):
        raise RuntimeError

    scenario = {"seed": 1, "replicates": 2, "environment": {"factors": 3}, "target": {"sparsity": 1}}
    comparison = transnet.compare(scenario, variants={"plain": {}, "broken": {"plugins": {"selection": broken}}})
    assert "In 1 of 2 cells, most replicates reached the goal" in comparison.answer()


SEARCH = {"seed": 1, "generations": 30, "environment": {"factors": 3}, "target": {"weights": {"TF0": 1, "TF1": 0.3}}}


def test_learners_on_the_floor_tie_and_the_goal_is_said_to_be_out_of_reach():
    result = transnet.search(
        SEARCH | {"replicates": 8, "network": {"max_fan_in": 1}}, 600, ["ga", "eda"], encodings="bids"
    )
    learners = result.summary.query("method != 'lineage'")
    assert learners.loss_in_budget.tolist() == pytest.approx([0.09] * 2, rel=0.01) and set(learners["rank"]) == {1}
    said = " ".join(search_answer(result))
    assert "cannot be represented: the floor, 0.09," in said and "2 learners tie" in said and "best" not in said


def test_a_learner_leads_only_where_the_intervals_part():
    result = transnet.search(SEARCH | {"epsilon": 1e-4}, 500, ["pso", "uniform"], encodings="bids")
    summary, times = result.summary.set_index("method"), sorted(result.replicates.query("method == 'pso'").to_epsilon)
    # Of 20 draws, the 6th and the 15th bound the median with 95.9% confidence.
    assert summary.loc["pso", ["to_epsilon_low", "to_epsilon_high"]].tolist() == [times[5], times[14]]
    assert (
        summary["rank"]["pso"] == 1 < summary["rank"]["uniform"] and "learner, pso on bids," in search_answer(result)[0]
    )
    few = transnet.search(SEARCH | {"epsilon": 1e-4, "replicates": 5}, 500, ["pso", "uniform"], encodings="bids")
    assert set(few.summary["rank"]) == {1} and "cannot rank" in search_answer(few)[0]
