"""`result.plot`: the plots of one run."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from transnet.analysis.run_data import RunData
from transnet.view.plot import outcome
from transnet.view.plot.history import plot_loss, plot_mutations, plot_weights
from transnet.view.plot.muller import plot_muller
from transnet.view.plot.response import plot_response, plot_time_course


class Plots:
    """Each plot draws in `ax` if one is given, and returns the figure, to be saved as SVG, PNG or PDF.

    A plot of one replicate shows by default that with the least loss, as `Result.draw` does. A replicate
    that the run lacks raises `TransnetError`.

    Examples
    --------
    >>> import transnet
    >>> figure = transnet.run("lac-operon").plot.loss()
    """

    def __init__(self, run: RunData) -> None:
        self._run = run

    def __call__(self, *, ax: Axes | None = None) -> Figure:
        """The same as `loss`."""
        return self.loss(ax=ax)

    def __repr__(self) -> str:
        return f"<plots: {', '.join(f'{name}()' for name in vars(Plots) if not name.startswith('_'))}>"

    def _chosen(self, replicate: int | None) -> int:
        return self._run.best_replicate if replicate is None else replicate

    def loss(self, *, ax: Axes | None = None) -> Figure:
        """The loss over the generations: median, middle 80% and single replicates, with epsilon and the floor.

        A replicate that has stopped counts at its last loss. Of more than 1,000, the first 1,000 are used.
        """
        return plot_loss(self._run, ax)

    def weights(self, replicate: int | None = None, *, ax: Axes | None = None) -> Figure:
        """Each factor's net weight on each output over the generations, beside its true weight.

        Genes with gates or time have no net weights, so the plot then shows each edge's weight and each basal level.
        """
        return plot_weights(self._run, self._chosen(replicate), ax)

    def mutations(self, replicate: int | None = None, *, ax: Axes | None = None) -> Figure:
        """Which kinds of mutation were kept when, as shares of all replicates or of one's generations."""
        return plot_mutations(self._run, replicate, ax)

    def regulators(self, most: int = 15, *, ax: Axes | None = None) -> Figure:
        """In how many replicates each of the `most` commonest regulators evolved, with its weight or mean effect."""
        return outcome.plot_regulators(self._run, most, ax)

    def circuits(self, most: int = outcome.MOST_CIRCUITS) -> Figure:
        """The `most` commonest of `result.circuits` side by side in a new figure, with how often each evolved.

        If the smallest is not among them, it takes the last place.
        """
        return outcome.plot_circuits(self._run, most)

    def degrees(self, replicate: int | None = None, *, ax: Axes | None = None) -> Figure:
        """How many outputs have each number of regulators that matter, beside the target's counts."""
        return outcome.plot_degrees(self._run, self._chosen(replicate), ax)

    def hubs(self, replicate: int | None = None, most: int = 15, *, ax: Axes | None = None) -> Figure:
        """The `most` factors that regulate the most outputs, beside their counts in the target and the mean."""
        return outcome.plot_hubs(self._run, self._chosen(replicate), most, ax)

    def predictions(self, replicate: int | None = None, gene: str | None = None, *, ax: Axes | None = None) -> Figure:
        """Predicted against measured expression, in sample. Raises `TransnetError` unless a target is measured."""
        return outcome.plot_predictions(self._run, self._chosen(replicate), gene, ax)

    def response(
        self,
        replicate: int | None = None,
        gene: str | None = None,
        *,
        factors: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """What the last network computes for an output `gene`, by default the first, beside its target.

        It is a truth table of up to six binary factors, or else a curve of one factor or a surface of two. These
        `factors` are by default the true regulators, then those that matter most. Levels are averaged over the rest.
        """
        return plot_response(self._run, self._chosen(replicate), gene, factors, ax)

    def time_course(
        self, replicate: int | None = None, *, levels: Any = None, episode: int | None = None, ax: Axes | None = None
    ) -> Figure:
        """The factors, the genes that matter and the ideal level through an episode, for a scenario with time.

        By default the true factors give pulses shorter and longer than the target's lags, and a table of time courses
        the episode in which the ideal level moves most. `episode` is the number of one of 32 random episodes, or of a
        table's. Or give `levels` of your own, a row for each step, as `{"X": [-1] * 5 + [1] * 3 + [-1] * 9}`.
        Factors that are left out stay off or, unless they are binary, at 0.

        With development it shows the steps to the steady state in one condition: by default the slowest to settle,
        or that of the single `levels` that you give, as `{"X": 1}`.
        """
        return plot_time_course(self._run, self._chosen(replicate), levels, episode, ax)

    def effects(self, replicate: int | None = None, *, ax: Axes | None = None, **options: Any) -> Figure:
        """The distribution of mutations' effects, over all replicates or one. `options` go to `mutation_effects`."""
        return outcome.plot_effects(self._run.mutation_effects(replicate, **options), ax)

    def robustness(self, replicate: int | None = None, *, ax: Axes | None = None, **options: Any) -> Figure:
        """For each kind of mutation, the shares that are beneficial, neutral, harmful and lethal."""
        return outcome.plot_robustness(self._run.mutation_effects(replicate, **options), ax)

    def epistasis(self, replicate: int | None = None, *, ax: Axes | None = None, **options: Any) -> Figure:
        """The effect of two mutations together against the sum of their effects. `options` go to `epistasis`."""
        return outcome.plot_epistasis(self._run.epistasis(self._chosen(replicate), **options), ax)

    def fitness_curve(self, replicate: int | None = None, *, ax: Axes | None = None, **options: Any) -> Figure:
        """Fitness against the number of mutations, for all replicates or one. `options` go to `fitness_curve`."""
        return outcome.plot_fitness_curve(self._run.fitness_curve(replicate, **options), ax)

    def muller(self, replicate: int | None = None, *, ax: Axes | None = None) -> Figure:
        """The shares of a population's clones over the generations. Descendants lie inside their ancestors.

        The founder is grey. The 150 clones that grew largest are drawn; the others count with their ancestors. A band
        that reached 15% is labelled with its mutation. Dotted lines mark changes of world. A recombinant lies inside
        its first parent, so a mutation may then spread beyond its band.
        """
        return plot_muller(self._run, self._chosen(replicate), ax)
