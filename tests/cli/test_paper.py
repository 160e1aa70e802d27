import json
import os
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from sosproof.cli.main import cli
from sosproof.lemmas.catalogue import STATEMENTS


def run(*arguments):
    return CliRunner().invoke(cli, ["paper", *map(str, arguments)])


def test_table():
    result = run()
    header, *lines = result.stdout.splitlines()
    assert result.exit_code == 0
    assert header.split() == ["slug", "place", "verdict", "scope", "evidence", "degree", "time"]
    for statement, line in zip(STATEMENTS, lines):
        assert line.startswith(statement.slug)
    assert " corrected  all dimensions " in lines[1]
    assert "corrected: 10, holds: 15, open: 3." in result.stdout


def test_json():
    rows = {row["slug"]: row for row in json.loads(run("--json").stdout)}
    assert rows["holder-lift"]["verdict"] == "holds"
    assert rows["holder-lift"]["certificates"][0]["parameters"]["s"] == "3"
    assert rows["column"]["scope"] == rows["column"]["certificates"][0]["scope"] == "all dimensions"
    assert (rows["column"]["degree"], rows["column"]["degree_in"]) == (12, ["u"])
    assert rows["amgm"]["scope"] == "variables w1, w2, w3, w4"
    assert rows["binomial"]["verdict"] == "corrected"
    assert rows["binomial"]["counterexample"]["left"] == "16"
    assert (rows["polynomial-time"]["verdict"], rows["polynomial-time"]["evidence"]) == ("open", [])


def test_each_statement_can_be_shown():
    result = run(*(statement.slug for statement in STATEMENTS))
    assert result.exit_code == 0
    assert "Claim A.2" in result.stdout
    assert "It reads 16 <= 10." in " ".join(result.stdout.split())


def test_an_unknown_slug_is_bad_input(tmp_path):
    result = run("am-gm", "--write", tmp_path / "out")
    assert result.exit_code == 2
    assert "Did you mean amgm?" in result.stderr
    assert not (tmp_path / "out").exists()


def test_write_refuses_a_file_for_a_folder(tmp_path):
    (tmp_path / "taken").write_text("mine")
    assert run("amgm", "--write", tmp_path / "taken").exit_code == 2
    assert (tmp_path / "taken").read_text() == "mine"


def test_a_fresh_process_writes_the_same_bytes(tmp_path):
    command = [sys.executable, "-m", "sosproof", "paper", "--write", "out"]
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    written, kept = (
        {path.name: path.read_bytes() for path in folder.iterdir()}
        for folder in (tmp_path / "out", Path(__file__).parents[2] / "certificates")
    )
    assert written == kept
