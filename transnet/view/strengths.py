"""How a run's regulators act, as text: by net weight or, where genes have none, by mean effect."""

import math

import pandas as pd

from transnet.wording import GAP

_SIGNS = {"+": "+", "-": "−", "+-": "either sign", "?": "sign unknown"}


def strength_name(table: pd.DataFrame) -> str:
    """Return what the numbers of `strengths` are, for a table of regulators."""
    return "Median weight" if "weight" in table else "Mean effect"


def strength_meaning(table: pd.DataFrame) -> str:
    if "weight" in table:
        return "A weight is the net one, over all paths."
    return (
        "The mean effect is how much the gene rises, on average, for each unit by which the regulator goes from its "
        "lowest level to its highest. It is the median over the replicates."
    )


def signs(table: pd.DataFrame) -> list[str]:
    if "weight" in table:
        return [_SIGNS["+" if weight > 0 else "-"] for weight in table.weight]
    return [_SIGNS[sign] for sign in table.sign]


def strengths(table: pd.DataFrame, digits: int = 3) -> list[str]:
    """Return a text for each row. Where effects of both signs cancel, their mean would mislead."""
    if "weight" in table:
        return [f"{weight:+.{digits}g}" for weight in table.weight]
    return [
        _SIGNS[sign] if sign == "+-" else GAP if math.isnan(effect) else f"{effect:+.{digits}g}"
        for effect, sign in zip(table.mean_effect, table.sign, strict=True)
    ]
