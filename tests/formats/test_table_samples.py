"""What counts as a sample and as a gene, in tables laid out as common tools write them."""

import sys

import numpy as np
import pandas as pd
import pytest

from transnet.errors import TransnetError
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


ANNOTATIONS = {
    "txBegin": lambda rng, n: rng.integers(10**5, 10**8, n),
    "GC": lambda rng, n: rng.uniform(0.3, 0.7, n),
    "t": lambda rng, n: np.resize([2.5, -1.5, 0.25], n) * rng.uniform(1, 2, n),
    "KO_vs_WT.adj.P": lambda rng, n: rng.random(n) ** 4,
    "GC percent": lambda rng, n: rng.uniform(35, 60, n),
    "exons": lambda rng, n: rng.integers(1, 12, n),
}


@pytest.mark.parametrize("column", ANNOTATIONS)
@pytest.mark.parametrize("samples", [NUMBERED, TISSUES], ids=["numbered", "named"])
@pytest.mark.parametrize("genes", [8, 300])
@pytest.mark.parametrize("make", [logs, counts])
def test_a_column_that_behaves_unlike_the_samples_is_left_out_by_name(make, genes, samples, column):
    frame = make(genes, samples)
    frame.insert(3 if samples == NUMBERED else 12, column, ANNOTATIONS[column](np.random.default_rng(1), genes))
    table = read(frame)
    assert table.samples == tuple(samples) and column in table.notes[0]


def test_the_mean_of_the_samples_is_no_sample():
    assert read(logs().assign(overall=logs().mean(axis=1).round(2))).samples == tuple(NUMBERED)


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
    ],
    ids=["deep and shallow", "deep and numbered", "control ratios", "pairs", "hi and lo", "words"],
)
def test_unusual_samples_stay(frame):
    assert read(frame).samples == tuple(frame.columns)


@pytest.mark.parametrize("samples", [NUMBERED, TISSUES], ids=["numbered", "named"])
def test_bounds_and_errors_beside_each_sample_are_left_out(samples):
    level = logs(8, samples)
    for parts in (
        [level, (level / 9).add_suffix(" spread")],
        [level, (level / 9).add_suffix("SE" if samples == NUMBERED else "_se")],
        [level.add_suffix("_FPKM"), (level * 0.7).add_suffix("_conf_lo"), (level * 1.3).add_suffix("_conf_hi")],
        [level.add_suffix(".AVG_Signal"), (level / 99).add_suffix(".Detection Pval")],
    ):
        assert read(pd.concat(parts, axis=1)).samples == tuple(parts[0].columns)


@pytest.mark.parametrize("patterns", [("*_count", "*_fpkm"), ("TPM.*", "FPKM.*"), ("* before", "* scaled")])
def test_two_units_are_asked_about_and_the_key_chooses(patterns):
    first = counts()
    parts = [first, first / np.linspace(2, 3, 12)]
    parts = [part.rename(columns=lambda s, p=p: p.replace("*", s)) for part, p in zip(parts, patterns, strict=True)]
    frame = pd.concat(parts, axis=1)
    with pytest.raises(TransnetError, match="several ways.*environment.samples"):
        read(frame)
    assert read(frame, samples=patterns[1]).samples == tuple(parts[1].columns)
    assert len(read(frame, samples="*").samples) == 24


def test_real_samples_stay_whichever_genes_a_table_has(shared):
    rng = np.random.default_rng(0)
    for name in ("ecoli_precise.csv", "yeast_gasch.csv"):
        whole = pd.read_csv(shared / "data" / name, index_col=0)
        for genes in (6, 20, 100):
            frame = whole.sample(genes, axis=1, random_state=rng).dropna(how="all").T
            assert read(frame, targets=[frame.index[0]]).samples == tuple(frame.columns)


def test_samples_can_be_listed():
    assert read(logs(), samples=["S3", "s1*"]).samples == ("s1", "s3", "s10", "s11", "s12")
    with pytest.raises(TransnetError, match="no sample 'x'"):
        read(logs(), samples=["s1", "x"])


@pytest.mark.parametrize("name", ["N_unmapped", "too_low_aQual", "Unassigned_NoFeatures", "pct_counts_mt", "mitoRatio"])
def test_summaries_are_no_genes(name):
    for frame in (counts().rename({"g3": name}), counts().rename({"g3": name}).T):
        assert name not in read(frame).factors and name in read(frame).notes[0]


def test_codes_beside_decimals_and_scores_beside_counts_are_no_genes():
    assert "RIN" not in read(counts(12).T.assign(RIN=np.linspace(7, 9.5, 12))).factors
    frame = logs().T
    frame.insert(0, "leiden", [0, 1, 2] * 4)
    assert read(frame.assign(depthX=range(900, 0, -75))).factors == tuple(logs().index[1:])


@pytest.mark.parametrize("name", ["run", "rep", "Id", "MT-CO1", "size1"])
def test_counted_genes_may_have_a_covariates_name(name):
    frame = counts().rename({"g3": name})
    assert name in read(frame).factors and name in read(frame.T).factors
    assert "run" not in read(counts().T.assign(run=[1, 2, 3] * 4)).factors


def test_unnamed_duplicates_and_unmeasured_factors_are_noted():
    table = read(logs().rename({"g1": "Y_RNA", "g2": "Y_RNA"}))
    assert table.factors == ("g3", "g4", "g5", "g6", "g7") and "Y_RNA" in table.notes[0]
    table = read(logs(), factors=["g2", "absent"])
    assert table.factors == ("g2",) and "absent" in table.notes[0]
    with pytest.raises(TransnetError, match="no gene 'absent'"):
        read(logs(), factors=["absent"])


def test_ensembl_ids_match_without_their_versions():
    frame = logs().set_axis([f"ENSMUSG0000000010{i}.{i + 1}" for i in range(8)])
    table = read(frame, targets=["ENSMUSG00000000100"], factors=["ENSMUSG00000000101.9"])
    assert table.levels[:, 0].tolist() == frame.iloc[1].tolist()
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


def test_times_are_numbers_and_never_a_factor():
    frame = logs().T.assign(clock=np.arange(12) / 4)
    for shape in (frame, frame.T):
        for factors in (None, ["g1", "clock"]):
            table = read(shape, time="Clock", factors=factors)
            assert table.times.tolist() == frame.clock.tolist() and "clock" not in table.factors
    with pytest.raises(TransnetError, match=r"'clock' is not a number for the samples s1 \('late'\)"):
        read(frame.assign(clock="late").head(1), time="clock")


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    for frame in (logs(), logs().rename_axis("gene").reset_index()):
        frame.to_parquet(tmp_path / "t.parquet")
        assert read(tmp_path / "t.parquet").levels.tolist() == logs().T.iloc[:, 1:].to_numpy().tolist()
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
