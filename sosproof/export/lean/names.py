"""Outside text in a Lean file: it may name a theorem or a variable, or sit in a comment."""

import json
import re
from importlib import resources

from sosproof.errors import InputError

LIBRARY = resources.files(__package__).joinpath("library")
_KEYWORDS = frozenset(LIBRARY.joinpath("keywords.txt").read_text(encoding="utf-8").split())
# λ, Π and Σ are no letters to Lean.
_BARE = re.compile(r"[A-Za-zα-κμ-ω][A-Za-zα-κμ-ω0-9_']*")
# Tools audit a file by searching it for these words, so no symbol brings one in.
_AUDITED = re.compile(r"sorry|axiom|native_decide|admit|unsafe|mathlib|import", re.IGNORECASE)
# What a theorem's own text speaks of, and a name of the user's would hide.
_NAMESPACES = re.compile(
    r"Nat|Lean|Std|Eq|Field|OrderedRing|OrderedAdd|AddCommGroup|Preorder|_root_"
)
_LOCALS = re.compile(
    r"R|sum|sqrt|root[0-9]+|abs|max|min|sin|cos|positive|add_(nonneg|pos|zero)|mul_(zero|null)"
)
_MAX_QUOTED = 200
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def indexed(letter: str, index: int) -> str:
    """A name of our own. No symbol keeps such a name, since it is no Python identifier."""
    return letter + str(index).translate(_SUBSCRIPTS)


def quoted(text: str) -> str:
    """The text as a JSON string on one line, which opens or closes no comment."""
    string = json.dumps(text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "...")
    # Only the last letter is escaped: the first may be the n of \n.
    string = _AUDITED.sub(lambda found: found[0][:-1] + f"\\u{ord(found[0][-1]):04x}", string)
    return re.sub(r"/(?=-)|(?<=-)/", r"\\u002f", string)


def _identifier(name: str) -> str:
    return name if _BARE.fullmatch(name) and name not in _KEYWORDS else f"«{name}»"


def symbol_name(name: str) -> str | None:
    """The identifier for a symbol, if it can keep its name."""
    usable = name.isidentifier() and name.isprintable() and name[0].isalpha()
    reserved = _AUDITED.search(name) or _NAMESPACES.fullmatch(name) or _LOCALS.fullmatch(name)
    return _identifier(name) if usable and not reserved else None


def theorem_name(name: object) -> str:
    """The identifier for a theorem. Dots separate namespaces."""
    if not isinstance(name, str):
        raise InputError(f"A theorem's name must be text, not {type(name).__name__}.")
    parts = name.split(".")
    if not (all(map(str.strip, parts)) and name.isprintable()) or {"«", "»"} & set(name):
        raise InputError(
            f"{quoted(name)} cannot name a Lean theorem. Use printable text without « or », "
            "and dots only between its parts."
        )
    if _NAMESPACES.fullmatch(parts[0]):
        raise InputError(f"{quoted(name)} cannot name a Lean theorem: Lean uses {parts[0]} itself.")
    return ".".join(map(_identifier, parts))
