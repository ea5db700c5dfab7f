import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import transnet
from transnet.cli import main
from transnet.scenario import catalogue


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `transnet` in an empty folder, and return its status and output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["transnet", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    return run


def test_list_names_every_scenario(command):
    status, output = command("list")
    assert status == 0
    assert sorted(re.findall(r"^[* ] (\S+)  ", output, re.MULTILINE)) == catalogue.names()


@pytest.mark.parametrize("arguments", ["list", "--help", "run --help"])
def test_help_and_list_import_nothing_heavy(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "transnet", *arguments.split()], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "pandas", "matplotlib", "networkx"}


def test_run_sums_up_and_never_reuses_a_folder(command, tmp_path):
    status, output = command("run", "lac-operon", "--set", "replicates=3", "--set", "target.gene=[red]lacZ")
    assert status == 0
    assert all(
        word in output for word in ("All 3 replicates reached", "LacI", "3 of 3", "[red]lacZ", "lac-operon-results")
    )
    assert command("run", "lac-operon", "--set", "replicates=2")[0] == 0
    assert [len(transnet.load(tmp_path / f"lac-operon-results{end}").replicates) for end in ("", "-2")] == [3, 2]


def test_the_answer_is_printed_before_drawing_begins(tmp_path):
    command = [sys.executable, "-u", "-X", "importtime", "-m", "transnet", "run", "lac-operon", "--workers", "1"]
    for _ in range(2):  # the compiler imports more
        said = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, encoding="utf-8")
    assert said.index("reached the goal") < said.index("matplotlib") < said.index("Results are in")
    assert not re.search(r"scipy\.(special|sparse|linalg)|sklearn|pyplot", said)


def test_the_report_is_written_although_the_answer_cannot_be_printed(command, tmp_path, monkeypatch):
    def closed(_):
        raise BrokenPipeError("the reader has left")

    monkeypatch.setattr("transnet.cli.commands.show", closed)
    assert command("run", "lac-operon", "--set", "replicates=2")[0] == 2
    assert (tmp_path / "lac-operon-results" / "report.html").exists()


def test_new_copies_a_scenario_with_its_data_and_notice(command, tmp_path):
    assert command("new", "acid-response", "study/mine.toml")[0] == 0
    names = {path.name for path in (tmp_path / "study").iterdir()}
    assert names == {"mine.toml", "ecoli_precise.csv", "ecoli_precise.LICENSE.txt", "ecoli_regulators.txt"}
    assert command("run", "study/mine.toml", "--set", "generations=5", "--set", "replicates=2")[0] == 0
    assert transnet.load("mine-results").scenario["environment"]["table"] == str(
        tmp_path / "study" / "ecoli_precise.csv"
    )
    (tmp_path / "study" / "mine.toml").write_text("edited")
    assert command("new", "acid-response", "study/mine.toml")[0] == 2
    assert (tmp_path / "study" / "mine.toml").read_text() == "edited"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run lac-opron", "Did you mean 'lac-operon'"),
        ("run lac-operon --set replicates", "KEY=VALUE"),
        ("run lac-operon --set seed.x=1", "no section"),
        ("run lac-operon --set network.max_fan_in=-2", "greater than or equal to 1"),
        ("run lac-operon --workers 0", "workers"),
        ("run", "Give a SCENARIO"),
        ("run lac-operon --set noise=0.5", "as network.noise"),
        ("compare lac-operon --vary network.noise=0, 0.5", "no spaces"),
        ("run --table absent.csv --target gadA", "absent.csv"),
        ("new nothing", "transnet list"),
        ("resume absent", "not a folder"),
    ],
)
def test_bad_input_exits_with_status_2_and_leaves_nothing(command, tmp_path, arguments, message):
    status, output = command(*arguments.split())
    assert (status, message in output) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("locale", [{"LC_ALL": "C"}, {"PYTHONIOENCODING": "cp1252"}], ids=["ascii", "cp1252"])
def test_output_survives_a_narrow_locale(locale, tmp_path):
    (tmp_path / "own.toml").write_text('title = "σ70 → lacZ"\nenvironment.factors = 9\ntarget.sparsity = 2', "utf-8")
    environment = os.environ | locale | {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "transnet", "theory", "--no-run", tmp_path / "own.toml"]
    done = subprocess.run(command, capture_output=True, env=environment)
    assert (done.returncode, "σ70 → lacZ" in done.stdout.decode()) == (0, True), done.stderr


def test_compare_takes_a_table_and_says_that_its_genes_are_pooled(command, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=list("abcd"))
    table.assign(y=table.a + 0.1 * table.pop("d"), w=table.b - table.c).to_csv(tmp_path / "levels.csv", index=False)
    options = "--table levels.csv --target y --target w --set seed=1 --set replicates=2 --vary network.max_fan_in=1,2"
    status, output = command("compare", *options.split())
    assert status == 0 and "The fan-in needed is 2 for y and w taken together." in " ".join(output.split())
