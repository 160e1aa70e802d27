"""Guesses at intent: text that the grammar could read, but perhaps not as its writer meant.

Nearly all of it comes from one freedom, that two things side by side are a product. So a word, a
label or a second relation would become a factor. Each check raises an error with both readings.
`names` has the rules for the names themselves.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from sosproof.errors import InputError
from sosproof.kernel.terms import Term, variables_of
from sosproof.syntax.drafts import two_readings
from sosproof.syntax.names import FUNCTION_WORDS, INDEX_LETTERS, appearance, is_word, stem
from sosproof.syntax.text.spelling import NAME
from sosproof.syntax.text.tokens import ENDS, STARTS, Token, quoted

_FUNCTION_LETTERS = "fghE"
_EXPONENT_LETTERS = "kmn"
_NOTHING = Token("END", "", 0)
_SEPARATORS = frozenset({"_COMMA", "_SEP", "_SEMICOLON", "_AND", "_OR", "_IMPLIES", "_IFF"})


def _windows(tokens: Sequence[Token]) -> Iterator[tuple[Token, Token, Token, Token]]:
    """Each token with the one before it and the two after it."""
    padded = [_NOTHING, *tokens, _NOTHING, _NOTHING]
    return zip(padded, tokens, padded[2:], padded[3:])


def _starts_anew(token: Token, following: Token) -> bool:
    """Whether an operand starts here after a space, as in `Let x` and `Let -x`."""
    is_prefix = token.type == "SIGN" and not following.gap
    return bool(token.gap) and (token.type in STARTS or is_prefix)


def _past_power(tokens: Sequence[Token], place: int) -> list[Token]:
    """The three tokens after a name and its exponent, if it has one such as ², ^2 or ^{-1}."""
    following = [*tokens[place + 1 : place + 9], *[_NOTHING] * 8]
    skipped = int(following[0].type == "SUPERSCRIPT")
    if following[0].type == "POWER":
        is_bracketed = following[1].type == "OPEN"
        skipped = 2 + 2 * is_bracketed + (following[1 + is_bracketed].type == "SIGN")
    return following[skipped : skipped + 3]


def _stands_apart(tokens: Sequence[Token], place: int) -> bool:
    """Whether a name could be a word: beside an operand as in `log^2 x`, or alone by a comma."""
    before = tokens[place - 1] if place else _NOTHING
    after, beyond, _ = _past_power(tokens, place)
    is_alone = {before.type, after.type} <= {"END", "_COMMA", "_SEMICOLON"} and len(tokens) > 1
    follows = before.type in ENDS and bool(tokens[place].gap)
    return is_alone or follows or after.type in STARTS or _starts_anew(after, beyond)


def names_in_use(tokens: Sequence[Token]) -> set[str]:
    """The names that stand somewhere as no word or function would, and so are surely variables."""
    names = set()
    for place, token in enumerate(tokens):
        if token.type == "NAME" and token.text not in names and not _stands_apart(tokens, place):
            names.add(token.text)
    return names


def _check_operator(window: Sequence[Token], in_use: Collection[str]) -> None:
    """An expectation or a function that would pass for a factor or an array: E X, or Abs[x]."""
    _, token, after, inside = window
    name = token.text
    if name[0] == "𝔼" or (name == "E" and name not in in_use and after.text in ("X", "Y", "Z")):
        raise InputError(
            "An expectation needs its brackets and no subscript, as in E[X^2]. For a variable E, "
            "write a * beside it."
        )
    if after.type == "_AT" and name.lower() in FUNCTION_WORDS:
        is_position = inside.text in INDEX_LETTERS or (inside.type == "NUMBER" and name.islower())
        if not is_position:
            raise two_readings(
                f"{name}[...]",
                "a function, which takes round brackets if it is supported",
                f'an entry of an array, "{name}" in quotes',
            )


def _check_name(window: Sequence[Token], rest: Sequence[Token], in_use: Collection[str]) -> None:
    """`rest` is what follows the name and its exponent."""
    before, token, after, _ = window
    name, closer = token.text, rest[2]
    if before.type == "NUMBER" and not token.gap and re.match("_[0-9]", name):
        raise InputError(f"{before.text}{name} has an underscore inside a number. Leave it out.")
    if before.type in ("CLOSE", "SUPERSCRIPT", "NUMBER") and not token.gap and name[0] == "_":
        raise InputError(
            "A subscript is supported only on a name, or as the numeric order of a norm, before "
            "its power: x_i, or ‖x‖_4^4."
        )
    if name in in_use:
        return
    if stem(name) in _FUNCTION_LETTERS and closer.type == "CLOSE":  # as in f²(x)
        after = rest[0]
    if after.type == "OPEN" and after.text == "(" and not (is_word(name) and after.gap):
        is_letter = len(appearance(stem(name))) == 1 and stem(name) not in _FUNCTION_LETTERS
        if closer.type == "CLOSE" or not (is_letter or after.gap):
            hint = ", or write E[...] for an expectation" if name == "E" else ""
            raise InputError(
                f"The function {name} is not supported. Give its value a variable of its own, "
                f"with hypotheses that describe it{hint}; for a product, write a *."
            )
    elif is_word(name):
        raise InputError(
            f"{name!r} is ambiguous: it may be a word or a function that is not supported, or a "
            f"factor. For a factor, write a * beside {name}. Pass relations alone, with the "
            "hypotheses apart from the claim."
        )


def _check_number(window: Sequence[Token], names: Collection[str]) -> None:
    before, token, after, next_ = window
    digits = token.text
    if digits.endswith(".") and _starts_anew(after, next_):
        raise two_readings(f"'{digits}'", "a label, to be left out", f"the factor {digits[:-1]}*")
    found = re.fullmatch(r"(.*)([eE])([-+].*)", digits)
    if found and found[2] in names and found[1] != "1":
        whole, letter, power = found.groups()
        raise two_readings(digits, f"{whole}*{letter}{power}", f"{whole}*10^({power})")
    has_comma = after.type == "_COMMA" and not (after.gap or next_.gap)
    if has_comma and next_.text[:1].isdigit() and before.type not in ("POWER", "TIMES"):
        raise InputError(
            f"{digits},{next_.text} has a comma inside a number. Write decimals with a point."
        )


def _check_exponent(base: Token, rest: Sequence[Token]) -> None:
    """`rest` is what follows the ^."""
    sign = rest[0].text if rest and rest[0].type == "SIGN" else ""
    digits, after, beyond, *_ = [*rest[len(sign) :], _NOTHING, _NOTHING, _NOTHING]
    if digits.type != "NUMBER":
        return
    power = sign + digits.text
    # Nobody writes a first power, so x^1/2 is a root that lacks its brackets.
    if digits.text == "1" and after.text == "/" and beyond.text != "1":
        tail = f"/{beyond.text}"
    elif after.type == "NAME" and not after.gap and after.text in _EXPONENT_LETTERS:
        tail = after.text if base.text not in _EXPONENT_LETTERS else ""
    else:
        tail = ""
    if tail:
        x = base.text if base.type in ("NAME", "NUMBER") else "(…)"
        raise two_readings(f"{x}^{power}{tail}", f"{x}^({power}{tail})", f"({x}^{power}){tail}")


def _check_signs(window: Sequence[Token]) -> None:
    before, token, after, beyond = window
    pair = token.text + after.text
    # Programs that join terms write x+-1, but never with a space or with nothing before it.
    is_joined = before.type in ENDS and not (token.gap or beyond.gap)
    if pair in ("+-", "-+") and not (after.gap or is_joined):
        raise two_readings(pair, "either sign (write two relations, joined by 'or')", "just -")


def _check_bracket(tokens: Sequence[Token], first: int, last: int, text: str) -> None:
    opener, inside = tokens[first], last - first - 1
    before = tokens[first - 1] if first else _NOTHING
    after, beyond, *_ = [*tokens[last + 1 : last + 3], _NOTHING, _NOTHING]
    if before.type == "POWER" or opener.text not in "([{":
        return
    shown = text[opener.start : tokens[last].start + 1]
    leads = before is _NOTHING and _starts_anew(after, beyond)
    trails = before.type in ENDS and opener.gap and (after is _NOTHING or after.type in _SEPARATORS)
    if (leads or trails) and inside <= 2 and re.fullmatch(r"[\w.']+", shown[1:-1].strip()):
        raise two_readings(shown, "a label, to be left out", f"a factor, *{shown[1:-1]}")
    if before.type == "NUMBER" and "." in before.text and not opener.gap and shown[1:-1].isdigit():
        raise two_readings(
            before.text + shown, "a repeating decimal (write a fraction)", "a product (write a *)"
        )
    if opener.text == "(":
        return
    # Square brackets and braces group only where a group is needed.
    binds_before = before.type in {*ENDS, "TIMES", "BIG"} or before.text == "-"
    binds_after = after.type in {*STARTS, "TIMES", "POWER", "SUPERSCRIPT"}
    if not ((binds_before or binds_after) and re.search(r".[-+(]|\(", shown[1:-1])):
        other = "the integer part" if opener.text == "[" else "the fractional part"
        raise two_readings(
            quoted(shown), f"{other}, which is not supported", f"({shown[1:-1]:.60})"
        )


def _check_chain(tokens: Sequence[Token], text: str, is_latex: bool) -> None:
    """Between two comparisons, a space could end the first relation."""
    compared, space = False, None
    for before, token, after, _ in _windows(tokens):
        if token.type in _SEPARATORS:
            compared, space = False, None
        elif token.type == "COMPARISON":
            if space:
                raise InputError(
                    f"{quoted(text)} may be two relations run together. Separate them with ';' "
                    f"before {text[space.start : space.start + 8]!r}, or write a * there."
                )
            compared = True
        elif compared and before.type in ENDS and _starts_anew(token, after):
            # LaTeX ignores spaces, so there only the factors 0 and 1 are odd.
            is_usual = (is_latex and before.text not in ("0", "1")) or token.type in ("BIG", "SIGN")
            space = token if "\n" in token.gap or not is_usual else space


def _check_bars(tokens: Sequence[Token]) -> None:
    """In |a|b|c| the second bar may close or open."""
    reopens = False
    for before, token in pairwise(tokens):
        if before.text == "|" and token.type in ("NAME", "NUMBER") and not token.gap:
            reopens = True
        elif token.type == "COMPARISON":
            reopens = False
        elif reopens and token.text == "abs" and before.type in ENDS and not token.gap:
            raise two_readings("|a|b|c|", "abs(a)*b*abs(c)", "abs(a*abs(b)*c)")


def check_tokens(
    tokens: Sequence[Token],
    text: str,
    is_latex: bool,
    names: Collection[str],
    in_use: Collection[str],
) -> None:
    """`names` are those of the whole problem, and `in_use` are surely variables."""
    opened: list[int] = []
    for k, window in enumerate(_windows(tokens)):
        kind = window[1].type
        if kind == "NAME":
            _check_operator(window, in_use)
            _check_name(window, _past_power(tokens, k), in_use)
        elif kind == "NUMBER":
            _check_number(window, names)
        elif kind == "POWER":
            _check_exponent(window[0], tokens[k + 1 : k + 5])
        elif kind == "SIGN":
            _check_signs(window)
        elif kind in ("OPEN", "CALL", "_AT"):
            opened.append(k)
        elif kind == "CLOSE" and tokens[first := opened.pop()].type == "OPEN":
            _check_bracket(tokens, first, k, text)
    _check_chain(tokens, text, is_latex)
    if "|" in text:
        _check_bars(tokens)


def check_vectors(tokens: Sequence[Token], vectors: Collection[str]) -> None:
    """A letter that is set as a vector must not be read as a number."""
    opened: list[bool] = []  # for each open bracket, whether it takes vectors
    for _, token, after, _ in _windows(tokens) if vectors else ():
        if token.type in ("OPEN", "CALL", "_AT"):
            opened.append(token.text in ("norm", "inner product"))
        elif token.type == "CLOSE":
            opened.pop()
        elif token.type in ("NAME", "MONOMIAL") and after.type != "_AT" and not any(opened):
            for name in re.findall(NAME, token.text):
                if stem(name) in vectors:
                    raise InputError(
                        f"{name} is set as a vector, but stands where a number does. Write "
                        r"\langle x, y \rangle for a dot product, and \|x\| for a length."
                    )


def check_pi(stated: Iterable[Term], assumed: Iterable[Term], written: Collection[str]) -> None:
    """π is not algebraic. As a variable it means the number only if hypotheses bound it."""
    if names := {"pi", "π"}.intersection(written):
        for term in set(variables_of(stated)) - set(variables_of(assumed)):
            if term.kind == "var" and (name := term.value.name) in names:
                raise InputError(
                    f"{name} may mean the number, or any variable. Bound it in a hypothesis, "
                    f"such as '3.14159 < {name} < 3.1416', or rename it."
                )


def check_arrays(
    variables: Iterable[Term], arrays: Collection[str], written: Collection[str]
) -> None:
    """Beside an array x, a variable x or x1 is most likely meant to be part of it."""
    for term in variables:
        name = term.value.name
        if term.kind == "var" and name in written and {name, stem(name)} & {*arrays}:
            raise two_readings(
                f"{name} beside the array {stem(name)}",
                f"an entry such as {stem(name)}[1] or {stem(name)}[i]",
                "a number of its own, which needs another name",
            )
