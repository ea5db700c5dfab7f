"""The regulators that replicates ended with: their effects and degrees, whether they are true, and what changed."""

import contextlib
import functools
import itertools
import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from transnet.analysis.neutrality import Neutrality, neutrality_notes
from transnet.compiled.struct import Floats
from transnet.evaluators.levels import conditions_of, express
from transnet.heldout.baselines import readable_factors
from transnet.heldout.scores import gene_scores
from transnet.model.constraints import Constraints
from transnet.model.experiment import Task
from transnet.model.genotype import Edges, columns_read
from transnet.model.network import responses, target_weights
from transnet.results.record import NotKept, Record
from transnet.scenario.plugins import replaces_loss

FATES = ("gained", "kept", "reversed", "lost")
_CONDITIONS = 4096
_MOST_WORK = 20_000_000  # conditions x factors², since each factor takes two passes over all
_CELLS = 4_000_000  # conditions x trials x (factors and genes), in one pass
_MIXED = 0.2  # with this share of its influence, or of its replicates, against the rest, a factor has no single sign
_RIDGE = 1e-8  # so that copies of a factor can be told apart
_KNOWN = ["replicate", "gene", "regulators", "known", "expected", "p_value", "known_factors"]


def true_weights(record: Record, replicate: int, generation: int | None = None) -> list[dict[int, float]]:
    """For each output, the weight of each factor in its target."""
    return target_weights(record.target(replicate, record.world(replicate, generation).target), record.names)


def blank_unknown_truth(record: Record, table: pd.DataFrame) -> pd.DataFrame:
    """The table with `true` missing for each output whose true regulators are not known."""
    ideals = (true_weights(record, replicate) for replicate in range(len(record.latest)))
    is_known = table.output.isin({output for ideal in ideals for output, weights in enumerate(ideal) if weights})
    return table if is_known.all() else table.assign(true=table.true.convert_dtypes().where(is_known))


def _usual_signs(counts: pd.DataFrame) -> np.ndarray:
    """Those of most replicates. Without a majority, or where many have the opposite one, there is no single sign."""
    up, down, half = counts.activates, counts.represses, counts.replicates / 2
    is_mixed = np.minimum(up, down) > _MIXED * (up + down)
    return np.select([is_mixed, up > half, down > half, counts.unknown > half], ["+-", "+", "-", "?"], "+-")


def with_names(record: Record, table: pd.DataFrame) -> pd.DataFrame:
    """The table with a `gene` and a `regulator` in place of its `output` and `factor`."""
    genes = [record.names.outputs[output] for output in table.output]
    named = table.assign(output=genes, factor=[record.names.column(factor) for factor in table.factor])
    return named.rename(columns={"output": "gene", "factor": "regulator"}).reset_index(drop=True)


class _Links:
    """Those of one of a replicate's networks, by output and factor."""

    def __init__(self, record: Record, organism: Edges, replicate: int, generation: int | None = None) -> None:
        self._record, self._organism, self._replicate, self._generation = record, organism, replicate, generation
        neutrality = Neutrality(record, organism, replicate, generation)
        self.is_neutral, self.effects = neutrality.links(), neutrality.link_effects
        self.mattering = {link for link, is_neutral in self.is_neutral.items() if not is_neutral}

    @functools.cached_property
    def strengths(self) -> dict[tuple[int, int], tuple[float, str]]:
        """A net weight or a mean effect, and its sign."""
        record, replicate = self._record, self._replicate
        if not record.names.has_net_weights:
            return mean_effects(record.task(record.world(replicate, self._generation), [replicate]), self._organism)
        weights = enumerate(responses(self._organism, record.names))
        links = {(output, factor): weight for output, net in weights for factor, weight in net.items()}
        return {link: (weight, "+" if weight > 0 else "-") for link, weight in links.items()}


def mean_effects(task: Task, organism: Edges) -> dict[tuple[int, int], tuple[float, str]]:
    """For each output and each factor with a path to it: the mean effect, and its sign.

    The effect is the output's rise when the factor is held at its highest level and not at its lowest, for each
    unit of that range, and on average over the other factors. For linear genes without time it is the net weight.
    The sign is "+", "-", or "+-" if it depends on the other factors or on the moment; "?" if there is no effect.
    """
    factors, reach = columns_read(organism), responses(organism, task.names)
    links = [(output, factor) for output, read in enumerate(reach) for factor in read]
    if "environment" in (task.scenario.plugins or ()) or not links:  # a result keeps no code, to draw conditions with
        return dict.fromkeys(links, (math.nan, "?"))
    levels, shares = conditions_of(task, factors, min(_CONDITIONS, _MOST_WORK // len(factors) ** 2))
    ends = np.column_stack([levels.values.min(axis=1), levels.values.max(axis=1)])
    ends[:] = (-1.0, 1.0) if task.environment.chance_on else ends
    size = 2 * len(shares) * (len(factors) + len(set(organism[:, 0])) + len(reach))
    moves, most = np.empty((2, len(reach), len(factors))), _CELLS // size + 1
    for rows in np.array_split(np.arange(len(factors)), -(-len(factors) // most)):  # side by side, in one pass
        trials = np.repeat(levels.values[:, None], 1 + 2 * len(rows), axis=1)
        trials[rows.repeat(2), 1 + np.arange(2 * len(rows))] = ends[rows].reshape(-1, 1)
        genes = express(task, organism, levels.side_by_side(trials), only_outputs=True)
        found = np.array([genes[output].reshape(-1, len(shares)) for output in range(len(reach))])
        # Each half is the response to a rise in the factor. In time the two can cancel, as after a pulse.
        rises = np.array([found[:, 2::2] - found[:, :1], found[:, :1] - found[:, 1::2]])
        moves[..., rows] = [(part.clip(0) @ shares).sum(axis=0) for part in (rises, -rises)]

    def effect(output: int, factor: int) -> tuple[float, str]:
        (up, down), (low, high) = moves[:, output, (row := factors.searchsorted(factor))].tolist(), ends[row].tolist()
        sign = "+-" if min(up, down) > _MIXED * (up + down) else "+" if up > down else "-" if down else "?"
        return (up - down) / (high - low or 1.0), sign

    return {link: effect(*link) for link in links}


def chance_of_at_least(hits: int, drawn: int, known: int, factors: int) -> float:
    """The hypergeometric tail: of `drawn` factors picked at random, `hits` or more are among the `known`."""
    ways = (math.comb(known, k) * math.comb(factors - known, drawn - k) for k in range(hits, min(drawn, known) + 1))
    return sum(ways) / math.comb(factors, drawn)


def _eliminated(weights: Floats, covariance: Floats, residual: float, samples: int, tried: int) -> list[int]:
    """Backward elimination: while the weakest predictor fails a partial F test, drop it and refit the others.

    The test is at 5%, with Bonferroni's correction for the factors that were `tried`. It takes samples as independent.
    """
    from scipy.special import stdtrit

    precision, left = np.linalg.inv(covariance + _RIDGE * np.eye(len(weights))), list(range(len(weights)))
    while left:
        gains, freedom = weights[left] ** 2 / precision[left, left], max(1, samples - 1 - len(left))
        if gains.min() / residual * freedom >= stdtrit(freedom, 0.025 / tried) ** 2:
            break
        weakest = left.pop(int(gains.argmin()))
        taken_over = precision[weakest] / precision[weakest, weakest]
        weights = weights - weights[weakest] * taken_over
        precision -= np.outer(precision[weakest], taken_over)
        residual += gains.min()
    return [at for at in range(len(weights)) if at not in left]


def unmatched(record: Record, gene: str) -> list[str]:
    """A gene's known regulators that are not factors, so that evolution could not find them."""
    return [name for name in record.facts["known"][gene] if record.names.find_factor(name) is None]


class Regulators:
    """The tables of a run's regulators."""

    record: Record

    def target(self, replicate: int = 0, generation: int | None = None) -> dict[str, dict[str, float]]:
        """Each output's true weights, as the replicate met them. A measured target has none, a formula's are NaN."""
        names, ideal = self.record.names, true_weights(self.record, replicate, generation)
        return {
            gene: {names.column(factor): weight for factor, weight in weights.items()}
            for gene, weights in zip(names.outputs, ideal, strict=True)
        }

    @functools.cached_property
    def _last(self) -> list[_Links]:
        return [_Links(self.record, each, replicate) for replicate, each in enumerate(self.record.final_organisms())]

    def _rewiring(self, spans: dict[int, tuple[int, int]]) -> pd.DataFrame:
        """It compares two generations of each of some replicates."""
        record, counts = self.record, {fate: Counter[tuple[int, int]]() for fate in FATES}
        for replicate, span in spans.items():
            last, flipped = record.last_generation(replicate), set()
            then, now = (
                self._last[replicate] if when == last else _Links(record, organism, replicate, when)
                for organism, when in zip(record.organisms(replicate, span), span, strict=True)
            )
            old, new = then.mattering, now.mattering
            with contextlib.suppress(NotKept):  # a result does not keep the columns that only earlier networks read
                signs = {link: {then.strengths[link][1], now.strengths[link][1]} for link in old & new}
                flipped = {link for link in signs if signs[link] == {"+", "-"}}
            for fate, links in zip(FATES, (new - old, (new & old) - flipped, flipped, old - new), strict=True):
                counts[fate].update(links)
        rows = [(*link, *(counts[fate][link] for fate in FATES)) for link in sorted(set().union(*counts.values()))]
        table = pd.DataFrame(rows, columns=["output", "factor", *FATES], dtype=int)
        return with_names(record, table.assign(replicates=len(spans)))

    @functools.cached_property
    def _links(self) -> pd.DataFrame:
        """`links`, with an `output` and a `factor` by number, and always a `sign`."""
        rows = []
        for replicate, links in enumerate(self._last):
            ideal = true_weights(self.record, replicate)
            rows += [
                (replicate, output, factor, *links.strengths[output, factor], factor in ideal[output], is_neutral)
                for (output, factor), is_neutral in links.is_neutral.items()
            ]
        strength = "weight" if self.record.names.has_net_weights else "mean_effect"
        types = {"replicate": int, "output": int, "factor": int, strength: float, "sign": str}
        types |= {"true": bool, "neutral": bool}
        return pd.DataFrame(rows, columns=list(types)).astype(types)

    @functools.cached_property
    def links(self) -> pd.DataFrame:
        """A row for each `regulator` with a path to a `gene` in each replicate's last network.

        It has the net `weight`, whether it is `true`, and whether it is `neutral`: its knockout changes the loss
        too little to matter to selection. The other tables count only the regulators that matter.
        `true` is missing where nobody knows, as for a measured gene or with a `target` or `fitness` plug-in.

        Genes with gates or time have no net weight. In its place is the `mean_effect`: the gene's mean rise for
        each unit by which the regulator goes from its lowest level to its highest. Its `sign` is "+", "-", or "+-"
        where that depends on the other factors or on the moment.
        """
        table = self._links.drop(columns="sign") if "weight" in self._links else self._links
        return with_names(self.record, blank_unknown_truth(self.record, table))

    @functools.cached_property
    def regulators(self) -> pd.DataFrame:
        """In how many replicates each factor ended as a regulator of each output; the commonest first.

        `weight` is its median net weight; with gates or time it has the median `mean_effect` instead, see `links`.
        A median says little where replicates disagree, so the table counts those in which it `activates` and
        `represses`. Its `sign` is that of most, or "+-" if there is none or over a fifth have the opposite one.
        `true` counts the replicates in which it is also in the target.

        A predictor of a measured gene `may_be_chance` if it adds to the others no more than an unrelated factor might,
        or if the gene is not predicted clearly better on held-out samples than by its mean. That is missing where
        untested.
        """
        links = self._links[~self._links.neutral]
        strength = "weight" if "weight" in links else "mean_effect"
        links = links.assign(activates=links.sign == "+", represses=links.sign == "-", unknown=links.sign == "?")
        table = links.groupby(["output", "factor"], as_index=False).agg(
            replicates=("true", "size"),
            **{strength: (strength, "median")},
            activates=("activates", "sum"),
            represses=("represses", "sum"),
            unknown=("unknown", "sum"),
            true=("true", "sum"),
        )
        table.insert(3, "share", table.replicates / len(self.record.latest))
        table.insert(5, "sign", _usual_signs(table))
        del table["unknown"]
        if self.record.problem.is_measured:
            table["may_be_chance"] = self._may_be_chance(table)
        table = blank_unknown_truth(self.record, table)
        return with_names(self.record, table.sort_values("replicates", ascending=False, kind="stable"))

    def _may_be_chance(self, table: pd.DataFrame) -> pd.Series:
        scores, named = gene_scores(self.record), with_names(self.record, table)
        is_doubted = table.output.isin(scores.index[scores.held_out_r2 <= scores.standard_error])
        is_doubted |= np.array(
            [link in self._weak_links for link in zip(named.gene, named.regulator, strict=True)], bool
        )
        is_tested = table.output.isin(scores.index) & (not replaces_loss(self.record.scenario.plugins))
        return is_doubted.astype("boolean").where(is_doubted | is_tested)

    @functools.cached_property
    def _weak_links(self) -> set[tuple[str, str]]:
        """The measured genes and predictors that `_eliminated` finds in most of the replicates that have them."""
        record, names, errors = self.record, self.record.names, 1 - gene_scores(self.record).r2
        if errors.empty or replaces_loss(record.scenario.plugins) or (table := record.environment(0).table) is None:
            return set()
        constraints, shares, votes = Constraints.of(record.scenario, names), errors / errors.sum(), Counter[Any]()
        tried = {
            output: len(readable_factors(constraints, output) or range(names.factor_count)) for output in shares.index
        }
        for links, loss in zip(self._last, record.latest[record.facts["judged_column"]].tolist(), strict=True):
            for output, own in itertools.groupby(sorted(links.mattering), lambda link: link[0]):
                if not (residual := loss * shares.get(output, 0.0)) > 0:
                    continue
                factors = [factor for _, factor in own]
                # For a linear gene at its best fit these are the weights.
                weights = np.sqrt([max(links.effects[output, factor], 0.0) for factor in factors])
                weights *= [-1 if links.strengths[output, factor][0] < 0 else 1 for factor in factors]
                covariance = record.environment(0).covariance(factors, factors)
                weak = _eliminated(weights, covariance, residual, table.shape[1], tried[output])
                votes.update({(output, factor): 1 if at in weak else -1 for at, factor in enumerate(factors)})
        return {(names.outputs[output], names.column(factor)) for (output, factor), lead in votes.items() if lead > 0}

    @functools.cached_property
    def recovery(self) -> pd.DataFrame:
        """For each replicate, how many true regulators it found and missed, and how many are spurious or neutral.

        They are summed over the outputs with a known target, and NaN if there is none. A true regulator that is
        neutral counts as missed too.
        """
        count = len(self.record.latest)
        wanted = np.array(
            [[len(ideal) for ideal in true_weights(self.record, replicate)] for replicate in range(count)]
        )
        known = self._links[wanted[self._links.replicate, self._links.output] > 0]

        def tally(is_counted: pd.Series) -> np.ndarray:
            return np.bincount(known.replicate[is_counted], minlength=count)

        found = tally(known.true & ~known.neutral)
        counts = {
            "found": found,
            "missed": wanted.sum(axis=1) - found,
            "spurious": tally(~known.true & ~known.neutral),
            "neutral": tally(known.neutral),
        }
        is_known = pd.Series(wanted.any(axis=1) & (not neutrality_notes(self.record)))
        return pd.DataFrame(counts).where(is_known, axis=0).reset_index(names="replicate")

    def degrees(self, replicate: int = 0) -> pd.DataFrame:
        """The `degree` of each output and factor in a replicate's last network, and its `true_degree` in the target.

        An output's degree counts its regulators, and a factor's the outputs that it regulates: directly or not,
        and only where they matter. Factors that neither network nor target reads are left out.
        """
        names, target = self.record.names, self.record.target(replicate, self.record.world(replicate).target)
        true = target[target[:, 1] < names.factor_count, :2].astype(np.int64)
        evolved = self._links.loc[
            (self._links.replicate == replicate) & ~self._links.neutral, ["output", "factor"]
        ].to_numpy(np.int64)
        outputs, factors = len(names.outputs), np.union1d(true[:, 1], evolved[:, 1])

        def counts(pairs: np.ndarray) -> np.ndarray:
            ends = np.concatenate([pairs[:, 0], outputs + np.searchsorted(factors, pairs[:, 1])])
            return np.bincount(ends, minlength=outputs + len(factors))

        is_known = np.bincount(true[:, 0], minlength=outputs) > 0
        return pd.DataFrame(
            {
                "name": [*names.outputs, *map(names.column, factors.tolist())],
                "role": ["output"] * outputs + ["factor"] * len(factors),
                "degree": counts(evolved),
                "true_degree": np.where([*is_known, *[is_known.all()] * len(factors)], counts(true), np.nan),
            }
        )

    @functools.cached_property
    def known(self) -> pd.DataFrame:
        """For each replicate and each gene with `target.known`: how many of its `regulators` are `known`.

        As many factors picked at random would include `expected` of the `known_factors`, and at least as many
        as evolution found with probability `p_value`.
        """
        names, rows = self.record.names, []
        known = {
            gene: set(regulators).difference(unmatched(self.record, gene))
            for gene, regulators in self.record.facts.get("known", {}).items()
        }
        evolved = defaultdict(list)
        for link in self._links[~self._links.neutral].itertuples() if known else ():
            evolved[link.replicate, names.outputs[link.output]].append(names.column(link.factor))
        for replicate in range(len(self.record.latest)):
            for gene in filter(known.__contains__, names.outputs):
                drawn, listed = len(evolved[replicate, gene]), len(known[gene])
                hits = len(known[gene].intersection(evolved[replicate, gene]))
                chance = chance_of_at_least(hits, drawn, listed, names.factor_count)
                rows.append((replicate, gene, drawn, hits, drawn * listed / names.factor_count, chance, listed))
        return pd.DataFrame(rows, columns=_KNOWN)
