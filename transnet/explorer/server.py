"""The explorer's web server. It serves a fixed list of assets and one socket, to its own page on this machine."""

import asyncio
import json
import socket
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import resources
from pathlib import PurePath

from aiohttp import WSCloseCode, WSMsgType, web

from transnet.compiled.calls import on_compile
from transnet.errors import TransnetError
from transnet.explorer.gallery import Exhibit, themes
from transnet.explorer.tab import Message, Tab
from transnet.view.report.terms import MEANINGS

HOST = "127.0.0.1"
_ASSETS = {
    "transnet.view.report": ("page.css", "network.css", "page.js", "charts.js", "network.js"),
    "transnet.explorer": ("index.html", "explorer.css", "computed.js", "controls.js", "side.js", "explorer.js"),
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_MOST_REQUEST_BYTES = 2**18
_MEANINGS = {
    "Factor": "A transcription factor or another signal, whose level the environment sets.",
    "Loss": "How far the network's expression is from the target: the squared error, averaged over conditions. "
    "0 is a perfect match. A population shows the network and the loss of its commonest clone.",
    "Goal (ε)": "A loss that is low enough to count as success.",
    **{word: MEANINGS[word] for word in ("Floor", "Width of a line", "Neutral")},
    "True, spurious, missed": "A true regulator is one that the target depends on. A spurious one is in the network "
    "but not in the target, and a missed one is the reverse.",
    "Knockout": "An experiment on a copy of the network. Evolution goes on with the intact one.",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise TransnetError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None


def serve(exhibits: Mapping[str, Exhibit], listener: socket.socket, ready: Callable[[], None]) -> None:
    """Serve until Ctrl-C."""
    web.run_app(
        _application(exhibits, listener.getsockname()[1]), sock=listener, print=lambda _: ready(), shutdown_timeout=1
    )


def _application(exhibits: Mapping[str, Exhibit], port: int) -> web.Application:
    hosts = {name if port == 80 else f"{name}:{port}" for name in (HOST, "localhost")}
    sockets: set[web.WebSocketResponse] = set()

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        """Another site could reach this port through a name of its own, or from a script of its own."""
        host = request.headers.get("Host")
        if host not in hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="The explorer answers only its own page.")
        return await handler(request)

    async def connect(request: web.Request) -> web.StreamResponse:
        connection = web.WebSocketResponse(max_msg_size=_MOST_REQUEST_BYTES, compress=False)
        await connection.prepare(request)
        sockets.add(connection)
        try:
            await _converse(connection, Tab(exhibits))
        finally:
            sockets.discard(connection)
        return connection

    async def hang_up(_: web.Application) -> None:
        for connection in list(sockets):
            await connection.close(code=WSCloseCode.GOING_AWAY)

    application = web.Application(middlewares=[guard])
    for package, names in _ASSETS.items():
        for name in names:
            text = resources.files(package).joinpath("assets", name).read_text("utf-8")
            application.router.add_get(
                "/" if name == "index.html" else f"/{name}", _fixed(text, _TYPES[PurePath(name).suffix])
            )
    gallery = {"themes": themes(exhibits.values()), "meanings": list(_MEANINGS.items())}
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
            if threading.current_thread() is thread:
                parts += 1
                asyncio.run_coroutine_threadsafe(send(json.dumps({"compiling": parts})), loop)

        try:
            with on_compile(compiling):
                return json.dumps(tab.answer(json.loads(text)), allow_nan=False)
        except Exception as error:  # the page must hear of it, and other tabs must go on
            traceback.print_exc()
            failure: Message = {"failure": f"Something went wrong ({type(error).__name__}: {error})."}
            return json.dumps(failure)

    worker = ThreadPoolExecutor(1)
    try:
        async for message in connection:
            if message.type == WSMsgType.TEXT:
                await send(await loop.run_in_executor(worker, answer, message.data))
    finally:
        worker.submit(tab.close)
        worker.shutdown(wait=False)
