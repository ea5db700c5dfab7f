"""Treatments that a table gives in words."""

import re

import numpy as np

from transnet.formats.table.grid import is_gap

_SWITCHES = [("-", "+"), ("false", "true"), ("no", "yes"), ("off", "on"), ("n", "y")]
_DOSE = re.compile(r"(\d+(?:[.,]\d+)?) ?(?:([pnuµμm]?)((?:M|g|mol|U)(?:/[uµμm]?[lL])?|%|°C))?")
_PREFIXES = {"p": -12, "n": -9, "u": -6, "µ": -6, "μ": -6, "m": -3, "": 0}
_CONTROL = re.compile(
    r"c(on)?tro?l\.?|mock|vehicle|veh|dmso|pbs|saline|placebo|sham|none|wt|wild[ _-]?type|baseline|naive|absent|without"
    r"|(un|non|not)[ _-]?(treated|induced|stimulated|infected|exposed)",
    re.IGNORECASE,
)


def may_be_level(cell: str) -> bool:
    return bool(_DOSE.fullmatch(cell)) or cell.casefold() in sum(_SWITCHES, ())


def as_levels(cells: list[str]) -> list[float] | None:
    """Of + and -, yes and no, or doses with units."""
    words = [cell.casefold().replace("−", "-").replace("–", "-") for cell in cells]
    for pair in _SWITCHES:
        if {word for word in words if word in ("-", "none") or not is_gap(word)} == set(pair):
            return [pair.index(word) if word in pair else np.nan for word in words]
    cells = ["0" if word == "none" else cell for cell, word in zip(cells, words, strict=True)]
    doses = {cell: _DOSE.fullmatch(cell) for cell in set(cells) if cell == "-" or not is_gap(cell)}
    found = {cell: dose for cell, dose in doses.items() if dose and not re.search(r"[1-9]\d*,\d{3}", cell)}
    amounts = {cell: float(dose[1].replace(",", ".")) for cell, dose in found.items()}
    units = {dose[3] for cell, dose in found.items() if amounts[cell]}
    if len(found) < len(doses) or len(units) != 1 or None in units:
        return None
    least = min(_PREFIXES[dose[2]] for dose in found.values() if dose[3])
    sizes = {cell: size * 10 ** (_PREFIXES[found[cell][2] or ""] - least) for cell, size in amounts.items()}
    return [sizes.get(cell, np.nan) for cell in cells]


def is_control(label: str) -> bool:
    return bool(_CONTROL.fullmatch(label))


def as_groups(cells: list[str]) -> tuple[list[str], list[float]]:
    """The labels, a control first, and each cell's place among them. There are none unless most repeat."""
    spelling = {cell.casefold(): cell for cell in reversed(cells) if is_control(cell) or not is_gap(cell)}
    words = list(dict.fromkeys(word for cell in cells if (word := cell.casefold()) in spelling))
    if len(words) == 1 and (marks := [float(cell.casefold() in spelling) for cell in cells]).count(0) > 1:
        return ["a gap", spelling[words[0]]], marks  # only the treated samples may have been marked
    if not 2 <= len(words) <= len(cells) / 2:
        return [], []
    places = {word: place for place, word in enumerate(sorted(words, key=lambda word: not is_control(word)))}
    return [spelling[word] for word in places], [places.get(cell.casefold(), np.nan) for cell in cells]
