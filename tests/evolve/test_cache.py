import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import transnet
from transnet.compiled.calls import EntryPoint
from transnet.runs import compile_ahead

CALLER = """
from probe_callee import answer
from transnet.compiled.calls import entry_point, on_compile

@entry_point
def ask() -> int:
    return answer()

compiled = []
with on_compile(lambda: compiled.append(1)):
    print(ask(), len(compiled))
"""


def ask(folder, value, cache, **variables):
    callee = f"from transnet.compiled.jit import kernel\nVALUE = {value}\n@kernel\ndef answer():\n    return VALUE\n"
    (folder / "probe_callee.py").write_text(callee)
    (folder / "probe.py").write_text(CALLER)
    root = str(Path(transnet.__file__).parents[1])
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": root, **variables}
    return subprocess.check_output([sys.executable, "-B", "probe.py"], cwd=folder, env=environment, text=True).split()


def test_a_change_to_a_kernel_in_another_file_is_compiled_afresh(tmp_path):
    answers = [ask(tmp_path, value, tmp_path / "cache") for value in (1, 1, 2)]
    assert answers == [["1", "1"], ["1", "0"], ["2", "1"]]


def test_two_kinds_of_processor_keep_their_own_code_in_one_cache(tmp_path):
    assert ask(tmp_path, 1, tmp_path / "cache") == ["1", "1"]
    assert ask(tmp_path, 1, tmp_path / "cache", NUMBA_CPU_NAME="generic") == ["1", "1"]
    assert len(list((tmp_path / "cache" / "transnet").glob("ask-*"))) == 2


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert ask(tmp_path, 3, tmp_path / "file" / "cache") == ["3", "1"]


@pytest.mark.slow
def test_the_process_that_compiles_agrees_exactly_with_one_that_loads_the_cache(tmp_path):
    script = """
import hashlib, transnet
base = {"seed": 1, "generations": 300, "environment": {"factors": 30, "modules": 3}, "target": {"sparsity": 9}}
for extra in ({"network": {"max_depth": 3}}, {"mutation": {"kind": "pursuit"}}, {"population": {}}):
    print(hashlib.sha256(transnet.run(base | extra).history.loss.to_numpy().tobytes()).hexdigest())
"""
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    compiling, loading = (subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2))
    assert compiling == loading


def test_what_is_compiled_ahead_exists():
    for name in (*compile_ahead._LINEAGES, *compile_ahead._POPULATIONS, *compile_ahead._OTHERS):
        assert isinstance(pkgutil.resolve_name(f"transnet.{name}"), EntryPoint)
