"""Reading figures back out of sentences, and small random scenarios to make them from."""

import random
import re

N = r"(-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?)"
WHO = r"((?:The one|No|Both|Neither|All \d+|None of the \d+|\d+ of \d+) replicates?)"


def near(text, value):
    """Whether a printed figure is `value`, to its three digits."""
    return abs(float(text.replace(",", "")) - value) <= 0.00501 * abs(value)


def count_of(who, total):
    """The count in a subject such as "3 of 20 replicates", whose total must be right."""
    numbers, first = [int(number) for number in re.findall(r"\d+", who)], who.split()[0]
    assert (numbers[-1] if numbers else 2 if first in ("Both", "Neither") else 1) == total
    return 0 if first in ("No", "Neither", "None") else total if first in ("The", "Both", "All") else numbers[0]


class Rules:
    """Each sentence must fit a pattern, and pass its check."""

    def __init__(self):
        self.checks, self.used = {}, set()

    def add(self, pattern):
        return lambda check: self.checks.setdefault(pattern, check)

    def check(self, facts, text):
        for sentence in filter(None, re.split(r"\.(?:\s+|$)", text)):
            pattern = next((pattern for pattern in self.checks if re.fullmatch(pattern, sentence)), None)
            assert pattern, f"No rule checks: {sentence}"
            self.used.add(pattern)
            try:
                self.checks[pattern](facts, *re.fullmatch(pattern, sentence).groups())
            except AssertionError as error:
                raise AssertionError(f"Untrue: {sentence}\n{facts.scenario}") from error

    def unused(self):
        return self.checks.keys() - self.used


def random_scenario(seed):
    """Lineages and populations that succeed, stall and die, in worlds that stay, change once or alternate."""
    pick = random.Random(seed).choice
    first, second = {"weights": {"TF0": 1.0, "TF1": -0.5}}, {"weights": {"TF0": 1.0, "TF2": 2.0}}
    scenario = {
        "seed": seed,
        "replicates": pick([1, 2, 5, 8]),
        "generations": pick([10, 20, 25, 39]),
        "epsilon": pick([0.03, 0.3, 0.3, "none"]),
        "environment": {"factors": 4},
        "target": pick([first, first, {"sparsity": 2}]),
        "network": {"max_fan_in": pick([1, 2, 4]), "max_depth": pick([1, 1, 2])} | pick([{}, {"start": {"TF0": 1.0}}]),
    }
    scenario |= pick(
        [
            {"mutation": {"offspring": 300}},
            {"mutation": {"offspring": 15}, "selection": {"tolerance": 0.02}},
            {"mutation": {"offspring": 4}, "selection": {"tolerance": 0.05}},
            {"population": {"size": 200, "mutation_rate": 0.1}},
        ]
    )
    once, turns = {"at": 10, "target": second}, {"every": 10, "targets": [second]}
    return scenario | pick([{}, {}, {"stop_at_success": False}, {"changes": [once]}, {"changes": [turns]}])
