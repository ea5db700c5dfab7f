"""What one browser tab watches. It only answers requests, so nothing runs for a tab that has stopped asking."""

import base64
import json
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from transnet.errors import TransnetError
from transnet.explorer.computed import numbers
from transnet.explorer.controls import contrast, control_named, in_words
from transnet.explorer.gallery import Exhibit
from transnet.explorer.panels import Panels
from transnet.explorer.side import Side
from transnet.explorer.takeaway import take_away
from transnet.view.plot.loss import loss_range, settles_early

Message = dict[str, Any]

_EVOLVING_SECONDS = 0.02  # of a frame's 0.05
_LEAST_SHOWN = 1e-3  # of epsilon: a loss further below the goal lies on the axis


class Tab:
    def __init__(self, exhibits: Mapping[str, Exhibit]) -> None:
        self._exhibits = exhibits
        self._panels: list[Panels] = []
        self._sent: list[Message] = []

    @property
    def _sides(self) -> list[Side]:
        return [panels.side for panels in self._panels]

    def answer(self, request: Message) -> Message:
        """Do what a request says, and return what has changed. A refused one changes nothing."""
        arguments = dict(request)
        job = arguments.pop("do", None)
        try:
            if job not in ("open", "close", "set", "start", "advance", "act", "knock", "take"):
                raise TransnetError(f"The explorer cannot {job!r}.")
            if not self._panels and job not in ("open", "close"):
                raise TransnetError("No scenario is open.")
            answer = getattr(self, job)(**arguments) or {}
        except TransnetError as error:
            answer = {"refusal": in_words(str(error))}
        is_resting = all(side.is_resting for side in self._sides)
        is_hurried = bool(request.get("is_playing")) and not is_resting
        has_ended = all(side.has_ended for side in self._sides)
        state = {"isFresh": not any(self._sent), "isResting": is_resting, "hasEnded": has_ended}
        return answer | state | {"sides": self._changes(is_hurried)}

    def open(self, scenario: str, sides: list[str] | None = None) -> Message:
        """`sides` are JSON from the page's address. If they are refused, the scenario opens as it is."""
        self.close()
        if scenario not in self._exhibits:
            raise TransnetError(f"There is no scenario {scenario!r} here.")
        self._exhibit = exhibit = self._exhibits[scenario]
        if exhibit.refusal:
            raise TransnetError(exhibit.refusal)
        answer: Message = {}
        try:
            self.start(list(map(json.loads, sides)) if sides else exhibit.first_sides())
        except (TransnetError, json.JSONDecodeError) as error:
            self.start(exhibit.first_sides())
            answer["refusal"] = f"The settings in the address were left out. {in_words(str(error))}"
        return answer | {"speed": _speed(exhibit, self._sides[0])}

    def start(self, sides: list[Message]) -> None:
        """Begin again, with the controls of each side at these values."""
        if not (1 <= len(sides) <= 2 and all(isinstance(values, dict) for values in sides)):
            raise TransnetError("The explorer needs the values of the controls, for one run or for two.")
        panels = [Panels(Side(self._exhibit, values)) for values in sides]
        self.close()
        self._panels, self._sent = panels, [{} for _ in panels]

    def close(self) -> None:
        for side in self._sides:
            side.simulation.close()
        self._panels, self._sent = [], []

    def set(self, side: int, key: str, value: Any) -> None:
        chosen = self._sides[side]
        if control_named(key).is_live and chosen.generation and not chosen.has_ended:
            chosen.act(key, value)
            return
        sides = [dict(each.values) for each in self._sides]
        if key == "cell":  # a case is shown as the scenario has it, in all that the cases differ in
            sides[side] = {name: kept for name, kept in sides[side].items() if not self._exhibit.compares(name)}
        sides[side][key] = value
        self.start(sides)

    def advance(self, generations: int, is_playing: bool = False, goes_on: bool = False) -> None:
        goes_on = goes_on and all(side.is_resting for side in self._sides)
        for side in self._sides if goes_on else ():
            side.go_on()
        # Two sides take turns in small portions, so that they live equally many generations in the time there is.
        deadline, portion = time.perf_counter() + _EVOLVING_SECONDS, 1
        while generations > 0 and not all(side.is_resting for side in self._sides):
            started, portion = time.perf_counter(), min(portion, generations)
            for side in self._sides:
                side.advance(portion)
            generations, now = generations - portion, time.perf_counter()
            if now > deadline:
                break
            if now - started < _EVOLVING_SECONDS / 8:
                portion *= 2

    def act(self, act: str) -> None:
        """On each side that allows it."""
        if act not in ("switch", "bottleneck"):
            raise TransnetError(f"There is no act {act!r}.")
        refusals = []
        for side in self._sides:
            try:
                getattr(side, act)()
            except TransnetError as refusal:
                refusals.append(refusal)
        if len(refusals) == len(self._sides):
            raise refusals[0]

    def knock(self, side: int, part: list[str] | None = None) -> None:
        """With no part, put everything back."""
        if part:
            self._panels[side].knock(tuple(part))
        else:
            self._panels[side].knocked = []

    def take(self, side: int, what: str) -> Message:
        stem = self._exhibit.name + (f"-{'ab'[side]}" if len(self._panels) > 1 else "") + "-explored"
        name, content = take_away(self._sides[side], what, stem)
        return {"file": {"name": name, "content": base64.b64encode(content).decode()}}

    def _changes(self, is_hurried: bool) -> list[Message]:
        shown = [panels.show(is_hurried) for panels in self._panels]
        for each, chart in zip(shown, _charts(self._sides, [each["floor"] for each in shown]), strict=True):
            each["loss"] = chart
        if len(shown) == 2:
            for each, name in zip(shown, contrast(self._exhibit, *shown), strict=True):
                each["name"] = name
        sent, self._sent = self._sent, shown
        return [
            {name: panel for name, panel in new.items() if name not in old or old[name] != panel}
            for old, new in zip(sent, shown, strict=True)
        ]


def _speed(exhibit: Exhibit, side: Side) -> float:
    """Generations a second, at which the story takes some tens of seconds."""
    generations = exhibit.settings.get("generations") or (1000 if side.population else 150)
    return generations / 40


def _charts(sides: list[Side], floors: list[float | None]) -> list[Message]:
    """The loss curves, on the same axes."""
    if not sides:
        return []
    curves, epsilons = [np.array(side.curve) for side in sides], [side.experiment.scenario.epsilon for side in sides]
    goal = min(filter(None, epsilons), default=None)
    losses = np.concatenate([curve[:, 1] for curve in curves])
    bottom, top, is_log = loss_range(np.maximum(losses, _LEAST_SHOWN * goal) if goal else losses, goal)
    reached = max(side.generation for side in sides)
    last = next(
        end for power in range(1, 11) for digit in (1, 1.5, 2, 3, 5, 7) if (end := digit * 10**power) >= reached
    )
    is_log_time = reached > 100 and not any(side.changes for side in sides) and any(settles_early(*c.T) for c in curves)
    axes = {"range": [bottom, top], "logLoss": is_log, "logTime": is_log_time, "last": last}
    return [
        {
            "chart": axes
            | {"generations": curve[:, 0].tolist(), "losses": numbers(curve[:, 1]), "changes": side.changes[-200:]},
            "epsilon": epsilon,
            "floor": floor,
        }
        for side, curve, epsilon, floor in zip(sides, curves, epsilons, floors, strict=True)
    ]
