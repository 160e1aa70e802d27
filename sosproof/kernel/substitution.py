"""Putting terms for variables, arrays, sizes and indices, with no index captured."""

from collections.abc import Mapping, Sequence

from sosproof.errors import CertificateError
from sosproof.kernel.expansion import Budget
from sosproof.kernel.relations import Relation, sides
from sosproof.kernel.terms import ONE, Term, is_variable, postorder, rebuild, subterms, summation

_CAPTURED = "an index would be captured; give it another name."


def renamed(terms: Sequence[Term], images: Mapping[Term, Term], budget: Budget) -> list[Term]:
    """The terms with free indices replaced, each by an index of its size or by 1."""
    for index, image in images.items():
        fits = image is ONE or (image.kind == "index" and image.args == index.args)
        if index.kind != "index" or not fits:
            raise CertificateError("an index can be replaced only by one of its size, or by 1.")

    def moved(term: Term) -> dict[Term, Term]:
        return {index: images[index] for index in term.free if index in images}

    def shadows(term: Term) -> bool:
        return term.kind == "sum" and term.args[1] in images

    nodes = postorder(terms, lambda t: t.args if moved(t) and not shadows(t) else ())
    budget.visit(nodes)
    new: dict[Term, Term] = {}
    for term in nodes:
        inner = moved(term)
        if not inner or term.kind == "index":
            new[term] = images.get(term, term)
        elif term.kind == "sum" and term.args[1] in inner.values():
            raise CertificateError(_CAPTURED)
        elif shadows(term):
            new[term] = summation(renamed(term.args[:1], inner, budget)[0], term.args[1])
        else:
            args = [new[arg] for arg in term.args]
            budget.fold(args)
            new[term] = rebuild(term.kind, term.value, args)
    return [new[term] for term in terms]


def _is_pattern(key: Term) -> bool:
    """Whether it stands for a whole array, as x[i] and B[i, j] do."""
    return key.kind == "entry" and len(key.free) == len(key.args)


def _pay_for_folding(nodes: Sequence[Term], images: Mapping[Term, Term], budget: Budget) -> None:
    """Where a number replaces a variable, each node above it may fold into a longer number."""
    bits = max((t.value.height_bits() for t in images.values() if t.kind == "const"), default=0)
    args = [arg for node in nodes for arg in node.args]
    budget.spend(sum((bits * t.degree / 64) ** 1.5 for t in (*nodes, *args)) if bits else 0)
    budget.fold(args)


def substituted(
    relations: Sequence[Relation], images: Mapping[Term, Term], budget: Budget
) -> list[Relation]:
    """The relations with each key replaced, all at once.

    A key is a variable, a size (whose image is a size), or an array at different indices, whose
    image says what each entry becomes. Any other free index of an image is a parameter.
    """
    for key, image in images.items():
        if not (is_variable(key) or _is_pattern(key) or key.kind == image.kind == "size"):
            raise CertificateError("only variables, whole arrays and sizes can be replaced.")
    arrays = {(key.value, len(key.args)): key for key in images if _is_pattern(key)}
    single = {key: image for key, image in images.items() if not key.free}
    split = {key.value for key in single if key.kind == "entry"}
    nodes = subterms(sides(relations))
    budget.visit(nodes)
    _pay_for_folding(nodes, images, budget)
    new = dict(single)
    for term in (node for node in nodes if node not in single):
        args = tuple(map(new.__getitem__, term.args))
        if term.kind == "entry" and term.free and term.value in split:
            raise CertificateError("one entry cannot be replaced where an index may reach it.")
        if term.kind == "entry" and (whole := arrays.get((term.value, len(args)))):
            (new[term],) = renamed([images[whole]], dict(zip(whole.args, args)), budget)
        else:
            new[term] = term if args == term.args else rebuild(term.kind, term.value, args)
    indices = [new[term] for term in nodes if term.kind == "index"]
    parameters = {index for key, image in images.items() for index in image.free - key.free}
    if len({*indices, *parameters}) < len(indices) + len(parameters):
        raise CertificateError(_CAPTURED)
    return [Relation(new[lhs], op, new[rhs]) for lhs, op, rhs in relations]
