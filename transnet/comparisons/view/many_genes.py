"""What a comparison over measured genes shows: the fan-in that each needs, and all as one network."""

from pathlib import Path

import pandas as pd
from markupsafe import Markup

from transnet.comparisons.many_genes import FAN_IN, ManyGenes, can_merge, other_keys
from transnet.formats.network.write import write_network
from transnet.heldout.tables import CAUTION
from transnet.results.folder import replacing, write_csv
from transnet.scenario.cells import shown
from transnet.scenario.words import key_words
from transnet.view.held_out import with_error
from transnet.view.network.drawing import draw
from transnet.view.report import page
from transnet.wording import listed

FAN_IN_QUESTION = "How many regulators does each gene need?"


def fan_in_table(data: ManyGenes) -> pd.DataFrame:
    """`fan_in_needed` as people read it."""
    needed = data.fan_in_needed
    best = map(with_error, needed.best_held_out_r2, needed.best_standard_error)
    return pd.DataFrame(
        {
            "Gene": needed.gene,
            **{key_words(key): [shown(data.cells[number][key]) for number in needed.cell] for key in other_keys(data)},
            "Needs": needed.fan_in,
            "Held-out R²": [f"{value:.3f}" for value in needed.held_out_r2],
            "Best": [f"{score} with {size}" for score, size in zip(best, needed.best_fan_in, strict=True)],
        }
    )


def fan_in_sentences(data: ManyGenes) -> list[str]:
    """The rule behind `fan_in_needed`, and the genes for which its answer means little."""
    needed = data.fan_in_needed
    sentences = [
        "A gene needs the smallest fan-in within one standard error (±) of its best held-out R². "
        "That score helped to choose the fan-in, so it flatters a little."
    ]
    is_vain = needed.best_held_out_r2 <= needed.best_standard_error
    if is_vain.any():
        sentences.append(
            f"No fan-in predicts clearly better than the mean for {listed(needed.gene[is_vain].unique())}."
        )
    largest = max(size for size in data.axes[FAN_IN] if isinstance(size, int | float))
    if (is_capped := (needed.fan_in >= largest) & ~is_vain).any():
        sentences.append(f"A larger fan-in than any tried may do better for {listed(needed.gene[is_capped].unique())}.")
    return sentences


def publish_genes(data: ManyGenes, folder: Path) -> list[Markup]:
    """Write fan_in_needed.csv and the merged network where they apply, and return their sections."""
    sections = []
    if len(data.fan_in_needed):
        write_csv(folder / "fan_in_needed.csv", data.fan_in_needed)
        sentences = page.joined(map(page.paragraph, fan_in_sentences(data)))
        sections.append(
            page.section(
                FAN_IN_QUESTION, page.columns(page.table(fan_in_table(data), values=data.fan_in_needed), sentences)
            )
        )
    if can_merge(data):
        network = data.network()
        picture = page.write_picture(draw(network), folder / "merged.svg")
        for name in ("merged.csv", "merged.graphml"):
            with replacing(folder / name) as draft:
                write_network(network, draft)
        which = ", at the fan-in that it needs" if len(data.fan_in_needed) else ""
        caption = f"The genes as one network. Each has its replicate with the least loss{which} (merged.csv). {CAUTION}"
        sections.append(page.section("Merged network", page.figure(picture, caption)))
    return sections
