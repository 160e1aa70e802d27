"""Σ and Π: what each runs over, and how far to the right it reaches."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from sosproof.errors import InputError
from sosproof.kernel.terms import Term, Variable, number
from sosproof.syntax.drafts import (
    Node,
    Series,
    drafts_in,
    folded,
    labels_in,
    node,
    nodes_in,
    two_readings,
)
from sosproof.syntax.names import INDEX_LETTERS
from sosproof.syntax.text.spelling import NAME, SUPERSCRIPT_DIGITS

_DIGITS = str.maketrans(SUPERSCRIPT_DIGITS, "0123456789")
_ORBIT = re.compile(r"_?[{(]?(cyc|sym)(?:lic|metric)?[{(]?([^{}()]*)[})]*")
_SCRIPTS = re.compile(r"([_^])(\{[^{}]*\}|\([^()]*\)|[^_^]+)")
_INDICES = rf"(?P<indices>{NAME}(?:,{NAME})*)"
_RANGES = [
    re.compile(rf"{_INDICES}(?:=(?P<low>[^.,]+)(?:(?:\.\.+|,…,)(?P<high>.+))?)?"),
    re.compile(rf"(?P<low>[0-9]+)(?:≤|<=){_INDICES}(?:≤|<=)(?P<high>.+)"),
    re.compile(rf"{_INDICES}(?:≤|<=)(?P<high>[A-Zdmn]|[0-9]+)"),
    re.compile(rf"{_INDICES}(?:∈|in)\[(?P<high>\w+)\]"),
]


class Orbit(NamedTuple):
    """`group` is "cyc" or "sym", and it moves each of the rows alike. They may be left unsaid."""

    fold: str
    group: str
    rows: tuple[tuple[Term, ...], ...]


class Range(NamedTuple):
    """The indices and the limits of a sum; either may be left unsaid."""

    fold: str
    indices: tuple[Variable, ...]
    limits: tuple[Node, ...] = ()


def _limit(text: str, named: Callable[[str], Term]) -> Node:
    found = re.fullmatch(rf"({NAME})?((?(1)[-+]|-?)[0-9]{{1,9}})?", text)
    if not found or not text:
        raise InputError(f"The limit {text!r:.40} is not supported. Write an integer or a symbol.")
    offset = number(int(found[2] or 0))
    return named(found[1]) + offset if found[1] else offset


def operator(text: str, named: Callable[[str], Term]) -> Orbit | Range:
    """The meaning of a Σ or a Π with its scripts. `named` gives the variable of a name."""
    fold = "add" if text[0] in "Σs" else "mul"
    scripts = re.sub(r"^(Σ|Π|sum|prod)|\s", "", text)
    if found := _ORBIT.fullmatch(scripts):
        rows = [tuple(map(named, row.split(","))) for row in found[2].split(";") if row]
        return Orbit(fold, found[1], tuple(rows))
    scripts = re.sub(
        f"[{SUPERSCRIPT_DIGITS}]+", lambda top: "^" + top[0].translate(_DIGITS), scripts
    )
    parts = {mark: script.strip("{}()") for mark, script in _SCRIPTS.findall(scripts)}
    below = parts.get("_", "")
    if not below:
        return Range(fold, ())
    if pair := re.fullmatch(rf"({NAME})(?:≠|!=)({NAME})", below):
        raise two_readings(
            text,
            f"a sum over both indices, Σ_{{{pair[1]},{pair[2]}}}",
            f"over one, with the factor (1 - KroneckerDelta({pair[1]}, {pair[2]})) in either case",
        )
    for pattern in _RANGES:
        if found := pattern.fullmatch(below):
            names, ends = found["indices"], found.groupdict()
            letters = list(names) if set(names) <= set(INDEX_LETTERS) else names.split(",")
            low, high = ends.get("low") or "1", ends["high"] or parts.get("^")
            if high or low == "1":
                limits = (_limit(low, named), _limit(high, named)) if high else ()
                return Range(fold, tuple(named(letter).value for letter in letters), limits)
    raise InputError(f"{text} is not supported. Write Σ_i, Σ_{{i=1}}^n, Σ_{{i,j}}, Σcyc or Σsym.")


def free_indices(root: Node) -> set[Variable]:
    free: dict[Node, set[Variable]] = {}
    for draft in drafts_in([root]):
        free[draft] = set().union(*(free.get(arg, ()) for arg in draft.args))
        if draft.kind in ("at", "kronecker"):
            free[draft].update(labels_in(draft.args))
        elif draft.kind == "series":
            free[draft].discard(draft.value.bound)
    return free.get(root, set())


def _check_lost_subscripts(unused: Collection[Variable], body: Node) -> None:
    """Pasting turns xᵢ into xi. A sum whose index occurs only inside names is most likely that."""
    names = [each.value.name for each in nodes_in([body]) if each.kind == "var"] if unused else []
    for i in sorted(label.name for label in unused):
        for name in names if i not in names else ():
            if found := re.fullmatch(rf"(.)(?:{re.escape(i)}|_{re.escape(i)}\w+)", name):
                raise two_readings(
                    f"{name} in a sum over {i}",
                    f"to hold the entry {found[1]}[{i}]",
                    "one number, which needs another name",
                )


def _over_indices(sign: Range, body: Node) -> Node:
    free = free_indices(body)
    indices = sign.indices or tuple(sorted(free))
    idle = [i for i in indices if i not in free and i.name not in INDEX_LETTERS]
    if not indices or (idle and not sign.limits):
        raise two_readings("A sum with no index in it", "Σcyc", "Σsym")
    if len(indices) > 1 and not sign.indices:
        first, second = (label.name for label in indices[:2])
        raise two_readings(
            f"Σ before the indices {first} and {second}",
            f"Σ_{{{first},{second}}}",
            f"a sum over one, such as Σ_{second}",
        )
    _check_lost_subscripts(set(indices) - free, body)
    for label in reversed(indices):
        body = node("series", Series(sign.fold, label), body, *sign.limits)
    return body


def product_of(factors: Sequence[tuple[bool, Node | Orbit | Range]]) -> Node:
    """A product, each of whose factors may divide.

    A Σ reaches to the end of it, or to the next Σ unless that one uses its index.
    """
    run: list[Node] = []  # the factors up to the next Σ, last first
    beyond: list[Node] = []
    for divides, factor in reversed(factors):
        if isinstance(factor, Orbit | Range):
            own = set(factor.indices) if isinstance(factor, Range) else set()
            own = own or set().union(*map(free_indices, run))
            while beyond and (not run or any(own & free_indices(each) for each in beyond)):
                run.insert(0, beyond.pop())
            if not run:
                raise InputError("A Σ or a Π has nothing after it. Put brackets around its terms.")
            body, run = folded("mul", run[::-1]), []
            whole = (
                node("orbit", factor, body)
                if isinstance(factor, Orbit)
                else _over_indices(factor, body)
            )
            beyond.append(node("inv", None, whole) if divides else whole)
        else:
            run.append(node("inv", None, factor) if divides else factor)
    return folded("mul", [*beyond, *run][::-1])


def check_reach(summands: Sequence[Node], have_sums: Sequence[bool]) -> None:
    """In Σ x[i] + y[i], the y[i] may be meant to be summed too."""
    bound: set[Variable] = set()
    for summand, has_sum in zip(summands, have_sums):
        if bound and (strays := bound & free_indices(summand)):
            i = min(strays).name
            raise two_readings(f"Σ a[{i}] + b[{i}]", f"Σ (a[{i}] + b[{i}])", f"(Σ a[{i}]) + b[{i}]")
        if has_sum:
            bound.update(each.value.bound for each in drafts_in([summand]) if each.kind == "series")
