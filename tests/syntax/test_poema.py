import json

import pytest

from sosproof import InputError
from sosproof.syntax.poema import read_poema
from sosproof.syntax.printing import show, show_relation


def poema(terms=((1,),), constraints=(), sense="inf", **fields):
    def part(kind, terms):
        return {"set": kind, "polynomial": {"terms": terms}}

    document = {"type": "polynomial", "variables": ["x", "y"], "objective": part(sense, terms)}
    return json.dumps({**document, "constraints": [part(*c) for c in constraints], **fields})


def test_each_form_of_term_and_set_is_read():
    terms = [[0.1, [2, 1]], [{"num": 1, "den": 3}, [4], [2]], [5]]
    sets = [(kind, [[1, [1]]]) for kind in (">=0", "<=0", "=0", [-1, 2.5])]
    objective, given, negated = read_poema(poema(terms, sets))
    assert show(objective) == "x^2*y/10 + y^4/3 + 5" and not negated
    assert [*map(show_relation, given)] == ["x >= 0", "x <= 0", "x = 0", "x >= -1", "x <= 5/2"]


@pytest.mark.parametrize(
    "text, complaint",
    [
        (poema()[:-9], "not JSON"),
        ("[]", '"type"'),
        (poema(type="moment"), "moment"),
        (poema(sense="min"), '"inf" or "sup"'),
        (poema(variables=["x", "x"]), "name of its own"),
        (poema([[1, [1], [0]]]), "no variable 0"),
        (poema([[1, [1, 1, 1]]]), "no variable 3"),
        (poema([[1, [1, 1], [1]]]), "A term is not"),
        (poema([[1, [-1]]]), "exponent"),
        (poema([[float("nan")]]), "finite"),
        (poema([["1e9999999"]]).replace('"1e9999999"', "1e9999999"), "limit"),
        (poema(constraints=[(">=0", [[1]]), ("psd", [[1]])]), "Constraint 2: The set"),
    ],
)
def test_a_bad_file_is_refused_with_its_fault(text, complaint):
    with pytest.raises(InputError, match=complaint):
        read_poema(text)
