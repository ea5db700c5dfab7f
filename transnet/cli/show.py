"""`transnet report`, `transnet export` and `transnet motifs`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import transnet
from transnet.cli import options
from transnet.errors import TransnetError, did_you_mean
from transnet.wording import rounded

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
    result = _chosen(transnet.load(folder), cell, folder)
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


def _chosen(saved: Any, cell: list[str] | None, folder: Path) -> "Result":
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


def motifs(
    sources: Annotated[
        list[Path], typer.Argument(metavar="FILE_OR_DIR...", help="Files of networks, or results folders.")
    ],
    shuffles: Annotated[int, typer.Option(metavar="N", help="Shuffles for z-scores; 0 for none.")] = 100,
    target_first: Annotated[
        bool, typer.Option("--target-first", help="In one file with no header, the target precedes the regulator.")
    ] = False,
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="[FILE:]KEY=COLUMN,...", help="A file's columns, as in a.txt:regulator=2,target=1."),
    ] = None,
    ignore_case: Annotated[
        bool | None, typer.Option("--ignore-case/--match-case", help="Whether TfA and tfA are one gene.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of the shuffles.")] = 0,
    replicate: ReplicateOption = None,
    cell: CellOption = None,
) -> None:
    """Count the motifs of real and evolved networks, side by side."""
    from rich.console import Console

    from transnet.analysis.motifs import motif_table
    from transnet.view.terminal import text_table

    files = [source for source in sources if not source.expanduser().is_dir()]
    if target_first and len(files) > 1:
        raise TransnetError(
            "--target-first would reverse every file. Name the one that it is for, as in "
            f"--columns {shlex.quote(f'{files[0]}:target=1,regulator=2')}."
        )
    named, networks = dict(_named_columns(text, files) for text in columns or ()), {}
    for source in sources:
        is_distinct = sum(other.name == source.name for other in set(sources)) == 1
        name = source.name if is_distinct and source.name else str(source)
        if source.expanduser().is_dir():
            saved = transnet.load(source)
            result = _chosen(saved, None if isinstance(saved, transnet.Result) else cell, source)
            chosen = result.best_replicate if replicate is None else replicate
            networks[f"{name} (replicate {chosen})"] = result.network(chosen)
        else:
            networks[name] = transnet.read_network(
                source.expanduser(), target_first=target_first, columns=named.get(source), ignore_case=ignore_case
            )
    rows = [
        (_label(str(measure)), *map(_shown, values))
        for measure, *values in motif_table(networks, shuffles, seed).itertuples()
        if any(values) or not ("coherent" in measure or "unsigned" in measure)
    ]
    console = Console(highlight=False, markup=False, emoji=False)
    console.print(text_table(("", *networks), rows))
    if shuffles:
        console.print(f"\nEach of {shuffles:,} shuffles keeps every gene's degrees. A dash: all gave the same count.")


def _named_columns(text: str, files: list[Path]) -> tuple[Path, dict[str, str | int]]:
    """The file that a `--columns` is for, and the heading or number of each column that it names."""
    name = text.partition("=")[0].rpartition(":")[0]
    meant = {file for file in files if not name or Path(name) in (file, Path(file.name))}
    if len(meant) != 1:
        raise TransnetError(f"--columns {text} must start with one of the files, as in FILE:regulator=2,target=1.")
    pairs = (part.partition("=") for part in text.removeprefix(f"{name}:").split(","))
    return meant.pop(), {key.strip(): int(value) if value.isdecimal() else value.strip() for key, _, value in pairs}


def _label(measure: str) -> str:
    words = measure.replace("_all", ", other edges allowed").replace("feed_forward", "feed-forward")
    for joined in ("bi_fan", "z_score", "p_value", "self_loops", "in_degree", "out_degree"):
        words = words.replace(joined, joined.replace("_", "-"))
    return words.replace("_", " ")


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return rounded(value) if isinstance(value, float) else f"{value:,.0f}"
