"""What a run asked and found, in plain words."""

import math

import numpy as np

from transnet.analysis.population import contenders
from transnet.analysis.run_data import RunData
from transnet.heldout.tables import CAUTION
from transnet.view.plot.trajectories import change_times
from transnet.wording import counted, listed, rounded

_LEAST_POPULATION = 1000
_MOST_GENEALOGIES = 20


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


def _some(count: int, total: int) -> str:
    if total == 1:
        return "The one replicate" if count else "No replicate"
    if total == 2 and count != 1:
        return "Both replicates" if count else "Neither replicate"
    if count in (0, total):
        return f"{'All' if count else 'None of the'} {total:,} replicates"
    return f"{count:,} of {total:,} replicates"


def answer(run: RunData) -> list[str]:
    """Return a few sentences on how the replicates fared and what they evolved."""
    if run.replicates.generations.max() == 0:
        return [f"The run ended at generation 0, with a median loss of {rounded(run.replicates.loss.median())}."]
    paragraphs = map(" ".join, ([run.unfinished], _fate(run), competition(run), _wiring(run)))
    return list(filter(None, paragraphs))


def _fate(run: RunData) -> list[str]:
    table, record, said = run.replicates, run.record, []
    epsilon, total, loss, solved = record.scenario.epsilon, len(table), table.loss.median(), table.solved_at.dropna()
    median = "median " * (total > 1)
    if epsilon is not None and solved.max() == 0:
        said.append(f"{_some(len(solved), total)} began within the goal, a loss of at most {rounded(epsilon)}.")
    elif epsilon is not None:
        when = ", in " if len(solved) in (1, total) else "; those took "
        when += f"{'a median of ' * (len(solved) > 1)}{counted(np.round(solved.median()), 'generation')}"
        when *= len(solved) > 0
        said.append(f"{_some(len(solved), total)} reached the goal, a loss of at most {rounded(epsilon)}{when}.")
    if extinct := int((table.outcome == "extinct").sum()):
        said.append(f"{_some(extinct, total)} went extinct.")
    if record.problem.is_measured and len(record.names.measured) == record.problem.outputs:
        genes, explained = listed(record.names.outputs), 1 - table.loss.mean() / record.problem.outputs
        subject = "On average a network" if total > 1 else "The network"
        held_out = table["held_out_r2"].mean() if "held_out_r2" in table else math.nan
        tested = "" if math.isnan(held_out) else f", and {held_out:.1%}" if held_out > 0 else ", but none"
        tested += " on held-out samples" * bool(tested)
        said.append(f"{subject} explains {explained:.1%} of the variance of {genes} in sample{tested}.")
    else:
        said.append(f"The {median}loss ended at {rounded(loss)}.")
    if table.floor.notna().all() and (floor := table.floor.median()) > max(epsilon or 0, 1e-12):
        ours = f"; the {median}loss is {rounded(loss)}" * record.problem.is_measured
        said.append(f"The least loss that the constraints allow is {rounded(floor)}{ours}.")
    if (last := int(table.generations.max())) in change_times(run, last):
        said.append("The world changed in the very last generation, so the last networks have not adapted to it.")
    if len(times := run.changes.recovery_time) and epsilon is not None:
        when = f", in a median of {counted(np.round(times.median()), 'generation')}" if times.count() else ""
        said.append(f"Replicates regained the goal after {times.count():,} of {counted(len(times), 'change')}{when}.")
    return said


def competition(run: RunData) -> list[str]:
    """Return how many of a population's beneficial clones were lost after they had spread."""
    population, total = run.record.scenario.population, len(run.replicates)
    # In a small population 1% is a few organisms, which drift alone would lose.
    if not population or population.size < _LEAST_POPULATION or run.record.schedule.changes:
        return []
    replicates = range(min(total, _MOST_GENEALOGIES))
    risen, lost = np.sum([contenders(run.record, replicate) for replicate in replicates], axis=0)
    where = f" in {'the first ' * (total > len(replicates))}{len(replicates)} replicates" * (total > 1)
    said = f"Of {counted(risen, 'beneficial clone')} that reached 1% of the population{where}, {lost:,} died out"
    return [f"{said} with no descendants."] if risen else []


def _sign(weight: float) -> str:
    return "+" if weight > 0 else "−"


def _wiring(run: RunData) -> list[str]:
    table, recovery, total, said = run.regulators, run.recovery, len(run.replicates), []
    if table.empty:
        return ["No network ended with a regulator."]
    if recovery.found.notna().all():
        whole, extra = int((recovery.missed == 0).sum()), recovery.spurious.mean()
        target = " of the last target" * bool(run.record.schedule.changes)
        spurious = f"A network has {counted(round(extra, 1), 'spurious regulator')}{' on average' * (total > 1)}."
        said += [
            f"{_some(whole, total)} ended with every true regulator{target}.",
            spurious if extra else "No regulator is spurious.",
        ]
    if run.targets_differ:
        return said
    if len(run.record.names.outputs) == 1 and total > 1 and len(common := table[table.share > 0.5]):
        names = [f"{row.regulator} ({_sign(row.weight)})" for row in common.itertuples()]
        where = "every replicate" if common.share.min() == 1 else "most replicates"
        role = "predictor" if run.record.problem.is_measured else "regulator"
        as_what = f"each evolved as a {role}" if len(names) > 1 else f"evolved as a {role}"
        said.append(f"{listed(names)} {as_what} in {where}.")
    elif not said and total == 1:
        links = (f"{row.regulator} → {row.gene} ({_sign(row.weight)})" for row in table.itertuples())
        said.append(f"It evolved {listed(links)}.")
    elif not said:
        top = table.iloc[0]
        where = f"in {top.replicates:,} of {counted(total, 'replicate')}"
        said.append(f"{top.regulator} → {top.gene} evolved {where}, and no other link in more.")
    if run.record.problem.is_measured:
        best = run.network(run.best_replicate)
        factors = sorted(gene for gene, role in best.nodes(data="role") if role == "factor")
        said += [f"The network with the least loss reads {listed(factors)}."] * (total > 1 and bool(factors))
        said.append(CAUTION)
    return said
