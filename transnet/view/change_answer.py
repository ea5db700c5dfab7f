"""What happened when a run's world changed, and which regulators came and went, in plain words."""

import math

import pandas as pd

from transnet.analysis.measures import estimate
from transnet.analysis.regulators import FATES
from transnet.analysis.run_data import RunData
from transnet.wording import listed, rounded, some_replicates


def change_sentences(run: RunData) -> list[str]:
    """Return when the world changed, how the replicates recovered, and how they rewired."""
    table, at = run.changes, run.last_change
    said = []
    if at is not None:
        said += [_when(run, table[table.counted]), *_deaths(run), *_recovery(run), *rewiring_sentences(run)]
    if len(late := table["at"][~table.counted]):
        said.append(
            f"The change at generation {late.max():,} came too near the end to count, "
            "so the last losses and networks are from before they could adapt."
        )
    return said


def _what_changed(run: RunData, table: pd.DataFrame) -> str:
    met = {(run.record.schedule_of(replicate), at) for replicate, at in zip(table.replicate, table["at"], strict=True)}
    steps = [(schedule.world_at(at - 1), schedule.world_at(at)) for schedule, at in met]
    parts = [part for part in ("target", "environment") if any(getattr(a, part) != getattr(b, part) for a, b in steps)]
    return " and ".join(parts) or "world"


def _when(run: RunData, table: pd.DataFrame) -> str:
    times = sorted(set(table["at"].tolist()))
    what, loss = _what_changed(run, table), rounded(table.loss.median())
    after = f"a median loss of {loss}" if len(table) > 1 else f"a loss of {loss}"
    if run.worlds_differ:
        who = some_replicates(table.replicate.nunique(), len(run.replicates))
        when = (
            f"at generation {times[0]:,}" if len(times) == 1 else f"between generations {times[0]:,} and {times[-1]:,}"
        )
        return f"{who} met a new {what} {when}, which left {after}."
    if len(times) == 1:
        return f"The {what} changed at generation {times[0]:,}, which left {after}."
    return (
        f"The {what} changed {len(times):,} times, from generation {times[0]:,} to {times[-1]:,}, which left {after}."
    )


def _deaths(run: RunData) -> list[str]:
    table, said = run.changes[run.changes.extinct & run.changes.recovery_time.isna()], []
    is_instant = table.until == table["at"]
    for rows, fate in ((table[is_instant], "were killed by"), (table[~is_instant], "died before recovering from")):
        if times := [f"{time:,}" for time in sorted(set(rows["at"]))]:
            which = f"change at generation {times[0]}" if len(times) == 1 else f"changes at generations {listed(times)}"
            verb = fate.replace("were", "was") if len(rows) == 1 else fate
            said.append(f"{some_replicates(len(rows), len(run.replicates))} {verb} the {which}.")
    return said


def _recovery(run: RunData) -> list[str]:
    epsilon, table = run.record.scenario.epsilon, run.changes[run.changes.counted]
    if epsilon is None:
        return []
    goal, recovered = goal_of(run), int(table.recovery_time.count())
    if table["at"].nunique() == 1:
        which = " that met it" if len(table) < len(run.replicates) else ""
        said = [f"{some_replicates(recovered, len(table))}{which} then reached {goal}."]
    else:
        said = [f"The networks reached {goal}, after {recovered:,} of the {len(table):,} changes that they met."]
    if not math.isnan(time := estimate(run, "recovery_time").value):
        said.append(f"Recovery took {'a median of ' if len(table) > 1 else ''}{generations(time)}.")
    return said


def goal_of(run: RunData) -> str:
    loss = "loss" if run.record.facts["judged_column"] == run.loss_column else "mean loss"
    return f"the goal, a {loss} of at most {rounded(run.record.scenario.epsilon or 0)}"


def generations(time: float) -> str:
    return f"{rounded(time)} generation{'' if time == 1 else 's'}"


def rewiring_sentences(run: RunData) -> list[str]:
    """Return the regulators that at least a quarter of the survivors gained, kept and lost."""
    table = run.rewiring
    if table.empty:
        return []
    total = int(table.replicates[0])
    if (at := run.last_change) is None:
        opening = "Compared with the founder,"
    elif run.worlds_differ:
        opening = "Of the replicates whose world changed, after the last change that each met,"
    else:
        opening = f"After the change at generation {at:,},"
    survivor = "surviving " if total < len(run.replicates) and not run.worlds_differ else ""
    if run.targets_differ:
        means = [f"{fate} {rounded(table[fate].sum() / total)}" for fate in FATES]
        return [f"{opening} a {survivor}network {listed(means)} of its regulators on average."]
    links = table.regulator if len(run.record.names.outputs) == 1 else table.regulator + " → " + table.gene
    usual = {fate: table[fate][4 * table[fate] >= total].sort_values(ascending=False, kind="stable") for fate in FATES}
    usual = {fate: counts for fate, counts in usual.items() if len(counts)}
    if not usual:
        return [f"{opening} no regulator was gained, kept or lost by as many as a quarter of the {survivor}networks."]
    is_unanimous = all(counts.eq(total).all() for counts in usual.values())
    parts = [
        f"{fate} " + listed(links[i] if is_unanimous else f"{links[i]} (in {count:,})" for i, count in counts.items())
        for fate, counts in usual.items()
    ]
    who = f"the {survivor}network" if total == 1 else f"the {total:,} {survivor}networks"
    return [f"{opening} {who} {'all ' if is_unanimous and total > 1 else ''}{'; '.join(parts)}."]
