"""The forms in which a table arrives: delimited text, GCT, GEO series matrices, workbooks, Parquet, AnnData."""

import functools
import importlib
import io
import re
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from transnet.errors import TransnetError, did_you_mean
from transnet.formats.table.frames import parse_frame, saved_frame
from transnet.formats.table.grid import Grid, Row, check_size, spell
from transnet.formats.table.layout import is_comment, labelled_rows, lay_out
from transnet.formats.text import clean_name, find_separator, read_bytes, read_text, refuse_other_format, split_rows

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_EXTRAS = {".parquet": ("Parquet", "pyarrow"), ".pq": ("Parquet", "pyarrow"), ".h5ad": ("AnnData", "anndata")}
_XML_BYTES_PER_CELL = 10  # fewer than a cell takes, since reading a workbook needs more memory than text


def parse_file(path: Path, sheet: str | None) -> Grid:
    """Parse a table in any of the formats."""
    if path.suffix.lower() in WORKBOOKS:
        source, rows = workbook_rows(path, sheet)
        return lay_out(source, rows, len(rows), "")
    if sheet is not None:
        raise TransnetError(f"{path} is not a workbook, so it has no sheet {sheet!r}. Leave out `sheet`.")
    if path.suffix.lower() in _EXTRAS:
        return parse_frame(_read_frame(path), str(path))
    refuse_other_format(path)
    lines = read_text(path).split("\n")
    if (frame := saved_frame(path, lines)) is not None:
        return parse_frame(frame, str(path))
    if re.match(r'"?#1\.[23]\b', lines[0]):
        return _parse_gct(str(path), lines)
    if (begin := _find_line(lines, "!series_matrix_table_begin")) is not None:
        return _parse_series_matrix(str(path), lines, begin)
    separator = separator_of(lines)
    return lay_out(str(path), split_rows(lines, separator, path), len(lines), separator)


def _read_frame(path: Path) -> pd.DataFrame:
    name, package = _EXTRAS[path.suffix.lower()]
    try:
        library = importlib.import_module(package)
        return anndata_frame(library.read_h5ad(path)) if name == "AnnData" else pd.read_parquet(path)
    except ImportError:
        raise TransnetError(f"Reading {name} needs transnet's extra {name.lower()!r}: pip install {package}") from None
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise TransnetError(f"Cannot read {path} as {name}: {error}") from None


def anndata_frame(data: Any) -> pd.DataFrame:
    """Return an AnnData's `X`. Its `obs` become levels of the index: annotations, and not genes."""
    check_size("The AnnData", *data.shape)
    frame = data.to_memory().to_df()
    return frame.set_index([frame.index, *(data.obs[name] for name in data.obs)])


def separator_of(lines: list[str]) -> str:
    """Find the separator of the lines that are neither blank nor comments."""
    return find_separator(line for line in lines if line and not line.isspace() and not is_comment(line))


def _find_line(lines: list[str], marker: str) -> int | None:
    return next((at for at, line in enumerate(lines) if line.startswith((marker, f'"{marker}'))), None)


def _parse_gct(source: str, lines: list[str]) -> Grid:
    sizes = [int(size) for size in re.findall(r"\d{1,12}", "".join(lines[1:2]))]
    if len(sizes) not in (2, 4):
        raise TransnetError(f"{source}, row 2: a GCT file gives its numbers of genes and samples here.")
    genes, samples, gene_fields, sample_fields = [*sizes, 1, 0][:4]
    separator = separator_of(lines[2:])
    grid = lay_out(source, split_rows(lines[2:], separator, source, 3), len(lines), separator, True)
    grid.genes_in_rows, grid.annotation_columns, grid.annotation_rows = True, 1 + gene_fields, sample_fields
    found = len(grid.values) - sample_fields, sum(map(bool, grid.header[1 + gene_fields :]))
    if found != (genes, samples):
        raise TransnetError(
            f"{source}, row 2 announces {genes} genes and {samples} samples, but the file has {found[0]} and "
            f"{found[1]}. Fetch it again if it was cut short, or correct row 2."
        )
    return grid


def _parse_series_matrix(source: str, lines: list[str], begin: int) -> Grid:
    end = _find_line(lines, "!series_matrix_table_end")
    if end is None:
        raise TransnetError(f"{source} has no !series_matrix_table_end line: it was cut short. Fetch it again.")
    table = lines[begin + 1 : end]
    separator = separator_of(table)
    grid = lay_out(source, split_rows(table, separator, source, begin + 2), len(table), separator, True)
    if not grid.row_numbers:
        raise TransnetError(
            f"{source} has no rows. GEO keeps the values of most RNA-seq series in supplementary files."
        )
    grid.genes_in_rows, grid.annotation_columns = True, 1
    # Descriptions are free text with stray quotes, so each line is split by itself.
    described = [line.replace('"', "").split(separator) for line in lines[:begin] if line.startswith("!Sample_")]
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

    content = io.BytesIO(read_bytes(path))
    try:
        if zipfile.is_zipfile(content):
            unpacked = max((part.file_size for part in zipfile.ZipFile(content).infolist()), default=0)
            check_size(f"{path}, once unpacked,", unpacked // _XML_BYTES_PER_CELL, 1)
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        names = workbook.sheet_names
        load = functools.cache(functools.partial(workbook.get_sheet_by_name, load_merged_cells=False))
        if sheet is None:
            chosen = [name for name in names if min(load(name).height, load(name).width) > 1] or names[:1]
        else:
            chosen = [name for name in names if name.strip().casefold() == sheet.strip().casefold()]
        if len(chosen) != 1:
            problem = "several sheets." if sheet is None else f"no sheet {sheet!r}.{did_you_mean(sheet, names)}"
            raise TransnetError(f"{path} has {problem} Set `sheet` to one of: {', '.join(names)}.")
        cells = load(chosen[0])
    except (CalamineError, zipfile.BadZipFile) as error:
        raise TransnetError(f"{path} is not a readable workbook ({error}). Save it again, or as CSV.") from None
    source = f"{path}, sheet {chosen[0]}"
    check_size(source, cells.height, cells.width)
    rows = cells.to_python(skip_empty_area=False)
    return source, [(number, [spell(cell) for cell in row]) for number, row in enumerate(rows, 1)]
