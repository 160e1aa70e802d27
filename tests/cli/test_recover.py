import json
import os
from fractions import Fraction
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from sosproof.recovery import models
from sosproof.recovery.measures import best_cor
from sosproof.sdp import backends

READ = {
    "out.csv": lambda path: np.loadtxt(path, delimiter=","),
    "out.tsv": np.loadtxt,
    "out.NPY": np.load,
    "out.npz": lambda path: np.load(path)["components"],
    "out.mat": lambda path: scipy.io.loadmat(path)["components"],
}


def test_every_format_gives_the_same_dictionary(run, samples, atoms):
    np.save("y.npy", samples)
    scipy.io.savemat("y.mat", {"Y": samples.T})
    pd.DataFrame(samples).to_csv("y.csv", sep=";", decimal=",")
    pd.DataFrame(samples).to_excel("y.xlsx")
    np.savetxt("y.dat", samples)
    inputs = [["y.npy"], ["y.mat", "--transpose"], ["y.csv"], ["y.xlsx"], ["y.dat"]]
    found = []
    for args, (output, read) in zip(inputs, READ.items()):
        result = run("learn", *args, "-o", output, "--json")
        assert (result.exit_code, "Read 600 samples of 3 features" in result.stderr) == (0, True)
        found.append(read(output))
        assert json.loads(result.stdout)["components"] == found[-1].tolist()
        np.testing.assert_allclose(found[-1], found[0], atol=1e-9)
    assert best_cor(atoms, found[0]).min() > 0.99


def test_erspud_and_a_plot(run, atoms):
    np.save("y.npy", models.bernoulli_gaussian(200, 3, 0.3, 0) @ atoms)
    result = run("learn", "y.npy", "--method", "erspud", "-o", "out.npy", "--plot", "plot.png")
    assert "3 are reliable" in result.stdout
    assert best_cor(atoms, np.load("out.npy")).min() > 1 - 1e-12
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def test_noise_is_a_failure(run):
    np.save("y.npy", np.random.default_rng(0).standard_normal((500, 3)))
    for method in ("erspud", "sos"):
        result = run("learn", "y.npy", "--method", method, "-o", f"{method}.npy", "--json")
        assert (result.exit_code, json.loads(result.stdout)["status"]) == (3, "failed")
    assert not os.path.exists("erspud.npy")


def test_decompose(run, atoms):
    np.savez("t.npz", T=models.noisy_tensor(atoms, weights=[3, -2, 1]))
    result = run("decompose", "t.npz", "-o", "out.npz", "--plot", "plot.svg", "--certify", "--json")
    record, saved = json.loads(result.stdout), np.load("out.npz")
    np.testing.assert_allclose(saved["weights"], [3, -2, 1])
    assert record["weights"] == saved["weights"].tolist()
    assert best_cor(atoms, saved["components"]).min() > 1 - 1e-9
    assert 0 <= Fraction(record["tau"]) < 1e-6
    assert "<svg" in Path("plot.svg").read_text()
    assert Fraction(record["ceiling"]) > 0 and record["conclusive"] is False
    assert "Wrote 2 components" in run("decompose", "t.npz", "--rank", 2, "-o", "out.csv").stdout


def test_decompose_words_the_ceiling_and_takes_odd_orders(run):
    for order in (3, 4):
        np.save(f"{order}.npy", models.noisy_tensor(np.eye(4), order))
    assert "none as high was missed" in run("decompose", "4.npy", "-o", "a.csv", "--certify").stdout
    assert "Wrote 2 components" in run("decompose", "3.npy", "-o", "a.csv", "--max-rank", 2).stdout


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("learn bad.csv -o bad.csv", "same file"),
        ("learn bad.csv -o link.csv", "same file"),
        ("learn bad.csv -o hard.csv", "same file"),
        ("learn bad.csv -o out.csv --plot ./out.csv", "same file"),
        ("learn bad.csv -o out.csv --codes out.csv", "same file"),
        ("learn bad.csv -o out.csv --codes bad.csv", "same file"),
        ("learn bad.csv -o out.csv --codes codes.xyz", "must end in"),
        ("learn bad.csv -o out.csv --tolerance 1", "--method erspud"),
        ("learn bad.csv -o missing/out.csv", "Cannot write"),
        ("learn bad.csv -o out.csv --plot missing/plot.png", "Cannot write"),
        ("learn bad.csv -o out.xyz", "must end in"),
        ("learn bad.csv -o out.csv --plot plot.xyz", "must end in"),
        ("learn bad.csv -o out.csv", "bad.csv: Row 2, column 2"),
        ("learn bad.csv -o out.csv --select Y", "no sheets"),
        ("learn missing.csv -o out.csv", "does not exist"),
        ("learn cube.npy -o out.csv", "shape (2, 2, 2)"),
        ("learn cube.npy -o out.csv --skip 1", "for tables"),
        ("learn cube.npy -o out.csv --atoms 0", "--atoms"),
        ("decompose cube.npy -o cube.npy", "same file"),
        ("decompose cube.npy -o out.csv --certify", "even order"),
        ("decompose bad.csv -o out.csv", "An array file is needed"),
    ],
)
def test_refusals_change_no_file(run, args, cause):
    Path("bad.csv").write_text("1.5,2\n3,x\n")
    os.symlink("bad.csv", "link.csv")
    os.link("bad.csv", "hard.csv")
    np.save("cube.npy", np.ones((2, 2, 2)))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(*args.split())
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_demo(run):
    with mock.patch.object(backends, "solve", wraps=backends.solve) as solve:
        result = run("demo")
    assert (result.exit_code, solve.called) == (0, True)
    for part in ("AM-GM", "Hölder lift", "Proof:", "The file proves", "the paper's algorithm"):
        assert part in result.stdout
    cors = [float(word) for word in result.stdout.split() if word[:2] in ("0.", "1.") and word[2:]]
    assert (len(cors), min(cors) >= 0.9, os.listdir()) == (8, True, [])


def test_column_names_are_kept_as_text(run, samples):
    names = ["=1+1", 'a, "b"', "µV"]
    frame = pd.DataFrame(samples, columns=names)
    frame.to_csv("y.csv.gz")
    assert json.loads(run("learn", "y.csv.gz", "-o", "out.csv", "--json").stdout)["names"] == names
    assert list(pd.read_csv("out.csv")) == ["'=1+1", *names[1:]]
    run("learn", "y.csv.gz", "-o", "out.npz")
    run("learn", "y.csv.gz", "-o", "out.mat")
    assert np.load("out.npz")["names"].tolist() == names
    assert scipy.io.loadmat("out.mat", simplify_cells=True)["names"].tolist() == names
    frame.set_axis(list("xyz"), axis=1).T.to_csv("wide.csv", header=False)
    run("learn", "wide.csv", "--transpose", "-o", "out.tsv")
    assert list(pd.read_csv("out.tsv", sep="\t")) == list("xyz")


def test_learn_certifies_a_square_dictionary_and_says_why_not_another(run, atoms):
    np.save("y.npy", models.bernoulli_gaussian(20_000, 3, 0.3, 0) @ atoms)
    record = json.loads(run("learn", "y.npy", "-o", "out.npy", "--certify", "--json").stdout)
    assert record["conclusive"] and 5 < Fraction(record["ceiling"]) < 7  # The kurtosis is 7.
    assert "none as high was missed" in run("learn", "y.npy", "-o", "out.npy", "--certify").stdout
    result = run("learn", "y.npy", "-o", "out.npy", "--certify", "--atoms", 2)
    assert result.exit_code == 0 and "No ceiling" in result.stderr


@pytest.mark.parametrize("options", [[], ["--method", "erspud", "--tolerance", 1e-6]])
def test_the_codes_give_back_the_samples(run, samples, options):
    pd.DataFrame(samples, columns=list("xyz")).to_csv("y.csv", index=False)
    assert run("learn", "y.csv", "-o", "atoms.csv", "--codes", "codes.csv", *options).exit_code == 0
    codes, atoms = pd.read_csv("codes.csv"), pd.read_csv("atoms.csv")
    assert list(codes) == ["atom1", "atom2", "atom3"]
    np.testing.assert_allclose(codes.to_numpy() @ atoms.to_numpy(), samples, atol=0.01)
    scipy.io.savemat("y.mat", {"Y": scipy.sparse.csc_array(samples.T)})
    run("learn", "y.mat", "--transpose", "-o", "atoms.npy", "--codes", "codes.npz", *options)
    np.testing.assert_allclose(
        np.load("codes.npz")["codes"] @ np.load("atoms.npy"), samples, atol=0.01
    )
