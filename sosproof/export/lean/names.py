"""Outside text in a Lean file: it may name a variable or sit in a comment, and nothing else."""

import json
import re
from collections.abc import Sequence

from sosproof.kernel.terms import Term

# No keyword is one letter and digits, except λ, Π and Σ.
_BARE = re.compile(r"[A-Za-zα-κμ-ω](_?[0-9]+)?")
# Tools audit a file by searching it for these words, so no name brings one in.
_AUDITED = re.compile(r"sorry|axiom|native_decide|admit|unsafe|mathlib|import", re.IGNORECASE)
_TAKEN = {"R", "Proof", "Term"}
_MAX_QUOTED = 200
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def indexed(letter: str, index: int) -> str:
    """A name of our own. No variable keeps such a name, since it is no Python identifier."""
    return letter + str(index).translate(_SUBSCRIPTS)


def quoted(text: str) -> str:
    """The text as a JSON string on one line, which opens or closes no comment."""
    string = json.dumps(text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "...")
    # Only the last letter is escaped: the first may be the n of \n.
    string = _AUDITED.sub(lambda found: found[0][:-1] + f"\\u{ord(found[0][-1]):04x}", string)
    return re.sub(r"/(?=-)|(?<=-)/", r"\\u002f", string)


def variable_names(variables: Sequence[Term]) -> tuple[dict[Term, str], list[str]]:
    """A different identifier for each variable, and a comment on each that had to be renamed."""
    names, taken = {}, set(_TAKEN)
    comments: list[str] = []
    for x in variables:
        name = x.value.name
        usable = name.isidentifier() and name.isprintable() and name[0].isalpha()
        if usable and name not in taken and not _AUDITED.search(name):
            names[x] = name if _BARE.fullmatch(name) else f"«{name}»"
            taken.add(name)
        else:
            names[x] = indexed("x", len(comments) + 1)
            comments.append(f"-- {names[x]} is the symbol {quoted(name)}.")
    return names, comments
