"""What counts as a sample and as a gene, in tables laid out as common tools write them."""

import sys

import numpy as np
import pandas as pd
import pytest

from transnet.errors import Doubt, TransnetError
from transnet.formats.table.clean import clean
from transnet.formats.table.read import read_table

NUMBERED = [f"s{i}" for i in range(1, 13)]
TISSUES = ["liver", "brain", "heart", "lung", "kidney", "skin", "gut", "spleen", "testis", "muscle", "blood", "fat"]


def logs(genes=8, samples=NUMBERED, seed=0):
    """Genes in rows. In a large table they differ in their means, as real ones do."""
    rng = np.random.default_rng(seed)
    means = rng.normal(8, 2 if genes > 20 else 0, (genes, 1))
    names = ["tgt", *(f"g{i}" for i in range(1, genes))]
    return pd.DataFrame(means + rng.normal(0, 0.7, (genes, len(samples))), names, samples).round(3)


def counts(*given, **options):
    return (2 ** logs(*given, **options)).round()


def read(frame, **options):
    return read_table(frame, **{"targets": ["tgt"], **options})


def both_ways(frame, **options):
    """The table as it is read with each of the settings that its doubt offers: to keep, and to leave out."""
    with pytest.raises(Doubt) as stop:
        read(frame, **options)
    settings = ({key.removeprefix("environment."): value} for key, value in stop.value.choices.values())
    return [read(frame, **options | setting) for setting in settings]


ANNOTATIONS = {
    "txBegin": lambda rng, n: rng.integers(10**5, 10**8, n),
    "mappability": lambda rng, n: rng.uniform(0.3, 0.7, n),
    "t": lambda rng, n: np.resize([2.5, -1.5, 0.25], n) * rng.uniform(1, 2, n),
    "KO_vs_WT.adj.P": lambda rng, n: rng.random(n) ** 4,
    'GC, "%" $(percent)': lambda rng, n: rng.uniform(35, 60, n),
    "line": lambda rng, n: np.arange(n),
    "WT mean": lambda rng, n: rng.integers(200, 300, n),
}


@pytest.mark.parametrize("column", ANNOTATIONS)
@pytest.mark.parametrize("samples", [NUMBERED, TISSUES], ids=["numbered", "named"])
@pytest.mark.parametrize("genes", [8, 300])
@pytest.mark.parametrize("make", [logs, counts])
def test_a_column_that_is_unlike_the_samples_is_asked_about(make, genes, samples, column):
    frame = make(genes, samples)
    frame.insert(3, column, ANNOTATIONS[column](np.random.default_rng(1), genes))
    kept, without = both_ways(frame)
    assert kept.samples == tuple(frame.columns)
    assert without.samples == tuple(samples) and column in without.notes[0]


LIMMA = dict.fromkeys(["logFC", "AveExpr", "t", "P.Value", "adj.P.Val", "B"], 0.5)


def test_a_tools_headings_are_left_out_unless_they_are_kept():
    frame = logs().assign(**LIMMA)
    assert read(frame).samples == tuple(NUMBERED) and "adj.P.Val and B" in read(frame).notes[0]
    assert read(frame, keep="B").samples == (*NUMBERED, "B")


@pytest.mark.parametrize("samples", [list("ABCDEF"), ["B", "T", "NK", "stat", "t", "F"]])
def test_samples_may_have_the_name_of_another_tools_column(samples):
    positions = pd.DataFrame({"Chr": 1, "Start": 100, "End": 999, "Strand": "+", "Length": 900}, logs().index)
    assert read(pd.concat([positions, counts(8, samples)], axis=1)).samples == tuple(samples)


def test_a_statistic_that_is_out_of_its_tools_order_is_asked_about():
    assert [len(table.samples) for table in both_ways(logs().assign(logFC=1.5, t=7.5, B=8.5))] == [14, 12]
    assert read(logs(8, list("ABCDEF")).assign(logFC=1.5)).samples == tuple("ABCDEF")


def test_a_dotted_number_marks_a_repeat_of_the_target_only_if_the_levels_are_its_own():
    frame = logs().T[["tgt", "g1", "g2"]].rename(columns={"g2": "tgt.1"})
    assert read(frame.assign(**{"tgt.2": frame.tgt})).factors == ("g1", "tgt.1")
    kept, without = both_ways(frame.assign(**{"tgt.1": frame.tgt + frame.g1 / 9}))
    assert (kept.factors, without.factors) == (("g1", "tgt.1"), ("g1",))


def test_genes_that_share_a_description_are_not_one_gene(tmp_path):
    frame = logs().rename_axis("Name")
    frame.insert(0, "Description", ["hypothetical protein"] * 4 + list("WXYZ"))
    (path := tmp_path / "t.gct").write_text("#1.2\n8\t12\n" + frame.to_csv(sep="\t", lineterminator="\n"))
    assert len(read(path).factors) == 7


def test_only_rs_row_numbers_are_left_out_as_x():
    frame = logs().T.reset_index(drop=True)
    assert ["X" in read(frame.assign(X=frame.index + start)).factors for start in (0, 1)] == [True, False]


def test_a_total_is_left_out_only_if_it_is_the_sum():
    assert read(logs().assign(Total=logs().sum(axis=1))).samples == tuple(NUMBERED)
    assert both_ways(logs(8, ["Total", "Nuclear", "Polysome", "Free"]))[0].samples[0] == "Total"


@pytest.mark.parametrize("name", ["", "All"])
def test_a_sum_or_the_one_unnamed_sample_is_asked_about(name):
    frame = logs().T
    frame.loc[name] = frame.sum() if name else frame.mean()
    assert [len(table.samples) for table in both_ways(frame)] == [13, 12]


def test_a_total_among_the_genes_is_left_out_only_if_it_is_the_sum():
    frame = logs().T
    assert "Total" not in read(frame.assign(Total=frame.sum(axis=1))).factors
    assert ["Total" in table.factors for table in both_ways(frame.rename(columns={"g1": "Total"}))] == [True, False]


def test_counted_samples_may_be_called_patient():
    assert len(read(counts(8, ["patient", "control", "sample", "index"])).samples) == 4


def test_estimated_counts_of_unequal_depth_are_asked_about():
    frame = 2 ** logs(300) * np.linspace(1, 4, 12)
    with pytest.raises(Doubt, match="raw counts"):
        clean(read(frame), None, None, [])
    for levels in (frame / frame.sum() * 1e6, np.log2(frame)):
        np.testing.assert_array_equal(clean(read(levels), None, None, []).levels[-1], levels.loc["tgt"])


def test_one_stop_names_every_doubt_and_adds_to_the_keys_that_are_set():
    frame = logs().assign(SD=0.5)
    frame.loc["alias"] = frame.loc["tgt"]
    kept, without = both_ways(frame, leave_out=["g1", "s2"])
    assert ("SD" in kept.samples, "alias" in kept.factors, "g1" in kept.factors) == (True, True, False)
    assert (len(without.samples), without.factors) == (11, ("g2", "g3", "g4", "g5", "g6", "g7"))
    with pytest.raises(TransnetError, match="leave_out names 'alas'.*Did you mean 'alias'"):
        read(frame, leave_out="alas")


@pytest.mark.parametrize(
    "frame",
    [
        counts(300, TISSUES).assign(liver=lambda f: f.liver * 40, brain=lambda f: (f.brain / 40).round()),
        counts().assign(s1=lambda f: f.s1 * 40),
        (logs(300, TISSUES) - logs(300, TISSUES, seed=0).mean(axis=1).to_numpy()[:, None]).assign(
            fat=lambda f: f.fat / 30
        ),
        logs(8, [f"{who}_{what}" for who in "ABCDEF" for what in ("tumor", "normal")]),
        logs(8, [f"CD44_{level}_{i}" for level in ("hi", "lo") for i in range(6)]),
        logs(8, ["total_RNA", "polysome", "stat_phase", "log_phase", "wt", "wt.1", "ko", "ko.1"]),
        logs(12, [f"donor{i}{what}" for i in range(4) for what in ("", "_LPS")]) + [0, 4] * 4,
        2 ** (logs(12, ["wt_1", "wt_2", "wt_3", "wt_4", "wt_5", "LPS_1", "LPS_2"]) + [0, 0, 0, 0, 0, 7, 7]),
        (2 ** (logs(12, ["Control", "1h", "2h", "4h"]) - 8)).assign(Control=1),
        logs(300, ["t1", "t2", "t3", "t4", "testis"]).assign(testis=lambda f: f.testis + np.resize([3, -3], 300)),
    ],
    ids=["deep", "numbered", "ratios", "pairs", "hi and lo", "words", "induced", "100-fold", "reference", "tissue"],
)
def test_unusual_samples_stay(frame):
    assert read(frame).samples == tuple(frame.columns)


@pytest.mark.parametrize("samples", [NUMBERED, TISSUES], ids=["numbered", "named"])
def test_bounds_and_errors_beside_each_sample(samples):
    level = logs(8, samples)
    for parts in (
        [level.add_suffix("_FPKM"), (level * 0.7).add_suffix("_conf_lo"), (level * 1.3).add_suffix("_conf_hi")],
        [level.add_suffix(".AVG_Signal"), (level / 99).add_suffix(".Detection Pval")],
    ):
        assert read(pd.concat(parts, axis=1)).samples == tuple(parts[0].columns)
    for parts in ([level, (level / 9).add_suffix("SE")], [level.add_suffix(" mean"), (level / 9).add_suffix(" sd")]):
        assert both_ways(pd.concat(parts, axis=1))[1].samples == tuple(parts[0].columns)


@pytest.mark.parametrize("patterns", [("*_count", "*_fpkm"), ("TPM.*", "FPKM.*"), ("* before", "* scaled")])
def test_two_units_are_asked_about(patterns):
    parts = [counts(), counts() / np.linspace(2.1, 3.1, 12)]
    parts = [part.rename(columns=lambda s, p=p: p.replace("*", s)) for part, p in zip(parts, patterns, strict=True)]
    frame = pd.concat(parts, axis=1)
    assert [table.samples for table in both_ways(frame)] == [tuple(frame.columns), tuple(parts[0].columns)]
    assert read(frame, samples=patterns[1]).samples == tuple(parts[1].columns)


def test_real_samples_stay_whichever_genes_a_table_has(shared):
    rng = np.random.default_rng(0)
    for name in ("ecoli_precise.csv", "yeast_gasch.csv"):
        whole = pd.read_csv(shared / "data" / name, index_col=0)
        for genes in (6, 20, 100):
            frame = whole.sample(genes, axis=1, random_state=rng).dropna(how="all").T
            assert read(frame, targets=[frame.index[0]]).samples == tuple(frame.columns)


def test_samples_can_be_listed():
    assert read(logs(), samples=["S3", "s1*"]).samples == ("s1", "s3", "s10", "s11", "s12")
    with pytest.raises(TransnetError, match="samples names 'x'"):
        read(logs(), samples=["s1", "x"])


@pytest.mark.parametrize("name", ["N_unmapped", "too_low_aQual", "Unassigned_NoFeatures", "pct_counts_mt"])
def test_summaries_are_no_genes(name):
    for frame in (counts().rename({"g3": name}), counts().rename({"g3": name}).T):
        assert name not in read(frame).factors and name in read(frame).notes[0]


@pytest.mark.parametrize("name", ["temperature", "dose", "NO", "copy number", "Cluster-7", "Gene_A", "total_ERK"])
@pytest.mark.parametrize("levels", [np.arange(12), np.arange(12) // 6], ids=["rising", "on and off"])
def test_an_input_is_a_factor_whatever_its_name_and_place(name, levels):
    frame = logs().T.assign(tgt=lambda f: f.tgt + 3 * levels)
    for place in (0, 8):
        table = frame.copy()
        table.insert(place, name, levels)
        assert name in read(table).factors and name in read(table.reset_index(drop=True)).factors


@pytest.mark.parametrize("name", ["batch", "Time (h)", "library size", "mitoRatio"])
def test_what_may_describe_the_samples_is_asked_about_only_if_it_tells_of_the_target(name):
    frame = logs().T.assign(**{name: [1, 2] * 6, "tgt": np.repeat([1.5, 2.5, 0.5], 4)})
    assert name in read(frame).factors and "perhaps no genes" in read(frame).notes[0]
    frame["tgt"] += 2 * frame[name]
    assert [name in table.factors for table in both_ways(frame)] == [True, False]
    assert read(frame, factors=[name]).factors == (name,)


@pytest.mark.parametrize("name", ["run", "rep", "Id", "MT-CO1", "size1"])
def test_counted_genes_may_have_a_covariates_name(name):
    frame = counts().rename({"g3": name})
    frame.loc["tgt"] += 3 * frame.loc[name]
    assert name in read(frame).factors and name in read(frame.T).factors


def test_other_probes_of_the_target_are_no_factors():
    frame = logs().set_axis([f"{i}_at" for i in range(8)]).assign(**{"Gene Symbol": ["A", "B", "A", "", "", *"CCD"]})
    assert read(frame, targets=["0_at"]).factors == ("1_at", "3_at", "4_at", "5_at", "6_at", "7_at")
    assert len(read(frame, targets=["3_at"]).factors) == 7
    with pytest.raises(TransnetError, match="as in A#1"):
        read(frame, targets=["A"])
    table = read(frame, targets=["A#2"])
    assert table.factors == ("B", "3_at", "4_at", "C#1", "C#2", "D")
    assert table.all_levels[:, -1].tolist() == logs().iloc[2].tolist()


def test_repeats_of_the_target_are_left_out_and_likenesses_asked_about():
    frame = logs().T
    near = frame.tgt + frame.g1 / 9
    frame = frame[["tgt"]].assign(**{"tgt.1": frame.tgt, "tgt_probe2": frame.g3, "tgt2": near, "tgt-2": frame.g4})
    assert read(frame).factors == ("tgt2", "tgt-2")
    kept, without = both_ways(frame.assign(**{"p-tgt": near, "alias": frame.tgt.round(2)}))
    assert (kept.factors, without.factors) == (("tgt2", "tgt-2", "p-tgt", "alias"), ("tgt2", "tgt-2"))


def test_unmeasured_factors_are_noted():
    table = read(logs(), factors=["g2", "absent"])
    assert table.factors == ("g2",) and "absent" in table.notes[0]
    with pytest.raises(TransnetError, match="no gene 'absent'"):
        read(logs(), factors=["absent"])


def test_ensembl_ids_match_without_their_versions():
    frame = logs().set_axis([f"ENSMUSG0000000010{i}.{i + 1}" for i in range(8)])
    table = read(frame, targets=["ENSMUSG00000000100"], factors=["ENSMUSG00000000101.9"])
    assert table.all_levels[:, 0].tolist() == frame.iloc[1].tolist()
    with pytest.raises(TransnetError, match="no gene") as error:
        read(frame, targets=["ENSMUSG00000000109"])
    assert "Did you mean" not in str(error.value)


def test_geo_characteristics_go_by_their_own_names(tmp_path):
    (path := tmp_path / "series.txt").write_text(
        '!Sample_characteristics_ch1\t"donor: A"\t"minutes: 7.5"\n'
        '!Sample_characteristics_ch1\t"minutes: 0"\t"donor: B"\n'
        "!series_matrix_table_begin\nID_REF\tGSM1\tGSM2\ntgt\t1.5\t2.5\ng1\t3.5\t1.5\n!series_matrix_table_end\n"
    )
    table = read(path, groups="donor", time="minutes")
    assert (table.groups, table.times.tolist()) == (("A", "B"), [0, 7.5])
    with pytest.raises(TransnetError, match="minutes and donor"):
        read(path, groups="Sample_characteristics_ch1")


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    for frame in (logs(), logs().rename_axis("gene").reset_index()):
        frame.to_parquet(tmp_path / "t.parquet")
        assert read(tmp_path / "t.parquet").all_levels[:, :-1].tolist() == logs().T.iloc[:, 1:].to_numpy().tolist()
    (tmp_path / "t.parquet").write_text("gene,s1")
    with pytest.raises(TransnetError, match="as Parquet"):
        read(tmp_path / "t.parquet")


@pytest.mark.parametrize(
    ("name", "message"),
    [("t.h5ad", "pip install anndata"), ("t.mtx.gz", "Matrix Market"), ("t.RDS", "R data"), ("t.loom", "Loom")],
)
def test_other_formats_are_named(tmp_path, monkeypatch, name, message):
    monkeypatch.setitem(sys.modules, "anndata", None)
    (tmp_path / name).write_bytes(b"\0")
    with pytest.raises(TransnetError, match=message):
        read(tmp_path / name)
