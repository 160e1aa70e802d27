"""Which names are one variable, which are letters run together, and which could be either.

`ab`, `eps` and `x2` differ only in the company that they keep, so each rule here looks at all the
names of a problem. The printer quotes any name that these rules would not read as itself.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

from sosproof.errors import InputError
from sosproof.syntax.drafts import two_readings

GREEK = {
    unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda"): letter
    for letter in "αβγδεζηθικλμνξοπρστυφχψω"
}
KEYWORDS = frozenset({"and", "or", "not", "implies", "iff", "in"})
NOT_ALGEBRAIC = frozenset({"oo", "zoo", "inf", "infinity", "nan", "eulergamma", "catalan"})
# Each is the largest real root of its polynomial, whose constant term comes first.
CONSTANTS = {"GoldenRatio": (-1, -1, 1), "TribonacciConstant": (-1, -1, -1, 1)}
# Letters that custom uses for quantities of one kind.
FAMILIES = ("abcde", "fgh", "mn", "pqr", "rst", "uvw", "wxyz")
INDEX_LETTERS = "ijkl"

_LETTER = re.compile(r"[^\W\d_₀-₉](?:_?[0-9₀-₉]+)?")
_COEFFICIENT_AND_UNKNOWN = re.compile("[abck][xyz]")
_GLUED_FUNCTION = re.compile(r"(sin|cos|tan|sqrt|exp|log|ln)([abcxyzABCα-ω])")
_SHORT_FUNCTIONS = frozenset(
    {"abs", "arg", "gcd", "lcm", "lg", "ln", "max", "sgn", "tan", "tg", "tr"}
)
FUNCTION_WORDS = _SHORT_FUNCTIONS.union(
    {"min", "sqrt", "sin", "cos", "exp", "log", "det", "floor", "sign", "norm", "var", "cov", "pr"}
)
_LONGEST_SPLIT = 60
# Cyrillic and Greek letters that are drawn as Latin ones.
_LOOK_ALIKES = str.maketrans(
    "асеорхуіјѕԁһԛԝАВСЕНІЈКМОРЅТХУοΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "aceopxyijsdhqwABCEHIJKMOPSTXYoABEZHIKMNOPTYX"
)


def stem(name: str) -> str:
    return name.rstrip("0123456789₀₁₂₃₄₅₆₇₈₉_'")


def is_greek(name: str) -> bool:
    """Whether it spells a Greek letter, as `rho`, `Delta` and `eps1` do."""
    word = stem(name).partition("_")[0].lower()
    return word in GREEK or word == "eps"


def is_word(name: str) -> bool:
    """Whether it could be a word of a sentence."""
    word = stem(name).partition("_")[0]
    return len(word) > 1 and word.isalpha() and not is_greek(name)


def one_family(letters: Collection[str]) -> bool:
    return any(set(letters) <= set(family) for family in FAMILIES)


def _place(name: str) -> tuple[str, int]:
    """The run that a name belongs to, and its place there: a, b, c or x1, x2, x3."""
    if found := re.fullmatch(r"(\D+)([0-9]{1,9})", name):
        return found[1], int(found[2])
    return ("", ord(name)) if len(name) == 1 else (name, 0)


def runs_of(names: Collection[str]) -> list[list[str]]:
    """The names, in runs of consecutive ones."""
    runs: list[list[str]] = []
    for name in sorted(names, key=_place):
        start, place = _place(name)
        if runs and _place(runs[-1][-1]) == (start, place - 1):
            runs[-1].append(name)
        else:
            runs.append([name])
    return runs


def _as_drawn(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFKC", name).translate(_LOOK_ALIKES)


def appearance(name: str) -> str:
    """Names that a reader would take for one variable have one appearance."""
    name = _as_drawn(name)
    if stem(name) in GREEK:
        name = GREEK[stem(name)] + name[len(stem(name)) :]
    return re.sub(r"(?<=\D)_(?=\d)", "", name) if "_" in name else name


def look_alikes(names: Iterable[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[appearance(name)].append(name)
    return [sorted(group) for group in groups.values() if len(group) > 1]


def _letters(name: str) -> list[str]:
    """The name as letters, each with its digits; none if it is not made so."""
    letters = _LETTER.findall(name)
    return letters if "".join(letters) == name else []


def _other_names(name: str, names: Collection[str]) -> list[str]:
    """The name as other names run together, if it can be cut so."""
    parts: dict[int, list[str]] = {0: []}
    for end in range(1, min(len(name), _LONGEST_SPLIT) + 1):
        for start in list(parts):
            if name[start:end] in names and name[start:end] != name:
                parts.setdefault(end, [*parts[start], name[start:end]])
    return parts.get(len(name), [])


def _looks_like_product(letters: list[str], names: Collection[str]) -> bool:
    plain = "".join(appearance(letter)[0] for letter in letters)
    # Few words have a digit inside, and none mixes alphabets; δx and Δt are single quantities.
    if any(len(letter) > 1 for letter in letters[:-1]):
        return True
    if len(letters) <= 3 and plain[0] not in "δΔ" and set(plain) & set(GREEK.values()):
        return True
    if plain[-1].isascii() and unicodedata.category(plain[-2]) == "Lo":
        return True
    if one_family(plain) or _COEFFICIENT_AND_UNKNOWN.fullmatch(plain):
        return True
    variables = [letter for letter in letters if letter in names and letter not in INDEX_LETTERS]
    return len(set(letters)) == len(letters) and len(variables) >= len(letters) - 1


def _check_lost_power(name: str, names: Collection[str]) -> None:
    """Pasting turns x² into x2. A real x2 has an x1 or an x0 beside it, or no x."""
    base, digit = name[:-1], name[-1]
    if digit not in "23456789" or base not in names or base[-1].isdigit():
        return
    if base + "0" not in names and base + "1" not in names:
        raise two_readings(
            f"{name} beside {base}",
            f"the power {base}^{digit}",
            f"another variable, {base}_{digit}",
        )


def factors_of(name: str, names: Collection[str], is_latex: bool = False) -> list[str]:
    """The names whose product this one is: itself, if it is one variable."""
    if name.lower() in NOT_ALGEBRAIC:
        raise InputError(f"{name!r} is not supported: a claim is about real algebraic numbers.")
    if len(name) == 1:
        return [name]
    _check_lost_power(name, names)
    if len(letters := _letters(name)) == 1:
        return [name]
    if found := _GLUED_FUNCTION.fullmatch(name):
        raise two_readings(name, f"{found[1]}({found[2]})", f'one variable, "{name}" in quotes')
    are_variables = letters and all(letter in names for letter in letters)
    parts = letters if are_variables else _other_names(name, names)
    if letters and not is_greek(name):
        if are_variables and len(set(parts)) == len(parts) and name not in _SHORT_FUNCTIONS:
            return parts
        doubtful = _looks_like_product(letters, names)
        # LaTeX sets any letters as a product, but people still type words such as `Let` in it.
        is_short = len(letters) <= 3 and not set(name) & set("eiou")
        if is_latex and (doubtful or is_short) and name not in _SHORT_FUNCTIONS:
            return letters
        parts = parts or (letters if doubtful else [])
    if parts:
        product = f"the product {'*'.join(parts)}"
        raise two_readings(name, product, f'one variable, "{name}" in quotes')
    return [name]


def check_look_alikes(written: Collection[str], names: Collection[str]) -> None:
    for group in look_alikes(names):
        if any(name in written for name in group):
            first, second = (n if n.isascii() else f"{n} ({ascii(n)[1:-1]})" for n in group[:2])
            raise InputError(
                f"{first} and {second} look alike: they may mean one variable, or two. Spell them "
                "the same, or rename one."
            )


def _is_ordinary(character: str) -> bool:
    """A digit, or a letter that cannot pass for a sign, a bracket or an exponent."""
    if character in "0123456789₀₁₂₃₄₅₆₇₈₉_":
        return True
    is_cased = unicodedata.category(character) in ("Lu", "Ll") and character not in "ΣΠℝ𝔼"
    return is_cased or unicodedata.name(character, "").startswith("CJK UNIFIED")


def _reads_as_itself(name: str, names: Collection[str]) -> bool:
    if name.lower() in KEYWORDS or name in CONSTANTS or not name or name[0].isdigit():
        return False
    if not (name.isascii() and name.isidentifier() or all(map(_is_ordinary, name))):
        return False
    try:
        return factors_of(name, names) == [name]
    except InputError:
        return False


def plain_names(names: Collection[str]) -> set[str]:
    """Those of the names that can be printed together with no quotes."""
    plain = {name for name in names if _reads_as_itself(name, names)}
    return plain - {
        name for group in look_alikes(plain) for name in group if _as_drawn(name) != name
    }
