"""A time course as *episodes*: an array of steps x episodes that holds each sample's number, and -1 after an end."""

from collections.abc import Sequence

import numpy as np

from transnet.compiled.struct import Floats, Ints
from transnet.errors import TransnetError
from transnet.scenario.schema import MAX_STEPS

_ROUNDING = 0.05  # of a step, since times such as 0.33 and 0.67 are written rounded


def arranged(groups: Sequence[object], times: Floats) -> Ints:
    """An episode for each group, with its samples in the order of their times."""
    _, episode, lengths = np.unique(np.array(groups, str), return_inverse=True, return_counts=True)
    order = np.lexsort((times, episode))
    episodes = np.full((lengths.max(), len(lengths)), -1)
    episodes[np.arange(len(order)) - np.repeat(np.cumsum(lengths) - lengths, lengths), episode[order]] = order
    return episodes


def step_of(episodes: Ints) -> Ints:
    """Each sample's step."""
    steps, _ = np.nonzero(episodes >= 0)
    return steps[np.argsort(episodes[episodes >= 0])]


def pairs(episodes: Ints, first: int = 1) -> tuple[Ints, Ints]:
    """The samples from the step `first` on, and before them the sample that precedes each; step 0 precedes itself."""
    earlier = np.concatenate([episodes[:1], episodes[:-1]])[first:]
    is_there = episodes[first:] >= 0
    return earlier[is_there], episodes[first:][is_there]


def step_length(groups: Sequence[str], times: Floats) -> float:
    """The time between samples. Raises unless it is the same throughout."""
    episodes = arranged(groups, times)
    if len(episodes) > MAX_STEPS:
        raise TransnetError(f"An episode of the time course has {len(episodes):,} steps; the limit is {MAX_STEPS:,}.")
    earlier, later = pairs(episodes)
    gaps = times[later] - times[earlier]

    def where(pair: int) -> str:
        return f" in the group {groups[later[pair]]!r}" if episodes.shape[1] > 1 else ""

    if not len(gaps):
        raise TransnetError("Each of environment.groups has one sample, so none is a time course.")
    if not gaps.all():
        pair = int(np.argmin(gaps))
        raise TransnetError(
            f"Two samples have the time {times[later[pair]]:g}{where(pair)}. "
            "Give each series, and each replicate of it, a label of its own in environment.groups."
        )
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    if (is_odd := np.abs(gaps - usual) > _ROUNDING * usual).any():
        pair = int(np.argmax(is_odd))
        raise TransnetError(
            f"A time course needs equally spaced times. A step is usually {usual:g}, but {times[earlier[pair]]:g} is "
            f"followed by {times[later[pair]]:g}{where(pair)}. Interpolate the table, or split the series there."
        )
    return float(gaps.mean())
