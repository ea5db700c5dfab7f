"""A comparison as tables, and which of its cells differ."""

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

import networkx as nx
import numpy as np
import pandas as pd

from transnet.analysis.findings import Fate, must_recover, turns
from transnet.analysis.measures import MEASURES, estimate, in_phase, offspring_per_generation, replicate_values, sample
from transnet.analysis.neutrality import measured_threshold
from transnet.analysis.run_data import RunData
from transnet.compiled.struct import Ints
from transnet.errors import TransnetError, did_you_mean
from transnet.formats.names import name_finder
from transnet.heldout.scores import CAUTION, how_held_out
from transnet.results import estimates
from transnet.results.estimates import Contrast, Estimate, Sample, contrast
from transnet.results.record import Record
from transnet.results.store import Store
from transnet.scenario.cells import VARIANT, Label, cell_name, cells_of, column_of, label_of, shown
from transnet.scenario.features import WITHOUT_EFFECT, idle_opening
from transnet.scenario.plugins import measure_names
from transnet.scenario.schema import QuestionSection, value_at
from transnet.scenario.source import Settings
from transnet.scenario.words import key_words
from transnet.wording import counted, listed

GENE, FAN_IN = "target.column", "network.max_fan_in"
_FIGURES = ("fan_in", "held_out_r2", "standard_error")
MOST_TOLD = 4
SCORES = ("r2", "rows_right")
_BY_THRESHOLD = {"robustness", "beneficial_share", "harmful_share", "epistatic_share"}
_MOST_PAIRED = 100  # Of more cells, each is only set against the first of its series.
_CONTRAST = "measure across kind estimate low high verdict value baseline_value count baseline_count cell baseline_cell"
_ALWAYS_MEASURED = ("generations", "total_offspring", "loss", "edges", "depth")
Cell = int | str | Mapping[str, Any]


def cell_store(store: Store, number: int) -> Store:
    return store.part(f"cell-{number}")


def _estimate_columns(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


class Finding:
    """What the tables and sentences need of one cell. It holds no history."""

    def __init__(self, run: RunData, measures: list[str]) -> None:
        scenario, facts = run.record.scenario, run.record.facts
        self.replicates, self.notes, self.reach = run.replicates, run.notes, run.representability
        self.fate, self.turns = Fate.of(run), turns(run)
        self.epsilon, self.stops_at_success = scenario.epsilon, scenario.stop_at_success
        self.selects_only_settling = run.record.worlds_can_kill and getattr(scenario.population, "strength", 1) == 0
        self.judged: str = facts["judged_column"]  # the loss that decides success
        self.derived: list[str] = facts["derived"]
        self.settings = {key: value_at(facts["scenario"], key) for key in facts["suggested"]}
        if scenario.epsilon is None:  # there is no success to stop at
            self.settings.pop("stop_at_success", None)
        self.samples: dict[str, Sample] = {}
        self.figures: dict[str, float] = {"replicates": len(run.replicates)}  # its row of the summary
        self._measure(run, "success_rate")
        self.figures["extinction_rate"] = (run.replicates.outcome == "extinct").mean()
        self.figures["offspring"] = offspring_per_generation(scenario)
        scores = ["held_out_r2"] * bool(scenario.folds) + [name for name in SCORES if name in run.replicates]
        for name in dict.fromkeys([*scores, *["recovery_time"] * must_recover(run), *measures, run.loss_column]):
            self._measure(run, name)
        if facts.get("known"):
            known = run.known[["known", "expected"]].sum() / len(run.replicates)
            self.figures["known"], self.figures["known_by_chance"] = known

    def _measure(self, run: RunData, name: str) -> None:
        self.samples[name] = sample(run, name)
        found = estimate(run, name) if name == "held_out_r2" else self.samples[name].estimate
        self.figures |= zip(_estimate_columns(name), found, strict=True)
        if name == "loss":
            self.figures["floor"] = float(np.median(self.reach.floors))
            self.figures["representable"] = float(self.reach.representable.mean())


class ComparisonData:
    """The tables of a comparison, and each cell's run. Each table is built when it is first asked for.

    Attributes
    ----------
    axes
        The values of each varied key, in the order given; "variant" comes first if there are variants.
    keys
        The names of the axes, which are columns of the tables.
    cells
        For each cell, its value on each axis. Cell `i` is row `i` of `summary`.
    varied, grid
        The keys that have several values, or else the first; and the cells' numbers, with a dimension for each.
    settings
        The scenario, with its `vary`, `variants` and seed.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.facts: dict[str, Any] = store.get("comparison")
        self.settings: Settings = self.facts["scenario"]
        self.axes: dict[str, list[Label]] = self.facts["axes"]
        self.keys = list(self.axes)
        self.cells = cells_of(self.axes)
        self._samples: dict[str, list[Sample]] = {}
        self.named_measures = measure_names(self.settings.get("measures"))
        self._question = question = QuestionSection.model_validate(self.settings.get("question", {}))
        self._questioned = [
            in_phase(name, question.phases[1]) if question.phases else name for name in question.measure or ()
        ]
        self.asked_across = list(map(column_of, question.across or ()))  # whether they are varied or not
        self.varied = [key for key in self.keys if len(self.axes[key]) > 1] or self.keys[:1]
        self.other_keys = [key for key in self.varied if key not in (GENE, FAN_IN) and len(self.axes[key]) > 1]
        self.grid = np.arange(len(self.cells)).reshape([len(self.axes[key]) for key in self.varied])

    @property
    def title(self) -> str:
        return self.settings.get("title") or f"Comparison over {listed(map(key_words, self.keys))}"

    def name(self, number: int) -> str:
        """A cell in words, such as "network.max_fan_in = 2"."""
        return cell_name(self.cells[number])

    @functools.cached_property
    def failures(self) -> dict[int, str]:
        """Why each cell that failed did so, by its number. Such a cell has no run."""
        found = ((number, cell_store(self.store, number).get("failure")) for number in range(len(self.cells)))
        return {number: reason for number, reason in found if reason}

    @functools.cached_property
    def finished(self) -> list[int]:
        """The numbers of the cells whose runs have finished. The tables hold only these."""
        numbers = (number for number in range(len(self.cells)) if number not in self.failures)
        return [number for number in numbers if cell_store(self.store, number).get("complete")]

    @functools.cached_property
    def missing(self) -> set[int]:
        """The numbers of the cells that failed or have not finished."""
        return set(range(len(self.cells))).difference(self.finished)

    @property
    def unfinished(self) -> str:
        """How far an unfinished comparison got, or "" for a finished one."""
        if self.store.get("complete"):
            return ""
        said = f"Unfinished: the tables hold {len(self.finished):,} of {counted(len(self.cells), 'cell')}"
        if earlier := sum(bool(cell_store(self.store, number).get("is_waiting")) for number in self.finished):
            said += f", {earlier:,} of them still with the earlier budget"
        return f"{said}. Resume it to finish."

    def number(self, cell: Cell) -> int:
        """The number of the one cell with these values. A text names a variant, or a value of the first key."""
        if isinstance(cell, int | np.integer) and 0 <= cell < len(self.cells):
            return int(cell)
        cell = {self.keys[0]: cell} if isinstance(cell, str) else cell
        if not isinstance(cell, Mapping):
            raise TransnetError(
                f"Name a cell by its values, such as {self.cells[0]}, or by its row of the summary, "
                f"0 to {len(self.cells) - 1}; not {cell!r}."
            )
        wanted = {column_of(key): value for key, value in cell.items()}
        for key in wanted.keys() - self.axes.keys():
            hint = did_you_mean(str(key), self.keys) or f" The keys are: {', '.join(self.keys)}."
            raise TransnetError(f"This comparison does not vary {key!r}.{hint}")
        number = 0
        for key, labels in self.axes.items():
            if key not in wanted and len(labels) > 1:
                raise TransnetError(f"Several cells fit. Give a value for {key!r} too.")
            number = number * len(labels) + (self._position(key, wanted[key]) if key in wanted else 0)
        return number

    def _position(self, key: str, value: Any) -> int:
        labels, label = self.axes[key], label_of(value)
        given = self.settings.get("vary", {}).get(key, [])
        for choices, wanted in ((labels, label), (given, label), (given, value if isinstance(value, dict) else None)):
            if wanted in choices:
                return choices.index(cast(Any, wanted))
        raise TransnetError(f"No cell has {key} = {shown(label)}. The values are: {', '.join(map(shown, labels))}.")

    def run(self, cell: Cell) -> RunData:
        """A cell's run. It is not kept, so reading every cell's history takes the memory of one."""
        return RunData(Record(self._begun_store(self.number(cell))))

    def _begun_store(self, number: int) -> Store:
        if number in self.failures:
            raise TransnetError(f"The cell {self.name(number)} failed: {self.failures[number]}")
        store = cell_store(self.store, number)
        if not store.states(0, 0):
            raise TransnetError(f"The cell {self.name(number)} has not begun. `transnet resume` runs it.")
        return store

    @functools.cached_property
    def findings(self) -> dict[int, Finding]:
        """What each finished cell found, by its number."""
        names = [*_ALWAYS_MEASURED, *self.named_measures, *self._questioned]
        return {number: Finding(self.run(number), names) for number in self.finished}

    @functools.cached_property
    def has_epsilon(self) -> bool:
        """Whether success means anything: it does not for a measured target without `epsilon`."""
        return bool(self.summary.success_rate.notna().any())

    @functools.cached_property
    def has_changes(self) -> bool:
        """Whether some cell's success is judged after a change of world."""
        return self.has_epsilon and any(finding.turns.met for finding in self.findings.values())

    @property
    def aims_at_success(self) -> bool:
        """Whether replicates stop at epsilon. Where they run on by design, missing it is no fault."""
        return all(finding.stops_at_success for finding in self.findings.values())

    def typical_replicate(self, run: RunData) -> int:
        """A cell's replicate with the median of the leading measure. Of several, that with their median loss."""
        values = replicate_values(run, self.measures[0])
        known = values[~np.isnan(values)]
        tied = np.flatnonzero(values == known[estimates.middle(known)]) if len(known) else np.arange(len(values))
        return int(tied[estimates.middle(run.network_losses[tied])])

    @property
    def notes(self) -> list[str]:
        """What was done to the input of any cell, such as gaps filled and constant factors left out."""
        counts = Counter(note for finding in self.findings.values() for note in finding.notes)
        # A key that all the cells share is not idle if some of them use it.
        shared = tuple(idle_opening(row.feature) for row in WITHOUT_EFFECT if value_at(self.settings, row.feature))
        return [note for note, count in counts.items() if count == len(self.findings) or not note.startswith(shared)]

    @functools.cached_property
    def loss_measure(self) -> str:
        """The loss that decides success: `loss`, but a genotype's where there are populations."""
        return min((finding.judged for finding in self.findings.values()), default="loss")

    @functools.cached_property
    def measures(self) -> list[str]:
        """The measures that lead: the scenario's own, or else held-out R², a time to recover or succeed, or loss."""
        if self._question.phases and not self._questioned:
            return [in_phase(self.loss_measure, self._question.phases[1]), *self.named_measures]
        if named := list(dict.fromkeys([*self._questioned, *self.named_measures])):
            return named
        if "held_out_r2" in self.summary:
            return ["held_out_r2"]
        if "recovery_time" in self.summary and not self.aims_at_success:
            return ["recovery_time"]
        return ["generations" if self.has_epsilon else self.loss_measure]

    @property
    def asked(self) -> list[str]:
        """The measures that the answer is about."""
        return self._questioned or self.measures[:1]

    @property
    def across(self) -> list[str]:
        """The keys across which the answer contrasts cells."""
        named = [key for key in self.asked_across if key in self.varied]
        return named or sorted(self.varied, key=lambda key: key in ("seed", "target.column"))[:1]

    def along(self, key: str) -> Ints:
        """The `grid` with a key as its last dimension, along which numbers ascend."""
        cells = np.moveaxis(self.grid, self.varied.index(key), -1)
        return cells[..., np.argsort(self.axes[key])] if self.is_numeric(key) else cells

    def is_numeric(self, key: str) -> bool:
        return len(self.axes[key]) > 1 and all(type(label) in (int, float) for label in self.axes[key])

    def key_columns(self, numbers: Any) -> pd.DataFrame:
        columns = {key: column([cell[key] for cell in self.cells]) for key in self.keys}
        return pd.DataFrame(columns).iloc[numbers].reset_index(drop=True)

    @functools.cached_property
    def replicates(self) -> pd.DataFrame:
        """The `replicates` of every finished cell, after a column for each varied key."""
        tables = [finding.replicates for finding in self.findings.values()]
        keys = self.key_columns(np.repeat(np.array(self.finished, int), [len(table) for table in tables]))
        return pd.concat([keys, pd.concat(tables, ignore_index=True)], axis=1) if tables else keys

    @functools.cached_property
    def derived(self) -> dict[str, list[Any]]:
        """The defaults that were derived and that differ between cells, with each cell's value or None.

        A difference between cells may be due to these, and not to the varied keys alone.
        """
        differing = {}
        for key in dict.fromkeys(key for finding in self.findings.values() for key in finding.derived):
            values = {number: finding.settings.get(key) for number, finding in self.findings.items()}
            labels = [None if values.get(n) is None else label_of(values[n]) for n in range(len(self.cells))]
            if column_of(key) not in self.axes and len(set(labels) - {None}) > 1:
                differing[column_of(key)] = labels
        return differing

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each cell. `NAME_low` and `NAME_high` bound a 95% confidence interval of `NAME`.

        `success_rate` is the share of replicates that reached epsilon or, where the world changes, recovered from
        their last change. `generations` and `total_offspring` are medians until epsilon was first reached,
        and are missing unless most did. `offspring` is per generation. `loss` and `floor` are
        medians; `representable` is the share of replicates whose target can be represented, if that is known of all.
        `edges` and `depth` are means. The scenario's `measures` follow, then the `derived` defaults and any `failure`.
        """
        numbers, findings = range(len(self.cells)), self.findings
        figures = pd.DataFrame([findings[number].figures if number in findings else {} for number in numbers], numbers)
        if not findings:
            figures = pd.DataFrame({"replicates": 0, "success_rate": math.nan}, numbers)
        figures["replicates"] = figures["replicates"].fillna(0).astype(np.int64)
        extra = {key: column(values) for key, values in self.derived.items()}
        if self.failures:
            extra["failure"] = column([self.failures.get(number) for number in numbers])
        figures = figures.drop(columns=self.keys, errors="ignore")
        return pd.concat([self.key_columns(numbers), figures, pd.DataFrame(extra, numbers)], axis=1)

    def samples(self, measure: str) -> list[Sample]:
        """A measure's values in each cell. It need not be among the scenario's `measures`."""
        if measure not in self._samples:
            choices = list(dict.fromkeys(["success_rate", *MEASURES, *self.measures]))
            if measure not in choices:
                hint = did_you_mean(str(measure), choices) or f" The measures are: {', '.join(choices)}."
                raise TransnetError(f"There is no measure {measure!r}.{hint}")
            self._samples[measure] = [self._sample(number, measure) for number in range(len(self.cells))]
        return self._samples[measure]

    def _sample(self, number: int, measure: str) -> Sample:
        if not (finding := self.findings.get(number)):
            return Sample(np.empty(0))
        if self.loss_measure != "loss":  # where cells are judged by different losses, it stands for each one's own
            measure = measure.replace(self.loss_measure, finding.judged)
        return finding.samples.get(measure) or sample(self.run(number), measure)

    def estimates(self, measure: str) -> list[Estimate]:
        """A measure's value and 95% interval in each cell, with the `count` of replicates that it stands on."""
        if measure == "held_out_r2" and "held_out_r2_low" in self.summary:
            return [Estimate(*row) for row in self.summary[_estimate_columns(measure)].to_numpy(float).tolist()]
        return [each.estimate for each in self.samples(measure)]

    def values(self, measure: str) -> np.ndarray:
        """The `estimates` without their intervals."""
        return np.array([each.value for each in self.estimates(measure)])

    @property
    def cautions(self) -> list[str]:
        """How to read the scores of measured targets, and assays whose cells differ in what is neutral."""
        scored = [number for number, finding in self.findings.items() if "r2" in finding.replicates]
        said = [*dict.fromkeys(how_held_out(self.run(number).record) for number in scored), CAUTION] if scored else []
        assayed = self.findings if _BY_THRESHOLD.intersection(self.named_measures) else ()
        limits = sorted({f"{measured_threshold(self.run(i).record) or 0:.3g}" for i in assayed}, key=float)
        if len(limits) > 1:
            said.append(
                f"A mutation counts as neutral below {limits[0]} in some cells, and below {limits[-1]} in others, "
                "which alone can make them differ. For one yardstick, give each cell's `robustness()` one `threshold`."
            )
        return said

    @functools.cached_property
    def contrasts(self) -> pd.DataFrame:
        """A row for each leading `measure` and each two cells that differ in one key, which is named by `across`.

        The keys' columns give one cell, and `baseline` the other's value of that key. `estimate` is their ratio or
        difference, as `kind` says, and `low` and `high` bound its 95% interval. The `verdict` is "higher" or "lower"
        if that excludes equality, else "unclear", and "too few" without an interval. Each side has its `value`,
        the `count` of replicates behind that, and its row of `summary` as `cell`.
        """
        rows: list[tuple[Any, ...]] = []
        is_small = len(self.cells) <= _MOST_PAIRED
        measures = dict.fromkeys([*self.measures, *["success_rate"] * self.has_epsilon])
        for measure, key in itertools.product(measures, dict.fromkeys([*self.across, *self.varied])):
            samples = self.samples(measure)
            for row in _series(self, measure, key):
                pairs = itertools.combinations(row, 2) if is_small else ((row[0], one) for one in row[1:])
                for baseline, one in pairs:
                    found = contrast(samples[one], samples[baseline])
                    result = found.kind, found.value, found.low, found.high, found.verdict
                    sides = found.one.value, found.baseline.value, found.one.count, found.baseline.count
                    rows.append((measure, key, *result, *sides, one, baseline))
        table = pd.DataFrame(rows, columns=_CONTRAST.split())
        baselines = [self.cells[number][key] for number, key in zip(table.baseline_cell, table.across, strict=True)]
        table.insert(2, "baseline", column(baselines))
        return pd.concat([self.key_columns(table.cell.to_numpy(int)), table], axis=1)

    @functools.cached_property
    def fan_in_needed(self) -> pd.DataFrame:
        """For each measured gene, the smallest `fan_in` within one standard error of its best held-out R².

        `cell` is its row of `summary`. The table is empty unless `network.max_fan_in` is varied, with folds.
        """
        others, sweeps = self.other_keys, defaultdict(dict)  # type: ignore[var-annotated]
        for number in self.finished if len(self.axes.get(FAN_IN, ())) > 1 else ():
            run = self.run(number)
            if run.record.scenario.folds:
                genes = run.record.names.measured
                subject = listed(genes, len(genes)) + " taken together" * (len(genes) > 1)
                key = (subject, *(self.cells[number][key] for key in others))
                sweeps[key][number] = {"fan_in": run.record.scenario.network.max_fan_in, **run.scores.iloc[0]}
        rows = []
        for key, sweep in sweeps.items():
            cells = pd.DataFrame.from_dict(sweep, orient="index")
            needed, best = within_one_standard_error(cells)
            rows.append((*key, *(sweep[number][name] for number in (needed, best) for name in _FIGURES), needed))
        return pd.DataFrame(rows, columns=["gene", *others, *_FIGURES, *(f"best_{name}" for name in _FIGURES), "cell"])

    def _chosen_cells(self, where: Mapping[str, Any]) -> list[int]:
        """A finished cell for each gene: with the values in `where`, and else at the fan-in that the gene needs."""
        if GENE not in self.axes:
            raise TransnetError(
                f"Only a comparison that varies {GENE} merges. For one cell, use result(...).network()."
            )
        if FAN_IN in where or self.fan_in_needed.empty:
            numbers = [self.number({**where, GENE: gene}) for gene in self.axes[GENE]]
            return [number for number in numbers if number not in self.missing]
        sweeps = {
            self.number({**where, GENE: gene, FAN_IN: size}) for gene in self.axes[GENE] for size in self.axes[FAN_IN]
        }
        return [number for number in self.fan_in_needed.cell.tolist() if number in sweeps]

    def network(self, where: Mapping[str, Any] | None = None) -> nx.DiGraph:
        """The genes of a varied `target.column` as one network, which may have cycles.

        Each gene brings its replicate with the least loss, at the fan-in that it needs if that is varied.
        `where` gives the value of any other varied key, and may fix the fan-in.

        Raises
        ------
        TransnetError
            If `target.column` is not varied, or `where` leaves several cells for a gene.
        """
        runs = [self.run(number) for number in self._chosen_cells(where or {})]
        genes = [run.record.names.measured[0] for run in runs]
        find_gene, merged = name_finder(genes), nx.DiGraph()
        merged.add_nodes_from(genes, role="output")
        for gene, run in zip(genes, runs, strict=True):
            network, names, find_factor = run.network(run.best_replicate), {}, run.record.names.find_factor
            for node, role in network.nodes(data="role"):
                if role == "factor":
                    # A gene may be typed in another letter case than the table has, unless both spellings are genes.
                    alike = (name for name in find_gene(node) if name != gene)
                    names[node] = next((name for name in alike if name == node or find_factor(name) is None), node)
                else:
                    names[node] = gene if role == "output" else f"{gene}:{node}"
                if names[node] not in merged:
                    merged.add_node(names[node], role=role)
            merged.add_edges_from((names[tail], names[head], keys) for tail, head, keys in network.edges(data=True))
        return merged


def column(labels: list[Any]) -> pd.Series:
    """Numbers stay numbers beside texts, as in `samples = [100, "exact"]`."""
    kinds = {type(label) for label in labels if label is not None}
    return pd.Series(labels, dtype=None if len(kinds) == 1 or kinds == {int, float} else object)


@dataclass(frozen=True)
class Difference:
    """Of a measure, between cell `one` and a `baseline` that differs from it only in `key`."""

    measure: str
    key: str
    one: int
    baseline: int
    contrast: Contrast
    is_of_ended: bool = False  # whether it is between the shares of waits that ended, for want of a median

    @property
    def direction(self) -> str:
        """The verdict on the measure itself: where more waits end, they are shorter."""
        verdict = self.contrast.verdict
        return {"higher": "lower", "lower": "higher"}.get(verdict, verdict) if self.is_of_ended else verdict

    @property
    def size(self) -> tuple[bool, bool, float]:
        """By which differences are ordered."""
        return self.contrast.is_clear, self.is_of_ended, abs(self.contrast.one.value - self.contrast.baseline.value)


def _series(data: ComparisonData, measure: str, key: str) -> Iterator[list[int]]:
    """For each setting of the other keys, the cells along `key` in which the measure has values."""
    samples = data.samples(measure)
    for row in data.along(key).reshape(-1, len(data.axes[key])).tolist():
        if len(known := [number for number in row if samples[number].estimate.count]) > 1:
            yield known


def differences(data: ComparisonData, measure: str, key: str) -> list[Difference]:
    """Each cell against the first of its series. If those are many and the key a number, only the telling ones.

    These are the last, and a peak or a dip that clearly differs from both ends. Of a few variants, one that differs
    from the first in several keys is set against the latest before it that differs in one, if there is such.
    """
    samples = data.samples(measure)

    def between(one: int, baseline: int) -> Difference:
        a, b = samples[one], samples[baseline]
        is_of_ended = math.isnan(a.estimate.value + b.estimate.value)
        found = contrast(a.ended, b.ended) if is_of_ended else contrast(a, b)
        return Difference(measure, key, one, baseline, found, is_of_ended)

    def peaks(row: list[int]) -> Iterator[int]:
        for pick, direction in ((max, "higher"), (min, "lower")):
            turn = pick(row, key=lambda number: np.nan_to_num(samples[number].estimate.value, nan=math.inf))
            if all(between(turn, end).direction == direction for end in (row[0], row[-1])):
                yield turn

    series = list(_series(data, measure, key))
    if data.is_numeric(key) and sum(len(row) - 1 for row in series) > MOST_TOLD:
        series = [[row[0], *peaks(row), row[-1]] for row in series]
    is_few = key == VARIANT and sum(len(row) - 1 for row in series) <= MOST_TOLD

    def baseline(one: int, earlier: list[int]) -> int:
        near = (cell for cell in (earlier[0], *earlier[::-1]) if is_few and _keys_apart(data, one, cell) == 1)
        return next(near, earlier[0])

    return [between(one, baseline(one, row[:place])) for row in series for place, one in enumerate(row) if place]


def _keys_apart(data: ComparisonData, *cells: int) -> int:
    """In how many keys the variants of some cells differ."""
    variants = pd.json_normalize([data.settings["variants"][data.cells[cell][VARIANT]] for cell in cells])
    return sum(len(set(map(repr, values))) > 1 for _, values in variants.items())


def within_one_standard_error(cells: pd.DataFrame) -> tuple[Any, Any]:
    """The index of the smallest `fan_in` within one standard error of the best `held_out_r2`, and that of the best."""
    best = cells.held_out_r2.idxmax()
    return cells.fan_in[cells.held_out_r2 >= cells.held_out_r2[best] - cells.standard_error[best]].idxmin(), best
