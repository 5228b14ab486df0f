"""Every example computes what it claims to: known answers, conservation laws and symmetries."""

import numpy as np
import pytest
from runner import EXAMPLES, ROOT, RunError, assert_agree


@pytest.fixture
def example(on):
    def run(name, inputs, outputs, options=()):
        return on("cpu")(EXAMPLES / f"{name}.hpk", inputs, outputs.split(), options)

    return run


def ricker(steps, dt, f0):
    a = np.pi * f0 * (np.arange(steps) * dt - 1 / f0)
    return (1 - 2 * a**2) * np.exp(-(a**2))


def test_wave_travels_at_its_speed_and_is_absorbed_at_the_edges(example):
    inputs = {
        "vp": np.full((161, 161), 2, np.float32), "src": np.float32([[80.5, 50.25]]),
        "rec": np.float32([[80.5, 70.25], [80.5, 110.75]]), "steps": 1500, "layer": 40,
    }  # fmt: skip
    result = example("wave", inputs, "trace u")
    near, far = result["trace"].argmax(axis=0)
    assert far - near == pytest.approx(40.5 * 10 / 2, abs=1.5)

    walled = example("wave", inputs | {"layer": 0}, "u")
    assert np.linalg.norm(result["u"]) < 0.05 * np.linalg.norm(walled["u"])


def test_wave3d_matches_the_field_of_a_point_source(example):
    inputs = {
        "vp": np.full((61, 61, 61), 2, np.float32), "wavelet": np.float32(ricker(150, 1, 0.025)),
        "src": np.int32([[30, 30, 30]]), "rec": np.int32([[30, 30, 38], [30, 14, 30]]),
    }  # fmt: skip
    trace = example("wave3d", inputs, "trace")["trace"]
    # u = s(t - r/v) h^3 / (4 pi r v^2 dt^2), and row t of the trace is time t + 1.
    for column, r in enumerate((80, 160)):
        delayed = np.r_[np.zeros(r // 2 - 1), inputs["wavelet"]][:150]
        assert_agree({"u": trace[:, column]}, {"u": delayed * 1000 / (16 * np.pi * r)}, 0.03)


def test_heat3d_damps_a_sine_mode_by_its_eigenvalue(example):
    shape = (9, 14, 35)
    z, y, x = (np.sin(np.pi * np.arange(1, n + 1) / (n + 1)) for n in shape)
    u = np.einsum("i,j,k->ijk", z, y, x).astype(np.float32)
    factor = 1 - 0.1 * sum(2 - 2 * np.cos(np.pi / (n + 1)) for n in shape)
    assert_agree(example("heat3d", {"u": u, "steps": 25}, "u"), {"u": u * factor**25}, 1e-5)


def test_hdiff_limits_the_response_to_an_impulse(example):
    f = np.zeros((11, 11, 1))
    f[5, 5] = 1
    result = example("hdiff", {"c": np.full((7, 7, 1), 1 / 16), "f": f}, "result")["result"][..., 0]
    assert result[[3, 4, 4, 5], [3, 3, 4, 3]].tolist() == [1, -3 / 16, 1 / 8, 1 / 16]
    for mirrored in (result.T, result[::-1]):
        np.testing.assert_array_equal(mirrored, result)


def test_vadv_solves_the_system_of_each_column(example, rng):
    inputs = {name: rng.random((3, 4, 9)) for name in ("upos", "utens", "ustage", "ustage_tens")}
    upos, utens, us, old = inputs.values()
    still = example("vadv", inputs | {"w": np.zeros((4, 4, 9))}, "ustage_tens")
    assert_agree(still, {"ustage_tens": utens + old}, 1e-14)

    w, r = rng.random((4, 4, 9)), 2
    expected = np.empty_like(old)
    for at in np.ndindex(3, 4):
        g = (w[:-1] + w[1:])[at] / 4
        coupling = np.diag(-g[1:] / 2, -1) + np.diag(g[1:] / 2, 1)
        coupling -= np.diag(coupling.sum(axis=1))
        d = r * upos[at] + utens[at] + old[at] - coupling @ us[at]
        expected[at] = r * (np.linalg.solve(r * np.eye(9) + coupling, d) - upos[at])
    assert_agree(
        example("vadv", inputs | {"w": w}, "ustage_tens"), {"ustage_tens": expected}, 1e-13
    )


@pytest.mark.parametrize("device", ["reference", "cpu", "sim:gfx90a", "sim:gfx1100"])
def test_hotspot_matches_rodinia(on, device):
    data = ROOT.parent / "shared" / "data" / "hotspot"
    if not data.is_dir():
        pytest.skip("Rodinia's hotspot data is not beside the repository")
    inputs = {name: np.load(data / f"{name}_512.npy") for name in ("temp", "power")}
    temp = on(device)(EXAMPLES / "hotspot.hpk", inputs | {"steps": 2}, ["temp"])["temp"]
    np.testing.assert_allclose(temp, np.load(data / "expected_512_2steps.npy"), rtol=0, atol=1e-3)


def test_fdtd_keeps_the_magnetic_field_free_of_divergence(example, rng):
    inputs = {
        "ez": rng.random((31, 45), np.float32), "inv_eps": rng.random((31, 45), np.float32),
        "hx": np.zeros((31, 44), np.float32), "hy": np.zeros((30, 45), np.float32),
        "steps": 100, "dx": 1.5,
    }  # fmt: skip
    ez, hx, hy = example("fdtd", inputs, "ez hx hy").values()
    assert np.abs(hx).max() > 0.1
    assert np.abs(np.diff(hx, axis=0) / 1.5 + np.diff(hy, axis=1)).max() < 1e-5
    assert not ez[[0, -1]].any()
    assert not ez[:, [0, -1]].any()


def elastic_at_rest(shape):
    zeros = dict.fromkeys(["vx", "vz", "sxx", "szz", "sxz", "mu"], np.zeros(shape, np.float32))
    return zeros | dict.fromkeys(["buoyancy", "lambda"], np.ones(shape, np.float32))


def test_elastic_without_rigidity_is_a_fluid(example, rng):
    pressure = rng.random((33, 41), np.float32)
    inputs = elastic_at_rest(pressure.shape) | {"sxx": pressure, "szz": pressure, "steps": 50}
    sxx, szz, sxz = example("elastic", inputs, "sxx szz sxz").values()
    assert np.abs(sxx - pressure).max() > 0.1
    np.testing.assert_allclose(sxx, szz, rtol=0, atol=1e-6)
    assert not sxz.any()


def test_elastic_carries_pressure_and_shear_at_their_speeds(example):
    pulse = np.exp(-(((np.arange(161) - 80) / 5) ** 2), dtype=np.float32)
    front = np.repeat(pulse[:, None], 161, axis=1)
    inputs = elastic_at_rest(front.shape) | {"vx": front, "vz": front, "steps": 200}
    inputs |= {"lambda": np.full_like(front, 2), "mu": np.ones_like(front)}
    vx, vz = example("elastic", inputs, "vx vz").values()
    # sqrt(lambda + 2 mu) = 2 and sqrt(mu) = 1, for 20 times h.
    assert (vx[80:, 80].argmax(), vz[80:, 80].argmax()) == (40, 20)


def test_gray_scott_has_a_fixed_point_and_no_special_place(example, rng):
    rest = {"u": np.ones((21, 37), np.float32), "v": np.zeros((21, 37), np.float32)}
    assert_agree(example("gray_scott", rest, "u v"), rest)

    def shifted(fields):
        return {name: np.roll(field, (5, 11), (0, 1)) for name, field in fields.items()}

    start = {name: rng.random((21, 37), np.float32) / 2 for name in "uv"}
    end = example("gray_scott", start, "u v")
    assert np.abs(end["u"] - start["u"]).max() > 0.1
    assert_agree(example("gray_scott", shifted(start), "u v"), shifted(end), 1e-6)


def test_lbm_conserves_mass_among_obstacles(example, rng):
    f, solid = rng.uniform(0.09, 0.11, (9, 25, 33)).astype(np.float32), rng.random((25, 33)) < 0.2
    after = example("lbm", {"f": f, "solid": solid, "steps": 40}, "f")["f"]
    assert np.abs(after - f).max() > 0.1
    assert after.sum(dtype=float) == pytest.approx(f.sum(dtype=float), rel=1e-5)


def test_lbm_damps_a_shear_wave_by_its_viscosity(example):
    ex = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])[:, None, None]
    weight = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1])[:, None, None] / 36
    k, steps, omega = 2 * np.pi / 64, 500, 1.2
    ux = np.tile(0.01 * np.sin(k * np.arange(64))[:, None], 5)
    f = weight * (1 + 3 * ex * ux + 4.5 * (ex * ux) ** 2 - 1.5 * ux**2)
    inputs = {"f": np.float32(f), "solid": np.zeros((64, 5), bool), "steps": steps, "omega": omega}
    f = example("lbm", inputs, "f")["f"]
    decay = np.exp(-(1 / omega - 0.5) / 3 * k**2 * steps)
    assert_agree({"ux": (ex * f).sum(0) / f.sum(0)}, {"ux": ux * decay}, 0.005)


@pytest.mark.parametrize(("kernel", "sweeps"), [("jacobi", 34), ("red_black", 19)])
def test_poisson_converges_in_the_known_number_of_sweeps(example, kernel, sweeps):
    u, f = np.zeros((5, 5)), np.zeros((5, 5))
    u[0] = 1
    result = example("poisson", {"u": u, "f": f}, "u sweeps", ["--kernel", kernel])
    exact = np.array([[48, 59, 48], [21, 28, 21], [8, 11, 8]]) / 112
    np.testing.assert_allclose(result["u"][1:-1, 1:-1], exact, rtol=0, atol=5e-6)
    assert result["sweeps"] == sweeps

    f[2, 2] = np.nan
    with pytest.raises(RunError, match="not a number"):
        example("poisson", {"u": u, "f": f}, "u", ["--kernel", kernel])


def test_life_moves_a_glider_round_the_torus(example):
    glider = np.zeros((8, 8), np.uint8)
    glider[[0, 1, 2, 2, 2], [1, 2, 0, 1, 2]] = 1
    for steps in (4, 32):
        moved = np.roll(glider, steps // 4, (0, 1))
        assert_agree(example("life", {"cells": glider, "steps": steps}, "cells"), {"cells": moved})


def test_unsharp_keeps_a_constant_image_and_saturates(example, rng):
    grey = np.full((19, 35), 201, np.uint8)
    assert_agree(example("unsharp", {"image": grey}, "sharp"), {"sharp": grey})

    image = rng.integers(0, 256, grey.shape, np.uint8)
    taps = np.array([1, 4, 6, 4, 1]) / 16
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 2, "reflect"), (5, 5))
    sharp = np.clip(np.rint(2.0 * image - windows @ taps @ taps), 0, 255)
    assert_agree(example("unsharp", {"image": image}, "sharp"), {"sharp": sharp})
