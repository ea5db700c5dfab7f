"""The command line: it parses, calls the library and prints. Commands import the library when they run."""

import atexit
import gc
import io
import os
import sys

import typer

from transnet.cli import commands, saved
from transnet.errors import Doubt, TransnetError

app = typer.Typer(
    help="Simulate how gene regulation evolves. Start with: transnet run acid-response",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(commands.list_scenarios)
app.command()(commands.new)
app.command()(commands.explore)
app.command()(commands.run)
app.command(context_settings={"allow_extra_args": True})(commands.compare)
app.command()(commands.resume)
app.command()(saved.report)
app.command()(saved.export)
app.command()(saved.motifs)
app.command()(commands.search)
app.command()(commands.theory)


def main() -> None:
    # To search the libraries' objects for garbage as they load, and again at exit, would be a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # or NumPy's idle threads spin on the cores that evolve
    for stream in (sys.stdout, sys.stderr):  # a locale's own encoding may lack ε, or the letters of a gene's name
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="transnet")
    except (TransnetError, OSError) as error:
        message = str(error)
        for doubt in (error, error.__context__):  # a comparison raises it again with the cell's name
            if isinstance(doubt, Doubt) and sys.argv[1] in ("run", "compare", "search", "theory", "explore"):
                message = message.replace(str(doubt), doubt.with_commands(sys.argv[1:]))
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
