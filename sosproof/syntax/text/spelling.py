"""One spelling for what is typed or pasted in many: scripts, subscripted entries, bare roots."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from functools import partial

from sosproof.syntax.drafts import two_readings
from sosproof.syntax.names import INDEX_LETTERS, is_word

SUPERSCRIPT_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_NOT_IN_NAMES = SUPERSCRIPT_DIGITS + "¼-¾⅐-⅞ΣΠ"
NAME = rf"[^\W\d₀-₉{_NOT_IN_NAMES}][^\W{_NOT_IN_NAMES}]*"
QUOTED = r'"(?:[^"\\]|\\.)*"'

_SIGNS = str.maketrans(
    {
        **dict.fromkeys("−–‐‑‒", "-"),
        **dict.fromkeys("·⋅∙×∗\u2062", "*"),
        **dict.fromkeys("÷⁄∕", "/"),
        **dict.fromkeys("⩾≧", "≥"),
        **dict.fromkeys("⩽≦", "≤"),
        **dict.fromkeys("\u200b\u2060\u2061\ufeff", ""),
        **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full width
        **dict(zip("ˆ∑∏∥∣〈〉\u2329\u232a", "^ΣΠ‖|⟨⟩⟨⟩")),
    }
)
_IN = r"(?:∈|\bin\b)\s*"
_SETS = {
    _IN + r"ℝ(?:\^\+|\^\{\s*\+\s*\}|_\{\s*>\s*0\s*\})": "> 0",
    _IN + r"ℝ_\{\s*(?:>=|≥)\s*0\s*\}": ">= 0",
    _IN + r"\(([^,()]+),\s*\+?\s*∞\s*\)": r"> \1",
    _IN + r"\[([^,()]+),\s*\+?\s*∞\s*\)": r">= \1",
    r"\{\s*±\s*1\s*\}": "{-1, 1}",
}
_RAISED = re.compile(f"[{SUPERSCRIPT_DIGITS}⁺⁻⁽⁾ⁱⁿʰ-ʸˠ-ˤᴬ-ᵡᶛ-ᶿªº]+")
_LOWERED = re.compile("[₀-₎ₐ-ₜᵢ-ᵪⱼ]+")
_VULGAR = re.compile(r"(?<![0-9])(?<![0-9]\s)[¼-¾⅐-⅞]")
_POWER = rf"(?:\^[0-9]+|\^\{{[0-9]+\}}|[{SUPERSCRIPT_DIGITS}]+)"
_OPERAND = rf"{NAME}(?:(?<=_)\{{[^{{}}]*\}})?(?:\[[^][]*\])?"
_BARE_ROOT = re.compile(
    rf"(√|∛|∜|(?<![^\W\d])(?:sqrt|cbrt)(?=[\s0-9]))\s*([0-9]+(?:\.[0-9]+)?|{_OPERAND})(?=(.?))"
)
_RAISED_ORDER = re.compile(r"(?<![\w.)\]}|‖⟩⟯])([0-9.]*)([³⁴-⁹])√")
_RAISED_LABEL = re.compile(r"\^\{\s*\(\s*(\w+)\s*\)\s*\}")
_BARE_ANGLE = re.compile(
    rf"(?<![^\W\d])((?:sin|cos){_POWER}?)(?:\s+|(?<![a-z])|(?=[0-9α-ω]))"
    rf"([0-9]*\s*[α-ω]|[0-9]*\s*{_OPERAND})(?=\s*(.{{0,3}}))"
)
_AFTER_ANGLE = ("sin", "cos", "and", "or ", "imp")  # how a word that ends the angle starts
_UPPER_LIMIT = re.compile(r"(?:≤|<=|\.\.)\s*\w+\s*$")
_SUBSCRIPTED = re.compile(
    rf"(?<![^\W\d{_NOT_IN_NAMES}])((?:[^\W\d_₀-₉{_NOT_IN_NAMES}])+[0-9]*)"
    rf"(?:_\{{([^{{}}]*)\}}|_([^\W_{_NOT_IN_NAMES}]+)(?![_a-zA-Z0-9])|([₀-₉]+))"
)
_RUN_OF_ENTRIES = re.compile(  # as in x_iy_i
    rf"(?<![^\W\d{_NOT_IN_NAMES}])(?:[^\W\d_{_NOT_IN_NAMES}]_[a-z]){{2,}}(?![_a-zA-Z0-9])"
)
_SUM_INDICES = re.compile(r"(?:Σ|Π|\bsum|\bprod)_(?:\{([^{}]*)\}|([^\W\d]))")


def _plain_script(script: str) -> str:
    return unicodedata.normalize("NFKC", script).replace("−", "-")


def _raised(found: re.Match[str]) -> str:
    return found[0] if found[0].isdigit() else f"^{{{_plain_script(found[0])}}}"


def _lowered(found: re.Match[str]) -> str:
    return found[0] if found[0].isdigit() else f"_{{{_plain_script(found[0])}}}"


def _root(found: re.Match[str]) -> str:
    sign, base, after = found.groups()
    sign += " " * sign.isalpha()
    goes_on = after.isalnum() or after == "^" or (after == "(" and not base[0].isdigit())
    if goes_on or is_word(base):
        rest = re.match(r"[\w^]*|\(", found.string[found.end() :])[0] or "…"  # type: ignore[index]
        first, others = (base, rest) if goes_on else (base[0], base[1:])
        raise two_readings(
            sign + first + others, f"{sign}({first}{others})", f"{sign}({first}){others}"
        )
    return f"{found[1]}({base})"


def _ordered_root(found: re.Match[str]) -> str:
    """³√x is a cube root where the ³ has no base, and 3³√x may be one."""
    factor, order = found.groups()
    sign = {"³": "∛", "⁴": "∜"}.get(order)
    if factor:
        root = sign or f"*root(…, {_plain_script(order)})"
        raise two_readings(found[0], factor + root, f"{factor}{order}*√")
    return sign or found[0]


def _angle(found: re.Match[str]) -> str:
    function, angle, after = found.groups()
    if angle in ("frac", "sqrt") or (re.match(r"[\w^/(]", after) and after not in _AFTER_ANGLE):
        shown = f"{function} {angle} {after}…"
        raise two_readings(shown, f"{function}({angle} …)", f"{function}({angle}) …")
    return f"{function}({angle})"


def _outside_quotes(change: Callable[[str], str], text: str) -> str:
    parts = re.split(f"({QUOTED})", text)
    return "".join(part if k % 2 else change(part) for k, part in enumerate(parts))


def respelled(text: str) -> str:
    """The text with plain signs and scripts, and brackets around each function's argument."""
    text = _outside_quotes(_respelled, text).rstrip()
    return text if text.endswith("..") else text.rstrip(".,;")


def _respelled(text: str) -> str:
    if not text.isascii():
        text = _LOWERED.sub(_lowered, _RAISED.sub(_raised, text.translate(_SIGNS)))
        text = _VULGAR.sub(lambda found: f"({_plain_script(found[0]).replace('⁄', '/')})", text)
        if re.search(r"ℝ_\{?\s*\+", text):
            raise two_readings("ℝ_+", "> 0", ">= 0")
        for pattern, plain in _SETS.items():
            text = re.sub(pattern, plain, text)
        text = _RAISED_ORDER.sub(_ordered_root, text) if "√" in text else text
    if found := _RAISED_LABEL.search(text):
        label = found[1]
        raise two_readings(found[0], f"the power ^{label}", f"a label, to be written _{label}")
    if re.search("[√∛∜]|sqrt|cbrt", text):
        text = _BARE_ROOT.sub(_root, text)
    if "sin" in text or "cos" in text:
        text = _BARE_ANGLE.sub(_angle, text)
    return text


def _index_letters(texts: Sequence[str], known: Collection[str]) -> set[str]:
    letters = set(known)
    for text in texts:
        for braced, single in _SUM_INDICES.findall(text):
            letters.update(re.findall(r"\b[^\W\d]\b", _UPPER_LIMIT.sub("", braced or single)))
        letters.update(re.findall(r",\s*\(\s*([^\W\d])\s*,", text) if "Sum" in text else ())
        if re.search(r"Σ(?!_?\{?\s*(cyc|sym))|‖|\|\||⟨|\w\[|_\{[i-l]+\}", text):
            letters.update(INDEX_LETTERS)
    return letters


def with_entries(
    texts: Sequence[str], indices: Collection[str], arrays: Collection[str]
) -> list[str]:
    """The texts with x[i] for x_i. A name is an array if an index is its subscript anywhere.

    Then x_1 is x[1] too, and otherwise a name. `indices` and `arrays` are those already known.
    """
    if not any(re.search("[_₀-₉]", text) for text in texts):
        return list(texts)
    letters = _index_letters([re.sub(QUOTED, " ", text) for text in texts], indices)

    def apart(found: re.Match[str]) -> str:
        is_product = set(found[0][2::3]) <= letters
        return re.sub("_(.)", r"_{\1}", found[0]) if is_product else found[0]

    texts = [_outside_quotes(partial(_RUN_OF_ENTRIES.sub, apart), text) for text in texts]
    unquoted, arrays = [re.sub(QUOTED, " ", text) for text in texts], set(arrays)

    def parts(found: re.Match[str]) -> tuple[str, str]:
        return found[1], _plain_script(found[2] or found[3] or found[4] or "").replace(" ", "")

    for text in unquoted:
        arrays.update(re.findall(rf"({NAME})\[", text) if "[" in text else ())
        for name, script in map(parts, _SUBSCRIPTED.finditer(text)):
            used = set(filter(str.isalpha, script))
            if (used and used <= letters and name not in ("sum", "prod")) or "," in script:
                arrays.add(name)

    def written(found: re.Match[str]) -> str:
        name, script = parts(found)
        is_label = len(script) > 1 and script.isalpha() and not set(script) <= letters
        if name in arrays and not is_label:
            positions = ", ".join(script) if script.isalpha() else script
            is_delta = name in ("δ", "delta") and positions.count(",") == 1
            return f" KroneckerDelta({positions})" if is_delta else f"{name}[{positions}]"
        if found[2] is None or name in ("sum", "prod") or not script.isalnum():
            return found[0]
        return f"{name}_{script}" + " " * found.string[found.end() : found.end() + 1].isalpha()

    return [_outside_quotes(partial(_SUBSCRIPTED.sub, written), text) for text in texts]
