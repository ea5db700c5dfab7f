import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import transnet

CALLER = """
from transnet.compiled.jit import entry_point
from transnet.model.probe_callee import answer

@entry_point
def ask():
    return answer()

print(ask(), sum(ask.stats.cache_hits.values()))
"""


def test_a_change_to_a_kernel_in_another_file_is_compiled_afresh(tmp_path):
    package = tmp_path / "transnet"
    shutil.copytree(Path(transnet.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "catalogue"))
    (package / "evolve" / "probe.py").write_text(CALLER)

    def ask(value):
        callee = f"from transnet.compiled.jit import kernel\n@kernel\ndef answer():\n    return {value}\n"
        (package / "model" / "probe_callee.py").write_text(callee)
        command = [sys.executable, "-B", "-c", "import transnet.evolve.probe"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.split()

    assert [ask(1), ask(1), ask(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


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
