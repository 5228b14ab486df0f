"""Seeded layers of every kind, with odd channels and images from one cell up, against NumPy."""

import random

import numpy as np
from convolutions import Layer

SEEDS_OPTION = "--random-convolutions"
GPUS = ["gfx90a", "gfx942", "gfx1100", "gfx1201", "gfx928", "gfx1030", "sm_80"]


def layer_for(pick):
    rank = pick([1, 2, 2, 2, 2, 3])
    is_common = pick([True, False])
    taps = [pick([3, 3, 3, 5] if rank < 3 else [3])] * rank
    strides, dilations = [1] * rank, [1] * rank
    if not is_common:
        taps = [pick([1, 1, 2, 3, 3, 4, 7] if rank < 3 else [1, 2, 3]) for _ in range(rank)]
        strides = [pick([1, 1, 2, 3]) for _ in range(rank)]
        dilations = [pick([1, 1, 1, 2]) for _ in range(rank)]
    return Layer(
        tuple(taps),
        tuple(strides),
        tuple(dilations),
        pads=tuple(pick([0, 1, count // 2, count // 2]) for count in taps * 2),
        groups=pick([1, 1, 1, 2, 5]),
        element=pick(["f32", "f32", "f32", "f16", "f16", "bf16", "f64"]),
        channels_last=pick([True, False]),
        rule=pick(["zero", "zero", "zero", "clamp", "periodic", "mirror"]),
        flipped=pick([True, False, False, False]),
        fused=pick([True, False]),
        constant=pick([True, False]),
    )


def test_agrees_with_numpy(on, seed):
    pick = random.Random(seed).choice
    layer = layer_for(pick)
    way = ("cpu" if seed % 2 else f"sim:{pick(GPUS)}") + pick(["", "", " library"])
    options = ["--conv", pick(["auto", "auto", "winograd", "winograd", "gemm", "direct"])]
    print(layer, way)

    counts = [1, 1, 3, 8] if layer.groups > 1 else [1, 3, 5, 16, 17, 32, 37, 67]
    sizes = {1: [1, 2, 9, 70, 131], 2: [1, 2, 3, 6, 7, 13, 20], 3: [1, 2, 5, 7]}[len(layer.taps)]
    # A library is compiled once, so it takes more shapes.
    for _ in range(3 if "library" in way else 1):
        image = [
            max(pick(sizes), dilation * (count - 1) + 1 - before - after)
            for count, _, dilation, before, after in layer.axes()
        ]
        shape = pick([1, 2, 3]), pick(counts), pick(counts), image
        print("batch, channels, filters, image:", shape)
        layer.check(on(way), np.random.default_rng(seed), *shape, options)
