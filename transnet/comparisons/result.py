"""The result of a comparison: its tables and cells, with the means to show and to save them."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transnet.comparisons.answer import answer, comparison_summary, derived_lines
from transnet.comparisons.data import Cell, ComparisonData
from transnet.results.folder import Saveable
from transnet.results.store import Store
from transnet.runs.result import Result
from transnet.scenario.cells import Design
from transnet.scenario.source import Settings, read_settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _environments(settings: Settings) -> Iterator[Settings]:
    yield settings.get("environment", {})
    changes = settings.get("changes", [])
    for change in changes if isinstance(changes, list) else [changes]:
        yield from [change["environment"]] if "environment" in change else change.get("environments", [])


class Comparison(ComparisonData, Saveable):
    """What `transnet.compare` returns, and `transnet.load` for a comparison's folder.

    Examples
    --------
    >>> import transnet
    >>> comparison = transnet.compare("lac-operon", {"network.max_fan_in": [3, 4]})
    >>> len(comparison.summary), len(comparison.replicates)
    (2, 40)
    """

    def __init__(self, store: Store, settings: Settings) -> None:
        """`settings` may hold more than the store does: a DataFrame, or plug-ins."""
        super().__init__(store)
        self._settings = settings

    @property
    def scenario(self) -> Settings:
        """The scenario with its `vary`, `variants` and seed. `transnet.compare(comparison.scenario)` repeats it."""
        return read_settings(self._settings)

    def answer(self) -> str:
        """What the comparison found, in a few sentences."""
        return "\n".join([*answer(self), *self.cautions, *derived_lines(self)])

    def methods(self) -> str:
        """A paragraph for a paper: the model, the settings and those that varied, the version and the references."""
        from transnet.view.methods import methods

        varied = {key: [self.cells[number][key] for number in self.finished] for key in self.keys}
        return methods([self.run(number).record for number in self.finished], varied)

    def result(self, cell: Cell) -> Result:
        """One cell's Result: by its values, as in `{"network.max_fan_in": 2}`, its variant, or its row of `summary`.

        Raises
        ------
        TransnetError
            If no cell fits, several do, or the cell failed or has not begun.
        """
        number = self.number(cell)
        store = self._begun_store(number)
        given, filled = Design.of(self._settings).cell_settings(number), store.get("run")["scenario"]
        for stored, section in zip(_environments(filled), _environments(given), strict=True):
            if "table" in stored:  # the store only names a DataFrame
                stored["table"] = section.get("table", given["environment"].get("table"))
        # A loaded comparison has only the names of a variant's plug-ins, without which the cell is another model.
        plugins = (filled.get("plugins") or {}) | (given.get("plugins") or {})
        return Result(store, filled | {"plugins": plugins or None})

    def plot(
        self, measure: str | list[str] | None = None, *, kind: str | None = None, ax: "Axes | None" = None
    ) -> "Figure":
        """Plot a measure, or several, over the varied keys; by default the scenario's `measures`, else generations.

        One key gives curves or points with 95% intervals, and variants a curve each. Two keys give a heat map,
        and more give small panels of curves on one scale. `kind` picks "lines" or "heatmap" instead. In your own
        `ax` goes one measure, as curves unless `kind` says otherwise.

        Raises
        ------
        TransnetError
            If there is no such measure.
        """
        from transnet.comparisons.plots import plot_comparison

        return plot_comparison(self, measure, kind, ax)

    def draw(self, cells: Cell | Iterable[Cell] | None = None) -> "Figure":
        """Draw side by side the network with the median leading measure from each of `cells`, named as for `result`.

        By default these are all the cells, or nine evenly spaced ones if there are more than sixteen.
        """
        from transnet.comparisons.plots import draw_comparison

        return draw_comparison(self, None if cells is None else self._numbers(cells))

    def plot_loss(self, cells: Cell | Iterable[Cell] | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Plot the loss over the generations of up to 24 `cells`, by default all: the median and the middle half."""
        from transnet.comparisons.plots import plot_cell_losses

        return plot_cell_losses(self, self.finished if cells is None else self._numbers(cells), ax)

    def _numbers(self, cells: Cell | Iterable[Cell]) -> list[int]:
        return list(map(self.number, [cells] if isinstance(cells, int | str | Mapping) else cells))

    @property
    def _stored_scenario(self) -> Settings:
        return self.settings

    def publish(self, folder: Path) -> None:
        from transnet.comparisons.report import publish_comparison

        publish_comparison(self, self.methods(), folder)

    def _repr_html_(self) -> str:
        from transnet.view.report import page

        return str(page.notebook(comparison_summary(self)))

    def __rich__(self) -> Any:
        return comparison_summary(self)

    def __repr__(self) -> str:
        failed = f", {len(self.failures)} failed" if self.failures else ""
        if self.unfinished:
            failed += f", {len(self.missing) - len(self.failures)} unfinished"
        return f"<transnet.Comparison of {', '.join(self.keys)}: {len(self.cells)} cells{failed}>"
