"""The result of a search, with the means to show and to save it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from transnet.results.folder import write_csv
from transnet.results.life import Saveable
from transnet.results.store import Store
from transnet.runs.result import Result
from transnet.scenario.source import Settings
from transnet.searches.data import LINEAGE, SearchData

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SearchResult(SearchData, Saveable):
    """What `transnet.search` returns: `summary`, `replicates`, `history`, `networks`, and the `lineage`'s own run.

    Examples
    --------
    >>> import transnet
    >>> sorted(transnet.search("lac-operon", methods="ga").networks)
    ['ga', 'lineage']
    """

    lineage: Result

    def __init__(self, store: Store, settings: Settings | None = None) -> None:
        searched = None if store.get("complete") else store.get("searched")
        super().__init__(store, Result(store.part(LINEAGE), settings, searched))

    @property
    def unfinished(self) -> str:
        """How far an unfinished search got, or "" for a finished one."""
        return self.lineage.unfinished

    @property
    def scenario(self) -> Settings:
        """The scenario with every default filled in."""
        return self.lineage.scenario

    def plot(self) -> "Figure":
        """Plot each method's median loss and its quartiles against evaluations, with a panel for each encoding."""
        from transnet.searches.view.plots import plot_search

        return plot_search(self)

    def draw(self, method: str | None = None, **options: Any) -> "Figure":
        """Draw the best network of one method, by default of each. `options` go to `transnet.draw`."""
        from transnet.searches.view.plots import draw_networks
        from transnet.view.network.drawing import draw

        return draw_networks(self, **options) if method is None else draw(self.network(method), **options)

    @property
    def _stored_scenario(self) -> Settings:
        return self.lineage.record.facts["scenario"]

    def publish(self, folder: Path) -> None:
        from transnet.searches.view.report import publish_search

        write_csv(folder / "summary.csv", self.summary)
        write_csv(folder / "replicates.csv", self.replicates)
        publish_search(self, folder)

    def _repr_html_(self) -> str:
        from transnet.searches.view.report import ranking_table

        return str(ranking_table(self))

    def __rich__(self) -> Any:
        from transnet.searches.view.summary import search_summary

        return search_summary(self)

    def __repr__(self) -> str:
        return f"<transnet.SearchResult: {', '.join(self.methods)}; budget {self.budget:,}>"
