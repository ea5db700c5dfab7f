import math

import numpy as np
import openpyxl
import pandas as pd
import pytest

from transnet.errors import TransnetError
from transnet.formats.table import grid as table_grid
from transnet.formats.table import sources as table_module
from transnet.formats.table.read import read_table

CLEAN = "sample,crp,hns,lacZ\ns1,1.5,2,3.25\ns2,4.5,-5,6.5\ns3,7.5,8,9.75\n"
LEVELS = [[1.5, 2, 3.25], [4.5, -5, 6.5], [7.5, 8, 9.75]]
IN_ROWS = "gene,s1,s2,s3\ncrp,1.5,4.5,7.5\nhns,2,-5,8\nlacZ,3.25,6.5,9.75\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / f"table{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(content, encoding="utf-8")
        return read_table(path, **{"targets": ["lacZ"], **options})

    return read


def with_column(content, *cells, first=False):
    pairs = zip(content.splitlines(), cells, strict=True)
    return "".join(f"{cell},{line}\n" if first else f"{line},{cell}\n" for line, cell in pairs)


def assert_clean(table):
    assert table.factors == ("crp", "hns")
    assert table.samples == ("s1", "s2", "s3")
    assert table.all_levels.tolist() == LEVELS


FORMS = {
    "clean": lambda t: t,
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda t: t.replace(",", "\t").replace(".", ","),
    "aligned with spaces": lambda t: t.replace(",", "   "),
    "bars": lambda t: t.replace(",", "|"),
    "stray spaces": lambda t: t.replace(",", " , "),
    "titles": lambda t: "My results\nExported on Monday, by me\n\n" + t,
    "padded title": lambda t: "My results,,,\n,,,\n" + t,
    "title of numbers": lambda t: "Year,2024\n" + t,
    "banner": lambda t: ",early,,late\n" + t,
    "units": lambda t: t.replace("\n", "\n,TPM,TPM,TPM\n", 1),
    "comments": lambda t: '# a, "b\n' + t + "# end\n",
    "commented header": lambda t: "# " + t,
    "empty rows": lambda t: t.replace("\n", "\n,,,\n\n"),
    "footnotes": lambda t: t + "\nSource: our lab\nAll values are logs,,,\n",
    "totals": lambda t: t + ("Total,13.5,5,19.5\n" if t is CLEAN else "Total,6.75,6,25.25\n"),
    "repeated header": lambda t: t + t.splitlines()[0],
    "trailing separators": lambda t: t.replace("\n", ",\n"),
    "trailing separators under the header": lambda t: t.replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty first column": lambda t: with_column(t, "", "", "", "", first=True),
    "short header": lambda t: t.split(",", 1)[1],
    "blank corner": lambda t: t[t.index(",") :],
    "row numbers": lambda t: with_column(t, "", 0, 1, 2, first=True),
    "identifiers": lambda t: with_column(t, "entrez_id", 947, 12, 5530),
    "identifiers first": lambda t: with_column(t, "code", 947, 12, 5530, first=True),
    "list of variables": lambda t: "Inputs:,a,b,c\n-----\n" + t,
    "annotations": lambda t: with_column(t, "remark", '"a, b"', 7, "c"),
    "minus sign": lambda t: t.replace("-", "−"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("content", [CLEAN, IN_ROWS], ids=["columns", "rows"])
def test_untidy_files_give_the_clean_result(read, content, form):
    assert_clean(read(FORMS[form](content)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("4.5", "4.5x"), r"row 3 \(s2\), column 2 \(crp\): '4.5x' is not a number"),
        (IN_ROWS.replace("4.5", "4.5x"), r"row 2 \(crp\), column 3 \(s2\): '4.5x' is not a number"),
        (CLEAN.replace("-5", "1_5"), "'1_5' is not a number"),
        (CLEAN.replace("4.5", '"4,500"'), "'4,500' has a thousands separator"),
        (CLEAN.replace("1.5", "n.d.").replace("4.5", "n.d."), "'n.d.' is not a number"),
        (with_column(CLEAN, "fur", "<0.1", "<0.1", 3), "'<0.1' is not a number"),
        (
            with_column(CLEAN, "fur", '"0,1"', '"0,2"', '"0,3"'),
            "'0,1' has a thousands separator, or another decimal mark",
        ),
        (CLEAN.replace("4.5,-5,6.5", "failed,failed,failed"), "'failed' is not a number"),
        (IN_ROWS.replace("2,-5,8", "x,x,x"), r"row 3 \(hns\).*not a number"),
        (CLEAN.replace("-5", "-Inf"), r"row 3 \(s2\), column 3 \(hns\).*infinite"),
        (CLEAN.replace("-5,", ""), "row 3.*3 cells, but the header has 4"),
        (CLEAN.replace("-5", "-5,5"), "row 3.*5 cells, but the header has 4"),
        (CLEAN.replace("hns", "lacZ"), r"duplicate gene names: 'lacZ' \(columns 3 and 4\)"),
        ("sample,gene,tpm\n" + "".join(f"s{i},{g},{i}.5\n" for i in range(4) for g in ("crp", "lacZ")), "long format"),
        (CLEAN.replace("lacZ", "lacY"), "no gene 'lacZ'. Did you mean 'lacY'"),
        (CLEAN.replace("sample,crp,hns,lacZ", "crp,hns,lacZ,"), "column 4 has numbers but no name"),
        (CLEAN.replace("hns,", ""), "one name shorter"),
        (IN_ROWS.split("\n", 1)[1], "no header"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "empty"),
        ("some words\nand more\n", "no numbers"),
        ("sample,crp,lacZ\ns1,1,\ns2,2,NA\n", "no value for the target"),
        ("sample,lacZ\ns1,1\ns2,2\n", "no factor"),
        ("gene\ts1\ts2\ncrp\t1,234\t56\nlacZ\t789\t2,000\n", "could be 1234"),
        ("gene;s1;s2\ncrp;1.234;56\nlacZ;789;2.000\n", "could be 1234"),
        ("#1.2\n3\t1\nName\tDescription\ts1\ncrp\t\t1\nlacZ\t\t2\n", "announces 3 genes"),
        ("!series_matrix_table_begin\nID_REF\ts1\ncrp\t1\n", "cut short"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(TransnetError, match=message):
        read(content)


@pytest.mark.parametrize("row", ["1,234.5\t2,000\t0.5", "1.234,5\t2.000\t0,5", "1 234,5\t2 000\t0,5"])
def test_thousands_separators(read, row):
    assert read(f"gene\ta\tb\tc\ncrp\t{row}\nlacZ\t1\t2\t3\n").all_levels[:, 0].tolist() == [1234.5, 2000, 0.5]


@pytest.mark.parametrize("gene", ["NA", "nan", "007", "Inf", "1-Mar", "=1+1", "σ70", "rep", "MAX"])
@pytest.mark.parametrize("content", [CLEAN, IN_ROWS], ids=["columns", "rows"])
def test_names_stay_names(read, content, gene):
    assert read(content.replace("crp", gene)).factors == (gene, "hns")


def test_names_come_back_as_requested(read):
    table = read(CLEAN, targets=["LACZ"], factors=["HNS ", "lacz", "crp", "hns"])
    assert (table.targets, table.factors) == (("LACZ",), ("HNS ", "crp"))
    assert table.all_levels[0].tolist() == [2, 1.5, 3.25]


def test_an_exact_match_comes_first(read):
    content = CLEAN.replace("crp", "dl").replace("hns", "Dl")
    assert read(content, factors=["Dl"]).all_levels[0, 0] == 2
    with pytest.raises(TransnetError, match="duplicate"):
        read(content, factors=["DL"])


def test_faults_in_genes_that_are_not_read_do_no_harm(read):
    assert read(IN_ROWS + "fur,1,x,2\nfur,1,2,3\n", factors=["crp"]).all_levels.shape == (3, 2)


def test_gaps_and_constant_factors_are_kept(read):
    table = read("sample,crp,hns,lacZ\ns1,NA,2,\ns2,,2,1\ns3,#N/A,2,2\ns4,1.5,2,nan\ns5,,,\n")
    np.testing.assert_array_equal(table.all_levels.T, [[np.nan] * 3 + [1.5], [2] * 4, [np.nan, 1, 2, np.nan]])
    assert table.notes == ("Left out rows with no values: s5.",)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        ("-,+,+", [0, 1, 1]),
        ("TRUE,false,NA", [1, 0, np.nan]),
        ("no,Yes,no", [0, 1, 0]),
        ("0,10 uM,1 mM", [0, 10, 1000]),
        ("none,5ng/ml,50 ng/ml", [0, 5, 50]),
        ("0%,0.2%,1%", [0, 0.2, 1]),
    ],
)
def test_treatments_in_words_are_factors(read, cells, levels):
    for content in (with_column(CLEAN, "IPTG", *cells.split(",")), f"{IN_ROWS}IPTG,{cells}\n"):
        table = read(content)
        assert table.factors == ("crp", "hns", "IPTG") and table.conditions == [2]
        np.testing.assert_array_equal(table.all_levels[:, 2], levels)


def treated(*words, effect=3.0):
    rng, kinds = np.random.default_rng(0), np.arange(24) % len(words)
    levels = {"crp": rng.normal(size=24), "lacZ": effect * (kinds == 0) + np.tile([1.0, -1.0], 2).repeat(6)}
    return pd.DataFrame({"Treatment": np.array(words)[kinds], **levels}), kinds


@pytest.mark.parametrize("words", [("LPS", "ctrl"), ("treated", "Untreated"), ("KO", "WT"), ("Dex", "DMSO")])
def test_a_treatment_beside_its_control_is_a_factor(read, words):
    frame, kinds = treated(*words)
    for content in (frame.to_csv(index=False), frame.T.to_csv(index_label="gene")):
        table = read(content)
        assert table.factors == ("Treatment", "crp")
        assert table.notes == (f"Read Treatment as 0 for {words[1]} and 1 for {words[0]}.",)
        np.testing.assert_array_equal(table.all_levels[:, 0], kinds == 0)


def test_other_words_are_asked_about_if_they_would_change_the_answer(read):
    telling, idle = (treated("liver", "kidney", effect=effect)[0].to_csv(index=False) for effect in (3, 0))
    with pytest.raises(TransnetError, match="Treatment holds liver and kidney"):
        read(telling)
    assert read(telling, keep="Treatment").factors == ("Treatment", "crp")
    assert read(telling, leave_out="Treatment").factors == read(idle).factors == ("crp",)
    three = treated("LPS", "ctrl", "Dex")[0].to_csv(index=False)
    with pytest.raises(TransnetError, match="a column of 0 and 1 for each treatment"):
        read(three)
    assert read(three, leave_out="Treatment").factors == read(three, groups="Treatment").factors == ("crp",)


@pytest.mark.parametrize("words", [("LPS", ""), ("LPS", "-"), ("LPS", "ctrl") * 11 + ("LPS", "control")])
def test_a_blank_or_a_stray_label_does_not_hide_a_treatment(read, words):
    frame = treated(*words)[0].assign(lacZ=np.tile([3.0, 0.1, 2.9, 0.0], 6))
    with pytest.raises(TransnetError, match="Treatment holds .* would help to predict"):
        read(frame.to_csv(index=False))


def test_a_treatment_that_is_only_in_the_names_of_samples_is_pointed_out(read):
    frame = treated("LPS", "ctrl")[0]
    frame.index = frame.pop("Treatment") + "_" + frame.index.astype(str)
    assert "between the samples named ctrl and LPS" in read(frame.T.to_csv(index_label="gene")).notes[0]


def test_other_text_is_named_and_cannot_be_kept(read):
    content = with_column(CLEAN, "strain", "WT", "KO", "WT")
    assert read(content).notes == ("Left out columns of labels: strain.",)
    with pytest.raises(TransnetError, match="strain cannot be used without numbers"):
        read(content, keep="strain")
    assert_clean(read(with_column(IN_ROWS, "strand", "+", "-", "+")))


@pytest.mark.parametrize("word", ["none", "-"])
def test_a_word_that_may_be_a_dose_of_0_is_refused(read, word):
    with pytest.raises(TransnetError, match="may be a dose of 0"):
        read("IPTG,lacZ\n" + "".join(f"{dose},{at}.5\n" for at, dose in enumerate([word, 10, 50] * 2)))
    assert np.isnan(read(CLEAN.replace("4.5", word)).all_levels[1, 0])


def test_a_second_header_is_asked_about(read):
    with pytest.raises(TransnetError, match="gene may be a second header"):
        read(",WT,WT,KO\ngene,1,2,1\n" + IN_ROWS.split("\n", 1)[1])


def test_a_first_gene_may_be_called_id(read):
    assert read("Id,crp,lacZ\n6.5,1,2\n7.25,3,1\n5.5,2,4\n").factors == ("Id", "crp")


def test_the_mark_that_savetxt_writes_is_no_column(read):
    table = read("# crp hns lacZ\n1.5 2 3.25\n4.5 -5 6.5\n7.5 8 9.75\n")
    assert table.factors == ("crp", "hns") and table.all_levels.tolist() == LEVELS


def test_row_numbers_among_counts_are_no_factor(read):
    rows = "".join(f"{100 + 3 * i},{i * i % 7},{i + 1},{i % 4}\n" for i in range(12))
    assert read("code,crp,order,lacZ\n" + rows).factors == ("crp",)
    assert read("code,crp,order,lacZ\n" + rows, keep="order").factors == ("crp", "order")


def test_orientation(read):
    unnamed = IN_ROWS.replace("gene", "")
    with pytest.raises(TransnetError, match="genes_in"):
        read(unnamed, targets=[])
    assert read(unnamed, targets=[], mentioned=["CRP", "output"]).factors == ("crp", "hns", "lacZ")
    assert read(IN_ROWS, targets=[]).factors == ("crp", "hns", "lacZ")
    assert read(CLEAN, targets=[]).factors == ("crp", "hns", "lacZ")
    assert read("crp,hns\n1.5,2\n2.5,1\n", targets=[]).samples == ("1", "2")
    with pytest.raises(TransnetError, match='Set genes_in = "columns"'):
        read(CLEAN, genes_in="rows")


def test_knockouts_named_after_genes_need_the_key(read):
    content = ",crp,lacZ\ncrp,0.5,1\nlacZ,2.5,0\n"
    with pytest.raises(TransnetError, match="both"):
        read(content)
    assert read(content, genes_in="rows").all_levels[:, -1].tolist() == [2.5, 0]
    assert read(content, genes_in="columns").all_levels[:, -1].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        (with_column(CLEAN, "Study", "none", "None ", "b"), ("none", "none", "b")),
        (with_column(CLEAN, "study", 1, 1, 2), ("1", "1", "2")),
        (with_column(CLEAN, "study", "1_1", "1_1", "11"), ("1_1", "1_1", "11")),
        (IN_ROWS.replace("\n", "\nstudy,a,a,b\n", 1), ("a", "a", "b")),
        (IN_ROWS + "study,1,1,2\n", ("1", "1", "2")),
        ("study,a,a,b\n" + IN_ROWS, ("a", "a", "b")),
    ],
)
def test_groups_in_the_table(read, content, labels):
    table = read(content, groups="study")
    assert_clean(table)
    assert table.groups == labels


@pytest.mark.parametrize(
    "content",
    ["S3,b\ns1,a\ns2,a\ns9,c", "sample\tday\tgroup\ns1\t1\ta\ns2\t2\ta\ns3\t3\tb", "a;s1\na;s2\nb;s3"],
)
def test_groups_in_a_file(read, tmp_path, content):
    (tmp_path / "groups.txt").write_text(content)
    assert read(CLEAN, groups=str(tmp_path / "groups.txt")).groups == ("a", "a", "b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("s1,a\ns2,a", "no group for the samples s3"),
        ("s1,a\ns1,b", "several groups"),
        ("a\na\nb", "two columns"),
    ],
)
def test_faults_in_a_file_of_groups(read, tmp_path, content, message):
    (tmp_path / "groups.txt").write_text(content)
    with pytest.raises(TransnetError, match=message):
        read(CLEAN, groups=tmp_path / "groups.txt")


def test_misspelt_groups(read):
    with pytest.raises(TransnetError, match="Did you mean 'study'"):
        read(with_column(CLEAN, "study", "a", "a", "b"), groups="stdy")


def test_dataframes():
    frame = pd.DataFrame(
        {"crp": [1.5, 4.5, 7.5], "hns": pd.array([2, -5, 8], "Int64"), "lacZ": ["3.25", 6.5, 9.75]},
        index=["s1", "s2", "s3"],
    ).assign(study=pd.Categorical(["a", "a", "b"]))
    for shape in (frame, frame.T, frame.reset_index(), frame.set_index("study", append=True)):
        table = read_table(shape, targets=["lacZ"], groups="study")
        assert_clean(table)
        assert table.groups == ("a", "a", "b")
    with pytest.raises(TransnetError, match="infinite"):
        read_table(frame.assign(crp=math.inf), targets=["lacZ"])
    with pytest.raises(TransnetError, match="no rows"):
        read_table(pd.DataFrame())


def test_a_damaged_workbook(tmp_path):
    (tmp_path / "t.xlsx").write_text(CLEAN)
    with pytest.raises(TransnetError, match="not a readable workbook"):
        read_table(tmp_path / "t.xlsx")


def test_a_file_is_parsed_once_until_it_changes(tmp_path, monkeypatch):
    parsed, parse = [], table_module.lay_out
    monkeypatch.setattr(table_module, "lay_out", lambda *given: parsed.append(given) or parse(*given))
    path = tmp_path / "t.csv"
    path.write_text(CLEAN)
    read_table(path, targets=["crp"]).all_levels[:] = 0
    assert_clean(read_table(path, targets=["lacZ"]))
    assert len(parsed) == 1
    path.write_text(CLEAN.replace("1.5", "11.5"))
    assert read_table(path).all_levels[0, 0] == 11.5


def test_limits(read, monkeypatch):
    monkeypatch.setattr(table_grid, "free_memory", lambda: 99)
    with pytest.raises(TransnetError, match="free memory"):
        read(CLEAN)
    monkeypatch.setattr(table_grid, "MAX_CELLS", 10)
    with pytest.raises(TransnetError, match="limit is 10 cells"):
        read(CLEAN)


def test_a_merged_cell_counts_for_its_range_but_a_title_stays_one(tmp_path):
    book, doses = openpyxl.Workbook(), [0, None, 10, None, 50, None]
    for row in [["qPCR"], ["sample", "dose", "y"], *([f"s{n}", dose, n + 0.5] for n, dose in enumerate(doses))]:
        book.active.append(row)
    for cells in ("A1:C1", "B3:B4", "B5:B6", "B7:B8"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "merged.xlsx")
    assert read_table(tmp_path / "merged.xlsx", targets=["y"]).all_levels[:, 0].tolist() == [0, 0, 10, 10, 50, 50]


def test_means_with_their_errors_are_no_labels():
    frame = pd.DataFrame({"crp": ["6.4 ± 0.2", "5.1 ± 0.3", "7 +/- 1"], "hns": [1.5, 2, 4], "y": [1.5, 3, 2]})
    with pytest.raises(TransnetError, match="'6.4 ± 0.2' is not a number"):
        read_table(frame, targets=["y"])
