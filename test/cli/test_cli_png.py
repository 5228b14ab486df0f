"""Pictures are valid PNG files that show the array."""

import struct
import zlib
from pathlib import Path

import numpy as np

COPY = "kernel k(x: T[M, N], out y: T[M, N]) { y = x; }"


def paeth(left, above, corner):
    return min((left, above, corner), key=lambda value: abs(left + above - corner - value))


def read_png(path):
    """Decodes 8-bit grey or RGB, following the PNG specification."""
    data = Path(path).read_bytes()
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, at = {}, 8
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        chunks[kind] = chunks.get(kind, b"") + data[at + 8 : at + 8 + length]
        at += length + 12
    assert b"IEND" in chunks
    width, height, depth, colour = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    assert depth == 8
    channels = {0: 1, 2: 3}[colour]
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(height, -1)
    pixels = np.zeros((height + 1, width + 1, channels), int)
    for y, x, c in np.ndindex(height, width, channels):
        left, above, corner = pixels[y + 1, x, c], pixels[y, x + 1, c], pixels[y, x, c]
        guesses = [0, left, above, (left + above) // 2, paeth(left, above, corner)]
        pixels[y + 1, x + 1, c] = (guesses[rows[y, 0]] + rows[y, 1 + x * channels + c]) % 256
    return pixels[1:, 1:]


def draw(sh, values, device="reference"):
    sh.program(COPY, x=values)
    sh(f"hpkc run k.hpk --device {device} x=x.npy --out y=y.png --out y=y.npy")
    assert np.array_equal(np.load("y.npy"), values, equal_nan=True)
    return read_png("y.png")


def test_bytes_are_grey_levels(sh, device):
    values = np.random.default_rng(0).integers(0, 256, (5, 9), "u1")
    assert np.array_equal(draw(sh, values, device), values[..., None])


def test_true_is_white(sh):
    assert draw(sh, np.array([[True, False]])).tolist() == [[[255], [0]]]


def test_signed_data_is_white_at_zero(sh):
    [[negative, zero, positive, nan]] = draw(sh, np.array([[-1, 0, 2, np.nan]])).tolist()
    assert zero == [255, 255, 255]
    assert negative[2] > negative[0]
    assert positive[0] > positive[2]
    assert nan == [255, 0, 255]


def test_other_data_grows_brighter(sh):
    brightness = draw(sh, np.linspace(320, 340, 12).reshape(3, 4)) @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(brightness.ravel()) > 0).all()


def test_only_a_two_dimensional_array_can_be_drawn(sh):
    sh.program("kernel k(out y: f32[3], out z: f32[0, 2]) { y = 1; }")
    sh.fails("hpkc run k.hpk --out y=y.png", "2-D", "[3]")
    sh.fails("hpkc run k.hpk --out z=z.png", "not empty")
