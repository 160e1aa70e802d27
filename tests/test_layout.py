import ast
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
