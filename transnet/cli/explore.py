"""`transnet explore`."""

import webbrowser
from threading import Thread
from typing import Annotated

import typer

from transnet.cli import options
from transnet.errors import TransnetError


def explore(
    scenario: Annotated[
        str | None, typer.Argument(metavar="[SCENARIO]", help="A catalogue name or a TOML file. [default: a gallery]")
    ] = None,
    assignments: options.SetOption = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, show_default=False, help="The port. [default: any free one]")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Watch networks evolve in your browser, and change things as they do."""
    from transnet.explorer import gallery, server
    from transnet.explorer.side import prepared

    if assignments and not scenario:
        raise TransnetError("--set changes a scenario, so name one: transnet explore SCENARIO --set KEY=VALUE.")
    own = options.settings_from(scenario, assignments) if scenario else None
    exhibits = gallery.exhibits(own)
    name = next((name for name in (scenario, gallery.OWN) if name in exhibits and exhibits[name].settings == own), None)
    if name:
        prepared(exhibits[name], {})  # bad input is refused here, and not in the page
    if name != gallery.OWN:
        exhibits.pop(gallery.OWN, None)
    with server.listen(port) as listener:
        address = f"http://{server.HOST}:{listener.getsockname()[1]}/" + (f"?scenario={name}" if name else "")

        def ready() -> None:
            print(f"The explorer is at {address}\nPress Ctrl-C here to stop it.", flush=True)
            if not no_browser:  # a browser that runs in the terminal would block the server
                Thread(target=webbrowser.open, args=[address], daemon=True).start()

        server.serve(exhibits, listener, ready)
