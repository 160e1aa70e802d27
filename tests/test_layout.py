import ast
from collections import Counter
from pathlib import Path

import pytest

import sosproof

ORDER = [
    "errors",
    "output",
    "threads",
    "collector",
    "deadline",
    "isolation",
    "kernel",
    "syntax",
    "exact",
    "export",
    "proof",
    "numeric",
    "sdp",
    "prover",
    "lemmas",
    "recovery",
    "cli",
]
PACKAGE = Path(sosproof.__file__).parent


@pytest.mark.parametrize("layer", [name for name in ORDER if (PACKAGE / name).is_dir()])
def test_imports_run_one_way(layer):
    nodes = (
        n
        for path in (PACKAGE / layer).rglob("*.py")
        for n in ast.walk(ast.parse(path.read_bytes()))
    )
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    used = {module.split(".")[1] for module in modules if module.startswith("sosproof.")}
    assert layer in used and used <= set(ORDER[: ORDER.index(layer) + 1])


@pytest.mark.parametrize("name", sosproof.__all__)
def test_each_public_name_is_documented(name):
    assert getattr(sosproof, name).__doc__


def test_each_class_has_a_name_of_its_own():
    modules = (ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py"))
    names = Counter(n.name for each in modules for n in each.body if isinstance(n, ast.ClassDef))
    # Both of these are public: a learned dictionary, and the exact one of the paper's lemmas.
    assert [name for name, count in names.items() if count > 1] == ["Dictionary"]
