import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from motoradapt.base.errors import InputError
from motoradapt.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


def pytest_collection_finish():
    """As in the command itself: looking for garbage among the libraries' many objects is slow."""
    gc.freeze()
    gc.set_threshold(200_000)


@pytest.fixture(scope="session")
def real_data():
    """The folder of published data sets, which the project does not ship."""
    if not os.environ.get("MOTORADAPT_REAL_DATA"):
        pytest.skip("MOTORADAPT_REAL_DATA is not set, so there are no real data to test on")
    return Path(os.environ["MOTORADAPT_REAL_DATA"])


@pytest.fixture(scope="module")
def chromium():
    import browser

    if not browser.CHROMIUM:
        pytest.skip("no Chromium on the PATH")
    with browser.launched() as running:
        yield running


@pytest.fixture
def command(capsys):
    """Run the command line in this process, and return its exit status and all that it printed."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


@pytest.fixture
def in_shell(monkeypatch):
    """Answers to questions are spelled as the command's flags."""
    monkeypatch.setattr(InputError, "__str__", lambda error: error.written(in_shell=True))
