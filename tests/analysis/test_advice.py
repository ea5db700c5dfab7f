"""Advice that concerns only some replicates says how many."""

import pytest

import transnet

BASE = {"seed": 1, "replicates": 8, "environment": {"factors": 4}, "target": {"weights": {"TF0": 1, "TF1": -1}}}
PARITY = {
    "environment": {"kind": "binary", "factors": 40},
    "target": {"formula": "TF0 xor TF1 xor TF2 xor TF3"},
    "network": {"gate": "product", "max_fan_in": 2, "max_depth": 2},
    "selection": {"samples": "exact"},
}


def count_of(result, outcome):
    count = int((result.replicates.outcome == outcome).sum())
    assert 0 < count < len(result.replicates)
    return count


@pytest.mark.slow
def test_the_flat_loss_of_one_straggler_is_not_said_of_the_run():
    result = transnet.run("full-adder")
    (advice,) = result.advice
    assert advice.startswith(f"For {count_of(result, 'budget')} of 200 replicates: The loss has hardly fallen")


def test_every_flat_replicate_is_counted_and_advice_about_all_has_no_count():
    (advice,) = transnet.run(BASE | PARITY | {"replicates": 24, "generations": 1000}).advice
    assert advice.startswith("The loss has hardly fallen in the last 500 generations")


def test_more_generations_are_advised_for_those_that_ran_out_of_them():
    median = int(transnet.run(BASE).replicates.solved_at.median())
    result = transnet.run(BASE | {"generations": median})
    (advice,) = result.advice
    assert advice.startswith(f"For {count_of(result, 'budget')} of 8 replicates: No setting is clearly at fault")


def test_the_dead_and_the_slow_are_counted_apart():
    result = transnet.run(BASE | {"replicates": 40, "generations": 6, "mutation": {"offspring": 2}})
    of_dead, of_slow = result.advice
    assert of_dead.startswith(f"For {count_of(result, 'extinct')} of 40 replicates: A lineage dies")
    assert of_slow.startswith(f"For {count_of(result, 'budget')} of 40 replicates: A brood of 2")


def test_an_obstacle_is_said_of_the_replicates_whose_targets_have_it():
    result = transnet.run(BASE | {"target": {"sparsity": 2}, "network": {"signs": "activating"}, "replicates": 16})
    count = result.representability.counts["no"]
    assert 0 < count < 16 and result.advice[0].startswith(f"For {count} of 16 replicates: With activation alone")


@pytest.mark.parametrize("stilled", [[0, 1], [6, 7]])
def test_a_standstill_of_some_populations_is_not_said_of_the_others(stilled):
    change = {"at": 1, "replicates": stilled, "population": {"mutation_rate": 0}}
    of_stilled, of_others = transnet.run(
        BASE | {"generations": 3, "population": {"size": 50}, "changes": [change]}
    ).advice
    assert of_stilled.startswith("For 2 of 8 replicates: Nothing mutates")
    assert of_others.startswith("For 6 of 8 replicates: Try more than 3 generations")


def test_lineages_that_die_under_a_mutator_plugin_are_told_to_check_it():
    def worse(parent, rng, count):
        child = parent.copy()
        child.add_edge("TF1", "output", weight=-1.0)
        return [child]

    scenario = {"seed": 1, "replicates": 2, "environment": {"factors": 3}, "target": {"weights": {"TF0": 1.0}}}
    result = transnet.run(scenario, mutator=worse)
    assert (result.replicates.outcome == "extinct").all() and "mutator plug-in may be unable" in result.advice[0]
