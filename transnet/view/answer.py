"""What a run asked and found, in plain words."""

import math

import numpy as np

from transnet.analysis.measures import estimate
from transnet.analysis.neutrality import least_effect
from transnet.analysis.population import contenders
from transnet.analysis.run_data import RunData
from transnet.heldout.tables import CAUTION
from transnet.view.change_answer import change_sentences, generations, goal_of, rewiring_sentences
from transnet.view.interventions import intervention_sentences
from transnet.view.strengths import signs
from transnet.wording import counted, listed, rounded, some_replicates

_LEAST_POPULATION = 1000
_MOST_GENEALOGIES = 20
_MANY_REGULATORS = 100


def title_of(run: RunData) -> str:
    """Return the scenario's question, or one that fits any scenario."""
    outputs = run.record.names.outputs
    genes = f"{len(outputs):,} genes" if len(outputs) > 1 else "one gene" if outputs == ["output"] else outputs[0]
    return run.record.scenario.title or f"How does the regulation of {genes} evolve?"


def about(run: RunData) -> str:
    """Return a run's size and seed in a line."""
    record = run.record
    sizes = counted(len(record.latest), "replicate"), counted(record.problem.factors, "factor")
    return " · ".join([*sizes, f"seed {record.scenario.seed}"])


def answer(run: RunData) -> list[str]:
    """Return a few paragraphs on how the replicates fared and what they evolved. A change of world leads."""
    if run.replicates.generations.max() == 0:
        return [run.unfinished or f"The run ended at generation 0. {_last_loss(run)}"]
    paragraphs = (
        [run.unfinished],
        [*intervention_sentences(run), *change_sentences(run)],
        [*_goal(run), *_fate(run)],
        competition(run),
        _wiring(run),
    )
    return list(filter(None, map(" ".join, paragraphs)))


def _goal(run: RunData) -> list[str]:
    table, epsilon = run.replicates, run.record.scenario.epsilon
    if epsilon is None:
        return []
    first = run.changes.groupby("replicate")["at"].min().reindex(table.index).fillna(math.inf)
    total, solved = len(table), table.solved_at[table.solved_at < first]
    who, goal = some_replicates(len(solved), total), goal_of(run)
    if solved.max() == 0:
        return [f"{who} began within {goal}."]
    if len(run.changes):
        return [f"{who} had reached {goal}, before the world changed."]
    if math.isnan(time := estimate(run, "generations").value):
        return [f"{who} reached {goal}."]
    if len(solved) < total:
        return [f"{who} reached {goal}. The median time, over all {total:,}, is {generations(time)}."]
    return [f"{who} reached {goal}, in {'a median of ' if total > 1 else ''}{generations(time)}."]


def _last_loss(run: RunData) -> str:
    median, loss = "median " if len(run.replicates) > 1 else "", rounded(float(np.median(run.network_losses)))
    if not run.record.scenario.population:
        return f"The {median}loss ended at {loss}."
    return (
        f"The {median}loss ended at {loss} for the commonest genotype, "
        f"and at {rounded(run.replicates.loss.median())} for the population's mean."
    )


def _explained(run: RunData) -> str:
    table, genes = run.replicates, listed(run.record.names.measured)
    subject = "On average a network" if len(table) > 1 else "The network"
    inside, held_out = (f"{r2:.1%}" if r2 > 0 else "none" for r2 in (table.r2.mean(), table.held_out_r2.mean()))
    tested = f", and {held_out} on held-out samples" if table.held_out_r2.notna().all() else ""
    return f"{subject} explains {inside} of the variance of {genes} in sample{tested}."


def _fate(run: RunData) -> list[str]:
    table, said = run.replicates, []
    if extinct := int((table.outcome == "extinct").sum()):
        said.append(f"{some_replicates(extinct, len(table))} went extinct.")
    if "r2" in table:
        said.append(_explained(run))
    said.append(_last_loss(run))
    if table.floor.notna().all() and (floor := table.floor.median()) > max(run.record.scenario.epsilon or 0, 1e-12):
        median = "" if table.floor.nunique() == 1 else "a median of "
        claim = "The least loss that the constraints allow is"
        if not run.record.names.has_net_weights:  # the floor of gates is a bound, which they may not reach
            claim = "The constraints allow no loss below"
        said.append(f"{claim} {median}{rounded(floor)}.")
    return said


def competition(run: RunData) -> list[str]:
    """Return how many of a population's beneficial clones were lost after they had spread."""
    population, total = run.record.scenario.population, len(run.replicates)
    # In a small population 1% is a few organisms, which drift alone would lose.
    if not population or population.organisms < _LEAST_POPULATION or run.record.scenario.changes:
        return []
    if any(map(run.record.recombined, range(total))):  # a clone's edges live on through second parents too
        return []
    replicates = range(min(total, _MOST_GENEALOGIES))
    risen, lost = np.sum([contenders(run.record, replicate) for replicate in replicates], axis=0)
    where = f" in {'the first ' if total > len(replicates) else ''}{len(replicates)} replicates" if total > 1 else ""
    said = f"Of {counted(risen, 'beneficial clone')} that reached 1% of the population{where}, {lost:,} died out"
    return [f"{said} with no descendants."] if risen else []


def _wiring(run: RunData) -> list[str]:
    if run.regulators.empty:
        return [f"No network ended with a regulator{' that matters' if len(run.links) else ''}.", *neutrals(run)]
    said = _truth(run)
    if not len(run.changes) and run.record.problem.founder_depth:
        said += rewiring_sentences(run)
    elif run.last_change is None and not run.targets_differ:
        said += _commonest(run, is_brief=bool(said))
    said += neutrals(run)
    if run.record.problem.is_measured:
        links = run.links[(run.links.replicate == run.best_replicate) & ~run.links.neutral]
        if len(run.replicates) > 1 and len(links):
            said.append(f"The network with the least loss reads {listed(sorted(set(links.regulator)))}.")
        said.append(CAUTION)
    return said


def _truth(run: RunData) -> list[str]:
    recovery, total = run.recovery, len(run.replicates)
    if recovery.found.isna().any():
        return []
    whole, impure = int((recovery.missed == 0).sum()), int((recovery.spurious > 0).sum())
    target = f" of {'its' if total == 1 else 'their'} last target" if len(run.changes) else ""
    known = [gene for gene, weights in run.target().items() if weights]
    whose = f" of {listed(known)}" if len(known) < len(run.record.names.outputs) else ""
    target, spurious = whose or target, counted(recovery.spurious.sum(), "spurious regulator") + whose
    complete = f"{some_replicates(whole, total)} ended with every true regulator{target}."
    found, true = recovery.found.sum(), recovery.found.sum() + recovery.missed.sum()
    if not whole and true >= _MANY_REGULATORS * total:  # missing a few of so many is no failure
        who = "The network has" if total == 1 else "Together the networks have"
        complete = f"{who} {found:,} of the {true:,} true regulators{target}."
    return [
        complete,
        f"{some_replicates(impure, total)} had {spurious}{' between them' if impure > 1 else ''}."
        if impure
        else f"No regulator{whose} is spurious.",
    ]


def _commonest(run: RunData, is_brief: bool) -> list[str]:
    table, total = run.regulators, len(run.replicates)
    if len(run.record.names.outputs) == 1 and total > 1 and len(common := table[table.share > 0.5]):
        names = [f"{name} ({sign})" for name, sign in zip(common.regulator, signs(common), strict=True)]
        where = "every replicate" if common.share.min() == 1 else "most replicates"
        role = "predictor" if run.record.problem.is_measured else "regulator"
        return [f"{listed(names)} {'each ' if len(names) > 1 else ''}ended as a {role} in {where}."]
    if is_brief:
        return []
    if total == 1:
        links = map("{} → {} ({})".format, table.regulator, table.gene, signs(table))
        return [f"It ended with {listed(links)}."]
    top = table.iloc[0]
    return [f"{top.replicates:,} of {total:,} replicates ended with {top.regulator} → {top.gene}, the commonest link."]


def neutrals(run: RunData) -> list[str]:
    """Return which regulators are there but do not matter, the commonest first."""
    links = run.links[run.links.neutral]
    if links.empty:
        return []
    where = (
        f" in {links.replicate.nunique():,} of {len(run.replicates):,} replicates" if len(run.replicates) > 1 else ""
    )
    names = "" if run.targets_differ else f" ({listed(links.regulator.value_counts().index)})"
    least = least_effect(run.record)
    why = f"a knockout changes the loss by less than {rounded(least)}" if least < math.inf else "nothing is selected"
    return [f"Not counted: {counted(len(links), 'neutral regulator')}{where}{names}, where {why}."]
