"""What was done to a run's organisms and populations, in plain words."""

from collections import defaultdict

from transnet.analysis.run_data import RunData
from transnet.scenario.schema import ChangeSection
from transnet.wording import counted, listed, rounded, some_replicates

_MOST_TOLD = 3


def what_was_done(section: ChangeSection) -> str:
    """Return a clause, such as "the population's size became 10"."""
    values = section.population.model_dump(exclude_none=True) if section.population else {}
    parts = [f"the population's {key.replace('_', ' ')} became {rounded(value)}" for key, value in values.items()]
    if section.introduce:
        count = section.introduce.count
        parts.append("an organism was introduced" if count == 1 else f"{count:,} copies of an organism were introduced")
    return listed(parts)


def intervention_sentences(run: RunData) -> list[str]:
    record = run.record
    if not record.scenario.changes:
        return []
    met: dict[tuple[int, str], set[int]] = defaultdict(set)
    for replicate, last in enumerate(record.latest["generation"].tolist()):
        for change in record.schedule_of(replicate).interventions(last):
            met[change.first, what_was_done(change.section)].add(replicate)
    total, events = len(record.latest), sorted(met, key=lambda event: event[0])
    if len(events) > _MOST_TOLD:
        who = some_replicates(len(set().union(*met.values())), total)
        span = f"from generation {events[0][0]:,} to {events[-1][0]:,}"
        return [f"{who} had {counted(sum(map(len, met.values())), 'intervention')} in all, {span}."]
    where = {event: f" in {len(met[event]):,} of {total:,} replicates" for event in events if len(met[event]) < total}
    return [f"At generation {at:,}, {what}{where.get((at, what), '')}." for at, what in events]
