"""What results saved by version 0.1.0 leave unsaid."""

from typing import Any

UNSAVED_FACTS: dict[str, Any] = {
    "standing_columns": ["status", "solved_at", "is_recovering", "next_gene", "fan_in"],
    "judged_column": "loss",  # a population was judged by its mean
    "judges_last_world": False,  # an early success stood, and the dead kept their loss in the world before
    "operators": [
        *("scale", "add", "adjust", "split", "delete", "nudge", "multiply", "identical"),
        *("swap", "founder", "extinct", "custom"),
    ],
}
