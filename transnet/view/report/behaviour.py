"""What one network does, for a report or the explorer: its levels, rules and knockouts. behaviour.js draws it."""

import contextlib
import math
import textwrap
from typing import Any

import networkx as nx
import numpy as np

from transnet.analysis.behaviour import Behaviour
from transnet.analysis.neutrality import least_effect
from transnet.errors import TransnetError
from transnet.formats.network.rules import boolean_rules
from transnet.model.genotype import Edges, edges_from, without_basal
from transnet.model.network import to_graph, without_silent
from transnet.results.record import NotKept, Record
from transnet.scenario.schedule import World
from transnet.view.mutations import signed
from transnet.view.style import printable
from transnet.wording import GAP, counted

_MOST_TRACES, _MOST_GENES = 12, 40  # the former of each role
_MOST_TERMS, _LONGEST_RULE, _MOST_RULED_FACTORS = 6, 160, 10
_MOST_STEPS, _DOTS = 400, 300
_ROLES = ("factor", "intermediate", "output")


def behaviour_data(
    record: Record, replicate: int, organism: Edges, world: World, shown: Edges | None = None, *, has_chart: bool = True
) -> dict[str, Any]:
    """Return a row for each of an organism's genes, and a chart of its levels, or of those of its knockout `shown`."""
    whole, costs = to_graph(organism, record.names), _costs(record, replicate, organism, world)
    graph = without_silent(whole)
    least, chart, is_binary = least_effect(record), {}, record.scenario.environment.kind == "binary"
    neutral = {name for name, cost in costs.items() if abs(cost) < least and whole.nodes[name]["role"] != "output"}
    neutral |= set(whole) - set(graph)
    if has_chart and "environment" not in (record.scenario.plugins or ()):
        chart = _chart(Behaviour(record.task(world, [replicate]), organism if shown is None else shown), neutral)
    rules = _rules(graph, is_binary or bool(record.scenario.environment.truth_table))
    # A long table is cut, so outputs come first and what is neutral last.
    genes = sorted(graph, key=lambda name: (-_ROLES.index(graph.nodes[name]["role"]), -abs(costs.get(name, 0.0))))
    genes.sort(key=neutral.__contains__)
    rows = [
        {
            "name": printable(name),
            "rule": printable(rules.get(name, "")),
            "basal": signed(graph.nodes[name]["basal"]) if "basal" in graph.nodes[name] else GAP,
            "cost": GAP if name not in costs else "lethal" if costs[name] == math.inf else signed(costs[name]),
            "isNeutral": name in neutral,
        }
        for name in genes[:_MOST_GENES]
    ]
    return {**chart, "genes": rows, "leftOut": len(genes) - len(rows)}


def _costs(record: Record, replicate: int, organism: Edges, world: World) -> dict[str, float]:
    """The rise in loss without each regulator. There are none if that takes a plug-in which the result lacks."""
    codes = np.unique(without_basal(organism)[:, 1]).astype(np.int64).tolist()
    cuts = [np.empty(0, np.int64), *edges_from(organism, codes)]
    try:
        whole, *losses = record.knockout_losses(organism, cuts, replicate, world, is_rough=True).tolist()
    except NotKept:
        return {}
    return {record.names.regulator(code): loss - whole for code, loss in zip(codes, losses, strict=True)}


def _rules(graph: nx.DiGraph, is_binary: bool) -> dict[str, str]:
    """In words where the genes are switches, or else as sums."""
    factors = [name for name, role in graph.nodes(data="role") if role == "factor"]
    if is_binary and len(factors) <= _MOST_RULED_FACTORS:
        with contextlib.suppress(TransnetError):
            return {
                gene: textwrap.shorten(rule, _LONGEST_RULE, placeholder=" …")
                for gene, rule in boolean_rules(graph).items()
            }
    return {gene: _formula(graph, gene) for gene in graph if gene not in factors}


def _formula(graph: nx.DiGraph, gene: str) -> str:
    """Such as "sigmoid(3.9 a − 2 b + basal)"."""
    gate = graph.nodes[gene].get("gate", "linear")
    edges = sorted(graph.in_edges(gene, data="weight"), key=lambda edge: -abs(edge[2] or 0))
    terms = [name if weight is None else f"{signed(weight).lstrip('+')} {name}" for name, _, weight in edges]
    if len(terms) > _MOST_TERMS + 1:
        terms[_MOST_TERMS:] = [f"{len(terms) - _MOST_TERMS:,} more"]
    if gate == "product" and terms:
        return " × ".join(f"({term})" for term in terms)
    first, *rest = terms + ["basal"] * ("basal" in graph.nodes[gene]) or ["0"]
    total = first + "".join(f" − {term[1:]}" if term.startswith("−") else f" + {term}" for term in rest)
    return total if gate in ("linear", "product") else f"{gate}({total})"


def for_json(value: float | None, digits: int = 3) -> float | None:
    """Return a number rounded, or None for NaN and infinity, which JSON lacks."""
    return float(f"{value:.{digits}g}") if value is not None and math.isfinite(value) else None


def _chart(behaviour: Behaviour, neutral: set[str]) -> dict[str, Any]:
    """A time course, or else a truth table of a few binary factors, or else a dot for each of some conditions."""
    names, scenario = behaviour.task.names, behaviour.task.scenario
    true = behaviour.true_factors()
    read = [column for column in behaviour.columns.tolist() if column < names.factor_count]
    factors = [column for column in read if column in true or names.column(column) not in neutral]
    if scenario.time or scenario.development:
        behaviour = behaviour.pulsing_spurious(neutral)
        kind, (levels, genes, ideal) = "course", behaviour.course()
        caption = f"{behaviour.about_course()} Each gene responds to the step before."
    elif table := behaviour.truth_table(factors):
        kind, (levels, genes, ideal) = "table", table
        caption = "Each column is a condition: ● on, ○ off."
        if scenario.environment.truth_table:
            factors = list(range(names.factor_count))
        elif len(factors) < len(read):
            caption += " Neutral factors are held off."
    else:
        kind, (levels, genes, ideal), factors = "dots", behaviour.sample(_DOTS // len(names.outputs) or 1), []
        caption = "Each dot is an output in one condition. A perfect network lies on the line."
        if np.isnan(ideal).all():  # a plug-in's
            return {}
    by_role = {
        "factor": {names.column(column): levels.of(column) for column in factors},
        "intermediate": {
            names.gene(gene): each
            for gene, each in genes.items()
            if gene >= len(ideal) and kind != "dots" and names.gene(gene) not in neutral
        },
        "output": {name: genes[output] for output, name in enumerate(names.outputs)},
    }
    most, traces = _DOTS if kind == "dots" else _MOST_TRACES, []
    for role, of_role in by_role.items():
        for place, (name, each) in enumerate(list(of_role.items())[:most]):
            traces.append({"name": printable(name), "role": role, "levels": list(map(for_json, each[:_MOST_STEPS]))})
            if role == "output":
                traces[-1]["ideal"] = list(map(for_json, ideal[place, :_MOST_STEPS]))
    if more := sum(map(len, by_role.values())) - len(traces):
        caption += f" Left out: {counted(more, 'more trace')}."
    if ideal.shape[1] > _MOST_STEPS:
        caption += f" These are the first {_MOST_STEPS} of {ideal.shape[1]:,} steps."
    return {"kind": kind, "traces": traces, "caption": caption}
