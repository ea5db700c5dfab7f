"""Whether an edge activates or represses, from its weight or from the words that files use."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

# The values of an edge's `effect`, and the word that we write for each.
INTERACTIONS = {"+": "activates", "-": "represses", "+-": "dual", "?": "regulates"}

_SPELLINGS = {
    "+": re.compile(r"\+|->|up|positive|(activat|stimulat|induc[et]|up.?regulat|positive(ly)?.regulat).*"),
    "-": re.compile(
        r"[-\u2212\u2013]|-\||down|negative|(repress|inhibit|suppress|down.?regulat|negative(ly)?.regulat).*"
    ),
    "+-": re.compile(r"\+/?-|-/?\+|±|dual|both"),
    "?": re.compile(r"[+-]?\?|regulates|regulation|unknown"),
}


def effect_named(word: object) -> str | None:
    """Return "+", "-", "+-" or "?" for words such as "Repression" or "activator, repressor", or else None."""
    parts = re.split(r"\s*[,;]\s*|(?<=\w)[/|]", str(word).strip().casefold())
    found = {effect for part in parts for effect, pattern in _SPELLINGS.items() if pattern.fullmatch(part)}
    return "+-" if len(found - {"?"}) > 1 else min(found, default=None)


def has_signs(cells: Iterable[object]) -> bool:
    """Tell weights from importances and scores, none of which is written with a sign."""
    return any(re.match(r"[+\-\u2212][\d.,]*[1-9]", str(cell)) for cell in cells)


def edge_effect(attributes: Mapping[str, Any]) -> str:
    """Return "+", "-", "+-" or "?" for an edge: its `effect` if it has one, else the sign of its `weight`."""
    if "effect" in attributes:
        return effect_named(attributes["effect"]) or "?"
    weight = attributes.get("weight") or 0
    return "+" if weight > 0 else "-" if weight < 0 else "?"


def edge_sign(attributes: Mapping[str, Any]) -> int:
    """Return 1 for an edge that activates, -1 for one that represses, and 0 if it is dual or unknown."""
    return {"+": 1, "-": -1}.get(edge_effect(attributes), 0)
