"""What evolution and analysis know of an evaluator. One holds one loss: on a sample, or the expected one.

An organism is given by tracing it in `mutator.parent`. The replicate and generation are those of `stream`.
"""

from typing import ClassVar

from transnet.compiled.calls import EntryPoint, method
from transnet.compiled.jit import inline_kernel
from transnet.compiled.random import Stream
from transnet.compiled.struct import Floats, Ints, Struct
from transnet.model.costs import Costs
from transnet.model.mutation import Move
from transnet.model.sites import Mutator, list_sites

LARGEST_LOSS = 1e290
"""A loss that overflows counts as this, which can still be summed over the largest population."""

OUT_OF_ROOM = -2
"""The site of a move that a solver had no room to find. `Workbench.widen_solver` makes more."""


class Evaluator(Struct):
    _methods: ClassVar[dict[str, EntryPoint]]

    mutator: Mutator
    stream: Stream
    costs: Costs  # part of a move's change of loss
    moves_are_cheap: int  # whether preparing a parent pays even for a single mutant
    horizon: float  # no offspring with a larger change of loss will be chosen
    parent_loss: float
    broods: int  # how many have begun
    # Of each site that was screened in this brood: every step outside this range is beyond the horizon.
    screened_in: Ints
    lowest_step: Floats
    highest_step: Floats

    # The addresses of the methods below; 0 for those that are not bound.
    renew: int
    loss_of: int
    prepare: int
    screen_site: int
    change_of_loss: int
    moves_to_solve: int
    solve_first: int
    solve_near_best: int

    def bind(self, *names: str) -> None:
        """Make these methods callable, if this form has them. Only what is bound is ever compiled."""
        for name in names:
            if name in self._methods:
                setattr(self, name, self._methods[name].address)


WHOLE_ORGANISMS = ("renew", "loss_of")
MOVES = ("renew", "prepare", "screen_site", "change_of_loss")


@method
def renew(evaluator: Evaluator, member: int) -> None:
    """Take up a member's target, and the sample of the generation."""


@method
def loss_of(evaluator: Evaluator) -> float:
    """The loss of the traced organism, without costs. A parent must be prepared again afterwards."""
    raise NotImplementedError


@method
def prepare(evaluator: Evaluator) -> None:
    """Get ready for the moves of the traced organism, whose sites are listed, and set `parent_loss`."""


@method
def screen_site(evaluator: Evaluator, site: int) -> None:
    """Set the range of the site's steps that may stay within the horizon."""


@method
def change_of_loss(evaluator: Evaluator, move: Move, horizon: float) -> float:
    """Of a move at a screened site, with its costs; infinite if it is lethal. Beyond `horizon`, any lower bound is."""
    raise NotImplementedError


@method
def moves_to_solve(evaluator: Evaluator) -> int:
    """How many moves solving the prepared brood would list."""
    raise NotImplementedError


@method
def solve_first(evaluator: Evaluator, count: float, wanted: float, horizon: float, move: Move) -> None:
    """Of `count` offspring, set `move` to the first with a change of at most `wanted`, else of at most `horizon`."""


@method
def solve_near_best(evaluator: Evaluator, count: float, tolerance: float, move: Move) -> None:
    """Of `count` offspring, set `move` to any within `tolerance` of the best, if that is within `tolerance`."""


@inline_kernel
def begin_brood(evaluator: Evaluator) -> None:
    """List the traced parent's sites, and prepare it."""
    list_sites(evaluator.mutator, evaluator.stream)
    evaluator.broods += 1
    prepare(evaluator)
