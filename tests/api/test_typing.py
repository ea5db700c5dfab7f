"""What an editor or a type checker sees of the public names, which are imported only on first use."""

import inspect
import re
from pathlib import Path
from typing import Any

import pytest

import transnet

mypy = pytest.importorskip("mypy.api")


def test_a_type_checker_knows_every_public_name(monkeypatch, tmp_path):
    monkeypatch.chdir(Path(transnet.__file__).parents[1])
    asked = [*(f"transnet.{name}" for name in transnet.__all__), 'transnet.run("lac-operon")', 'transnet.load("out")']
    program = "\n".join(["import transnet", *(f"reveal_type({text})" for text in asked), "transnet.rnu"])
    (tmp_path / "program.py").write_text(program)
    said, _, _ = mypy.run(["--follow-imports=silent", str(tmp_path / "program.py")])
    *names, run, load = re.findall(r'Revealed type is "(.*)"', said)
    for name, seen in zip(transnet.__all__, names, strict=True):
        public = getattr(transnet, name)
        assert ("ModuleType" if inspect.ismodule(public) else "def (") in seen, name
        if inspect.isfunction(public):  # mypy itself sees Any for the types of networkx and pandas, which lack stubs
            assert public.__annotations__["return"] is not Any, name
    assert run == "transnet.runs.result.Result"
    assert all(kind in load for kind in (".Result", ".Comparison", ".SearchResult"))
    assert re.findall(r"error: (.*?\")[ ;]", said) == ['Module has no attribute "rnu"']
