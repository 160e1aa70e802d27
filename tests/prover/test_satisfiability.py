import random
from fractions import Fraction
from itertools import combinations, product

import pytest
import sympy

from sosproof import CertificateError, InputError, check_sat, load, rules, verify

HEAD = """(set-logic QF_NRA)
(declare-fun x () Real) (declare-const y Real) (declare-const p Bool) (declare-const q Bool)
"""


def script(*assertions, before=""):
    return HEAD + before + "".join(f"(assert {each})\n" for each in assertions) + "(check-sat)"


def status(text):
    result = check_sat(text, timeout=120)
    if result.status == "unsat":
        verify(result.certificate, script=text)
    return result.status


VALID = [
    "(= (- 10 x 3) (+ 7 (- x)))",
    "(= (/ 12 2 3) 2)",
    "(= 0.1 (/ 1 10) 1e-1 (- -0.10))",
    "(= (< x y 3) (and (< x y) (< y 3)))",
    "(= (=> p q false) (not (and p q)))",
    "(= (xor p q true) (= p q))",
    "(not (distinct p q (< x 0)))",
    "(= (distinct x y 0) (and (not (= x y)) (not (= (* x y) 0))))",
    "(let ((x y) (y x) (z (- x y))) (= z (- y x)))",
    "(= (+ (let ((x 1)) (let ((x (+ x 1))) x)) x) (+ x 2))",
    "(>= (ite (< x 0) (- x) x) 0)",
    "(= (ite p q (not q)) (= p q))",
    "(= (max x (- x)) (abs x) (- (min x (- x) 0)))",
    "(= |x| (as x Real) (! x :named again))",
    "(=> (distinct y 0) (= (* y (/ x y)) x))",
    "(=> (= x y) (= (/ x 0) (/ y (- x y))))",
    "(= (^ x 3.0) (* x x x))",
    "(=> (> x 0) (= (* (^ x (- 2)) x x) 1))",
    "(=> (>= x 0) (= (* (sqrt x) (^ x 0.5)) x))",
    "(= (^ 8 (/ 2 3)) 4)",
]


@pytest.mark.parametrize("formula", VALID)
def test_meanings(formula):
    assert status(script(f"(not {formula})")) == "unsat"
    assert status(script(formula)) == "sat"


@pytest.mark.parametrize(
    ("assertions", "expected"),
    [
        (["(= (/ 1 0) 5)"], "sat"),
        (["(= x 0)", "(distinct (/ x x) 0 1)"], "sat"),
        (["(= y 0)", "(distinct (/ 1 y) (/ 2 y))"], "sat"),
        (["(= y 0)", "(= (/ x y) 1)", "(= (/ 2 0) 3)", "(= (* x x) 4)"], "sat"),
        (["(= y 0)", "(= (/ x y) 1)", "(= (/ 2 0) 3)", "(= (* x x) 4)", "(> x 0)"], "unsat"),
        (["(< x 0)", "(= (sqrt x) 1)"], "unknown"),
        (["(< x 0)", "(= (ite (< x 0) 1 (sqrt x)) 1)"], "sat"),
        (["(< x 0)", "(= (ite p 2 (sqrt x)) 1)"], "unknown"),
    ],
)
def test_no_answer_rests_on_a_value_that_is_unspecified(assertions, expected):
    assert status(script(*assertions)) == expected


def test_the_model_is_exact_and_has_every_declared_name():
    result = check_sat(script("(= (* x x) 2)", "(< x 0)", "(xor p true)", "q"))
    assert result.model == {"x": -sympy.sqrt(2), "y": 0, "p": False, "q": True}
    assert type(result.model["p"]) is bool and result.certificate is None
    x = check_sat(script("(= (^ x 5) (+ x 1))")).model["x"]
    assert x == sympy.CRootOf(sympy.Symbol("x") ** 5 - sympy.Symbol("x") - 1, 0)


def test_functions_see_their_parameters_and_earlier_symbols_only():
    f = "(define-fun f ((y Real) (b Bool)) Real (ite b (+ x y) 0))"
    assert (
        status(script("(let ((x 7)) (distinct (f x true) (+ 7 y)))", "(= x y)", before=f))
        == "unsat"
    )
    with pytest.raises(InputError, match="g is not a function"):
        check_sat(script("(> (g 1) 0)", before="(define-fun g ((t Real)) Real (g t))"))


def test_a_script_as_tools_write_it():
    text = (
        '\ufeff; a comment with ( and |\r\n(set-info :source |two\nlines; a \\ and a ")|)\r\n'
        '(set-info :note "a ""quoted"" ) word")(define-sort R () Real)(declare-fun |a b| () R)'
        "(push 2)(assert false)(pop 1)(assert (> |a b| 1))(check-sat)(get-model)(exit) junk ("
    )
    assert check_sat(text).model["a b"] > 1


def chain(count, first, step, last):
    lets = "".join(f"(let ((a {step})) " for _ in range(count))
    return script(f"(let ((a {first})) {lets}{last}" + ")" * (count + 1))


@pytest.mark.parametrize(
    "text",
    [
        script("(not " * 5000 + "(< (* x x) 0)" + ")" * 5000),
        chain(2000, "x", "(+ a a)", "(< x 0 a)"),
        chain(300, "p", "(and (or a q) (or a (not q)))", "(and a (not p))"),
        chain(40, "x", "(ite p (+ a 1) (+ a 2))", "(< a x)"),
    ],
    ids=["deep", "shared terms", "shared formulas", "long cases"],
)
def test_depth_and_sharing(text):
    assert status(text) == "unsat"


def test_pigeons_need_learned_clauses():
    names = [[f"b{i}{j}" for j in range(4)] for i in range(5)]
    before = "".join(f"(declare-const {b} Bool)" for row in names for b in row)
    somewhere = [f"(or {' '.join(row)})" for row in names]
    alone = [f"(not (and {a} {b}))" for hole in zip(*names) for a, b in combinations(hole, 2)]
    assert status(script(*somewhere, *alone, before=before)) == "unsat"
    assert status(script(*somewhere, *alone[1:], before=before)) == "sat"


DOUBLING = "".join(f"(define-fun f{k + 1} ((t Real)) Real (f{k} (f{k} t)))" for k in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(set-logic QF_NIA)(check-sat)", "logic QF_NIA is not supported"),
        ("(declare-const n Int)(check-sat)", "sort Int"),
        ("(declare-fun f (Real) Real)(check-sat)", "QF_UFNRA"),
        ("(declare-datatypes () ())", "declare-datatypes is not supported"),
        (script("(forall ((z Real)) (> z x))"), "Line 3: forall"),
        (script("(> (sin x) 0)"), "sin is not a function"),
        (script("(> z 0)"), "z is not declared"),
        (script("(> p 0)"), "sort Bool, not Real"),
        (script("x"), "sort Real, not Bool"),
        (script("(not p q)"), "cannot take 2"),
        (script("(> (^ 2 x) 0)"), "exponent must be a number"),
        (script("(let ((a 1) (a 2)) p)"), "bound twice"),
        (script(before="(declare-const x Real)"), "already declared"),
        (script(before="(pop 1)"), "no push"),
        (script("(> z 0)", before="(push)(declare-const z Real)(pop)"), "z is not declared"),
        (HEAD + "(assert (> x", "Line 3: .* cut short"),
        (HEAD + "(assert |p)", "not closed"),
        (HEAD + ")", "outside any command"),
        (HEAD, "no .check-sat."),
        (script() + "(check-sat)", "more than one"),
        (chain(100, "x", "(* a a)", "(> a 0)"), "Degree .* past the limit"),
        (chain(100, "3", "(* a a)", "(> a 0)"), "digits"),
        (script("(> x 1e999999999)"), "digits"),
        (
            script("(> (f40 x) 0)", before="(define-fun f0 ((t Real)) Real (+ t 1))" + DOUBLING),
            "expand",
        ),
        (b"(check-sat)", "got bytes"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        check_sat(text)


def test_a_certificate_is_held_to_its_script(tmp_path):
    assertions = ["(> (ite p x (/ x y)) 1)", "(< x 1 y)"]
    check_sat(script(*assertions)).certificate.save(path := tmp_path / "proof.json")
    verify(load(path), script=script(*assertions, "q"))
    for other in (
        assertions[:1],
        [assertions[0], "(< x 2 y)"],
        ["(> (ite p x (/ y x)) 1)", assertions[1]],
    ):
        with pytest.raises(CertificateError, match="assumes"):
            verify(path, script=script(*other))
    with pytest.raises(CertificateError, match="proves"):
        verify(rules.square("x"), script=script(*assertions))
    with pytest.raises(InputError, match="by itself"):
        verify(path, "0 > 0", script=script(*assertions))


def random_term(rng, sort, depth):
    """Its text, and its value as a function of a dict."""
    if not depth:
        leaf = rng.choice("pq" if sort == "Bool" else ["x", "y", "x", "y", "1", "2"])
        return leaf, lambda at: at[leaf] if leaf in at else int(leaf)
    real, truth = ["Real"] * 2, ["Bool"] * 2
    options = {
        "Real": [
            ("+", real, lambda a, b: a + b),
            ("-", real, lambda a, b: a - b),
            ("*", real, lambda a, b: a * b),
            ("ite", ["Bool", *real], lambda c, a, b: a if c else b),
        ],
        "Bool": [
            ("<", real, lambda a, b: a < b),
            (">=", real, lambda a, b: a >= b),
            ("=", real, lambda a, b: a == b),
            ("xor", truth, lambda a, b: a != b),
            ("=>", truth, lambda a, b: b or not a),
            ("and", truth, lambda a, b: a and b),
        ],
    }
    name, sorts, function = rng.choice(options[sort])
    texts, parts = zip(*(random_term(rng, s, rng.randrange(depth // 2, depth)) for s in sorts))
    return f"({name} {' '.join(texts)})", lambda at: function(*(part(at) for part in parts))


@pytest.mark.parametrize("seed", range(60))
def test_agrees_with_brute_force_on_a_grid(seed):
    rng = random.Random(seed)
    texts, formulas = zip(*(random_term(rng, "Bool", 3) for _ in range(2)))
    grid = [f"(= (* {v} (- {v} 0.5) (+ {v} 2)) 0)" for v in "xy"]
    values = [0, Fraction(1, 2), -2]
    points = [dict(zip("xypq", each)) for each in product(values, values, *[[False, True]] * 2)]
    models = [point for point in points if all(formula(point) for formula in formulas)]
    result = check_sat(script(*texts, *grid), timeout=120)
    assert result.status == ("sat" if models else "unsat")
    assert result.model in (models or [None])


def test_bounds_are_carried_along_a_chain_of_equalities():
    names = "".join(f"(declare-const x{i} Real)" for i in range(31))
    steps = "".join(f"(assert (= (* 3 x{i + 1}) (+ (* x{i} x{i}) 2)))" for i in range(30))
    script = f"{names}(assert (<= 0 x0 1)){steps}(assert (> x30 1))(check-sat)"
    assert check_sat(script).status == "unsat"
