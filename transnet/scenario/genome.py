"""Genomes: organisms with more outputs than most kinds of run can afford."""

from transnet.errors import TransnetError
from transnet.scenario.exactness import has_closed_form
from transnet.scenario.schema import MAX_EDGES, MAX_GENOME_EDGES, MAX_GENOME_OUTPUTS, MAX_OUTPUTS, Scenario
from transnet.wording import listed


def most_edges(outputs: int) -> int:
    """In a founder."""
    return MAX_GENOME_EDGES if outputs > MAX_OUTPUTS else MAX_EDGES


def check_outputs(scenario: Scenario, outputs: int) -> None:
    """A genome needs each gene to be a problem of its own, so that a mutation costs no more than its gene."""
    if outputs <= MAX_OUTPUTS:
        return
    if outputs > MAX_GENOME_OUTPUTS:
        raise TransnetError(f"The targets have {outputs:,} outputs; the limit is {MAX_GENOME_OUTPUTS:,}.")
    network, targets = scenario.network, [target for targets in scenario.all_targets() for target in targets]
    obstacles = {
        "[population]": scenario.population,
        "plug-ins": scenario.plugins,
        "gates, basal levels, time or formulas": not (scenario.plugins or has_closed_form(scenario)),
        "intermediate genes": (network.max_depth or 1) > 1 or network.start_layers,
        "a number for selection.samples": isinstance(scenario.selection.samples, int),
        "mutation.rates.recruit": (scenario.mutation.rates or {}).get("recruit"),
        "target.column": any(target.column for target in targets),
    }
    if found := [name for name, is_present in obstacles.items() if is_present]:
        raise TransnetError(
            f"The targets have {outputs:,} outputs, but with {listed(found)} the limit is {MAX_OUTPUTS:,}. A lineage "
            f"of linear genes with a depth of 1 and the exact loss may have {MAX_GENOME_OUTPUTS:,}."
        )
