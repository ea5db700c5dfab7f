"""The scratch space in which kernels examine one parent at a time."""

from transnet.compiled.random import new_stream
from transnet.errors import TransnetError
from transnet.evaluate.linear.brood import Brood, new_brood
from transnet.evaluate.linear.expectation import new_expectation
from transnet.evaluate.linear.sample import new_sample
from transnet.evaluate.linear.signals import new_signals
from transnet.machine import free_memory
from transnet.model.experiment import Experiment
from transnet.model.mutation import new_mutator
from transnet.model.topology import most_genes, new_topology
from transnet.scenario.schedule import World

_UNCHECKED_BYTES = 2**27


def check_memory(needed: float, what: str, remedy: str) -> None:
    if needed > _UNCHECKED_BYTES and needed > (free := free_memory()):
        raise TransnetError(
            f"{what} needs {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free. {remedy}"
        )


def starting_capacity(experiment: Experiment) -> int:
    """Room for the edges that organisms are likely to reach. It grows when they pass it."""
    return len(experiment.founder.edges) + 2 * experiment.problem.true_edges + 16


def check_workbench_memory(experiment: Experiment, capacity: int, copies: int = 1) -> None:
    problem = experiment.problem
    genes = most_genes(problem.outputs, capacity, experiment.limits[1])
    columns = min(capacity + problem.true_edges, problem.factors + problem.outputs)
    check_memory(
        copies * 8.0 * experiment.samples * (genes + columns + 2),
        f"A sample of {experiment.samples:,} draws",
        'Use fewer samples or workers, or samples = "exact".',
    )


def new_workbench(experiment: Experiment, world: World, capacity: int) -> Brood:
    """Scratch space for organisms of up to `capacity` edges in `world`'s environment."""
    check_workbench_memory(experiment, capacity)
    scenario, problem, limits = experiment.scenario, experiment.problem, experiment.limits
    mutation, selection = scenario.mutation, scenario.selection
    parent, trial = (new_topology(problem.outputs, capacity, limits[1]) for _ in range(2))
    signals = new_signals(experiment.environments[world.environment], parent, problem.true_edges)
    return new_brood(
        new_mutator(
            parent,
            problem.factors,
            limits,
            mutation.rates or {},
            mutation.step or 0.0,
            mutation.add_rate or 0.0,
        ),
        new_expectation(signals),
        new_sample(signals, experiment.seed, experiment.samples),
        new_stream(experiment.seed),
        (selection.edge_cost, selection.depth_cost),
        trial,
    )
