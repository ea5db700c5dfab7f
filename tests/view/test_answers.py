"""What summaries say of cases whose right answer is known."""

import itertools
import math
import re

import numpy as np
import pandas as pd
import pytest

import transnet
from transnet.analysis.findings import Fate
from transnet.analysis.measures import estimate
from transnet.comparisons.answer import cell_words
from transnet.scenario.source import overridden, read_settings
from transnet.view.answer import answer, run_summary, strengths

BASE = {"seed": 1, "replicates": 8, "environment": {"factors": 4}, "target": {"weights": {"TF0": 1, "TF1": -1}}}


def shortened(name, settings):
    return overridden(read_settings(name), settings)


def test_why_sex_opens_with_sexual_against_asexual():
    comparison = transnet.compare(shortened("why-sex", {"replicates": 12}), {"population.size": [10_000]})
    asexual, sexual = (cell.solved_at.median() for _, cell in comparison.replicates.groupby("variant"))
    first = comparison.answer().splitlines()[0]
    assert f"with sexual against {asexual:.0f} with asexual: {asexual / sexual:.3g} times as fast (" in first
    row = comparison.contrasts.iloc[0]
    assert (row.variant, row.baseline, row.kind, row.verdict) == ("sexual", "asexual", "ratio", "lower")


def test_bottleneck_opens_with_the_rise_in_loss_and_has_a_row_for_each_phase():
    result = transnet.run(shortened("bottleneck", {"replicates": 6}))
    history = result.history
    before, during = (history.loss[history.generation.between(*span)].mean() for span in ((150, 299), (450, 599)))
    assert f"{during / before:.3g} times as high" in answer(result)[0] and "size became 5" in answer(result)[0]
    assert run_summary(result).blocks[1].columns["Generations"] == ["0–299", "300–599", "600–900"]
    comparison = transnet.compare(result.scenario, {"changes.0.population.size": [5, 500]})
    assert comparison.summary.loss_in_phase_2[0] == pytest.approx(during) and "in phase 2" in comparison.answer()


def test_the_persistence_detector_names_its_circuit():
    said = answer(transnet.run(shortened("persistence-detector", {"replicates": 3})))
    assert said[0].startswith("All 3 replicates ended with a coherent feed-forward loop")


def test_an_estimate_says_when_it_stands_on_some_replicates_only():
    calls = iter(range(100))
    result = transnet.run(BASE | {"measures": [{"rare": lambda network: 1.0 if next(calls) < 2 else None}]})
    assert answer(result)[0] == "The mean rare is 1 (n = 2 of 8)."


def test_the_loss_in_words_is_the_one_that_decides_success():
    scenario = BASE | {"epsilon": 0.05, "population": {"size": 300, "mutation_rate": 0.5}, "measures": ["loss"]}
    comparison = transnet.compare(scenario, {"seed": [1]})
    row, columns = comparison.summary.iloc[0], comparison.__rich__().blocks[1].columns
    assert row.success_rate == 1 and row.commonest_loss <= 0.05 < row.loss
    assert float(columns["Median loss"][0]) <= 0.05 < float(columns["Median population-wide loss"][0].split()[0])


def test_a_regulator_whose_sign_flipped_is_not_kept():
    flipped = {"weights": {"TF0": 1, "TF1": 1}}
    result = transnet.run(BASE | {"generations": 120, "changes": [{"at": 50, "target": flipped}]})
    fates = result.rewiring.set_index("regulator")
    assert fates.loc[["TF0", "TF1"], ["kept", "reversed"]].to_numpy().tolist() == [[8, 0], [0, 8]]
    assert "kept TF0; reversed TF1" in " ".join(answer(result))


def test_a_phase_beyond_reach_says_so():
    single = {"weights": {"TF0": 1}}
    changes = [{"at": 30, "target": BASE["target"]}, {"at": 60, "target": single}]
    scenario = BASE | {"target": single, "network": {"max_fan_in": 1}, "generations": 60, "changes": changes}
    result = transnet.run(scenario)
    assert run_summary(result).blocks[1].columns["Median generations"][1:] == ["cannot be represented", "–"]
    assert Fate.of(result).counts == {"cannot be represented": 8}  # though the last target, which came too late, can


def test_phases_of_a_thinned_history_use_its_regular_records_and_a_table_shows_some_of_many():
    turns = {"every": 20, "targets": [{"weights": {"TF2": 1}}]}
    result = transnet.run(BASE | {"replicates": 2, "generations": 399, "record_every": 5, "changes": [turns]})
    late = result.history[(result.history.generation % 20).isin([10, 15])]
    expected = late.groupby(["replicate", late.generation // 20]).loss.mean()
    assert result.phases.loss.tolist() == pytest.approx(expected.tolist())
    table = run_summary(result).blocks[1]
    assert table.columns["Phase"][5:8] == ["6", "…", "15"] and "all 20 phases" in table.caption


def test_stopping_at_success_is_no_difference_where_there_is_no_success():
    comparison = transnet.compare(BASE | {"generations": 5}, {"epsilon": ["none", 0.1]})
    assert "stop_at_success" not in comparison.derived


def test_an_interval_stays_within_what_its_measure_can_be():
    scenario = BASE | {"replicates": 6, "generations": 3, "measures": ["found"], "network": {"max_depth": 2}}
    summary = transnet.compare(scenario, {"mutation.offspring": [20, 200, 2000]}).summary
    assert summary.found_high.max() == 2 and summary.found_low.min() >= 0 and summary.depth_high.max() <= 2


def test_a_peak_between_the_ends_is_told():
    rise_and_fall = {"peak": lambda network: float(network.number_of_edges() == 2)}
    scenario = BASE | {"target": {"sparsity": 4, "min_weight": 1}, "generations": 60, "measures": [rise_and_fall]}
    said = transnet.compare(scenario, {"network.max_fan_in": [1, 2, 3, 4, 5, 6]}).answer().splitlines()
    assert said[0] == "The mean peak is 1 with fan-in limit = 2 against 0 with 1: 1 higher."
    assert said[1] == "It is 0 with fan-in limit = 6 and with 1 alike."


def test_held_out_scores_are_contrasted_fold_by_fold():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(300, 8)), columns=[*"abcdefg", "y"])
    table["y"] = table.a + table.b + 0.2 * table.y
    scenario = {
        "seed": 1,
        "replicates": 2,
        "generations": 50,
        "environment": {"table": table},
        "target": {"column": "y"},
    }
    comparison = transnet.compare(scenario, {"network.max_fan_in": [1, 2]})
    row, scores = comparison.contrasts.iloc[0], comparison.summary.held_out_r2
    assert (row.estimate, row["count"], row.verdict) == (pytest.approx(scores[1] - scores[0]), 5, "higher")
    assert comparison.answer().startswith("The fan-in needed is 2 for y.")


def test_a_cell_in_which_some_succeeded_gives_its_counts():
    scenario = {"seed": 1, "replicates": 40, "environment": {"factors": 12}, "target": {"sparsity": 3}}
    comparison = transnet.compare(scenario, {"generations": [1, 10]})
    failed = int(comparison.result(1).replicates.solved_at.isna().sum())
    assert 20 <= failed < 40 and math.isnan(comparison.summary.generations[1])
    remarks = [words.remark for words in cell_words(comparison, "generations")]
    assert remarks == ["missed a reachable goal", f"{failed} of 40 missed a reachable goal"]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"measure": "modular"}, "Did you mean 'modularity'"),
        ({"measure": "robustness"}, "only taken if `measures` lists it"),
        ({"across": "network.max_fanin"}, "Did you mean 'network.max_fan_in'"),
        ({"measure": "modularity", "phases": [1, 2]}, "question.phases can compare"),
        ({"phases": [2, 2]}, "a phase twice"),
    ],
)
def test_a_bad_question_is_refused(question, message):
    with pytest.raises(transnet.TransnetError, match=message):
        transnet.compare(BASE | {"question": question}, {"seed": [1, 2]})


@pytest.mark.parametrize("settings", [{"loss": lambda predicted, ideal: np.abs(predicted - ideal)}, {}])
def test_the_variance_explained_is_r2_whatever_the_loss(settings):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(60, 3)), columns=["a", "b", "noise"])
    table = table.assign(y=table.a + 0.6 * table.pop("noise"))
    scenario = {"seed": 1, "replicates": 1, "generations": 5, "folds": 0, "environment": {"table": table}}
    result = transnet.run(scenario | {"target": {"column": "y"}}, **settings)
    scaled = (table - table.mean()) / table.std(ddof=0)
    predicted = sum(weight * scaled[name] for name, _, weight in result.network().edges(data="weight"))
    assert f"explains {1 - ((scaled.y - predicted) ** 2).mean():.1%} of the variance" in " ".join(answer(result))


def test_a_typical_network_is_typical_in_the_leading_measure():
    scenario = {"seed": 1, "replicates": 9, "environment": {"factors": 8}, "target": {"sparsity": 3}}
    comparison = transnet.compare(scenario, {"seed": [1, 2, 3]})
    for number in range(3):
        run = comparison.result(number)
        assert run.replicates.solved_at[comparison.typical_replicate(run)] == comparison.summary.generations[number]


def test_a_cell_that_crashed_is_not_among_those_that_reached_the_goal():
    def broken(losses, parent_loss, rng):
        raise RuntimeError

    scenario = {"seed": 1, "replicates": 2, "environment": {"factors": 3}, "target": {"sparsity": 1}}
    comparison = transnet.compare(scenario, variants={"plain": {}, "broken": {"plugins": {"selection": broken}}})
    assert comparison.answer().endswith("Both replicates reached the goal.\n1 of 2 cells failed to run.")


SPARSE = {"seed": 1, "replicates": 6, "generations": 300, "environment": {"factors": 10}, "target": {"sparsity": 3}}
CHANGING = SPARSE | {"network": {"max_fan_in": 3}, "changes": [{"at": 100, "target": {"sparsity": 3}}]}
ABCD = {"seed": 1, "replicates": 6, "environment": {"factors": list("abcd")}}
ROTATION = {"every": 50, "targets": [{"weights": dict.fromkeys("abcd", 1)}, {"weights": {"b": 1}}]}
ROTATING = ABCD | {"target": {"weights": {"a": 1}}, "changes": [ROTATION]}
LOGIC = {"seed": 1, "replicates": 4, "environment": {"kind": "binary", "factors": ["a", "b"]}}


def test_those_that_die_before_a_change_have_not_recovered():
    comparison = transnet.compare(CHANGING, {"mutation.offspring": [100, 300]})
    assert comparison.replicates.generations.max() < 100
    assert comparison.answer().startswith("No replicate recovered with offspring a generation = 300 or with 100.")
    assert answer(comparison.result(1))[:2] == [
        "None of the 6 replicates recovered from the change at generation 100, "
        f"to a loss of at most {comparison.result(1).scenario['epsilon']}.",
        "All 6 replicates went extinct, all before any change.",
    ]


def test_a_death_after_an_introduction_is_not_before_any_change():
    changes = [{"at": 1, "introduce": {"organism": {"TF0": 0.1}}}, *CHANGING["changes"]]
    said = answer(transnet.run(overridden(CHANGING, {"changes": changes, "mutation.offspring": 100})))
    assert "All 6 replicates went extinct." in said


def test_a_time_to_recover_is_not_the_survivors_and_success_is_contrasted():
    comparison = transnet.compare(CHANGING | {"replicates": 20}, {"mutation.offspring": [450, 3000]})
    assert (comparison.result(0).replicates.generations < 100).sum() > 10
    assert math.isnan(comparison.summary.recovery_time[0])
    rate = comparison.summary.success_rate[0]
    said = f"success rate after the last change is 100% with offspring a generation = 3,000 against {rate:.0%} with 450"
    assert said in comparison.answer()


def test_a_rotating_target_beyond_reach_comes_before_the_median_time():
    comparison = transnet.compare(ROTATING | {"generations": 199}, {"network.max_fan_in": [2, 4]})
    said = comparison.answer().splitlines()
    assert said[0] == "For fan-in limit = 2, 6 of the 18 changes met ended in no recovery."
    assert said[1].startswith("For fan-in limit = 2, one of the targets cannot be represented: a fan-in of 2")
    assert "All 12 replicates recovered from the last change that counts." in said
    assert "An earlier target cannot be represented" in " ".join(answer(comparison.result(0)))


def test_a_change_too_late_to_count_is_told_beside_the_loss_that_it_causes():
    comparison = transnet.compare(ROTATING | {"generations": 200}, {"network.max_fan_in": [2, 4]})
    assert "For every cell, the last change came too near the end" in comparison.answer()
    assert "the last target cannot be represented" in comparison.answer()
    said = " ".join(answer(comparison.result(0)))
    assert "from the last change that counts" in said and "generation 200 came too near the end" in said


def test_a_goal_that_drift_loses_again_is_told():
    drifting = {"epsilon": 0.3, "stop_at_success": False, "generations": 1000}
    scenario = SPARSE | drifting | {"population": {"size": 5, "mutation_rate": 0.5, "strength": 3}}
    comparison = transnet.compare(scenario, {"seed": [1]})
    lost = int(((comparison.replicates.commonest_loss > 0.3) & comparison.replicates.solved_at.notna()).sum())
    assert lost and f"{lost} of those that succeeded lost the goal again" in comparison.answer()
    assert "lost the goal again" in answer(comparison.result(0))[1]
    assert comparison.__rich__().blocks[2].lines[0] == "The goal is a loss of at most 0.3."


def test_advice_names_what_stands_in_the_way():
    weak = {"target": {"weights": dict.fromkeys("abcd", 0.3)}, "generations": 30}
    limits = {"max_fan_in": 2, "max_weight": 0.6}
    result = transnet.run(ABCD | weak | {"network": limits})
    assert result.advice[0].endswith("network.max_depth to 2 and network.max_weight to 1.")
    assert run_summary(result).blocks[-1].lines[0].startswith("Raise network.max_fan_in to 4")  # the answer says why
    assert "a split needs a weight of 1" in transnet.run(ABCD | weak | {"network": limits | {"max_depth": 2}}).advice[0]

    for formula, network, advised in (
        ("a and b", {"gate": "sigmoid", "max_weight": 1.2}, "network.max_weight = 1.2. Raise it to 4."),
        ("a and b", {"gate": "sigmoid", "basal": False}, "Set network.basal = true."),
        ("a and b", {}, 'Set network.gate = "sigmoid".'),
        ("a xor b", {}, 'Set network.gate = "sigmoid", and raise network.max_depth to 2.'),
    ):
        result = transnet.run(LOGIC | {"target": {"formula": formula}, "network": network, "generations": 100})
        assert result.advice[0].endswith(advised)


def test_without_basal_levels_the_floor_is_the_targets_even_part():
    network = {"gate": "sigmoid", "basal": False, "max_depth": 2}
    result = transnet.run(LOGIC | {"target": {"formula": "a and b"}, "network": network, "generations": 50})
    # In the two conditions with one factor on, opposite levels must both be -1: a loss of at least 1 in half of all.
    assert result.replicates.floor.tolist() == [0.5] * 4 and result.replicates.loss.min() >= 0.5 - 1e-6


def test_a_truth_tables_idle_inputs_are_not_asked_for():
    table = pd.DataFrame(list(itertools.product([0, 1], repeat=5)), columns=list("abcde"))
    scenario = {"seed": 1, "replicates": 1, "generations": 2, "target": {"column": "y"}}
    scenario |= {"environment": {"table": table.assign(y=table.a & table.b & table.c)}}
    result = transnet.run(scenario | {"network": {"max_fan_in": 2, "max_depth": 1}})
    assert "of the target's 3 inputs. Raise network.max_fan_in to 3" in result.advice[0]
    assert answer(result)[0].endswith(f"it had {result.replicates.rows_right[0]} right.")
    assert "to be on" not in result.methods() and "Read as" not in result.methods()


def test_success_on_an_estimated_loss_does_not_overrule_a_floor():
    scenario = ABCD | {"seed": 156, "generations": 100, "epsilon": 0.999, "target": {"weights": {"d": 2, "b": -1}}}
    table = transnet.run(scenario | {"network": {"max_fan_in": 1, "basal": True}}).replicates
    assert table.solved_at.notna().any() and (table.representable == 0).all()


def test_a_question_that_cannot_apply_is_answered_so():
    comparison = transnet.compare(BASE | {"question": {"across": "network.max_depth"}}, {"seed": [1, 2]})
    assert "which this comparison does not vary" in comparison.answer()
    said = answer(transnet.run(BASE | {"question": {"phases": [1, 5]}}))
    assert said[0] == "The scenario asks about phase 5, and this run has no such phase."


def test_each_cells_formula_and_note_stay_apart():
    variants = {name: {"target.formula": f"a {name} b"} for name in ("and", "or")}
    scenario = LOGIC | {"target": {"formula": "a"}, "network": {"gate": "sigmoid"}, "generations": 1}
    comparison = transnet.compare(scenario, variants=variants)
    assert 'the formula "a and b" (variant and) or "a or b" (variant or).' in comparison.methods()
    assert "is on in" not in comparison.methods() and "no correction" in comparison.methods()
    assert [line.partition(":")[0] for line in comparison.__rich__().blocks[-2].lines] == ["For and", "For or"]


def test_a_measured_runs_answer_has_its_weights_and_its_methods_are_sentences():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 3)), columns=["a", "b", "c"])
    scenario = {"seed": 1, "replicates": 1, "generations": 30, "folds": 0, "target": {"column": "y"}}
    result = transnet.run(scenario | {"environment": {"table": table.assign(y=0.01 * table.b - table.a)}})
    weight = re.search(r" a \(weight (\S+)\)", answer(result)[0])[1]
    assert float(weight) == pytest.approx(-1, abs=0.03) and "We used 60 samples" in result.methods()


def test_the_narrowest_layers_interval_stops_at_the_limit_of_genes():
    start = {"g": {"TF0": 1}, "h": {"TF1": -1}, "output": {"g": 1, "h": 1}}
    scenario = BASE | {"network": {"start": start, "max_genes": 2}, "measures": ["narrowest_layer"], "generations": 0}
    run = transnet.run(scenario)
    run.replicates.loc[0, "narrowest_layer"] = 1
    assert tuple(estimate(run, "narrowest_layer"))[::2] == (15 / 8, 2)


def test_brackets_are_explained_only_where_there_are_some():
    for replicates, is_explained in ((2, False), (8, True)):  # a median's interval takes six
        small = run_summary(transnet.run(BASE | {"replicates": replicates})).blocks[-3].lines
        assert ("In brackets: 95% intervals." in small) == is_explained


@pytest.mark.parametrize("gate", ["linear", "sigmoid"])
def test_logic_on_graded_factors_is_pointed_to_binary_ones(gate):
    scenario = BASE | {"replicates": 2, "generations": 60, "target": {"formula": "TF0 and not TF1"}}
    cure = 'set environment.kind = "binary".'
    assert transnet.run(scenario | {"network": {"gate": gate}}).advice[-1].endswith(cure)
    cured = {"network.gate": "sigmoid", "environment.kind": "binary"}
    assert transnet.run(overridden(scenario, cured)).successes == 2
    compared = scenario | {"network": {"gate": gate}, "target": {"formula": "TF0 > 0.5"}}  # which binary ones refuse
    assert cure not in " ".join(transnet.run(compared).advice)


def test_noise_that_no_gene_reads_is_said_to_favour_no_network():
    quiet, loud = (transnet.run(BASE | {"network": {"noise": noise}}) for noise in (0.5, 2))
    assert (loud.replicates.loss - quiet.replicates.loss).tolist() == pytest.approx([2**2 - 0.5**2] * 8)
    assert "so it favours none" in loud.notes[0]
    assert not transnet.run(BASE | {"generations": 1, "network": {"noise": 2, "max_depth": 2}}).notes


def test_the_small_print_names_the_column_of_the_loss_that_is_shown():
    comparison = transnet.compare(BASE | {"generations": 5, "population": {"size": 50}}, {"seed": [1]})
    _, table, small, *_ = comparison.__rich__().blocks
    assert "The CSV files call it commonest_loss" in " ".join(small.lines)
    assert float(table.columns["Median loss"][0]) == pytest.approx(comparison.summary.commonest_loss[0], rel=0.01)


def test_replicates_share_a_phase_only_if_they_met_its_change():
    changes = [
        {"at": 30, "population": {"size": 10}, "replicates": [0, 1]},
        {"at": 40, "population": {"size": 10}, "replicates": [2]},
        {"at": 40, "population": {"size": 500}, "replicates": [3]},
        {"at": 60, "target": {"weights": {"TF2": 1}}},
    ]
    result = transnet.run(BASE | {"generations": 90, "population": {"size": 100}, "changes": changes})
    met = result.phases.groupby("phase").replicate.agg(list).to_dict()
    assert met == {1: list(range(8)), 2: [0, 1, 2], 3: [3], 4: list(range(8))}
    assert run_summary(result).blocks[1].columns["Change"][1] == "population's size became 10, in 3 of 8"


@pytest.mark.parametrize("key", ["mutation_rate", "mutations", "strength"])
def test_a_population_that_cannot_adapt_is_not_told_to_run_longer(key):
    (advice,) = transnet.run(BASE | {"generations": 5, "population": {"size": 50, key: 0}}).advice
    assert f"population.{key} is 0" in advice


def test_a_measure_without_a_value_says_where_it_has_one():
    said = answer(transnet.run(BASE | {"generations": 5, "population": {"size": 50}, "measures": ["fst"]}))
    assert said[0].endswith("has no value. It is only measured in a population of several demes.")


def test_a_truth_table_has_its_rule_and_names_an_input_that_it_ignores():
    rows = [(a, b, c, a & (1 - c)) for a, b, c in itertools.product([0, 1], repeat=3)]
    table = pd.DataFrame(rows, columns=["IPTG", "Ara", "aTc", "GFP"])
    result = transnet.run({"seed": 1, "replicates": 3, "environment": {"table": table}, "target": {"column": "GFP"}})
    assert answer(result)[-1] == "In the network with the least loss, GFP = IPTG and not aTc."
    assert sum(note.startswith("GFP does not depend on Ara,") for note in result.notes) == 1


def test_one_replicate_with_wrong_rows_is_not_spoken_of_as_several():
    assert answer(transnet.run("full-adder"))[0].endswith("; the other had 6 right.")


def test_a_weight_whose_sign_differs_between_replicates_is_not_shown_as_its_median():
    change = {"at": 1, "replicates": [0, 1, 2], "target": {"weights": {"TF0": -1, "TF1": -1}}}
    result = transnet.run(BASE | {"changes": [change]})
    assert strengths(result.regulators.query("regulator == 'TF0'")) == ["either sign"]


def test_advice_for_some_replicates_does_not_repeat_the_answers_reason():
    result = transnet.run(BASE | {"target": {"sparsity": 2}, "network": {"signs": "activating"}, "replicates": 16})
    assert re.fullmatch(r"For \d+ of 16 replicates: Remove network.signs.", run_summary(result).blocks[-1].lines[0])
