"""The command `demo`: each layer at work on a small real job."""

import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from sosproof.cli.console import json_option, print_json, print_table, working
from sosproof.errors import RecoveryError, SolverError

CLAIM = "x^4 + y^4 + z^4 + x + 3 >= 4*x*y*z"  # too hard for the tries that come before the SDP
LEMMA, BITS = "(Σ w[i]*x[i])^2 <= (Σ w[i]) * Σ x[i]^2", "w[i]^2 = w[i]"
SOURCES, SAMPLES, LEAST_COR = 4, 100_000, 0.9
_METHODS = {"paper": "the paper's algorithm", "sos": "the default method"}

Record = dict[str, Any]


def _constructions() -> list[Record]:
    from sosproof import am_gm, holder_lift, verify

    def names(count: int) -> list[str]:
        return [f"x{i + 1}" for i in range(count)]

    made = {
        "AM-GM, n = 3": am_gm(["a", "b", "c"]),
        "AM-GM, n = 12": am_gm(names(12)),
        "Hölder lift, n = 2, d = 4, s = 3": holder_lift(["x", "y"], 4, 3),
        "Hölder lift, n = 12, d = 4, s = 16": holder_lift(names(12), 4, 16),
    }
    checked = {name: verify(certificate) for name, certificate in made.items()}
    return [
        {
            "name": name,
            "statement": each.statement,
            "steps": len(each.steps()),
            "degree": each.degree,
        }
        for name, each in checked.items()
    ]


def _show_constructions(records: list[Record]) -> None:
    click.echo(
        "1. Two classical inequalities, built from small steps that an exact kernel checks.\n"
    )
    for each in records:
        click.echo(f"   {each['name']}: checked, {each['steps']:,} steps, degree {each['degree']}")
        if len(each["statement"]) < 80:
            click.echo(f"     {each['statement']}")


def _proved(claim: str, given: str = "") -> Record:
    from sosproof import prove, verify

    with working("Proving"):
        result = prove(claim, given)
    if result.certificate is None:
        raise SolverError(f"{claim} was not proved: {result.reason}.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof.json")
        result.certificate.save(path)
        theorem = verify(path, claim, given)
        return {"statement": theorem.statement, "proof": str(theorem), "bytes": path.stat().st_size}


def _show_proof(title: str, record: Record) -> None:
    click.echo(f"\n{title}\n")
    click.echo(textwrap.indent(record["proof"], "   "))
    click.echo(f"\n   Saved it as a temporary file of {record['bytes']:,} bytes, and checked that.")
    click.echo(f"   The file proves {record['statement']}")


def _unmixing() -> Iterator[tuple[str, list[float]]]:
    from sosproof import learn_dictionary
    from sosproof.recovery import measures, models

    hidden = models.random_dictionary(SOURCES, SOURCES, 0)
    mixtures = models.photograph_gradients(SAMPLES, SOURCES, 0) @ hidden
    for method in _METHODS:
        found = learn_dictionary(mixtures, SOURCES, method=method, random_state=0)
        yield method, measures.best_cor(hidden, found.components).tolist()


def _show_unmixing(cors: dict[str, list[float]]) -> None:
    click.echo(
        f"\n4. Unmixing real signals. {SOURCES} stretches of {SAMPLES:,} gradients from"
        "\n   scikit-learn's sample photographs are mixed by a hidden matrix, which is"
        "\n   then learnt from the mixtures alone. Cor is the squared cosine between a"
        "\n   hidden column and the one recovered: 1 is perfect.\n"
    )
    rows = [(i, *(f"{cor:.4f}" for cor in row)) for i, row in enumerate(zip(*cors.values()), 1)]
    print_table(["column", *(f"Cor, {_METHODS[method]}" for method in cors)], rows, indent=3)


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """Prove four inequalities and unmix real signals.

    It needs no files and leaves none behind.

    \b
    Example:
      sosproof demo
    """
    with working("Building the proofs"):
        constructions = _constructions()
    if not as_json:
        _show_constructions(constructions)
    inequality, lemma = _proved(CLAIM), _proved(LEMMA, BITS)
    if not as_json:
        _show_proof("2. A proof found by an SDP, then rounded to exact rationals.", inequality)
        _show_proof("3. A lemma of robust statistics, in all dimensions at once.", lemma)
    with working("Unmixing"):
        cors = dict(_unmixing())
    if not as_json:
        _show_unmixing(cors)
    if (worst := min(map(min, cors.values()))) < LEAST_COR:
        raise RecoveryError(f"A column was recovered only to Cor {worst:.3f}.")
    if as_json:
        print_json(
            {"constructions": constructions, "inequality": inequality, "lemma": lemma, "cor": cors}
        )
    else:
        click.echo('\nNext, try: sosproof prove "a/b + b/a >= 2" --given "a, b > 0"')
