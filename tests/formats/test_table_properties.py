"""Random tables, written by pandas in random styles, must come back exactly."""

import csv

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from transnet.errors import TransnetError
from transnet.formats.table.read import read_table

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
GENES = ["crp", "NA", "σ70", "1-Mar", "a,b", "c;d", "sigma 38", "=1+1", "H-NS", 'say "x"', "nan", "TF_1"]


@st.composite
def frames(draw):
    genes = draw(st.lists(st.sampled_from(GENES), min_size=2, max_size=8, unique=True))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    levels = rng.normal(size=(draw(st.integers(3, 15)), len(genes))) * 10.0 ** draw(st.integers(-8, 8))
    gaps = rng.random(levels.shape) < draw(st.sampled_from([0, 0.3]))
    gaps[-1] = gaps[gaps.all(axis=1)] = False
    return pd.DataFrame(np.where(gaps, np.nan, levels), [f"s{i}" for i in range(len(levels))], genes)


@seeded
@given(
    frame=frames(),
    in_rows=st.booleans(),
    title=st.sampled_from(["", "My data\n\n", "# a comment, with a comma\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    style=st.fixed_dictionaries(
        {
            "sep": st.sampled_from(",;\t"),
            "decimal": st.sampled_from(".,"),
            "na_rep": st.sampled_from(["", "NA"]),
            "index_label": st.sampled_from([None, False, "name"]),
            "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        }
    ),
)
def test_a_saved_table_comes_back(tmp_path_factory, frame, in_rows, title, encoding, style):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_bytes((title + (frame.T if in_rows else frame).to_csv(**style)).encode(encoding))
    table = read_table(path, targets=[frame.columns[0]])
    assert (table.factors, table.samples) == (tuple(frame.columns[1:]), tuple(frame.index))
    np.testing.assert_array_equal(np.roll(table.all_levels, 1, axis=1), frame)


@seeded
@given(st.lists(st.sampled_from(["a", "b", "1", "2.5", "NA", ",", ",", "\n", "\n", ";", "\t", " ", '"', "#"])))
def test_nonsense_is_read_or_refused_but_never_crashes(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text("".join(pieces))
    try:
        table = read_table(path, genes_in="columns")
    except TransnetError as error:
        assert str(path) in str(error)
    else:
        assert table.all_levels.shape == (len(table.samples), len(table.factors))
