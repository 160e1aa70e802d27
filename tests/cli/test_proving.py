import json
import os
from fractions import Fraction
from pathlib import Path
from unittest import mock

import pytest

import sosproof
from sosproof.cli.main import cli
from tests.syntax.test_poema import poema

MOTZKIN = "u^4*v^2 + u^2*v^4 + 1 >= 3*u^2*v^2"


@pytest.mark.parametrize(
    ("args", "code", "status"),
    [
        (["x^2 + 1 >= 2x"], 0, "proved"),
        (["-x^2 <= 0"], 0, "proved"),
        (["-o^2 <= h^2"], 0, "proved"),
        (["--x^2 >= 0"], 0, "proved"),
        (["--given", "-x >= 1", "-x^3 >= 1"], 0, "proved"),
        (["-x*y <= 0", "-g", "-x <= 0", "--given=-y <= 0"], 0, "proved"),
        (["x^3 >= x^2", "--given", "x >= 0"], 1, "refuted"),
        (["1 >= 2"], 1, "refuted"),
        ([MOTZKIN, "--degree", "6"], 3, "unknown"),
        (["a^2 + 1 >= 2ab"], 2, "error"),
        (["(x+y+z)^100000 >= 0"], 2, "error"),
        (["9^9^9^9 > 0"], 2, "error"),
        (["x > 0", "--timeout", "nan"], 2, "error"),
        (["x > 0", "--timeout", "0"], 2, "error"),
        (["x > 0", "--gvien", "x > 1"], 2, "error"),
        (["x > 0", "--given"], 2, "error"),
        (["x", ">=", "0"], 2, "error"),
        ([], 2, "error"),
    ],
)
def test_exit_status_and_json(run, args, code, status):
    text, data = run("prove", *args), run("prove", "--json", *args)
    assert text.exit_code == data.exit_code == code
    assert json.loads(data.stdout)["status"] == status
    assert text.stdout.lower().startswith(status) or "Error: " in text.stderr


def test_a_counterexample_is_exact_and_saves_nothing(run):
    result = run("prove", "x^3 >= x^2", "-g", "x >= 0", "-o", "proof.json", "--json")
    assert 0 < Fraction(json.loads(result.stdout)["counterexample"]["x"]) < 1
    assert os.listdir() == []


def test_prove_verify_export(run):
    run("prove", "x^3 >= 1", "--given", "x >= 1", "-o", "proof.json")
    theorem = sosproof.verify("proof.json", "x^3 >= 1", "x >= 1")
    assert "proof.json: proves x^3 >= 1, given x >= 1" in run("verify", "proof.json").stdout
    assert run("verify", "proof.json", "--claim", "1 <= x^3", "-g", "x > 1").exit_code == 0
    assert run("verify", "proof.json", "--claim", "1 <= x^3").exit_code == 1
    assert [run("verify", "proof.json", "-g", g).exit_code for g in ("x > 1", "x > 0")] == [0, 1]
    exports = {
        "lean": theorem.to_lean(),
        "lean --name cube": theorem.to_lean("cube"),
        "latex": theorem.to_latex(standalone=True),
        "latex --fragment": theorem.to_latex(),
        "text --full": theorem.to_text(full=True),
    }
    for options, text in exports.items():
        args = ["export", "proof.json", "--to", *options.split()]
        assert run(*args).stdout.strip() == text.strip()
        assert json.loads(run(*args, "--json").stdout)["text"] == text


def test_several_files_go_into_one_lean_file(run):
    run("prove", "x^2 >= 0", "-o", "first.json")
    run("prove", "x^2 + 1 > x", "-o", "second.json")
    proofs = [sosproof.load(f"{stem}.json") for stem in ("first", "second")]
    both = ["export", "first.json", "second.json", "--to"]
    assert run(*both, "lean").stdout == sosproof.to_lean(dict(zip(["first", "second"], proofs)))
    named = run(*both, "lean", "--name", "a", "--name", "b")
    assert named.stdout == sosproof.to_lean(dict(zip("ab", proofs)))
    for options in ("text", "lean --name a", "lean --name a --name a", "lean first.json"):
        result = run(*both, *options.split())
        assert (result.exit_code, result.stdout, "--name" in result.stderr) == (2, "", True)


def test_verify_reports_each_file(run):
    run("prove", "x^2 + 1 >= 2*x", "-o", "good.json")
    Path("bad.json").write_text(Path("good.json").read_text().replace('"2"', '"3"'))
    result = run("verify", "bad.json", "good.json")
    assert (result.exit_code, "good.json: proves" in result.stdout) == (1, True)
    assert "bad.json: rejected: Failed at step" in result.stderr
    result = run("verify", "good.json", "missing.json", ".", "bad.json", "--json")
    statuses = [record["status"] for record in json.loads(result.stdout)]
    assert (result.exit_code, statuses) == (2, ["verified", "error", "error", "rejected"])
    result = run("export", "bad.json", "--to", "lean")
    assert (result.exit_code, result.stdout) == (1, "")


def test_bound(run):
    result = run("bound", "-x", "--given", "x <= 2", "-o", "bound.json", "--json")
    record = json.loads(result.stdout)
    assert (record["lower"], record["upper"], record["points"]) == ("-2", "-2", [{"x": "2"}])
    sosproof.verify("bound.json", "-x >= -2", "x <= 2")
    for args, status in ((["x^3"], "unbounded"), (["x", "-g", "x^2 < 0"], "infeasible")):
        result = run("bound", *args, "--json")
        assert (result.exit_code, json.loads(result.stdout)["status"]) == (0, status)
    assert run("bound", "x >= 0").exit_code == 2


def test_bound_reads_a_poema_file(run, tmp_path):
    disc = [("<=0", [[1, [2]], [1, [0, 2]], [-25]])]
    for sense, value in (("inf", "-24"), ("sup", "26")):
        (tmp_path / "p.json").write_text(poema([[3, [1]], [4, [1], [2]], [1]], disc, sense))
        record = json.loads(run("bound", "--file", "p.json", "--json").stdout)
        assert (record["lower"], record["upper"], record["approximate"]) == (value, value, False)
    assert "The maximum is at most 26" in run("bound", "--file", "p.json").stdout
    for args in ([], ["x", "--file", "p.json"], ["--file", "p.json", "-o", "p.json"]):
        assert run("bound", *args).exit_code == 2


PROBLEMS = """\
# A comment, then an empty line.

x^2 + 1 >= 2x
[bold]cube: x^3 >= 1 given x >= 1  # why not
x^2 +* 1 >= 0
x*y >= 1, GIVEN x >= 1; y >= 0
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_of_problems(run, encoding, newline):
    Path("problems.txt").write_text(PROBLEMS, encoding=encoding, newline=newline)
    result = run("prove", "--file", "problems.txt", "-o", "proofs", "--json")
    answers = [(record["line"], record["status"]) for record in json.loads(result.stdout)]
    assert answers == [(3, "proved"), (4, "proved"), (5, "error"), (6, "refuted")]
    assert (result.exit_code, "problems.txt, line 5: Cannot read" in result.stderr) == (2, True)
    assert sorted(os.listdir("proofs")) == ["line-3.json", "line-4.json"]
    sosproof.verify("proofs/line-4.json", "x^3 >= 1", "x >= 1")


def test_the_table_of_answers(run):
    Path("problems.txt").write_text(PROBLEMS)
    rows = run("prove", "--file", "problems.txt").stdout.splitlines()
    assert rows[2].split()[:3] == ["4", "[bold]cube", "proved"]
    assert rows[-1] == "2 proved, 1 refuted, 1 error"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("x >= 0\n", 0),
        (f"x >= 0\n{MOTZKIN}", 3),
        (f"x >= 1\n{MOTZKIN}", 1),
        ("x >= 1 : x^2 >= 0", 2),
        ("# nothing\n", 2),
    ],
)
def test_the_exit_status_of_a_file(run, text, code):
    Path("problems.txt").write_text(text)
    assert run("prove", "--file", "problems.txt", "-g", "x >= 0", "--degree", 6).exit_code == code


@pytest.mark.parametrize("output", ["missing/proof.json", ".", "x" * 300, "file/proof.json"])
@pytest.mark.parametrize("command", ["prove", "bound"])
def test_a_bad_output_is_refused_before_the_claim_is_read(run, command, output):
    Path("file").touch()
    result = run(command, "not a claim", "-o", output)
    assert (result.exit_code, "Cannot write" in result.stderr) == (2, True)


def test_a_proof_too_large_to_save_is_not_called_refuted(run, monkeypatch):
    monkeypatch.setattr("sosproof.kernel.files.MAX_FILE_BYTES", 10)
    result = run("prove", "x^2 >= 0", "-o", "proof.json")
    assert (result.exit_code, "is proved, but" in result.stderr, os.listdir()) == (2, True, [])


@pytest.mark.parametrize("error", [sosproof.CertificateError("wrong step"), KeyError("fault")])
def test_a_fault_is_not_called_refuted(run, monkeypatch, error):
    monkeypatch.setattr("sosproof.prover.proving.decide_claims", mock.Mock(side_effect=error))
    result = run("prove", "x^2 >= 0", "--json")
    assert (result.exit_code, json.loads(result.stdout)["status"]) == (3, "failed")


def test_only_stale_certificates_are_removed(run):
    Path("p.txt").write_text(f"x^2 >= 0\n{MOTZKIN}\nx^4 >= 0\nx^6 >= 0\nx^8 >= 0")
    run("prove", "--file", "p.txt", "-o", "out")
    Path("out/line-4.json").rename("out/mine.json")
    Path("out/line-4.json").write_text("{}")
    Path("p.txt").write_text(f"x >= 0\n{MOTZKIN}\nx >=\nx > 0")
    assert run("prove", "--file", "p.txt", "-o", "out", "--degree", 6).exit_code == 2
    assert sorted(os.listdir("out")) == ["line-2.json", "line-4.json", "mine.json"]
    for name in os.listdir("out"):
        assert run("prove", "x >=", "-o", f"out/{name}").exit_code == 2
        assert run("prove", MOTZKIN, "--degree", 6, "-o", f"out/{name}").exit_code == 3
    assert sorted(os.listdir("out")) == ["line-2.json", "line-4.json"]
    run("bound", "x", "-o", "out/line-2.json")
    assert os.listdir("out") == ["line-4.json"]


def test_numbers_of_any_length_are_printed(run):
    big = "1" + "0" * 5000
    assert f"The minimum is {big}." in run("bound", "x^2 + 10^5000").stdout
    assert json.loads(run("bound", "x^2 + 10^5000", "--json").stdout)["lower"] == big
    assert f"x = {big}" in run("prove", "x < 0", "-g", "x = 10^5000").stdout
    record = json.loads(run("prove", "x < 0", "-g", "x = 1/10^5000", "--json").stdout)
    assert record["counterexample"] == {"x": f"1/{big}"}


def test_the_solver_can_be_named(run):
    assert run("prove", "x^4 + y^4 + 3 >= 4*x*y", "--solver", "cvxopt").exit_code == 0
    for command in ("prove", "bound"):
        result = run(command, "x", "--solver", "other")
        assert (result.exit_code, "cvxopt" in result.stderr) == (2, True)


def test_a_problem_file_is_never_overwritten(run):
    Path("line-1.json").write_text("x^2 >= 0")
    for folder in (".", "line-1.json"):
        assert run("prove", "--file", "line-1.json", "-o", folder).exit_code == 2
    assert Path("line-1.json").read_text() == "x^2 >= 0"


@pytest.mark.parametrize("command", cli.commands)
def test_help_has_an_example(run, command):
    assert f"    sosproof {command}" in run(command, "-h").stdout.partition("Example")[2]


def test_version(run):
    assert run("--version").stdout == f"sosproof {sosproof.__version__}\n"
