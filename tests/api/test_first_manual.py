"""Every program in the manual of version 0.1.0 still runs. The pages are read from the project's history."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from manual import run_examples

RELEASE = "2b1c74c"


def git(*arguments):
    if not shutil.which("git"):
        return ""
    return subprocess.run(["git", *arguments], cwd=Path(__file__).parent, capture_output=True, encoding="utf-8").stdout


FILES = git("ls-tree", "-r", "--name-only", "--full-tree", RELEASE).splitlines()
PAGES = [name for name in FILES if name.endswith((".md", ".ipynb"))]


@pytest.mark.slow
@pytest.mark.skipif(not PAGES, reason="this copy of the project lacks the history of version 0.1.0")
@pytest.mark.parametrize("page", PAGES or ["README.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    text = git("show", f"{RELEASE}:{page}")
    assert text
    if page.endswith(".ipynb"):
        cells = (cell["source"] for cell in json.loads(text)["cells"] if cell["cell_type"] == "code")
        text = "".join(f"```python\n{''.join(lines)}\n```\n" for lines in cells)
    monkeypatch.chdir(tmp_path)
    run_examples(text, page, monkeypatch)
