"""What a resume may change, and what must be as it was."""

import numbers
from collections.abc import Mapping
from typing import Any

from transnet.errors import TransnetError
from transnet.heldout.tables import fold_part
from transnet.results.record import Record, named
from transnet.results.store import Store
from transnet.version import __version__

BUDGETS = ("generations", "replicates")


def check_version(version: str) -> None:
    if version != __version__:
        raise TransnetError(f"This work began with transnet {version}. Only that version continues it exactly.")


def check_budgets(overrides: Mapping[str, Any], store: Store) -> None:
    """Refuse overrides other than budgets, and budgets below what the run in `store`, if any, has reached."""
    reached = _reached(store)
    for key, value in overrides.items():
        if key not in BUDGETS:
            raise TransnetError(f"A resumed run can change only {' and '.join(BUDGETS)}, not {key!r}. Start a new run.")
        if not isinstance(value, numbers.Real):
            raise TransnetError(f"{key} should be a whole number, not {value!r}.")
        if value < reached[key]:
            raise TransnetError(
                f"{key} cannot become {value!r}: {reached[key]} have already run. Give at least that many."
            )


def _reached(store: Store) -> dict[str, int]:
    if not store.get("run"):
        return dict.fromkeys(BUDGETS, 0)
    record = Record(store)
    parts = [store, *(store.part(fold_part(fold)) for fold in range(record.scenario.folds or 0))]
    standings = [named(part.standings(), record.state_columns) for part in parts]
    return {
        "generations": int(max(rows["generation"].max(initial=0) for rows in standings)),
        "replicates": int(standings[0]["replicate"].max(initial=-1)) + 1,
    }
