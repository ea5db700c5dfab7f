"""What a summary says of measured genes whose true regulators were planted."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import transnet
from transnet.heldout.scores import gene_scores
from transnet.view.answer import answer


def noise(samples, factors, seed=3):
    levels = np.random.default_rng(seed).normal(size=(samples, factors))
    return pd.DataFrame(levels, columns=[f"G{i}" for i in range(factors)])


def run(table, *genes, **top):
    targets = [{"column": gene} for gene in genes]
    return transnet.run({"seed": 1, "replicates": 4, "environment": {"table": table}, "target": targets} | top)


@pytest.fixture(scope="module")
def planted():
    table, errors = noise(48, 60), noise(48, 2, seed=4)
    return table.assign(Y=0.5 * table.G5 - table.G50 + 0.3 * errors.G0, N=errors.G1)


def test_the_strongest_predictor_is_first_and_one_that_fits_noise_is_marked(planted):
    result = run(planted, "Y")
    listing, marked, *_ = answer(result)
    (third,) = set(result.regulators.regulator[result.regulators.share > 0.5]) - {"G5", "G50"}
    assert listing.index("G50 (") < listing.index("G5 (") < listing.index(f"{third} (")
    assert marked.startswith(f"No more is gained from {third}, beside the other predictors, than unrelated factors")
    assert listing.endswith("Weights are in standard deviations.")
    marks = result.regulators.set_index("regulator").may_be_chance
    assert marks[third] and not marks[["G5", "G50"]].any()


def test_the_saved_table_marks_every_predictor_of_a_gene_that_nothing_predicts(planted, tmp_path):
    run(planted, "Y", "N").save(tmp_path / "saved")
    marks = pd.read_csv(tmp_path / "saved" / "regulators.csv").set_index(["gene", "regulator"]).may_be_chance
    assert marks["N"].all() and not marks["Y"][["G5", "G50"]].any()


def test_a_predictor_that_was_not_tested_is_neither_marked_nor_cleared(planted):
    marks = run(planted, "Y", generations=20, changes=[{"at": 10, "target": {"column": "N"}}]).regulators.may_be_chance
    assert len(marks) and marks.isna().all()


def test_predictors_of_pure_noise_are_marked_at_the_rate_of_the_test():
    """The best of 40 unrelated factors passes a test at 5% in about one table of twenty."""
    runs = (run(noise(60, 41, seed), "G40", folds=0, replicates=1, network={"max_fan_in": 1}) for seed in range(60))
    assert sum("No more is gained" in answer(each)[1] for each in runs) >= 52


@pytest.mark.parametrize("correlation", [0.0, 0.8, 0.95])
def test_marks_are_those_of_refitted_regressions_however_the_factors_correlate(correlation):
    def survivors(table, names):
        def error(chosen):
            columns = np.column_stack([np.ones(len(table)), table[list(chosen)]])
            return np.sum((table.Y - columns @ np.linalg.lstsq(columns, table.Y)[0]) ** 2)

        while names:
            weakest, freedom = min(names, key=lambda name: error(names - {name})), len(table) - 1 - len(names)
            if stats.f.sf((error(names - {weakest}) / error(names) - 1) * freedom, 1, freedom) < 0.05 / 8:
                break
            names = names - {weakest}
        return names

    agreed = false = 0
    for seed in range(20):
        levels = noise(24, 10, seed)
        table = (np.sqrt(1 - correlation) * levels.iloc[:, :8]).add(np.sqrt(correlation) * levels.G8, axis=0)
        table["Y"] = table.G0 + 0.4 * levels.G9
        found = run(table, "Y", folds=0, replicates=1).regulators
        passed = set(found.regulator[~found.may_be_chance])
        agreed += passed == survivors(table, set(found.regulator))
        false += len(passed) > 1
    assert agreed >= 17 and false <= 3  # evolution stops a little short of the best fit, which can turn a near tie


def test_a_gene_that_nothing_predicts_has_no_list_and_hides_no_other(planted):
    both = run(planted, "Y", "N")
    said, scores = " ".join(answer(both)), gene_scores(both.record)
    assert "predicts N on held-out samples no better than the mean" in said and "→ N" not in said
    assert f"{scores.held_out_r2[0]:.1%} for Y and none for N." in said
    assert scores.held_out_r2[0] == pytest.approx(1 - 0.3**2 / (0.25 + 1 + 0.3**2), abs=0.08)
    assert scores[["r2", "held_out_r2"]].mean().tolist() == pytest.approx(
        both.scores.loc[0, ["r2", "held_out_r2"]].tolist()
    )


def test_a_score_within_its_standard_error_of_nothing_is_doubted():
    runs = [run(noise(60, 9, seed), "G8", replicates=1) for seed in range(60)]
    lucky = [each for each in runs if each.scores.held_out_r2[0] > 0]
    doubted = ["not clearly better than the mean" in " ".join(answer(each)) for each in lucky]
    assert any(doubted) and doubted == [each.scores.held_out_r2[0] <= each.scores.standard_error[0] for each in lucky]


def test_a_far_better_regression_is_named_with_what_held_evolution_back():
    table, shared = noise(120, 8), noise(120, 2, seed=5)
    table[["G0", "G1"]] = 0.15 * table[["G0", "G1"]] + shared[["G0"]].to_numpy()
    table["Y"] = 5 * (table.G0 - table.G1) + 0.2 * shared.G1
    capped, free = (run(table[["G0", "G1", "Y"]], "Y", network={"max_weight": limit}) for limit in (2, 8))
    assert "Evolution fell short: the best subset, with G0 and G1, explains 9" in " ".join(answer(capped))
    assert "network.max_weight = 2" in capped.advice[0]
    assert "fell short" not in " ".join(answer(free)) and not free.advice
    # Neither of the two is of use alone, so a gene with room for two seldom finds them.
    assert "Raise network.max_fan_in" in run(table, "Y", network={"max_fan_in": 2, "max_weight": 8}).advice[0]


@pytest.mark.parametrize("gate", ["linear", "sigmoid"])
def test_no_lineage_dies_at_its_best_fit(gate):
    table = noise(54, 7)
    table["Y"] = 0.8 * table.G0 - 0.6 * table.G1 + 0.7 * table.G2 + 0.5 * table.pop("G6")
    assert set(run(table, "Y", folds=0, replicates=8, network={"gate": gate}).replicates.outcome) == {"finished"}
