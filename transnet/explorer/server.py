"""The explorer's web server, and its conversation with each tab. It serves this machine only, and asks for a token."""

import asyncio
import base64
import json
import re
import secrets
import signal
import socket
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import resources
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import BaseModel, NonNegativeInt, ValidationError

from transnet.compiled.calls import on_compile
from transnet.errors import TransnetError
from transnet.explorer.controls import contrast, control_named, in_words
from transnet.explorer.gallery import Exhibit, themes
from transnet.explorer.panels import Panels
from transnet.explorer.side import Act, Side, files_read, take_away
from transnet.scenario.schema import MAX_GENERATIONS
from transnet.view.plot.history import loss_range, settles_early
from transnet.view.report.behaviour import for_json
from transnet.view.report.page import MEANINGS

Message = dict[str, Any]

_EVOLVING_SECONDS = 0.02  # of a frame's 0.05
_RETURNING_SECONDS = 0.08
_LARGEST_PORTION = 1000
_JOBS = ("open", "close", "set", "start", "compare", "advance", "act", "knock", "take")
_LEAST_SHOWN = 1e-3  # of epsilon: a loss further below the goal lies on the axis


class Course(BaseModel):
    """A `Side.course`, as a page's address has kept it."""

    acts: list[Act] = []
    generation: NonNegativeInt = 0


class Tab:
    """What one browser tab watches. It only answers requests, so nothing runs for a tab that has stopped asking."""

    def __init__(self, exhibits: Mapping[str, Exhibit]) -> None:
        self._exhibits = exhibits
        self._panels: list[Panels] = []
        self._sent: dict[Panels, Message] = {}
        self.has_left = threading.Event()

    @property
    def _sides(self) -> list[Side]:
        return [panels.side for panels in self._panels]

    @property
    def _returning(self) -> list[Side]:
        return [side for side in self._sides if side.returns_to is not None]

    def answer(self, request: Message) -> Message:
        """Do what a request says, and return what has changed. A refused one changes nothing."""
        arguments = dict(request)
        job = arguments.pop("do", None)
        try:
            if job not in _JOBS:
                raise TransnetError(f"The explorer cannot {job!r}.")
            if not self._panels and job not in ("open", "close"):
                raise TransnetError("No scenario is open.")
            answer = getattr(self, job)(**arguments) or {}
        except TransnetError as error:
            answer = {"refusal": in_words(str(error))}
        is_resting = not self._returning and all(side.is_resting for side in self._sides)
        is_hurried = bool(request.get("is_playing") or self._returning) and not is_resting
        state = {
            "isFresh": any(panels not in self._sent for panels in self._panels),
            "isResting": is_resting,
            "hasEnded": all(side.has_ended for side in self._sides),
            "returnsTo": max((side.course["generation"] for side in self._returning), default=None),
        }
        return answer | state | {"sides": self._changes(is_hurried)}

    def open(self, scenario: str, sides: Sequence[str] = (), courses: Sequence[str] = ()) -> Message:
        """`sides` and `courses` are JSON from the page's address. If they are refused, the scenario opens as it is."""
        self.close()
        if scenario not in self._exhibits:
            raise TransnetError(f"There is no scenario {scenario!r} here.")
        self._exhibit = exhibit = self._exhibits[scenario]
        if exhibit.refusal:
            raise TransnetError(exhibit.refusal)
        answer: Message = {}
        try:
            self.start(list(map(json.loads, sides)) if sides else exhibit.first_sides())
            for side, course in zip(self._sides, map(Course.model_validate_json, courses), strict=False):
                side.set_out(course.acts, course.generation)
        except (TransnetError, json.JSONDecodeError, ValidationError) as error:
            self.start(exhibit.first_sides())
            reason = in_words(str(error)) if isinstance(error, TransnetError) else "It is damaged or cut short."
            answer["refusal"] = f"The settings in the address were left out. {reason}"
        return answer | {"speed": _speed(exhibit, self._sides[0])}

    def start(self, sides: list[Message]) -> None:
        """Begin again, with the controls of each side at these values."""
        if not (1 <= len(sides) <= 2 and all(isinstance(values, dict) for values in sides)):
            raise TransnetError("The explorer needs the values of the controls, for one run or for two.")
        self._watch([Panels(Side(self._exhibit, values)) for values in sides])

    def close(self) -> None:
        self._watch([])

    def _watch(self, panels: list[Panels]) -> None:
        for old in self._panels:
            if old not in panels:
                old.side.simulation.close()
        if len(panels) != len(self._panels):  # the page lays them out anew
            self._sent = {}
        self._panels = panels

    def compare(self) -> None:
        """Put a twin beside the run, or take the second away. The first goes on as it is."""
        first, *others = self._panels
        if others:
            return self._watch([first])
        twin, course = Side(self._exhibit, first.side.first_values), first.side.course
        twin.set_out(course["acts"], course["generation"])
        return self._watch([first, Panels(twin)])

    def set(self, side: int, key: str, value: Any, drag: int = 0) -> None:
        """A control that restarts leaves the other side alone, and this one catches up with it, acts and all."""
        chosen, is_alone = self._sides[side], len(self._panels) == 1
        course = chosen.course
        if control_named(key).is_live and (course["generation"] or course["acts"]) and not chosen.has_ended:
            self._check_present()
            chosen.act(key, value, drag)
            return

        def is_kept(name: str) -> bool:
            """A case is shown as the scenario has it, in all that the cases differ in."""
            return name != key and not (key == "cell" and self._exhibit.compares(name))

        values = chosen.values if is_alone else chosen.first_values
        new = Side(self._exhibit, {name: kept for name, kept in values.items() if is_kept(name)} | {key: value})
        if not is_alone:
            reached = max(each.course["generation"] for each in self._sides)
            new.set_out([act for act in course["acts"] if is_kept(act.name)], reached, passes_rests=False)
        self._watch([Panels(new) if panels.side is chosen else panels for panels in self._panels])

    def _check_present(self) -> None:
        if self._returning:
            raise TransnetError("The run is still on its way back. Try again in a moment.")

    def advance(self, generations: int, is_playing: bool = False, goes_on: bool = False) -> None:
        """Sides that are on their way back go first, and the others wait."""
        if self._returning:
            _in_turns(lambda: [side.retrace for side in self._returning], MAX_GENERATIONS, _RETURNING_SECONDS)
            return
        goes_on = goes_on and all(side.is_resting for side in self._sides)
        for side in self._sides if goes_on else ():
            side.go_on()
        _in_turns(lambda: [side.advance for side in self._sides if not side.is_resting], generations, _EVOLVING_SECONDS)

    def act(self, act: str) -> None:
        """On each side that allows it."""
        self._check_present()
        refusals = []
        for side in self._sides:
            try:
                side.act(act)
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
        self._check_present()
        chosen, remarks = self._sides[side], []
        if chosen.moment > chosen.generation:
            self.advance(1)
            remarks.append("An act holds from the next generation, so the run took one step to include your last.")
        if what != "history":
            remarks.append(files_read(chosen))
        stem = self._exhibit.name + (f"-{'ab'[side]}" if len(self._panels) > 1 else "") + "-explored"
        name, content = take_away(chosen, what, stem, self.has_left)
        file = {"name": name, "content": base64.b64encode(content).decode()}
        return {"file": file, "remark": " ".join(filter(None, remarks))}

    def _changes(self, is_hurried: bool) -> list[Message]:
        shown = [panels.show(is_hurried) for panels in self._panels]
        for each, chart in zip(shown, _charts(self._sides, [each["floor"] for each in shown]), strict=True):
            each["loss"] = chart
        if len(shown) == 2:
            for each, name in zip(shown, contrast(self._exhibit, *shown), strict=True):
                each["name"] = name
        sent, self._sent = self._sent, dict(zip(self._panels, shown, strict=True))
        return [
            {name: panel for name, panel in new.items() if sent.get(panels, {}).get(name, ...) != panel}
            for panels, new in self._sent.items()
        ]


def _in_turns(movers: Callable[[], list[Callable[[int], None]]], generations: int, seconds: float) -> None:
    """Two sides take turns in small portions, so that they live equally many generations in the time there is."""
    deadline, portion = time.perf_counter() + seconds, 1
    while generations > 0 and (moves := movers()):
        started, portion = time.perf_counter(), min(portion, generations)
        for move in moves:
            move(portion)
        generations, now = generations - portion, time.perf_counter()
        if now > deadline:
            break
        if now - started < seconds / 8:
            portion = min(2 * portion, _LARGEST_PORTION)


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
    charts = []
    for side, curve, epsilon, floor in zip(sides, curves, epsilons, floors, strict=True):
        line = {"generations": curve[:, 0].tolist(), "losses": [for_json(loss, 4) for _, loss in side.curve]}
        charts.append({"chart": axes | line | {"changes": side.changes[-200:]}, "epsilon": epsilon, "floor": floor})
    return charts


HOST = "127.0.0.1"
_ASSETS = {
    "transnet.view.report": ("page.css", "network.css", "page.js", "charts.js", "behaviour.js", "network.js"),
    "transnet.explorer": ("index.html", "explorer.css", "controls.js", "side.js", "explorer.js"),
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
_MOST_REQUEST_BYTES = 2**22  # it may hold all the acts of a run
_WORKER = "transnet-tab"
_NO_TOKEN = (
    "Open the explorer with the whole address that transnet explore printed, including its ?token=... "
    "Each start has a new token."
)
_MEANINGS = {
    "Factor": "A transcription factor or another signal, whose level the environment sets.",
    "Loss": "How far the network's expression is from the target: the squared error, averaged over conditions. "
    "0 is a perfect match. A population shows the network and the loss of its commonest or its best clone.",
    "Goal (ε)": "A loss that is low enough to count as success.",
    **{word: MEANINGS[word] for word in ("Floor", "Width of a line", "Neutral", "True, spurious, missed")},
    **{word: MEANINGS[word] for word in ("Gate", "Basal level", "Knockout cost")},
    "Knockout": "An experiment on a copy of the network. Evolution goes on with the intact one.",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise TransnetError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None


class Door:
    """Lets in whoever has the token, which a cookie then keeps, but no script of another site.

    It asks for no particular host, so that tunnels and proxies work. A site that points a name of its own at this
    port gets no cookie.
    """

    def __init__(self) -> None:
        self.token = secrets.token_hex(24)
        # Other users can read a browser's command line, so the browser that we start gets a token that works once.
        self.ticket = secrets.token_hex(24)

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        hosts = request.host, request.headers.get("X-Forwarded-Host")
        if "Origin" in request.headers and urlsplit(request.headers["Origin"]).netloc not in hosts:
            raise web.HTTPForbidden(text="The explorer answers only its own page.")
        cookie = "transnet-" + re.sub(r"\W", "-", request.host, flags=re.ASCII)  # the ports of a host share cookies
        given = request.query.get("token", "")
        if _is_same(given, self.ticket):
            self.ticket = secrets.token_hex(24)
        elif not (_is_same(given, self.token) or _is_same(request.cookies.get(cookie, ""), self.token)):
            raise web.HTTPForbidden(text=_NO_TOKEN)
        response = await handler(request)
        if given and request.path == "/":
            # With no Path, the browser keeps it to the page's folder, whatever prefix a proxy has put before that.
            secure = "; Secure" if request.headers.get("X-Forwarded-Proto") == "https" else ""
            response.headers["Set-Cookie"] = f"{cookie}={self.token}; HttpOnly; SameSite=Lax{secure}"
        return response


def _is_same(given: str, secret: str) -> bool:
    return given.isascii() and secrets.compare_digest(given, secret)


def serve(exhibits: Mapping[str, Exhibit], listener: socket.socket, ready: Callable[[Door], None]) -> None:
    """Serve until Ctrl-C."""
    door = Door()

    async def heed_next_interrupt(_: web.Application) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C ends it at once, and with no traceback

    application = _application(exhibits, door)
    application.on_shutdown.insert(0, heed_next_interrupt)
    web.run_app(application, sock=listener, print=lambda _: ready(door), shutdown_timeout=1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the loop put Python's handler back as it closed
    # Work that is under way could fail noisily in an interpreter that has begun to shut down.
    for thread in threading.enumerate():
        if thread.name.startswith(_WORKER):
            thread.join()


def _application(exhibits: Mapping[str, Exhibit], door: Door) -> web.Application:
    sockets: dict[web.WebSocketResponse, Tab] = {}

    async def connect(request: web.Request) -> web.StreamResponse:
        connection = web.WebSocketResponse(max_msg_size=_MOST_REQUEST_BYTES, compress=False)
        await connection.prepare(request)
        sockets[connection] = Tab(exhibits)
        try:
            await _converse(connection, sockets[connection])
        finally:
            del sockets[connection]
        return connection

    async def hang_up(_: web.Application) -> None:
        for connection, tab in list(sockets.items()):
            tab.has_left.set()
            await connection.close(code=WSCloseCode.GOING_AWAY)

    application = web.Application(middlewares=[door.guard])
    for package, names in _ASSETS.items():
        for name in names:
            text = resources.files(package).joinpath("assets", name).read_text("utf-8")
            application.router.add_get(
                "/" if name == "index.html" else f"/{name}", _fixed(text, _TYPES[PurePath(name).suffix])
            )
    gallery = {"themes": themes(exhibits.values(), in_words), "meanings": list(_MEANINGS.items())}
    application.router.add_get("/gallery.json", _fixed(json.dumps(gallery), "application/json"))
    application.router.add_get("/socket", connect)
    application.on_shutdown.append(hang_up)
    return application


def _fixed(text: str, kind: str) -> Handler:
    async def respond(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=kind, headers=_HEADERS)

    return respond


async def _converse(connection: web.WebSocketResponse, tab: Tab) -> None:
    """Answer each request in turn, on a thread that is this tab's alone."""
    loop = asyncio.get_running_loop()

    async def send(text: str) -> None:
        with suppress(ConnectionError):  # the tab was closed meanwhile
            await connection.send_str(text)

    def answer(text: str) -> str:
        thread, parts = threading.current_thread(), 0

        def compiling() -> None:
            nonlocal parts
            if threading.current_thread() is thread and not tab.has_left.is_set():
                parts += 1
                asyncio.run_coroutine_threadsafe(send(json.dumps({"compiling": parts})), loop)

        try:
            with on_compile(compiling):
                return json.dumps(tab.answer(json.loads(text)), allow_nan=False)
        except Exception as error:  # the page must hear of it, and other tabs must go on
            traceback.print_exc()
            failure: Message = {"failure": f"Something went wrong ({type(error).__name__}: {error})."}
            return json.dumps(failure)

    worker = ThreadPoolExecutor(1, _WORKER)
    try:
        async for message in connection:
            if message.type == WSMsgType.TEXT:
                await send(await loop.run_in_executor(worker, answer, message.data))
    finally:
        tab.has_left.set()
        worker.submit(tab.close)
        worker.shutdown(wait=False)
