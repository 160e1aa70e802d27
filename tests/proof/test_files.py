import json
import pickle
from pathlib import Path

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from sosproof import Certificate, CertificateError, InputError, am_gm, holder_lift, load
from sosproof.kernel import expansion, files
from sosproof.kernel.relations import COMPARE, sides
from sosproof.kernel.terms import KINDS, subterms
from sosproof.kernel.theorem import RULES, Theorem
from sosproof.proof import rules as r
from sosproof.proof.certificate import from_bytes
from tests.proof import second_checker
from tests.proof.derivations import Derivation

FIXTURES = Path(__file__).parent / "fixtures"
EVERY_RULE, VERSION_1 = ((FIXTURES / f"every-rule-v{k}.json").read_bytes() for k in (2, 1))
X, Y, Z = (["var", name] for name in "xyz")


def decode(document):
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    return from_bytes(data)


def with_body(terms, steps):
    return {**json.loads(VERSION_1), "terms": terms, "steps": steps}


def in_second_form(relations):
    def convert(term):
        if term.kind == "const":
            return second_checker.read_term(str(term.value), [])
        value = tuple(term.value) if isinstance(term.value, tuple) else term.value
        return (term.kind, value, tuple(map(convert, term.args)))

    return [(convert(left), op, convert(right)) for left, op, right in relations]


def assert_checkers_agree(document):
    """On the steps, whatever the head says. Returns whether they pass."""
    try:
        theorem, _ = files.replay(document, Certificate)
    except CertificateError:
        with pytest.raises(second_checker.Rejected):
            second_checker.check(json.dumps(document))
        return False
    expected = in_second_form(theorem.conclusions), in_second_form(theorem.hypotheses)
    assert tuple(map(list, second_checker.check(json.dumps(document)))) == expected
    return True


def test_files_of_each_version_open_for_ever():
    """Never write these fixtures again: a change that breaks them needs a new version."""
    theorem = load(FIXTURES / "every-rule-v1.json")
    assert len({step.rule for step in theorem.steps()}) == 13
    assert "0 <= x^3 and x + 1/x >= 2 and y^2 > 0 and 4 = z^2" in theorem.statement
    assert theorem.statement.endswith("given x > 0, y != 0, z = 2")
    again = from_bytes(files.encode(theorem))
    assert (again.conclusions, again.hypotheses) == (theorem.conclusions, theorem.hypotheses)
    assert load(FIXTURES / "degree-v1.json").degree == 9
    steps = (theorem := load(FIXTURES / "every-rule-v2.json")).steps()
    terms = subterms(term for step in steps for term in sides(step.conclusions))
    assert ({step.rule for step in steps}, {term.kind for term in terms}) == (
        set(RULES),
        set(KINDS),
    )
    assert files.encode(theorem) == EVERY_RULE


@pytest.mark.parametrize(
    "make",
    [
        lambda: decode(EVERY_RULE),
        lambda: am_gm(["a", "b^2", "c + 1", "d"]),
        lambda: holder_lift(["x", "y - 1", "z"], 4, 4),
    ],
)
def test_the_second_checker_accepts_real_certificates(make):
    assert assert_checkers_agree(json.loads(files.encode(make())))


@settings(max_examples=8)
@given(st.randoms(use_true_random=True))
def test_the_checkers_agree_on_random_steps(source):
    for rule, premises, terms, relations in Derivation(source).grow(100).tried:
        # The kernel makes no false step, so the step is forged around it for the encoder.
        step = object.__new__(Theorem)
        vars(step).update(rule=rule, premises=premises, terms=terms, relations=relations, name="")
        vars(step).update(conclusions=(), hypotheses=())
        assert_checkers_agree({**json.loads(EVERY_RULE), **files.listing(step)})


def places(value):
    """Each (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("data", [VERSION_1, EVERY_RULE], ids=["1", "2"])
@settings(max_examples=150)
@given(source=st.randoms(use_true_random=True))
def test_an_altered_file_is_rejected_or_proves_what_it_states(data, source):
    document = json.loads(data)
    holder, key = source.choice(list(places(document)))
    odd = [None, True, -1, 1.0, 10**30, "", "1/0", "0.5", "1e3", [], {}, [[]], ["var"], {"a": 1}]
    plausible = [source.randrange(20), source.choice([*COMPARE, *RULES, "-1", "0", "mul"])]
    if source.random() < 0.2:
        del holder[key]
    else:
        holder[key] = source.choice([*plausible, source.choice(odd)])
    try:
        theorem = decode(document)
    except CertificateError:
        return
    if document["version"] == 1:
        assert theorem.statement == from_bytes(data).statement
    assert assert_checkers_agree(document)


def test_every_cut_is_rejected():
    for length in range(0, len(EVERY_RULE.rstrip()), 7):
        with pytest.raises(CertificateError, match="cut short"):
            decode(EVERY_RULE[:length])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("x + 1/x >= 2", "x + 1/x >= 3", "states the claim"),
        ('["x > 0", ', "[", "states the given"),
        ('"degree": null', '"degree": 2', "states the degree"),
        ('"degree": null,', "", "'degree' is missing"),
        ('"degree"', '"note": 1, "degree"', "'note' is missing or unknown"),
        ('"degree"', '"claim": "1 > 0", "degree"', "given twice"),
        ('"version": 1', '"version": 3', "format version 3"),
        ('"version": 1', '"version": 2', "states the claim"),
        ('"version": 1', '"version": true', "format version True"),
        ("sosproof-certificate", "other", "not a sosproof certificate"),
        ('"rule":"strict"', '"rule":"__import__"', r"step \d+: there is no rule"),
        ('"premises":[0]', '"premises":[1]', "step 1: 1 is not the number of an earlier"),
        ('"premises":[0]', '"premises":[-1]', "step 1: -1 is not the number of an earlier"),
        ('"2",', '"3",', "step 1: rewrite: the two forms are not identical"),
        ('"2",', "2.0,", r"term \d+: it is not a rational"),
    ],
)
def test_damage_is_named(old, new, complaint):
    with pytest.raises(CertificateError, match=complaint):
        decode(VERSION_1.replace(old.encode(), new.encode(), 1))


@pytest.mark.parametrize("key", ["claim", "given"])
def test_a_file_cannot_name_one_statement_and_prove_another(key):
    document = json.loads(EVERY_RULE)
    (left, op, right), *rest = document[key]
    for other in (rest, [[right, op, left], *rest], [[left, "!=", right], *rest], "x >= 0"):
        with pytest.raises(CertificateError, match=f"states the {key}"):
            decode({**document, key: other})


@pytest.mark.parametrize("data", [b"[]", b"\xff\xfe\xfd", b"[" * 100_000, b"9" * 5000])
def test_other_files_are_rejected(data):
    with pytest.raises(CertificateError):
        decode(data)


def test_layout_does_not_matter():
    text = json.dumps(json.loads(EVERY_RULE), indent=4, sort_keys=True).replace("\n", "\r\n")
    assert files.encode(decode(text.encode("utf-8-sig"))) == EVERY_RULE


def expanding(index, times=1):
    rewrite = {"rule": "rewrite", "premises": [0], "relations": [[index, ">=", 0]]}
    return [{"rule": "constant", "terms": [0]}, *[rewrite] * times]


def stating(index):
    return [{"rule": "square", "terms": [index]}]


BOMBS = {
    "added constants": (
        ["999999/999998", ["pow", 0, 9999]],
        [{"rule": "constant", "terms": [1]}, {"rule": "add", "premises": [0] * 9999}],
    ),
    "power": (["0", X, Y, Z, ["add", 1, 2, 3], ["pow", 4, 9999]], expanding(5)),
    "exponent": (["0", X, ["pow", 1, 10**18]], expanding(2)),
    "degree": ([X, *(["mul", i, i] for i in range(60))], stating(60)),
    "number": (["9", *(["pow", i, 9] for i in range(60))], stating(60)),
    "digits": (["1" * 300_000], stating(0)),
    "tiny": (["0", X, "1/999999", ["pow", 2, 9999], ["mul", 3, 1], ["pow", 4, 9999]], expanding(5)),
    "folding": (["999999/999998", ["pow", 0, 9999], ["add", *[1] * 9999]], stating(2)),
    "wide": (["0", X, ["add", *[1] * 20_000], ["mul", 0, 2]], expanding(3, 1000)),
    "tree": ([X, *(["add", i, i] for i in range(60))], stating(60)),
    "long name": ([["var", "x" * 40_000], ["add", *[0] * 40_000]], stating(1)),
    "deep": ([X, *(["add", i, 0] for i in range(10_000))], stating(10_000)),
    "bound indices": (
        [
            "0",
            ["size", "n"],
            *(["index", 1, f"i{k}"] for k in range(12)),
            *(["entry", 2 + k, 2 + (k + 1) % 12, "B"] for k in range(12)),
            ["mul", *range(14, 26)],
            *(["sum", 26 + k, 2 + k] for k in range(12)),
        ],
        expanding(38),
    ),
    "differences": (
        ["3/7", ["pow", 0, 10_000], ["pow", 1, 10], "1/11", ["pow", 3, 9]],
        [
            {"rule": "assume", "relations": [[2, ">", 4]]},
            *[{"rule": "strict", "premises": [0, 0]}] * 1000,
        ],
    ),
    "substitution": (
        [X, ["add", 0, 0, 0, 0], ["pow", 1, 9]],
        [
            *stating(0),
            *({"rule": "substitute", "premises": [i], "terms": [0, 2]} for i in range(9)),
        ],
    ),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_cannot_expand_without_bound(name):
    with pytest.raises(CertificateError, match="past the limit"):
        decode(with_body(*BOMBS[name]))


def test_padding_buys_no_memory(monkeypatch):
    monkeypatch.setattr(expansion, "MAX_HELD_WORDS", 10_000)
    powers = [["pow", 4, 20 + k] for k in range(20)]
    body = with_body(
        ["0", X, Y, Z, ["add", 1, 2, 3], *powers, ["add", *range(5, 25)]], expanding(25)
    )
    with pytest.raises(CertificateError, match="past the limit"):
        decode(json.dumps(body).encode() + b" " * 100_000)


def test_a_file_past_the_limit_is_neither_read_nor_written(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100)
    with pytest.raises(CertificateError, match="past the limit of 100 bytes"):
        load(FIXTURES / "degree-v1.json")
    with pytest.raises(CertificateError, match="past the limit of 100 bytes"):
        r.square("x").save(tmp_path / "proof.json")
    assert not list(tmp_path.iterdir())


def test_symbols_and_long_numbers_survive(tmp_path):
    x, positive, dummy = sympy.Symbol("x"), sympy.Symbol("x", positive=True), sympy.Dummy("x")
    odd = sympy.Symbol('__import__("os")\n')
    proof = r.square(x - positive * dummy + odd / sympy.Integer(7) ** 6000)
    proof.save(tmp_path / "proof.json")
    for again in (load(tmp_path / "proof.json"), pickle.loads(pickle.dumps(proof))):
        assert again.conclusions == proof.conclusions
        assert again.claim.free_symbols == {x, positive, dummy, odd}


def test_unpickling_replays_the_proof():
    data = pickle.dumps(r.rewrite(r.square("x - 1"), "x^2 + 1 >= 2*x"))
    with pytest.raises(CertificateError, match="not identical"):
        pickle.loads(data.replace(b'"2"', b'"3"'))


def test_paths_that_fail(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        load(tmp_path / "missing.json")
    for path in (tmp_path, tmp_path / "missing" / "proof.json"):
        with pytest.raises(InputError, match="Cannot write"):
            r.square("x").save(path)
