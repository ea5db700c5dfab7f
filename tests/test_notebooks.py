import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NOTEBOOKS = {path.stem: path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
SLOW = dict.fromkeys(["sampling-and-learning", "new-mechanism", "real-data", "agents"], pytest.mark.slow)


@pytest.mark.parametrize("path", NOTEBOOKS.values(), ids=NOTEBOOKS)
def test_it_is_committed_without_outputs(path):
    assert not any(cell.get("outputs") for cell in json.loads(path.read_text("utf-8"))["cells"])


@pytest.mark.parametrize(
    "path", [pytest.param(path, id=name, marks=SLOW.get(name, ())) for name, path in NOTEBOOKS.items()]
)
def test_it_runs_and_shows_something(path, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    # A display method that fails is reported as an output, and does not stop the notebook.
    assert [output for output in outputs if output.output_type == "error"] == []
    assert any({"image/png", "text/html"} & set(output.get("data", ())) for output in outputs)
