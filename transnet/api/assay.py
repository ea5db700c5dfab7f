"""`transnet.predict` and `transnet.evaluate`: what a given network does."""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from transnet.analysis.behaviour import given_levels
from transnet.errors import TransnetError, did_you_mean, whole
from transnet.evaluators.assay import Assay
from transnet.evaluators.levels import Levels, developing, express, settling_times
from transnet.formats.network.edges import as_numbers, require_network
from transnet.model.environment import Environment, arranged
from transnet.model.experiment import Task
from transnet.model.founder import Origin
from transnet.model.genotype import as_edges
from transnet.model.names import Names
from transnet.model.network import check_numbers, check_wiring, checked_organism, extremes, to_edges
from transnet.runs.prepare import prepare
from transnet.scenario.features import LOGIC, Genes
from transnet.scenario.schema import GATES, MAX_DEPTH, Scenario
from transnet.scenario.source import Source, is_comparison, read_settings
from transnet.scenario.validate import validate
from transnet.wording import listed

_WHO = "The network"


def predict(network: nx.DiGraph, levels: Any = None, *, episodes: Any = None, steps: bool = False) -> pd.DataFrame:
    """Work out the level of every gene of a network, for given levels of its factors.

    Parameters
    ----------
    network
        From `Result.network` or `read_network`, or your own: edges have a `weight`, and genes may have a `gate`
        and a `basal` level. If it has a response time, `network.graph["response"]`, the rows of `levels` are the
        steps of a time course, and genes start at 0. If it has `network.graph["development_steps"]`, it develops from
        each gene's `start_level` in each row, and gives the levels at which it settles, or NaN. No noise is added.
    levels
        A DataFrame with a column for each factor that the network reads, or a dict of such columns or of single
        levels. They are in the model's units: off is -1 and on is +1, and a table's genes are standardised.
    episodes
        For several time courses at once, the name of the column that says to which each row belongs.
    steps
        With development, whether to give every step: a row for each row of `levels` and each step up to that at which
        it settled, or the last. A network that reads no factor needs no `levels`, and then gives just its steps.

    Returns
    -------
    pandas.DataFrame
        The rows of `levels`, with a column for each output and then for each intermediate gene. Levels are worked
        out in single precision, as in evolution.

    Raises
    ------
    TransnetError
        If a factor or a level is missing, or the network is not one that could evolve.

    Examples
    --------
    >>> import networkx as nx, transnet
    >>> promoter = nx.DiGraph([("lactose", "lacZ", {"weight": 1}), ("glucose", "lacZ", {"weight": -1})])
    >>> promoter.nodes["lacZ"].update(gate="threshold", basal=-1)
    >>> transnet.predict(promoter, {"lactose": [-1, 1, 1], "glucose": [-1, -1, 1]}).lacZ.tolist()
    [-1.0, 1.0, -1.0]
    """
    require_network(network)
    graph = nx.relabel_nodes(network, str)
    task = _own_task(graph)
    names, genes = task.names, Genes.of(task.scenario)
    ids = names.gene_ids
    if levels is None and names.factor_count:
        raise TransnetError(f"predict needs levels of the network's factors: {listed(names.all_factors)}.")
    if steps and not genes.steps:
        raise TransnetError("steps is for a network that develops, as those of a scenario with [development] do.")
    is_given = levels is not None and not (isinstance(levels, dict) and not levels and not names.factor_count)
    table, values = given_levels(levels if is_given else pd.DataFrame(index=[0]), names.all_factors)
    course = None
    if genes.response:
        if episodes is not None and episodes not in table.columns:
            raise TransnetError(f"levels has no column {episodes!r}.{did_you_mean(str(episodes), map(str, table))}")
        course = arranged([""] * len(table) if episodes is None else table[episodes].tolist(), np.zeros(len(table)))
    elif episodes is not None:
        raise TransnetError("episodes is for a network with a response time. This one's genes respond at once.")
    organism, given = to_edges(graph, genes, names, ids, _WHO), Levels(np.arange(len(values)), values, course)
    times = settling_times(task, organism, given) if genes.steps else np.zeros(len(table))
    if steps or (genes.steps and not is_given):
        courses = developing(task, organism, given)
        row, step = np.nonzero(np.arange(len(courses[0])) <= times[:, None])
        index = pd.MultiIndex.from_arrays([table.index[row], step], names=[table.index.name, "step"])
        found = {gene: courses[number][step, row] for gene, number in ids.items()}
        return pd.DataFrame(found, index if is_given else index.droplevel(0))
    last = express(task, organism, given)
    return pd.DataFrame(
        {gene: np.where(times < np.inf, last[number], np.nan) for gene, number in ids.items()}, table.index
    )


def _own_task(graph: nx.DiGraph) -> Task:
    """The task that a graph implies. Without roles, the outputs are the genes that regulate no other."""
    check_numbers(graph, _WHO)
    genes = [node for node, role in graph.nodes(data="role") if graph.pred[node] or role in ("output", "intermediate")]
    if not genes:
        raise TransnetError(f"{_WHO} has no gene: nothing in it is regulated.")
    roles = dict(graph.nodes(data="role"))
    outputs = [gene for gene in genes if roles[gene] == "output" or (not roles[gene] and set(graph[gene]) <= {gene})]
    outputs = outputs or genes
    inner = sorted(set(genes) - set(outputs), key=lambda gene: (len(gene), gene))
    names = Names(
        [node for node in graph if graph[node] and node not in genes],
        outputs,
        founder_genes=inner,
        has_fixed_genes=True,
    )
    response, steps = graph.graph.get("response"), graph.graph.get("development_steps")
    has_cycle = not nx.is_directed_acyclic_graph(graph)
    has_feedback = bool(steps or (response and (any(map(graph.out_degree, outputs)) or has_cycle)))
    if has_cycle and not has_feedback:
        raise TransnetError(
            f'{_WHO} has a cycle, so it needs a response time. Set network.graph["response"] = 1 or, for its steady '
            'state, network.graph["development_steps"] = 30.'
        )
    graph.remove_nodes_from([node for node in nx.isolates(graph) if node not in genes])
    check_wiring(graph, names, _WHO, Genes(feedback=has_feedback))
    network = {"gate": _gate_of(graph, inner, "intermediate genes"), "output_gate": _gate_of(graph, outputs, "outputs")}
    if network["output_gate"] in LOGIC and not inner:
        network["gate"] = network["output_gate"]
    network_section = network | {"max_fan_in": 1, "max_depth": None if steps else 2, "feedback": has_feedback}
    settings = {"environment": {"factors": 1}, "target": {"sparsity": 1}, "network": network_section}
    settings |= {"development": {"steps": steps}} if steps else {}
    scenario = validate(settings | ({"time": {"response": response}} if response else {}))
    scenario.network = scenario.network.model_copy(update={"basal": network["gate"] not in LOGIC, "genes": len(inner)})
    origins = []
    if steps:
        as_numbers(graph, _WHO)
        scenario.network.max_depth = MAX_DEPTH
        origins = [
            Origin(as_edges([]), np.array([graph.nodes[gene].get("start_level", 0.0) for gene in outputs + inner]))
        ]
    return Task(scenario, names, Environment(names.factor_count), [], {}, origins)


def _gate_of(graph: nx.DiGraph, genes: list[str], kind: str) -> str:
    gates = sorted({str(graph.nodes[gene].get("gate", "linear")) for gene in genes}) or ["linear"]
    for gate in set(gates) - set(GATES):
        raise TransnetError(f"{_WHO} has the gate {gate!r}.{did_you_mean(gate, GATES)} Use {', '.join(GATES)}.")
    if len(gates) > 1:
        raise TransnetError(f"{_WHO} mixes {' and '.join(gates)} gates among its {kind}, which must all have the same.")
    return gates[0]


def evaluate(network: nx.DiGraph, scenario: Source, *, replicate: int | None = None, generation: int = 0) -> float:
    """Return a network's expected loss in a scenario, as a run would report it. Costs are not counted.

    With development it is infinite if the network does not settle, from the scenario's starting levels.

    Parameters
    ----------
    network
        Its genes have the scenario's gates. It need not keep to its limits and other constraints.
    scenario
        A name from the catalogue, the path of a TOML file, or a dict such as `Result.scenario`.
    replicate
        Whose target and starting levels to use, where each replicate draws its own from the `seed`. By default the
        one that the network came from, `network.graph["replicate"]`, or else 0.
    generation
        Whose world to use, where the scenario has changes. By default it is the first, whenever the network evolved.

    Raises
    ------
    TransnetError
        For a bad scenario or a comparison, and for a network whose genes or factors are not the scenario's.

    Examples
    --------
    >>> import networkx as nx, transnet
    >>> guess = nx.DiGraph([("a", "output", {"weight": 0.5}), ("b", "output", {"weight": 0.5})])
    >>> guess.nodes["output"]["basal"] = -0.5
    >>> environment = {"kind": "binary", "factors": ["a", "b"]}
    >>> transnet.evaluate(guess, {"environment": environment, "target": {"formula": "a and b"}})
    0.25
    """
    require_network(network)
    replicate = network.graph.get("replicate", 0) if replicate is None else replicate
    replicate, generation = whole("replicate", replicate, 0), whole("generation", generation, 0)
    settings = read_settings(scenario)
    if is_comparison(settings):
        raise TransnetError("A comparison has a loss for each cell. Give evaluate one cell's scenario.")
    experiment = prepare({"seed": 0} | settings | {"folds": 0})
    world, names = experiment.timetable.schedule(replicate).world_at(generation), experiment.names
    development = experiment.scenario.development
    is_drawn = {
        "target": experiment.targets[world.target].is_random,
        "start": development and development.start == "random",
    }
    for what in (what for what in is_drawn if is_drawn[what] and settings.get("seed") is None):
        raise TransnetError(f"This scenario draws its {what} at random. Give it a seed, or use a result's `scenario`.")
    graph, response = nx.relabel_nodes(network, str), Genes.of(experiment.scenario).response
    if graph.graph.get("response", response) != response:
        raise TransnetError(
            f"{_WHO} has the response time {graph.graph['response']!r}, which is not the scenario's. Set time.response."
        )
    check_numbers(graph, _WHO)
    check_wiring(graph, names, _WHO, Genes.of(experiment.scenario))
    roomy = _with_room(experiment.scenario, graph, names)
    ids = {gene: number for number, gene in enumerate(names.outputs)}
    if development or roomy.network.noise:  # a gene's starting level and its noise go by its id
        genes = (name for name in graph if names.find_factor(name) is None)
        ids |= {name: gene for name in genes if (gene := names.find_gene(name)) is not None}
    organism = checked_organism(graph, roomy, names, ids, max(experiment.founder.genes, max(ids.values()) + 1), _WHO)
    task = replace(experiment.task(world, [replicate]), scenario=roomy)
    return float(Assay(task, max(len(organism), 1)).losses([organism])[0])


def _with_room(scenario: Scenario, graph: nx.DiGraph, names: Names) -> Scenario:
    network = scenario.network
    fan_in, depth, _, genes = extremes(graph, Genes.of(scenario), names)
    limits = {"max_fan_in": max(fan_in, network.max_fan_in or 1), "max_depth": max(depth, network.max_depth or 1)}
    lifted = ("max_weight", "max_edges", "max_fan_out", "signs", "weight_values", "allowed", "frozen", "layers")
    room = dict.fromkeys((*lifted, "basal_values")) | {"max_genes": genes, "genes": Genes.of(scenario).fixed}
    return scenario.model_copy(update={"network": network.model_copy(update=limits | room)})
