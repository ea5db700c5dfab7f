"""Which factors each output responds to, and how strongly where one number can say it."""

import math
from collections.abc import Sequence

from transnet.model.genotype import Edges, without_basal
from transnet.model.names import Names


def responses(organism: Edges, names: Names, genes: Sequence[int] = ()) -> list[dict[int, float]]:
    """For each output, or of `genes`, the net weight of every factor with a path to it; NaN if that has no meaning."""
    regulators: dict[int, list[tuple[int, float]]] = {}
    for gene, regulator, weight in without_basal(organism).tolist():
        regulators.setdefault(int(gene), []).append((int(regulator), weight))
    known: dict[int, dict[int, float]] = {}

    def response(gene: int) -> dict[int, float]:
        if gene not in known:
            total = known[gene] = {}
            for regulator, weight in regulators.get(gene, ()):
                for factor, gain in ({regulator: 1.0} if regulator >= 0 else response(~regulator)).items():
                    total[factor] = total.get(factor, 0.0) + weight * gain
        return known[gene]

    def upstream(output: int) -> dict[int, float]:
        reached, seen = [~output], {~output}
        for code in reached:
            reached += [each for each, _ in regulators.get(~code, ()) if each not in seen]
            seen.update(each for each, _ in regulators.get(~code, ()))
        return {code: math.nan for code in reached if code >= 0}

    return list(map(response if names.has_net_weights else upstream, genes or range(len(names.outputs))))


def target_weights(target: Edges, names: Names) -> list[dict[int, float]]:
    """For each output, the weight of each factor in its target; NaN in a formula."""
    weights: list[dict[int, float]] = [{} for _ in names.outputs]
    for output, factor, weight in target[target[:, 1] < names.factor_count].tolist():
        weights[int(output)][int(factor)] = weight
    return weights
