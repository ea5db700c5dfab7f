"""A comparison as tables."""

import functools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from transnet.analysis.measures import MEASURES, estimate, offspring_per_generation, replicate_values
from transnet.analysis.run_data import RunData
from transnet.errors import TransnetError, did_you_mean
from transnet.heldout.tables import CAUTION, how_held_out
from transnet.results import estimates
from transnet.results.estimates import Estimate
from transnet.results.record import Record
from transnet.results.store import Store
from transnet.scenario.cells import Label, cell_name, cells_of, column_of, label_of, shown
from transnet.scenario.measures import measure_names
from transnet.scenario.source import Settings
from transnet.scenario.words import key_words
from transnet.wording import counted, listed

_ALWAYS_MEASURED = ("generations", "total_offspring", "loss", "edges", "depth")


def cell_store(store: Store, number: int) -> Store:
    return store.part(f"cell-{number}")


class _Digest(NamedTuple):
    """What the tables need of one cell. It holds no history."""

    replicates: pd.DataFrame
    figures: dict[str, float]
    notes: list[str]
    derived: list[str]
    settings: dict[str, Any]  # by dotted key, those that could have been derived
    stops_at_success: bool
    can_recover: bool  # it has an epsilon, and met a change that counts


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

    def number(self, cell: int | str | Mapping[str, Any]) -> int:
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

    def run(self, cell: int | str | Mapping[str, Any]) -> RunData:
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
    def _digests(self) -> dict[int, _Digest]:
        names = [*_ALWAYS_MEASURED, *self.named_measures]
        return {number: _digest(self.run(number), names) for number in self.finished}

    @functools.cached_property
    def has_epsilon(self) -> bool:
        """Whether success means anything: it does not for a measured target without `epsilon`."""
        return bool(self.summary.success_rate.notna().any())

    @property
    def aims_at_success(self) -> bool:
        """Whether replicates stop at epsilon. Where they run on by design, missing it is no fault."""
        return all(digest.stops_at_success for digest in self._digests.values())

    def can_recover(self, number: int) -> bool:
        """Whether a cell has an epsilon, and met a change of world with time to recover from it."""
        return number in self._digests and self._digests[number].can_recover

    def unended(self, measure: str) -> list[bool]:
        """For each cell, whether the measure is a wait that lacks a median because half or more never ended."""
        if measure not in MEASURES or MEASURES[measure].average != "wait":
            return [False] * len(self.cells)
        is_recovery = measure == "recovery_time"
        tried = map(self.can_recover, range(len(self.cells))) if is_recovery else self.summary.success_rate.notna()
        return [
            is_tried and math.isnan(cell.value) for is_tried, cell in zip(tried, self.estimates(measure), strict=True)
        ]

    def typical_replicate(self, run: RunData) -> int:
        """A cell's replicate with the median of the leading measure. Of several, that with their median loss."""
        values = replicate_values(run, self.measures[0])
        known = values[~np.isnan(values)]
        tied = np.flatnonzero(values == known[estimates.middle(known)]) if len(known) else np.arange(len(values))
        return int(tied[estimates.middle(run.network_losses[tied])])

    @property
    def notes(self) -> list[str]:
        """What was done to the input of any cell, such as gaps filled and constant factors left out."""
        return list(dict.fromkeys(note for digest in self._digests.values() for note in digest.notes))

    @property
    def named_measures(self) -> list[str]:
        return measure_names(self.settings.get("measures"))

    @property
    def measures(self) -> list[str]:
        """The measures that lead: the scenario's own, or else held-out R², a time to recover or succeed, or loss."""
        if self.named_measures:
            return self.named_measures
        if "held_out_r2" in self.summary:
            return ["held_out_r2"]
        if "recovery_time" in self.summary and not self.aims_at_success:
            return ["recovery_time"]
        return ["generations" if self.has_epsilon else "loss"]

    def _key_columns(self, numbers: Any) -> pd.DataFrame:
        columns = {key: _column([cell[key] for cell in self.cells]) for key in self.keys}
        return pd.DataFrame(columns).iloc[numbers].reset_index(drop=True)

    @functools.cached_property
    def replicates(self) -> pd.DataFrame:
        """The `replicates` of every finished cell, after a column for each varied key."""
        tables = [digest.replicates for digest in self._digests.values()]
        keys = self._key_columns(np.repeat(np.array(self.finished, int), [len(table) for table in tables]))
        return pd.concat([keys, pd.concat(tables, ignore_index=True)], axis=1) if tables else keys

    @functools.cached_property
    def derived(self) -> dict[str, list[Any]]:
        """The defaults that were derived and that differ between cells, with each cell's value or None.

        A difference between cells may be due to these, and not to the varied keys alone.
        """
        digests, differing = self._digests, {}
        for key in dict.fromkeys(key for digest in digests.values() for key in digest.derived):
            values = [
                digests[number].settings.get(key) if number in digests else None for number in range(len(self.cells))
            ]
            labels = [None if value is None else label_of(value) for value in values]
            if column_of(key) not in self.axes and len(set(labels) - {None}) > 1:
                differing[column_of(key)] = labels
        return differing

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each cell. `NAME_low` and `NAME_high` bound a 95% confidence interval of `NAME`.

        `success_rate` is the share of replicates that reached epsilon or, where the world changes, recovered from
        their last change. `generations` and `total_offspring` are medians until epsilon was first reached,
        and are missing unless most did. `offspring` is per generation. `loss` and `floor` are
        medians; `representable` is the share of replicates whose floor is at most epsilon. `edges` and `depth`
        are means. The scenario's `measures` follow, then the `derived` defaults, then any `failure`.
        """
        numbers, digests = range(len(self.cells)), self._digests
        figures = pd.DataFrame([digests[number].figures if number in digests else {} for number in numbers], numbers)
        if not digests:
            figures = pd.DataFrame({"replicates": 0, "success_rate": math.nan}, numbers)
        figures["replicates"] = figures["replicates"].fillna(0).astype(np.int64)
        extra = {key: _column(values) for key, values in self.derived.items()}
        if self.failures:
            extra["failure"] = _column([self.failures.get(number) for number in numbers])
        figures = figures.drop(columns=self.keys, errors="ignore")
        return pd.concat([self._key_columns(numbers), figures, pd.DataFrame(extra, numbers)], axis=1)

    def estimates(self, measure: str) -> list[Estimate]:
        """A measure's value and 95% interval in each cell. It need not be among the scenario's `measures`."""
        choices = [
            "success_rate",
            *MEASURES,
            *(name.removesuffix("_low") for name in self.summary if name.endswith("_low")),
        ]
        if measure not in choices:
            hint = did_you_mean(str(measure), choices) or f" The measures are: {', '.join(dict.fromkeys(choices))}."
            raise TransnetError(f"There is no measure {measure!r}.{hint}")
        columns = _estimate_columns(measure)
        if columns[1] in self.summary:
            return [Estimate(*row) for row in self.summary[columns].to_numpy(float).tolist()]
        numbers = range(len(self.cells))
        return [Estimate() if number in self.missing else estimate(self.run(number), measure) for number in numbers]

    @property
    def cautions(self) -> list[str]:
        """How to read the scores of measured targets."""
        scored = [number for number, digest in self._digests.items() if "r2" in digest.replicates]
        return [*dict.fromkeys(how_held_out(self.run(number).record) for number in scored), CAUTION] if scored else []


def _column(labels: list[Any]) -> pd.Series:
    """Numbers stay numbers beside texts, as in `samples = [100, "exact"]`."""
    kinds = {type(label) for label in labels if label is not None}
    return pd.Series(labels, dtype=None if len(kinds) == 1 or kinds == {int, float} else object)


def _estimate_columns(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def _digest(run: RunData, measures: list[str]) -> _Digest:
    table, scenario, facts = run.replicates, run.record.scenario, run.record.facts
    count, floors, epsilon = len(table), table["floor"].to_numpy(), scenario.epsilon
    success = Estimate() if epsilon is None else estimates.proportion(run.successes, count)
    figures: dict[str, float] = {"replicates": count}
    figures |= zip(_estimate_columns("success_rate"), success, strict=True)
    figures["extinction_rate"] = np.count_nonzero(table["outcome"].to_numpy() == "extinct") / count
    figures["offspring"] = offspring_per_generation(scenario)
    can_recover = epsilon is not None and run.last_change is not None
    apt = {
        "held_out_r2": scenario.folds,
        "r2": "r2" in table,
        "recovery_time": can_recover,
        **dict.fromkeys(measures, True),
        "commonest_loss": scenario.population or "commonest_loss" in measures,
    }
    for name in filter(apt.get, apt):
        figures |= zip(_estimate_columns(name), estimate(run, name), strict=True)
        if name == "loss":
            figures["floor"] = float(np.median(floors))
            is_known = epsilon is not None and not np.isnan(floors).any()
            figures["representable"] = float(np.mean(floors <= (epsilon or 0))) if is_known else math.nan
    if facts.get("known"):
        figures["known"], figures["known_by_chance"] = run.known[["known", "expected"]].sum() / count
    settings = {}
    for key in facts["suggested"]:
        section, _, name = key.rpartition(".")
        settings[key] = (facts["scenario"][section] if section else facts["scenario"]).get(name)
    return _Digest(table, figures, run.notes, facts["derived"], settings, bool(scenario.stop_at_success), can_recover)
