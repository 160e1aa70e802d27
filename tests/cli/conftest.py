import numpy as np
import pytest
from click.testing import CliRunner

from sosproof.cli.main import cli
from sosproof.recovery import models


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *args: CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)


@pytest.fixture(scope="session")
def atoms():
    return models.random_dictionary(3, 3, 1)


@pytest.fixture(scope="session")
def samples(atoms):
    return np.round(models.bernoulli_gaussian(600, 3, 0.3, 0) @ atoms, 6)
