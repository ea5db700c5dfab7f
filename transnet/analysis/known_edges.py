"""Evolved regulators against known ones, and against chance."""

import math
from collections import defaultdict

import pandas as pd

from transnet.results.record import Record

COLUMNS = ["replicate", "gene", "regulators", "known", "expected", "p_value", "known_factors"]


def chance_of_at_least(hits: int, drawn: int, known: int, factors: int) -> float:
    """The hypergeometric tail: of `drawn` factors picked at random, `hits` or more are among the `known`."""
    ways = (math.comb(known, k) * math.comb(factors - known, drawn - k) for k in range(hits, min(drawn, known) + 1))
    return sum(ways) / math.comb(factors, drawn)


def unmatched(record: Record, gene: str) -> list[str]:
    """A gene's known regulators that are not factors, so that evolution could not find them."""
    return [name for name in record.facts["known"][gene] if record.names.find_factor(name) is None]


def known_edges(record: Record, links: pd.DataFrame) -> pd.DataFrame:
    """A row for each replicate and each gene that has `target.known`, from the run's `numbered_links`."""
    names, rows = record.names, []
    known = {
        gene: set(regulators).difference(unmatched(record, gene))
        for gene, regulators in record.facts.get("known", {}).items()
    }
    evolved = defaultdict(list)
    for link in links[~links.neutral].itertuples() if known else ():
        evolved[link.replicate, names.outputs[link.output]].append(names.column(link.factor))
    for replicate in range(len(record.latest)):
        for gene in filter(known.__contains__, names.outputs):
            drawn, listed = len(evolved[replicate, gene]), len(known[gene])
            hits = len(known[gene].intersection(evolved[replicate, gene]))
            chance = chance_of_at_least(hits, drawn, listed, names.factor_count)
            rows.append((replicate, gene, drawn, hits, drawn * listed / names.factor_count, chance, listed))
    return pd.DataFrame(rows, columns=COLUMNS)
