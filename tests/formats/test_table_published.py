"""Real tables, against the shapes and values that their sources give."""

import numpy as np
import pandas as pd
import pytest

from transnet.errors import TransnetError
from transnet.formats.table.read import read_table


@pytest.mark.parametrize(
    ("name", "gene", "options", "genes", "samples", "first"),
    [
        ("dream4_r_write_table.tsv", "G1", {}, 100, 421, 0.1399892),
        ("GSE42872_series_matrix.txt", "7892501", {}, 200, 6, 7.24559),
        ("l1000_v1_2.gct", "200814_at", {}, 10, 5, 11.3819),
        ("l1000_v1_2.gct", "psme1", {}, 10, 5, 11.3819),
        ("p100_v1_3.gct", "10011_DYRK_Y321_IYQY[+80]IQSR", {}, 96, 96, 0.918157217057044),
        ("galExpData.csv", "YDL194W", {}, 329, 3, 0.139),
        ("galExpData.csv", "SNF3", {}, 329, 3, 0.139),
        ("dahlquist_cold_shock.xlsx", "ACE2", {"sheet": "wt_log2_expression"}, 15, 13, 0.6139),
    ],
)
def test_shapes(shared, name, gene, options, genes, samples, first):
    table = read_table(shared / "data/tables" / name, targets=[gene], **options)
    assert (table.all_levels.shape, table.all_levels[0, -1]) == ((samples, genes), first)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("GSE99709_series_matrix.txt.gz", {}, "no rows"),
        ("excel_date_genes.csv", {"targets": ["Mar-01"]}, r"duplicate gene names: 'Mar-01' \(rows 3 and 4\).*dates"),
        ("dahlquist_cold_shock.xlsx", {}, "(?s)several sheets.*wt_log2_expression"),
        ("dahlquist_cold_shock.xlsx", {"sheet": "wt_log_expression"}, "Did you mean 'wt_log2_expression'"),
        ("dahlquist_cold_shock.xlsx", {"sheet": "network", "targets": ["ACE2"]}, "both.*genes_in"),
        ("galExpData.csv", {"sheet": "a"}, "not a workbook"),
    ],
)
def test_messages(shared, name, options, message):
    with pytest.raises(TransnetError, match=message):
        read_table(shared / "data/tables" / name, **options)


def test_blank_cells_of_a_workbook_are_gaps(shared):
    path = shared / "data/tables/dahlquist_cold_shock.xlsx"
    assert np.isnan(read_table(path, sheet="WT_log2_expression", genes_in="rows").all_levels).sum() == 2


def test_p_values_are_left_out(shared):
    table = read_table(shared / "data/tables/galExpData.csv", targets=["GAL1"])
    assert table.samples == ("gal1RGexp", "gal4RGexp", "gal80Rexp") and "gal1RGsig" in table.notes[0]


def test_groups_from_annotations(shared):
    gct = read_table(shared / "data/tables/p100_v1_3.gct", groups="pert_iname")
    assert gct.groups[2:4] == ("DMSO", "flavopiridol")
    geo = read_table(shared / "data/tables/GSE42872_series_matrix.txt", groups="Sample_title")
    assert geo.groups[0] == "A375 cells 24h Control rep1"


def test_yeast_has_its_gaps(shared):
    path = shared / "data/yeast_gasch.csv"
    table = read_table(path)
    assert np.isnan(table.all_levels).sum() == 537
    np.testing.assert_array_equal(table.all_levels, pd.read_csv(path, index_col=0))


def test_e_coli_with_a_file_of_groups(shared):
    data = shared / "data"
    table = read_table(data / "ecoli_precise.csv", targets=["lacZ"], factors=["crp"], groups=data / "ecoli_samples.csv")
    assert (table.all_levels[0, 0], table.all_levels[0, -1], len(set(table.groups))) == (9.666, 2.053, 21)
