"""`transnet report` and `transnet export`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import transnet
from transnet.cli import options
from transnet.errors import TransnetError, did_you_mean

if TYPE_CHECKING:
    from transnet.runs.result import Result

PICTURES = (".svg", ".png", ".pdf")
ReplicateOption = Annotated[
    int | None, typer.Option(metavar="N", help="Which replicate, from 0. [default: that with the least loss]")
]
CellOption = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="A comparison's cell: each varied key's value, a variant, or its row."),
]


def report(folder: options.FolderArgument) -> None:
    """Write a results folder's report, figures and tables again."""
    from transnet.results.folder import locked

    folder = folder.expanduser()
    saved = transnet.load(folder)
    with locked(folder):
        saved.publish(folder)
    print(f"Wrote {folder / 'report.html'}. {saved.unfinished}".strip())


def export(
    folder: options.FolderArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Its extension chooses the format.")],
    replicate: ReplicateOption = None,
    generation: Annotated[int | None, typer.Option(metavar="N", help="Which generation. [default: the last]")] = None,
    cell: CellOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Write an evolved network as a file or a picture.

    Networks: .graphml, .sif, .cyjs, .json, .csv, .tsv, .dot, .gv, .sbml, .xml. Pictures: .svg, .png, .pdf.
    A .gif shows the replicate's whole history.
    """
    from transnet.formats.network.write import WRITERS
    from transnet.formats.text import format_suffix
    from transnet.results.folder import replacing

    file = file.expanduser()
    suffix, suffixes = file.suffix.lower(), [*WRITERS, *PICTURES, ".gif"]
    if suffix not in suffixes and format_suffix(file) not in WRITERS:
        hint = did_you_mean(suffix, suffixes)
        raise TransnetError(f"Cannot tell a format from the name {file}. End it with {', '.join(suffixes)}.{hint}")
    if os.path.lexists(file) and not force:
        raise TransnetError(f"{file} already exists. Choose another name, or add --force to replace it.")
    if suffix == ".gif" and generation is not None:
        raise TransnetError("A GIF shows the whole history. Leave out --generation, or choose .png, .svg or .pdf.")
    result = chosen_run(transnet.load(folder), cell, folder)
    replicate = result.best_replicate if replicate is None else replicate
    network = result.network(replicate, generation)
    if suffix == ".gif":
        result.animate(file, replicate)
    elif suffix in PICTURES:
        with replacing(file) as draft:
            transnet.draw(network).savefig(draft)
    else:
        transnet.write_network(network, file)
    last = result.record.last_generation(replicate)
    when = (
        f"generations 0 to {last:,}"
        if suffix == ".gif"
        else f"generation {last if generation is None else generation:,}"
    )
    print(f"Wrote {file}: replicate {replicate}, {when}.")
    if result.unfinished:
        print(result.unfinished)


def chosen_run(saved: Any, cell: list[str] | None, folder: Path) -> "Result":
    """The run that `--cell` names in a comparison, or the folder's only one."""
    from transnet.scenario.source import parse_value

    if isinstance(saved, transnet.Result):
        if cell:
            raise TransnetError(f"{folder} holds a single run, so it has no cells. Leave out --cell.")
        return saved
    if not isinstance(saved, transnet.Comparison):
        raise TransnetError(f"{folder} holds neither a run nor a comparison, so it has no replicate to choose.")
    if not cell:
        raise TransnetError(
            f"{folder} holds a comparison. Choose a cell with --cell KEY=VALUE for each of {', '.join(saved.keys)}, "
            f"or with --cell N for a row of its summary, 0 to {len(saved.cells) - 1}."
        )
    if len(cell) == 1 and "=" not in cell[0]:
        is_row = cell[0].isdecimal() and cell[0] not in saved.axes.get("variant", ())
        return saved.result(int(cell[0]) if is_row else cell[0])
    pairs = (options.split_assignment(text, "--cell") for text in cell)
    return saved.result({key: value.strip() if key == "variant" else parse_value(value) for key, value in pairs})
