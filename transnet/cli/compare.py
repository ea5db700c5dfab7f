"""`transnet compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import transnet
from transnet.cli import options
from transnet.errors import TransnetError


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
    scenario: options.ScenarioArgument,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C", help="Try each value of a key. Repeat it to try every combination."),
    ] = None,
    assignments: options.SetOption = None,
    out: options.OutOption = None,
    workers: options.WorkersOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Run a scenario under several settings, and compare what evolves."""
    varied: dict[str, list[Any]] = {}
    for key, text in (options.split_assignment(text, "--vary") for text in vary or ()):
        if key in varied or key in options.overrides(assignments):
            raise TransnetError(f"{key} is given twice. List all its values in one --vary {key}=A,B,C.")
        varied[key] = _values(text)
    settings = options.settings_from(scenario, assignments)
    folder = options.results_folder(out, Path(scenario).stem)
    with options.working_in(folder, options.cores(workers)):
        cores = options.cores(workers)
        options.show(transnet.compare(settings, varied, cores, folder, scheduler=scheduler, progress=True), folder)
