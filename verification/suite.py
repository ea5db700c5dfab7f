"""The studies by name, and their place in the docs."""

import re
from pathlib import Path

from verification import claims, efficiency, pursuit, success
from verification.findings import Findings

STUDIES = {
    "claims": claims.study,
    "success": success.study,
    "remark": success.remark_study,
    "pursuit": pursuit.study,
    "generations": efficiency.generations_study,
    "samples": efficiency.samples_study,
}
DOCS = Path(__file__).resolve().parents[1] / "docs"


def publish(name: str, findings: Findings, docs: Path = DOCS) -> None:
    """Save a study's figure, and replace its table in validation-theorems.md."""
    findings.figure.savefig(docs / "images" / f"theorems-{name}.png", dpi=130)
    page, start, end = docs / "validation-theorems.md", f"<!-- table: {name} -->\n", "<!-- end of table -->"
    table = f"{start}\n{findings.markdown()}\n{end}"
    text, count = re.subn(f"{start}.*?{end}", lambda _: table, page.read_text("utf-8"), flags=re.DOTALL)
    if count != 1:
        raise ValueError(f"{page} should have one {start.strip()}, not {count}.")
    page.write_text(text, "utf-8")
