"""The commands `decompose` and `learn`."""

import itertools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from sosproof.cli.console import UNKNOWN, json_option, note, print_json, print_table, working
from sosproof.cli.paths import check_output
from sosproof.cli.sources import reading
from sosproof.errors import InputError

_PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_FILE = click.Path(path_type=Path, dir_okay=False)


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        click.option("--select", metavar="NAME", help="The array or sheet, if FILE has several."),
        click.option(
            "--seed", type=click.IntRange(0), default=0, metavar="N", help="Random seed. [0]"
        ),
        click.option("--plot", type=_FILE, help="Draw the result: .png, .pdf or .svg."),
        click.option(
            "-o",
            "--output",
            type=_FILE,
            required=True,
            metavar="OUT",
            help="The result: .csv, .tsv, .npy, .npz or .mat.",
        ),
        click.argument("file", type=click.Path(path_type=Path, dir_okay=False, exists=True)),
    ):
        command = option(command)
    return command


def _print_rows(header: list[str], figures: Iterable[str], reliable: Iterable[bool]) -> None:
    verdicts = ("yes" if each else "no" for each in reliable)
    print_table([*header, "reliable"], zip(itertools.count(1), figures, verdicts))


def _check_outputs(file: Path, output: Path, plot: Path | None) -> None:
    from sosproof.cli.arrays import OUTPUT_SUFFIXES

    check_output(output, [file], OUTPUT_SUFFIXES)
    check_output(plot, [file, output], _PLOT_SUFFIXES)


@click.command()
@click.option("--rank", type=click.IntRange(1), metavar="M", help="Components. [estimated]")
@click.option("--max-rank", type=click.IntRange(1), metavar="M", help="At most so many components.")
@click.option(
    "--method",
    type=click.Choice(["sos", "paper"]),
    default="sos",
    help="The tuned pipeline, or the paper's loop as printed. [sos]",
)
@click.option("--noise", type=float, metavar="TAU", help="The spectral norm of the noise.")
@click.option(
    "--certify",
    is_flag=True,
    help="Prove exactly how near the answer is, and how high the tensor is away from it.",
)
@_shared_options
def decompose(
    file: Path,
    output: Path,
    rank: int | None,
    max_rank: int | None,
    method: str,
    noise: float | None,
    certify: bool,
    plot: Path | None,
    seed: int,
    select: str | None,
    as_json: bool,
) -> None:
    """Decompose a symmetric tensor.

    FILE is .npy, .npz or .mat. OUT gets one unit component a row. The weights are printed, and
    are also stored if OUT is .npz or .mat.

    \b
    Examples:
      sosproof decompose tensor.npy -o components.csv
      sosproof decompose tensor.mat --rank 6 -o parts.npz --plot parts.png
    """
    from sosproof.cli.arrays import read_array, write_arrays

    _check_outputs(file, output, plot)
    with working("Decomposing"):
        with reading(file):
            tensor = read_array(file, select)
        from sosproof import decompose as run

        result = run(tensor, rank, max_rank=max_rank, method=method, noise=noise, random_state=seed)
        tau = result.certify().tau if certify else None
        ceiling = _ceiling(result) if certify else None
    write_arrays(output, result.components, weights=result.weights, reliable=result.reliable)
    if plot:
        from sosproof.cli.plots import plot_components

        plot_components(plot, result.components, result.weights, result.residual)
    if as_json:
        return print_json(
            {
                "status": "done",
                "output": str(output),
                "rank": len(result.weights),
                "weights": result.weights.tolist(),
                "components": result.components.tolist(),
                "reliable": result.reliable.tolist(),
                "residual": float(result.residual),
                "tau": None if tau is None else str(tau),
                "ceiling": ceiling and str(ceiling.value),
                "conclusive": ceiling and ceiling.conclusive,
            }
        )
    _print_rows(["component", "weight"], map("{:.10g}".format, result.weights), result.reliable)
    click.echo(f"Relative residual: {result.residual:.3g}")
    if tau is not None:
        click.echo(f"Proved: on the unit sphere the two forms differ by at most {tau}.")
    if ceiling:
        click.echo(ceiling)
    click.echo(f"Wrote {len(result.weights)} components, one a row, to {output}")
    return None


def _ceiling(result: Any, **options: Any) -> Any:
    """The ceiling, or None past its limits, which the result itself does not share."""
    try:
        return result.ceiling(**options)
    except InputError as error:
        note(f"No ceiling. {error}")
        return None


def _read_samples(file: Path, transpose: bool, **said: Any) -> tuple[Any, list[str]]:
    """The samples, and the names of their features if the file has them."""
    from sosproof.cli.arrays import READERS, read_array
    from sosproof.cli.layout import Options
    from sosproof.cli.tables import Table, read_table

    options = Options(**said)
    with working(f"Reading {file}"), reading(file):
        if file.suffix.lower() not in READERS:
            table = read_table(file, options)
        elif options == Options(select=options.select):
            table = Table(read_array(file, options.select), [], [], [])
        else:
            raise InputError("It is an array, but --skip, --columns and --decimal are for tables.")
    samples = table.values.T if transpose else table.values
    if samples.ndim != 2:
        raise InputError(f"{file} has shape {samples.shape}, but samples make a matrix.")
    count, features = samples.shape
    note("; ".join([f"Read {count} samples of {features} features", *table.notes]) + ".")
    if count < features:
        note("There are fewer samples than features. If samples are columns, pass --transpose.")
    return samples, table.row_labels if transpose else table.column_names


def _encode(samples: Any, atoms: Any, method: str, seed: int, tolerance: float | None) -> Any:
    """The codes, and the offset: samples are about `codes @ atoms + offset`."""
    import numpy as np

    from sosproof.recovery.dictionary.coder import fit_coder
    from sosproof.recovery.dictionary.samples import Samples
    from sosproof.recovery.erspud.codes import ExactCoder

    if method == "erspud":
        rows = Samples(samples).whole()
        return ExactCoder(rows, atoms, tolerance).encode(rows), np.zeros(rows.shape[1])
    coder = fit_coder(samples, atoms, np.random.default_rng(seed))
    return coder.encode(samples), coder.offset


@click.command()
@click.option("--atoms", type=click.IntRange(1), metavar="M", help="Atoms. [estimated]")
@click.option(
    "--method",
    type=click.Choice(["sos", "paper", "erspud"]),
    default="sos",
    help="The tuned pipeline, the paper's loop, or ER-SpUD for exactly sparse codes. [sos]",
)
@click.option("--certify", is_flag=True, help="Prove that a square dictionary lacks no source.")
@_shared_options
@click.option("--codes", type=_FILE, help="Write each sample's codes, in a format as for OUT.")
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    metavar="T",
    help="For erspud: how far an entry may be off. [read off the digits]",
)
@click.option("--transpose", is_flag=True, help="FILE has one sample a column.")
@click.option("--skip", type=click.IntRange(0), metavar="N", help="The samples start after row N.")
@click.option("--columns", metavar="LIST", help="The columns to use, such as 2-9 or x,y,z.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
def learn(
    file: Path,
    output: Path,
    atoms: int | None,
    method: str,
    certify: bool,
    plot: Path | None,
    seed: int,
    codes: Path | None,
    tolerance: float | None,
    transpose: bool,
    as_json: bool,
    **said: Any,
) -> None:
    """Learn a dictionary from samples.

    FILE has one sample a row: a text table (CSV, TSV or spaces; also .gz), .xlsx, .npy, .npz or
    .mat. Titles, headers, index columns and decimal commas are recognised. OUT gets one unit atom
    a row, under the names of the columns.

    \b
    Examples:
      sosproof learn samples.csv -o atoms.csv
      sosproof learn mixed.csv.gz -o atoms.csv --codes sources.csv
      sosproof learn samples.mat --transpose --atoms 12 -o atoms.npy
    """
    from sosproof.cli.arrays import OUTPUT_SUFFIXES, write_arrays

    _check_outputs(file, output, plot)
    check_output(codes, [file, output, plot], OUTPUT_SUFFIXES)
    if tolerance is not None and method != "erspud":
        raise click.UsageError("--tolerance is for --method erspud.")
    options = {} if tolerance is None else {"tolerance": tolerance}
    samples, names = _read_samples(file, transpose, **said)
    count, features = samples.shape
    with working("Learning"):
        from sosproof import learn_dictionary

        result = learn_dictionary(samples, atoms, method=method, random_state=seed, **options)
        above = _ceiling(result, sign=1) if certify else None
        below = above and _ceiling(result, sign=-1)
    write_arrays(output, result.components, names, reliable=result.reliable, errors=result.errors)
    if codes:
        with working("Coding"):
            matrix, offset = _encode(samples, result.components, method, seed, tolerance)
        titles = [f"atom{i + 1}" for i in range(matrix.shape[1]) if names]
        write_arrays(codes, matrix, titles, key="codes", offset=offset)
        if offset.any():
            note("The codes are of the samples less an offset, which .npz and .mat also store.")
    if plot:
        from sosproof.cli.plots import plot_atoms

        plot_atoms(plot, result.components, result.errors, result.reliable)
    found, reliable = len(result.components), int(result.reliable.sum())
    if as_json:
        print_json(
            {
                "status": "done" if reliable else "failed",
                "output": str(output),
                "samples": count,
                "features": features,
                "names": names or None,
                "atoms": found,
                "reliable": result.reliable.tolist(),
                "errors": result.errors.tolist(),
                "components": result.components.tolist(),
                "ceiling": above and str(above.value),
                "negative_ceiling": below and str(below.value),
                "conclusive": above and below and above.conclusive and below.conclusive,
            }
        )
    else:
        errors = map("{:.1e}".format, result.errors)
        _print_rows(["atom", "estimated 1 - Cor"], errors, result.reliable)
        if above:
            click.echo(f"The whitened kurtosis. {above}\nMinus that kurtosis. {below}")
        click.echo(f"Wrote {found} atoms, one a row, to {output}; {reliable} are reliable.")
    if not reliable:
        note("The data support none of the atoms: they may be too few, or not sparse mixtures.")
        sys.exit(UNKNOWN)
