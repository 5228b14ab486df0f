"""The examples' memory traffic and bank conflicts, as `sim` counts them for gfx90a."""

import json
import math
import re

import pytest
from runner import EXAMPLES, call
from test_examples import KERNELS, inputs_of


@pytest.fixture
def count(on, rng, tmp_path):
    """Runs an example on a grid, and adds up each counter over its kernels."""

    def run(name, plane=(1, 1), box=(1, 1, 1), kernel=None, **changes):
        report = tmp_path / "report.json"
        options = ["--kernel", kernel or name, "--report", report]
        inputs = inputs_of(name, rng, plane, box) | changes
        on("sim:gfx90a")(EXAMPLES / f"{name}.hpk", inputs, [], options)
        kernels = json.loads(report.read_text())["kernels"]
        counters = ["global_bytes", "lds_cycles", "lds_conflict_cycles"]
        return {counter: sum(each[counter] for each in kernels) for counter in counters}

    return run


def tiles_of(hpk_bin, name, **sizes):
    """The notes that give the shapes of workgroups, runs, windows and tiles."""
    options = [word for size in sizes.items() for word in ("-D", "{}={}".format(*size))]
    text = call(hpk_bin / "hpkc", "explain", EXAMPLES / f"{name}.hpk", "--target=gfx90a", *options)
    notes = re.findall(r"applied +(.*)", text)
    assert any("LDS" in note for note in notes)
    return notes


@pytest.mark.parametrize(("name", "kernel"), KERNELS, ids=[kernel for _, kernel in KERNELS])
def test_bank_conflicts_are_rare(count, name, kernel):
    counts = count(name, (40, 256), (9, 16, 128), kernel)
    assert counts["lds_conflict_cycles"] <= 0.05 * counts["lds_cycles"]


def test_heat_moves_at_most_half_of_a_read_and_a_write(hpk_bin, count):
    plane, steps = (336, 416), 12
    real = tiles_of(hpk_bin, "heat2d", NY=8192, NX=8192)
    assert tiles_of(hpk_bin, "heat2d", NY=plane[0], NX=plane[1]) == real
    assert count("heat2d", plane, steps=steps)["global_bytes"] <= 0.5 * 8 * math.prod(plane) * steps


def test_the_wave_moves_little_more_than_its_ideal(hpk_bin, count, rng):
    """A small grid has shorter walks than a real one, which only adds to its traffic."""
    box = (48, 64, 384)
    real = tiles_of(hpk_bin, "wave3d", NZ=384, NY=384, NX=384)
    assert tiles_of(hpk_bin, "wave3d", NZ=box[0], NY=box[1], NX=box[2]) == real
    counts = count("wave3d", box=box, wavelet=rng.random(1, "f4"))
    assert counts["global_bytes"] <= 1.6 * 16 * math.prod(box)
