import os
import pkgutil
import subprocess
import sys
import time
import types
from contextlib import suppress
from pathlib import Path

import numba
import psutil
import pytest
from numba.core.codegen import JITCodeLibrary

import transnet
from transnet.compiled import cache, jit
from transnet.compiled.calls import EntryPoint, _signature
from transnet.compiled.random import Stream, new_stream
from transnet.evolve.population.draws import binomial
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


HEAD = """
import enum, math, numba, numpy as np
from numba.extending import intrinsic, lower_builtin, overload, register_jitable
from transnet.compiled import lanes
from transnet.compiled.jit import declare, inline_kernel, kernel
from transnet.compiled.struct import Struct
"""
BUILD = "lambda context, builder, *_: context.get_constant(numba.int64, {})"
# Ways in which `part` can reach a kernel, with what an upgrade changes in each.
INGREDIENTS = {
    "intrinsic": ("@intrinsic\ndef part(_): return numba.int64(), " + BUILD, 1, 2),
    "helper": (
        "K = {}\ndef k(): return K\n@intrinsic\ndef part(_): return numba.int64(), " + BUILD.format("k()"),
        1,
        2,
    ),
    "overload": ("def part(): ...\n@overload(part)\ndef _(): return lambda: {}", 1, 2),
    "lowering": ("def part(): ...\ndeclare(part, numba.int64)\nlower_builtin(part)(" + BUILD + ")", 1, 2),
    "jitable": ("@register_jitable\ndef part(): return {}", 1, 2),
    "jitted": ("part = numba.njit(lambda: 1 / 3, fastmath={})", False, True),
    "nested": ("K = {}\n@kernel\ndef part():\n def inner(): return K\n return inner()", 1, 2),
    "closure": ("def make(k): return kernel(lambda: k)\npart = make({})", 1, 2),
    "default": ("@register_jitable\ndef part(k={}): return k", 1, 2),
    "array": ("K = np.zeros(5000)\nK[2500] = {}\npart = kernel(lambda: K[2500])", 1, 2),
    "text": ("K = {!r}\npart = kernel(lambda: len(K))", "a", "ab"),
    "enum": ("class K(enum.IntEnum): A = {}\npart = kernel(lambda: K.A.value)", 1, 2),
    "module": ("K = type(math)('settings')\nK.k = {}\npart = kernel(lambda: K.k)", 1, 2),
    "alias": ("f = math.{}\npart = kernel(lambda: f(1.0))", "sin", "cos"),
    "lanes": ("f = lanes.{}\npart = kernel(lambda: f(1.0))", "exponential", "logarithm"),
    "inlining": ("part = {}(lambda: 1)", "kernel", "inline_kernel"),
    "record": ("class Inner(Struct): k: {}\nclass Given(Struct): inner: Inner\npart = int", "int", "float"),
}


def name_of(source):
    module = types.ModuleType("probe")
    exec(f"{HEAD}\nGiven = int\n{source}\ndef ask(given: Given) -> float: return part()", vars(module))
    return cache.file_name(module.ask, _signature(module.ask))


@pytest.mark.parametrize(("source", "old", "new"), INGREDIENTS.values(), ids=INGREDIENTS)
def test_the_name_follows_all_that_is_compiled_and_nothing_else(source, old, new):
    moved = f"unrelated = 1\n\n{source}"
    assert name_of(source.format(old)) == name_of(moved.format(old)) != name_of(source.format(new))


@pytest.mark.parametrize("library", ["llvmlite", "numba", "numpy"])
def test_the_name_follows_the_compiler_s_version(library, monkeypatch):
    monkeypatch.setattr(cache, "_toolchain", cache._toolchain.__wrapped__)
    before = name_of("part = int")
    monkeypatch.setattr(f"{library}.__version__", "99.0")
    assert name_of("part = int") != before


NAMES = """
import gc, importlib, pkgutil, transnet
from transnet.compiled import cache, calls
for package in ("analysis", "evaluators", "evolve", "model"):
    folders = importlib.import_module(f"transnet.{package}").__path__
    for module in list(pkgutil.walk_packages(folders, f"transnet.{package}."))[::STEP]:
        importlib.import_module(module.name)
functions = [each._function for each in gc.get_objects() if type(each) is calls.EntryPoint]
print(*sorted(cache.file_name(function, calls._signature(function)) for function in functions))
"""


def test_every_process_gives_the_same_names_so_nothing_is_compiled_twice():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", NAMES.replace("STEP", step)], env=os.environ | {"PYTHONHASHSEED": seed}
        ).split()
        for step, seed in (("1", "1"), ("-1", "2"))
    )
    assert first == second and len(first) > 10


def test_a_damaged_file_is_compiled_again_and_replaced(tmp_path):
    ask(tmp_path, 7, tmp_path / "cache")
    (file,) = (tmp_path / "cache" / "transnet").glob("ask-*")
    sound = file.read_bytes()
    file.write_bytes(sound[:500] + bytes(1000) + sound[1500:])
    assert [ask(tmp_path, 7, tmp_path / "cache") for _ in range(2)] == [["7", "1"], ["7", "0"]]


def test_no_damage_to_a_file_goes_unnoticed(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_folders", lambda: [tmp_path])
    cache.save("other", b"other code")
    cache.save("name", b"machine code")
    assert cache.load("name") == b"machine code"
    sound = (tmp_path / "name").read_bytes()
    flipped = [sound[:i] + bytes([sound[i] ^ 1]) + sound[i + 1 :] for i in range(len(sound))]
    for harmed in (*flipped, *(sound[:i] for i in range(len(sound))), (tmp_path / "other").read_bytes()):
        (tmp_path / "name").write_bytes(harmed)
        assert cache.load("name") is None


def test_numba_still_calls_every_method_that_we_override(monkeypatch, tmp_path):
    """Were one renamed, its override would be skipped in silence."""
    kinds = [kind for kind in vars(jit).values() if isinstance(kind, type) and JITCodeLibrary in kind.__mro__[1:]]
    overrides = {(kind, name) for kind in kinds for name, value in vars(kind).items() if callable(value)}
    called = set()

    def spy(kind, name, method):
        def spying(*arguments):
            if sys._getframe(1).f_globals["__name__"].startswith("numba."):
                called.add((kind, name))
            return method(*arguments)

        return spying

    for kind, name in overrides:
        monkeypatch.setattr(kind, name, spy(kind, name, vars(kind)[name]))
    callee = jit.kernel(lambda: 1)

    def caller() -> int:
        return callee()

    monkeypatch.setattr(cache, "_folders", lambda: [tmp_path])
    assert EntryPoint(caller)() == 1
    assert called == overrides and len(overrides) >= 4


def test_other_compiled_code_never_calls_a_kernel_as_an_entry_point_has_reshaped_it(monkeypatch, tmp_path):
    def twice(stream: Stream, trials: int, chance: float) -> int:
        return binomial(stream, trials, chance) + binomial(stream, trials + 1, chance / 2)

    monkeypatch.setattr(cache, "_folders", lambda: [tmp_path])
    assert EntryPoint(twice)(new_stream(1), 5, 0.0) == 0
    assert numba.njit(lambda stream, trials, chance: binomial(stream, trials, chance))(new_stream(1), 1000, 1.0) == 1000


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


AHEAD = """
import os, sys, time, psutil
from transnet.compiled import calls
from transnet.compiled.random import Stream, new_stream
from transnet.evolve.population.draws import binomial
from transnet.runs import compile_ahead
compile_ahead._LINEAGES[:] = ["evolve.population.models:wright_fisher", *compile_ahead._LINEAGES]
with compile_ahead.compiling_ahead(False):
    calls._listeners[0]()
    print(flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("is_killed", [pytest.param(False, marks=pytest.mark.slow), True])
def test_the_process_that_compiles_ahead_gets_on_and_ends_with_its_parent(is_killed, tmp_path):
    command, environment = [sys.executable, "-c", AHEAD], os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        helpers = psutil.Process(parent.pid).children(recursive=True)
        while not any(tmp_path.glob("transnet/wright_fisher-*")):
            assert helpers[-1].status() != psutil.STATUS_ZOMBIE
            time.sleep(0.05)
        if is_killed:
            parent.kill()
    with suppress(psutil.NoSuchProcess):
        while helpers[-1].status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    assert not any(tmp_path.glob("transnet/solve_first-*")), "it went on to the end of its list"
