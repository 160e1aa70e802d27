"""Reads a printed proof as a person would, with none of the writers' code, and computes it."""

import itertools
import operator
import re
from fractions import Fraction

LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
TOKEN = re.compile(r"Σ(?:cyc|sym)(?:\{.*?\})?|[LR]HS|\[.*?\]|[0-9]+|[⁰¹²³⁴-⁹]+|[A-Za-z][0-9]*|\S")
SIGN = re.compile(r" ([≥≤≠=<>]) ")


def value(text, point, meanings=None, letters=""):
    """The value of a formula. `meanings` holds the text of LHS, RHS, [k] and Tk."""
    tokens = TOKEN.findall(text)

    def orbit(sign, point):
        listed = sign[5:-1].split(";") if "{" in sign else [",".join(letters)]
        rows = [row.split(",") for row in listed]
        n = len(rows[0])
        turns = [[(i + k) % n for i in range(n)] for k in range(n)]
        for order in turns if "cyc" in sign else itertools.permutations(range(n)):
            yield point | {row[i]: point[row[j]] for row in rows for i, j in enumerate(order)}

    def power(i, point):
        token = tokens[i]
        if token == "(":
            result, i = total(i + 1, point)
            assert tokens[i] == ")"
        elif token.isdecimal():
            result = Fraction(token)
        else:
            result = (
                point[token] if token in point else value(meanings[token], point, meanings, letters)
            )
        if tokens[i + 1 :] and tokens[i + 1][0] in "⁰¹²³⁴⁵⁶⁷⁸⁹":
            return result ** int(tokens[i + 1].translate(LOWERED)), i + 2
        return result, i + 1

    def term(i, point):
        result = Fraction(1)
        while i < len(tokens) and tokens[i] not in "+-)":
            if tokens[i][0] == "Σ":
                parts = [term(i + 1, moved) for moved in orbit(tokens[i], point)]
                return result * sum(part for part, _ in parts), parts[0][1]
            op = operator.truediv if tokens[i] == "/" else operator.mul
            factor, i = power(i + (tokens[i] in "*/"), point)
            result = op(result, factor)
            # What follows a denominator could be read as part of it.
            assert op is operator.mul or i == len(tokens) or tokens[i] in "+-)", text
        return result, i

    def total(i, point):
        result = Fraction(0)
        while i < len(tokens) and tokens[i] != ")":
            sign = -1 if tokens[i] == "-" else 1
            assert tokens[i + (tokens[i] in "+-")] not in "+-", text
            part, i = term(i + (tokens[i] in "+-"), point)
            result += sign * part
        return result, i

    result, end = total(0, point)
    assert end == len(tokens), text
    return result


def _letters(statement):
    words = re.sub(r"\b(Given|Claim|If|then|and)\b", "", statement)
    names = {token for token in TOKEN.findall(words) if re.fullmatch(r"[a-zA-SU-Z][0-9]*", token)}
    return sorted(names, key=lambda name: (name[0], int(name[1:] or 0)))


def identities(text, point):
    """For each identity in a proof: its line, and the values of its two sides at the point."""
    lines = text.replace("\n    ", " ").splitlines()
    claim = next(line for line in lines if line.startswith("Claim: "))[7:]
    statement = " ".join(line for line in lines if line.startswith(("Given: ", "Claim: ")))
    meanings, goal, letters = {}, claim, _letters(statement)
    for line in lines:
        if found := re.fullmatch(r"Let (T\d+) = (.*)\.", line):
            meanings[found[1]] = found[2]
            continue
        if found := re.fullmatch(r'(Lemma \d+)(?: \((?:".*"|[^:]*)\))?: (.*)\.', line):
            label, letters = found[1], _letters(found[2])
            goal = current = found[2].split(", then ")[-1]
        elif found := re.fullmatch(
            r"\((\d+)\) (?:If .*?, then )?(.*?)(, (since|by|us|ter|rou|pla).*|\.)", line
        ):
            label, current = found[1], goal if found[2] == "it holds" else found[2]
        else:
            if line.startswith("Proof of the claim"):
                goal, letters = claim, _letters(statement)
            label, current = "", goal
        lhs, op, rhs = SIGN.split(current)[:3]
        meanings |= {"LHS": lhs, "RHS": rhs}
        meanings[f"[{label}]"] = f"({rhs}) - ({lhs})" if op in "≤<" else f"({lhs}) - ({rhs})"
        found = re.search(r"(?:, since |^Proof[a-z ]*: (?!By|Term|Not))(.*?)(, using .*)?\.$", line)
        if found and " = " in found[1]:
            yield line, *(value(side, point, meanings, letters) for side in found[1].split(" = "))


def from_latex(formula):
    """A LaTeX formula in the notation of the text."""
    formula = re.sub(r"\\Big[lr]|\\,|\\allowbreak ", "", formula).replace(r"\cdot ", "*")
    raised = {ord(digit): chr(sign) for sign, code in LOWERED.items() for digit in chr(code)}
    formula = re.sub(r"\^\{(\d+)\}", lambda found: found[1].translate(raised), formula)
    while "frac" in formula:
        formula = re.sub(r"\\t?frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", formula)
    return formula
