"""`transnet search`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import transnet
from transnet.cli import options


def _listed(values: list[str]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def search(
    scenario: options.ScenarioArgument,
    budget: Annotated[
        float | None, typer.Option(metavar="N", help="Evaluations for each learner and replicate. [default: 10000]")
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Of uniform, sac, sac-box, ga, eda, aco, cross-entropy, pso. [default: all]"),
    ] = None,
    encodings: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Of slots, bids. [default: both]")] = None,
    assignments: options.SetOption = None,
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
    settings = options.settings_from(scenario, assignments)
    folder = options.results_folder(out, Path(scenario).stem, "search")
    with options.working_in(folder):
        options.show(transnet.search(settings, out=folder, progress=True, **chosen), folder)
