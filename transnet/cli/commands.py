"""The commands that start from a scenario, and the options that commands share."""

import contextvars
import itertools
import os
import sys
import webbrowser
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from threading import Thread
from typing import Annotated, Any

import typer

import transnet
from transnet.errors import TransnetError, for_shell
from transnet.scenario import catalogue

ScenarioArgument = Annotated[str, typer.Argument(metavar="SCENARIO", help="A catalogue name or a TOML file.")]
OptionalScenario = Annotated[str | None, typer.Argument(metavar="[SCENARIO]", help="A catalogue name or a TOML file.")]
TableOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An expression table or a truth table, in place of a scenario.")
]
TargetOption = Annotated[
    list[str] | None, typer.Option(metavar="GENE", help="A gene of that table to explain. Repeat it for several.")
]
FactorsOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Its candidate regulators. [default: all]")]
FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key, such as network.max_fan_in=4."),
]
OutOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A new folder for the results. [default: NAME-results]")
]
WorkersOption = Annotated[int | None, typer.Option(metavar="N", help="How many cores to use. [default: all]")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run a comparison's cells on.")
]


def split_assignment(text: str, option: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise TransnetError(f"{option} takes KEY=VALUE, such as network.max_fan_in=4, not {text!r}.")
    return key.strip(), value


def overrides(assignments: list[str] | None) -> dict[str, Any]:
    from transnet.scenario.source import parse_value

    pairs = (split_assignment(text, "--set") for text in assignments or ())
    return {key: parse_value(value) for key, value in pairs}


def settings_from(scenario: str, assignments: list[str] | None) -> dict[str, Any]:
    from transnet.scenario.source import overridden, read_settings

    return overridden(read_settings(scenario), overrides(assignments))


def cores(workers: int | None) -> int:
    from transnet.machine import usable_cores

    return usable_cores() if workers is None else workers


def results_folder(out: Path | None, name: str, kind: str = "results") -> Path:
    """`out`, or the first unused of NAME-results, NAME-results-2, ..."""
    stem = "".join(letter if letter.isalnum() or letter in "-_." else "_" for letter in name).lstrip("-.")
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    return out or next(path for suffix in suffixes if not os.path.lexists(path := Path(f"{stem}-{kind}{suffix}")))


def show(*things: Any) -> None:
    from rich.console import Console

    Console(highlight=False, markup=False, emoji=False).print(*things, sep="\n")


def work(folder: Path, job: Callable[[], Any], workers: int = 1, has_population: bool = False) -> None:
    """Print a job's answer as soon as it is known, and then where its files are.

    On Ctrl-C it says how to carry on and exits at once, since what was saved is whole.
    """
    from transnet.machine import no_collection

    try:
        with no_collection():
            from transnet.compiled.calls import on_compile
            from transnet.results.folder import tell
            from transnet.runs.compile_ahead import compiling_ahead
            from transnet.runs.progress import say_compiling

        context = contextvars.copy_context()
        context.run(tell.set, show)
        with on_compile(say_compiling), compiling_ahead(has_population) if workers > 1 else nullcontext():
            outcome = context.run(job)
    except (KeyboardInterrupt, ImportError) as error:
        # Ctrl-C while a compiled library loads arrives as the cause of an ImportError.
        if isinstance(error, ImportError) and not isinstance(error.__cause__, KeyboardInterrupt):
            raise
        print("Interrupted.", file=sys.stderr, flush=True)
        for aim, command in (("finish", "resume"), ("see how far it got", "report")) if folder.exists() else ():
            print(f"To {aim}: transnet {command} {for_shell(folder)}", file=sys.stderr, flush=True)
        os._exit(130)
    print(f"\nResults are in {folder}. Open {folder / 'report.html'} to explore them.")
    if (folder / "circuits.svg").exists():
        print(f"The circuits that evolved are drawn in {folder / 'circuits.svg'}.")
    if getattr(outcome, "failures", None):
        raise typer.Exit(1)


def list_scenarios() -> None:
    """List the scenarios of the catalogue."""
    entries = catalogue.entries()
    width = max(len(entry.name) for entry in entries)
    for theme, members in itertools.groupby(entries, lambda entry: entry.theme):
        print(theme)
        for entry in members:
            print(f"{'*' if entry.beginner else ' '} {entry.name:{width}}  {entry.title}")
        print()
    print("* marks a good place to begin. Run one with `transnet run NAME`, or watch it with `transnet explore`.")


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A scenario of the catalogue.")],
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Where to put it. [default: NAME.toml]")] = None,
) -> None:
    """Copy a catalogue scenario, with its data, to edit."""
    file = file or Path()
    scenario, *data = catalogue.copy_out(name, file / f"{name}.toml" if file.is_dir() else file)
    beside = f", with {', '.join(path.name for path in data)}" if data else ""
    print(f"Wrote {scenario}{beside}.\nEdit it, then: transnet run {for_shell(scenario)}")


def explore(
    scenario: Annotated[
        str | None, typer.Argument(metavar="[SCENARIO]", help="A catalogue name or a TOML file. [default: a gallery]")
    ] = None,
    assignments: SetOption = None,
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
    own = settings_from(scenario, assignments) if scenario else None
    exhibits = gallery.exhibits(own)
    name = next((name for name in (scenario, gallery.OWN) if name in exhibits and exhibits[name].settings == own), None)
    if name:
        prepared(exhibits[name].cell(0))  # bad input is refused here, and not in the page
    if name != gallery.OWN:
        exhibits.pop(gallery.OWN, None)
    with server.listen(port) as listener:

        def address(token: str) -> str:
            return f"http://{server.HOST}:{listener.getsockname()[1]}/?token={token}" + f"&scenario={name}" * bool(name)

        def ready(door: server.Door) -> None:
            print(f"The explorer is at {address(door.token)}\nPress Ctrl-C here to stop it.", flush=True)
            if not no_browser:  # a browser that runs in the terminal would block the server
                Thread(target=webbrowser.open, args=[address(door.ticket)], daemon=True).start()

        server.serve(exhibits, listener, ready)


def _with_table(
    scenario: str | None,
    table: Path | None,
    target: list[str] | None,
    factors: Path | None,
    assignments: list[str] | None,
) -> tuple[dict[str, Any], str]:
    """The settings that a command's options come to, and a name for them."""
    from transnet.scenario.source import overridden, read_settings

    if scenario is None and not (table and target):
        raise TransnetError("Give a SCENARIO (see `transnet list`), or both --table FILE and --target GENE.")
    genes = list(dict.fromkeys(target or ()))
    settings = read_settings(scenario or {})
    given: dict[str, Any] = {"environment.table": table, "environment.factors": factors}
    if len(genes) > 1 or (genes and isinstance(settings.get("target"), list) and len(settings["target"]) > 1):
        given["target"] = [{"column": gene} for gene in genes]
    elif genes:
        given["target.column"] = genes[0]
    settings = overridden(settings, {key: value for key, value in given.items() if value})
    return overridden(settings, overrides(assignments)), Path(scenario).stem if scenario else "-".join(genes[:3])


def run(
    scenario: OptionalScenario = None,
    assignments: SetOption = None,
    out: OutOption = None,
    workers: WorkersOption = None,
    table: TableOption = None,
    target: TargetOption = None,
    factors: FactorsOption = None,
) -> None:
    """Evolve a scenario, or genes of your own table."""
    settings, name = _with_table(scenario, table, target, factors, assignments)
    folder, count = results_folder(out, name), cores(workers)
    work(folder, lambda: transnet.run(settings, count, folder, progress=True), count, "population" in settings)


def resume(
    folder: FolderArgument,
    assignments: SetOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Finish an interrupted run or comparison, or give it a new budget with --set generations=N."""
    budgets, count = overrides(assignments), cores(workers)
    work(folder, lambda: transnet.resume(folder, budgets, workers=count, progress=True, scheduler=scheduler), count)


def _values(text: str) -> list[Any]:
    """Split at the commas that lie outside brackets and quotes, and read each value as `--set` does."""
    from transnet.scenario.source import parse_value

    pieces, depth, quote = [""], 0, ""
    for letter in text:
        if letter == "," and not depth and not quote:
            pieces.append("")
            continue
        if quote:
            quote = "" if letter == quote else quote
        elif letter in "\"'" and (depth or not pieces[-1].strip()):
            quote = letter
        else:
            depth += (letter in "[{") - (letter in "]}")
        pieces[-1] += letter
    values = [None if piece.strip() == "default" else parse_value(piece) for piece in pieces if piece.strip()]
    # KEY=[2,3] means 2 and 3: a single value would compare nothing.
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def compare(
    context: typer.Context,
    scenario: OptionalScenario = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C", help="Try each value of a key. Repeat it to try every combination."),
    ] = None,
    assignments: SetOption = None,
    out: OutOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    table: TableOption = None,
    target: TargetOption = None,
    factors: FactorsOption = None,
) -> None:
    """Run a scenario under several settings, and compare what evolves."""
    if context.args:
        raise TransnetError(f"{context.args[0]!r} stands alone. Write --vary KEY=A,B,C with no spaces, or in quotes.")
    varied: dict[str, list[Any]] = {}
    for key, text in (split_assignment(text, "--vary") for text in vary or ()):
        if key in varied or key in overrides(assignments):
            raise TransnetError(f"{key} is given twice. List all its values in one --vary {key}=A,B,C.")
        varied[key] = _values(text)
    settings, name = _with_table(scenario, table, target, factors, assignments)
    folder, count = results_folder(out, name), cores(workers)
    work(folder, lambda: transnet.compare(settings, varied, count, folder, scheduler=scheduler, progress=True), count)


def _listed(values: list[str]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def search(
    scenario: ScenarioArgument,
    budget: Annotated[
        float | None, typer.Option(metavar="N", help="Evaluations for each learner and replicate. [default: 10000]")
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Of uniform, sac, sac-box, ga, eda, aco, cross-entropy, pso. [default: all]"),
    ] = None,
    encodings: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Of slots, bids. [default: both]")] = None,
    assignments: SetOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for the results. [default: NAME-search]")
    ] = None,
) -> None:
    """Race other ways of searching a scenario's networks against its evolving lineage."""
    given: dict[str, Any] = {
        "budget": budget,
        "methods": methods and _listed(methods),
        "encodings": encodings and _listed(encodings),
    }
    chosen = {name: value for name, value in given.items() if value is not None}
    settings = settings_from(scenario, assignments)
    folder = results_folder(out, Path(scenario).stem, "search")
    work(folder, lambda: transnet.search(settings, out=folder, progress=True, **chosen))


def theory(
    scenario: ScenarioArgument,
    assignments: SetOption = None,
    workers: WorkersOption = None,
    run: Annotated[bool, typer.Option(help="Whether to run the scenario too. Nothing is saved.")] = True,
) -> None:
    """Show what the two theorems assume and promise for a scenario."""
    show(transnet.theory(settings_from(scenario, assignments), cores(workers), run=run, progress=True))
