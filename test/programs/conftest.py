"""The ways to run a program, as fixtures."""

import numpy as np
import pytest
from runner import Runner


def pytest_generate_tests(metafunc):
    """A module of generated programs takes its seeds from the option that it names."""
    if option := getattr(metafunc.module, "SEEDS_OPTION", None):
        first, end = map(int, metafunc.config.getoption(option).split(":"))
        metafunc.parametrize("seed", range(first, end))


@pytest.fixture
def on(hpk_bin, tmp_path):
    """`on("cpu")` runs programs specialised, and `on("cpu library")` with unbound sizes."""
    return lambda way: Runner(hpk_bin, tmp_path, way.split()[0], way.endswith(" library"))


@pytest.fixture(params=["reference", "cpu", "cpu library", "sim:gfx90a", "sim:gfx1100 library"])
def run(request, on):
    """Repeats a test on the evaluator, both back ends and both wave sizes."""
    return on(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(1)
