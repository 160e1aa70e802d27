import json
from pathlib import Path

SCRIPT = """(set-option :produce-models true)
(declare-const |a b| Real) (declare-const p Bool)
(assert (! (= (* |a b| |a b|) 2) :named two))
(assert (! (=> p (< |a b| 0)) :named sign))
(check-sat-assuming (p))
(get-model)
(define-fun half () Real (ite p (/ (- 1) 2) 1))
(get-value ((* |a b| |a b| half) (/ 1 |a b|)))
(get-assignment)
(push 1)
(assert (! (> |a b| 2) :named large))
(check-sat)
(get-unsat-core)
(get-model)
(pop 1)
(echo "again")
(check-sat)
(get-proof)
"""
RESPONSES = """sat
(
  (define-fun |a b| () Real (root-obj (+ (^ x 2) (- 2)) 1))
  (define-fun p () Bool true)
)
(((* |a b| |a b| half) (- 1.0))
 ((/ 1 |a b|) (root-obj (+ (* 2 (^ x 2)) (- 1)) 1)))
((two true)
 (sign true))
unsat
(two large)
(error "Line 14: this must follow a check-sat whose answer is sat.")
"again"
sat
unsupported
"""


def test_a_session_and_its_certificate(run):
    Path("a.smt2").write_text(SCRIPT)
    result = run("smt", "a.smt2", "-o", "proof.json")
    assert (result.exit_code, result.stdout) == (0, RESPONSES)
    assert run("verify", "proof.json", "--script", "a.smt2").exit_code == 0
    Path("a.smt2").write_text(SCRIPT.replace("(> |a b| 2)", "(> |a b| 1)"))
    assert run("verify", "proof.json", "--script", "a.smt2").exit_code == 1
    records = json.loads(run("smt", "a.smt2", "-o", "proof.json", "--json").stdout)
    assert [record["status"] for record in records] == ["sat"] * 3
    assert records[0]["model"] == {"a b": "-sqrt(2)", "p": True}
    assert not Path("proof.json").exists()


def test_unknown_is_an_answer(run):
    Path("a.smt2").write_text("(assert (= (sqrt (- 1)) 1)) (check-sat) (get-info :reason-unknown)")
    result = run("smt", "a.smt2")
    assert (result.exit_code, result.stdout) == (0, "unknown\n(:reason-unknown incomplete)\n")
    assert "root of a negative number" in result.stderr


def test_bad_input(run):
    Path("a.smt2").write_text("(set-logic QF_BV) (check-sat)")
    result = run("smt", "a.smt2")
    assert result.exit_code == 2
    assert result.stdout.startswith('(error "Line 1: the logic QF_BV')
    assert run("smt", "missing.smt2").exit_code == 2
