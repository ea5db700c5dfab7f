"""The forms in which a table arrives: delimited text, GCT, GEO series matrices, workbooks, Parquet, AnnData."""

import contextlib
import csv
import functools
import importlib
import io
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from transnet.errors import Doubt, TransnetError, did_you_mean
from transnet.formats import text
from transnet.formats.table.grid import Grid, NumberStyle, Row, check_size, is_comment, labelled_rows, lay_out, spell
from transnet.formats.text import as_text_cell, clean_name, from_text_cell, joined_rows, lines_of

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_EXTRAS = {".parquet": ("Parquet", "pyarrow"), ".pq": ("Parquet", "pyarrow"), ".h5ad": ("AnnData", "anndata")}
_XML_BYTES_PER_CELL = 10  # fewer than a cell takes, since reading a workbook needs more memory than text
_COMMENT = re.compile(r"# A DataFrame saved by transnet\. Index columns: (\d+)\. Text columns: ([\d ]+)\.")


def read_grid(source: Any, sheet: str | None = None, layer: str | None = None) -> Grid:
    """Parse a file, a DataFrame or an AnnData. The last file stays parsed until it changes."""
    is_file = isinstance(source, str | Path)
    if layer is not None and not (str(source).lower().endswith(".h5ad") if is_file else hasattr(source, "obs_names")):
        raise TransnetError(f"The table is no AnnData, so it has no layer {layer!r}. Leave out environment.layer.")
    if not is_file:
        return _parse_anndata(source, layer, "The AnnData") if hasattr(source, "obs_names") else parse_frame(source)
    path, version = Path(source), None
    with contextlib.suppress(OSError):  # reading the file says what is wrong with it
        status = path.stat()
        version = path.resolve(), status.st_mtime_ns, status.st_size
    return parse_file(path, sheet, layer, version)


@functools.lru_cache(maxsize=1)
def parse_file(path: Path, sheet: str | None, layer: str | None, version: object) -> Grid:
    if path.suffix.lower() in WORKBOOKS:
        source, rows = workbook_rows(path, sheet)
        return lay_out(source, ((number, "\0".join(cells)) for number, cells in rows), len(rows), "")
    if sheet is not None:
        raise TransnetError(f"{path} is not a workbook, so it has no sheet {sheet!r}. Leave out `sheet`.")
    if path.suffix.lower() in _EXTRAS:
        data = _read_with_extra(path)
        return _parse_anndata(data, layer, str(path)) if hasattr(data, "obs_names") else parse_frame(data, str(path))
    text.refuse_other_format(path)
    content = text.read_text(path)
    if (frame := saved_frame(path, content)) is not None:
        return parse_frame(frame, str(path))
    if re.match(r'"?#1\.[23]\b', content):
        return _parse_gct(str(path), content)
    if "!" in content and (begin := re.search(r'^"?!series_matrix_table_begin.*\n?', content, re.MULTILINE)):
        above, content = content[: begin.start()].split("\n"), content[begin.end() :]
        return _parse_series_matrix(str(path), above, content)
    return _parse_text(str(path), content)


def _parse_text(source: str, content: str, first: int = 1, header_first: bool = False) -> Grid:
    separator = separator_of(lines_of(content))
    rows = joined_rows(lines_of(content), separator, source, first)
    return lay_out(source, rows, content.count("\n") + 1, separator, header_first)


def _read_with_extra(path: Path) -> Any:
    name, package = _EXTRAS[path.suffix.lower()]
    try:
        library = importlib.import_module(package)
        return library.read_h5ad(path) if name == "AnnData" else pd.read_parquet(path)
    except ImportError:
        raise TransnetError(f"Reading {name} needs transnet's extra {name.lower()!r}: pip install {package}") from None
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise TransnetError(f"Cannot read {path} as {name}: {error}") from None


def _parse_anndata(data: Any, layer: str | None, source: str) -> Grid:
    """Observations are samples, and `obs` their labels. Variables are genes, and `var` holds other names for them."""
    choices = ["X"] * (data.X is not None) + ["raw"] * (data.raw is not None) + list(filter(None, data.layers))
    if (layer := layer or "X") not in choices:
        raise TransnetError(f"{source} has no layer {layer!r}. Set environment.layer to one of: {', '.join(choices)}.")
    holder = data.raw if layer == "raw" and layer not in data.layers else data
    check_size(source, *holder.shape)
    levels = holder.X if layer == "X" or holder is not data else data.layers[layer]
    levels = levels.toarray() if hasattr(levels, "toarray") else np.asarray(levels)
    frame = pd.DataFrame(levels, data.obs_names, holder.var_names, copy=False)
    grid = parse_frame(frame.set_index([frame.index, *(data.obs[name] for name in data.obs)]), source)
    grid.genes_in, labels = "columns", grid.header[: grid.annotation_columns]
    for name, cells in holder.var.select_dtypes(exclude=["number", "bool"]).items():
        grid.other_headers[str(name)] = labels + ["" if pd.isna(cell) else clean_name(str(cell)) for cell in cells]
    return grid


def separator_of(lines: Iterable[str]) -> str:
    """Find the separator of the lines that are neither blank nor comments."""
    return text.find_separator(line for line in lines if line and not line.isspace() and not is_comment(line))


def _parse_gct(source: str, content: str) -> Grid:
    _, announced, content = [*content.split("\n", 2), "", ""][:3]
    sizes = [int(size) for size in re.findall(r"\d{1,12}", announced)]
    if len(sizes) not in (2, 4):
        raise TransnetError(f"{source}, row 2: a GCT file gives its numbers of genes and samples here.")
    genes, samples, gene_fields, sample_fields = [*sizes, 1, 0][:4]
    grid = _parse_text(source, content, 3, header_first=True)
    grid.genes_in, grid.annotation_columns, grid.annotation_rows = "rows", 1 + gene_fields, sample_fields
    found = len(grid.values) - sample_fields, sum(map(bool, grid.header[1 + gene_fields :]))
    if found != (genes, samples):
        raise TransnetError(
            f"{source}, row 2 announces {genes} genes and {samples} samples, but the file has {found[0]} and "
            f"{found[1]}. Fetch it again if it was cut short, or correct row 2."
        )
    return grid


def _parse_series_matrix(source: str, above: list[str], content: str) -> Grid:
    table, end, _ = content.partition("!series_matrix_table_end")
    if not end:
        raise TransnetError(f"{source} has no !series_matrix_table_end line: it was cut short. Fetch it again.")
    table = table[: table.rfind("\n") + 1]
    grid, separator = _parse_text(source, table, len(above) + 1, header_first=True), separator_of(lines_of(table))
    if not grid.row_numbers:
        raise TransnetError(
            f"{source} has no rows. GEO keeps the values of most RNA-seq series in supplementary files."
        )
    grid.genes_in, grid.annotation_columns = "rows", 1
    # Descriptions are free text with stray quotes, so each line is split by itself.
    described = [line.replace('"', "").split(separator) for line in above if line.startswith("!Sample_")]
    grid.above = labelled_rows(enumerate(described), len(grid.header))
    for cells in described:  # "patient: P1", on whichever line a sample has it
        for column, cell in enumerate(cells[: len(grid.header)]):
            if cells[0].startswith("!Sample_characteristics") and ":" in cell:
                name, value = map(clean_name, cell.split(":", 1))
                grid.above.setdefault(name, [""] * len(grid.header))[column] = value
    return grid


def workbook_rows(path: Path, sheet: str | None) -> tuple[str, list[Row]]:
    """Return a name for a workbook's sheet, and its rows as text."""
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(text.read_bytes(path))
    try:
        if zipfile.is_zipfile(content):
            unpacked = max((part.file_size for part in zipfile.ZipFile(content).infolist()), default=0)
            check_size(f"{path}, once unpacked,", unpacked // _XML_BYTES_PER_CELL, 1)
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        names = workbook.sheet_names
        tells_merges = path.suffix.lower() != ".ods"
        load = functools.cache(functools.partial(workbook.get_sheet_by_name, load_merged_cells=tells_merges))
        if sheet is None:
            chosen = [name for name in names if min(load(name).height, load(name).width) > 1] or names[:1]
        else:
            chosen = [name for name in names if name.strip().casefold() == sheet.strip().casefold()]
        if len(chosen) != 1:
            problem = "several sheets." if sheet is None else f"no sheet {sheet!r}.{did_you_mean(sheet, names)}"
            raise Doubt(
                f"{path} has {problem}", {f"read {name}": ("environment.sheet", name) for name in chosen or names}
            )
        cells = load(chosen[0])
    except (CalamineError, zipfile.BadZipFile) as error:
        raise TransnetError(f"{path} is not a readable workbook ({error}). Save it again, or as CSV.") from None
    source = f"{path}, sheet {chosen[0]}"
    check_size(source, cells.height, cells.width)
    rows = cells.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in (tells_merges and cells.merged_cell_ranges) or ():
        if top < len(rows) and sum(cell != "" for cell in rows[top]) > 1:  # alone in its row, it is a title
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = rows[top][left : left + 1] * len(row[left : right + 1])
    return source, [(number, [spell(cell).replace("\0", "") for cell in row]) for number, row in enumerate(rows, 1)]


def _split(frame: pd.DataFrame) -> tuple[list[str], pd.DataFrame, dict[int, list[str]]]:
    """Return the headings; then, by their places in a saved table, the columns of numbers and the rest as text."""
    headings = ["" if name is None else spell(name) for name in [*frame.index.names, *frame.columns]]
    levels, is_number = frame.index.nlevels, np.array([dtype.kind in "fiu" for dtype in frame.dtypes], bool)
    others = {level: frame.index.get_level_values(level) for level in range(levels)}
    others |= {levels + at: frame.iloc[:, at] for at in np.flatnonzero(~is_number).tolist()}
    texts = {at: ["" if gap else spell(c) for c, gap in zip(cs, cs.isna(), strict=True)] for at, cs in others.items()}
    numbers = frame.iloc[:, is_number].to_numpy(float, na_value=np.nan)
    return headings, pd.DataFrame(numbers, columns=levels + np.flatnonzero(is_number), copy=False), texts


def parse_frame(frame: pd.DataFrame, source: str = "The DataFrame") -> Grid:
    """Take a DataFrame as the table that it would save: its index, then its columns."""
    if frame.columns.nlevels > 1:
        raise TransnetError(f"{source} has several levels of column names. Keep one.")
    check_size(source, len(frame), frame.index.nlevels + len(frame.columns))
    headings, numbers, texts = _split(frame)
    header = [clean_name(name) for name in headings]
    values = np.empty((len(frame), len(header)))
    values[:, numbers.columns] = numbers
    value = functools.cache(NumberStyle().value)
    for column, cells in texts.items():
        values[:, column] = list(map(value, cells))
    words = {row * len(header) + at: texts[at][row] for row in range(len(frame)) for at in texts if texts[at][row]}
    worded, row_numbers = np.array(list(words), np.int64), list(range(1, len(frame) + 1))
    return Grid(source, header, row_numbers, values, worded, [*words.values()], annotation_columns=frame.index.nlevels)


def write_frame(frame: Any, path: Path) -> None:
    """Save a DataFrame or an AnnData as a file that is read as it is, whatever its names look like."""
    if hasattr(frame, "obs_names"):  # without `uns`, which may hold what cannot be saved
        parts = {name: getattr(frame, name) for name in ("X", "layers", "raw")}
        type(frame)(obs=frame.obs.copy(), var=frame.var.copy(), **parts).write_h5ad(path)
        return
    (headings, numbers, texts), levels = _split(frame), frame.index.nlevels
    with open(path, "w", encoding="utf-8", newline="") as file:
        listed = " ".join(str(at + 1) for at in texts)
        file.write(f"# A DataFrame saved by transnet. Index columns: {levels}. Text columns: {listed}.\n")
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(as_text_cell(re.sub(r"\s", " ", name)) for name in headings)
        for row, cells in enumerate(map(np.ndarray.tolist, numbers.to_numpy())):
            for at, column in texts.items():
                cells.insert(at, as_text_cell(re.sub(r"\s", " ", column[row])))
            writer.writerow(cells)


def saved_frame(path: Path, content: str) -> pd.DataFrame | None:
    """The DataFrame that `write_frame` saved as this text; None if it is any other table."""
    lines = lines_of(content)
    if not (match := _COMMENT.fullmatch(next(lines))):
        return None
    levels, texts = int(match[1]), {int(at) - 1 for at in match[2].split()}
    try:
        rows = csv.reader(filter(None, lines))
        header = [from_text_cell(name) for name in next(rows)]
        check_size(str(path), count := content.count("\n"), len(header))
        numbered = sorted(set(range(len(header))) - texts)
        words, numbers = [], np.empty((count, len(numbered)))
        for row, cells in enumerate(rows):
            words.append({at: from_text_cell(cells.pop(at)) for at in sorted(texts, reverse=True)})
            numbers[row] = list(map(float, cells))
        parts = pd.DataFrame(words), pd.DataFrame(numbers[: len(words)], columns=numbered, copy=False)
        frame = pd.concat(parts, axis=1).sort_index(axis=1).set_index(list(range(levels)))
        frame.index.names, frame.columns = header[:levels], header[levels:]
    except (ValueError, LookupError, StopIteration, csv.Error) as error:
        raise TransnetError(f"{path} has changed since it was saved ({error}). Remove its first line.") from None
    return frame
