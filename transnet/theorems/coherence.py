"""How strongly an environment's factors depend on each other."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from transnet.model.environment import Environment

_TILE = 1024
_PATIENCE = 2e10  # multiplications, after which a search whose verdict is known stops
_MOST_FACTORS_FOR_SPECTRUM = 2000


class Coherence(NamedTuple):
    """The largest absolute correlation between two factors, and which they are."""

    value: float
    pair: tuple[int, int] | None = None
    is_lower_bound: bool = False


def coherence(environment: Environment, enough: float = math.inf) -> Coherence:
    """Measure the coherence. A table is compared tile by tile, and a huge one only until `enough` is exceeded."""
    count, table = environment.factors, environment.table
    if table is None:
        shares_modules = 0 < environment.modules < count and environment.shared > 0
        return Coherence(environment.shared**2, (0, environment.modules)) if shares_modules else Coherence(0.0)
    largest = Coherence(0.0)
    tiles = [np.arange(start, min(start + _TILE, count)) for start in range(0, count, _TILE)]
    for done, (left, right) in enumerate(itertools.combinations_with_replacement(tiles, 2)):
        if largest.value > enough and done * _TILE**2 * table.shape[1] > _PATIENCE:
            return largest._replace(is_lower_bound=True)
        block = np.abs(environment.covariance(left, right))
        if left is right:
            block = np.triu(block, 1)
        i, j = np.unravel_index(block.argmax(), block.shape)
        if block[i, j] > largest.value:
            largest = Coherence(float(block[i, j]), (int(left[i]), int(right[j])))
    return largest


def least_deviation(environment: Environment) -> float | None:
    """The least deviation of any unit combination of a table's factors; None where there are too many to tell.

    It is the root of the covariance's least eigenvalue, and the largest smoothness for which Lemma 1's proof holds.
    """
    assert environment.table is not None
    count = environment.factors
    if count >= environment.table.shape[1]:  # centred rows span fewer dimensions than there are factors
        return environment.smoothness
    if count > _MOST_FACTORS_FOR_SPECTRUM:
        return None
    least = np.linalg.eigvalsh(environment.covariance(range(count), range(count)))[0]
    return math.sqrt(least) if least > 1e-12 else 0.0
