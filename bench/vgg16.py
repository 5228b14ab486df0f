"""Times examples/networks/vgg16.hpk beside ONNX Runtime on the CPU, on the same seeded weights."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parent.parent
# The channels of each convolution, by block. A pooling follows each block.
BLOCKS = [[64] * 2, [128] * 2, [256] * 3, [512] * 3, [512] * 3]
# Thirteen layers, each within 1e-5, whose errors add as independent ones.
TOLERANCE = 4e-5
REPEATS = 3

Array = NDArray[np.float32]


def make_inputs(batch: int, side: int) -> dict[str, Array]:
    """Channels come last. He's scaling keeps the values alike in size from layer to layer."""
    rng = np.random.default_rng(16)
    inputs = {"image": rng.standard_normal((batch, side, side, 3), np.float32)}
    channels = 3
    for block, widths in enumerate(BLOCKS, 1):
        for layer, width in enumerate(widths, 1):
            filters = rng.standard_normal((width, 3, 3, channels), np.float32)
            inputs[f"w{block}{layer}"] = filters * np.float32((2 / (9 * channels)) ** 0.5)
            inputs[f"b{block}{layer}"] = rng.standard_normal(width, np.float32) / np.float32(10)
            channels = width
    return inputs


def channels_first(array: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(array, -1, 1)) if array.ndim == 4 else array


def onnx_model(inputs: dict[str, Array]) -> bytes:
    nodes: list[onnx.NodeProto] = []

    def then(operator: str, *more: str, **attributes: list[int]) -> None:
        previous = nodes[-1].output[0] if nodes else "image"
        nodes.append(
            helper.make_node(operator, [previous, *more], [f"x{len(nodes)}"], **attributes)
        )

    for block, widths in enumerate(BLOCKS, 1):
        for layer in range(1, len(widths) + 1):
            then("Conv", f"w{block}{layer}", f"b{block}{layer}", pads=[1] * 4)
            then("Relu")
        then("MaxPool", kernel_shape=[2, 2], strides=[2, 2])

    arrays = {name: channels_first(array) for name, array in inputs.items()}
    image = helper.make_tensor_value_info(
        "image", onnx.TensorProto.FLOAT, arrays.pop("image").shape
    )
    features = helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)
    weights = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    graph = helper.make_graph(nodes, "vgg16", [image], [features], weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())


def with_onnx_runtime(inputs: dict[str, Array], threads: int) -> Callable[[], tuple[float, Array]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads would otherwise go on spinning while hpkc is timed.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(onnx_model(inputs), options, ["CPUExecutionProvider"])
    feed = {"image": channels_first(inputs["image"])}

    def run() -> tuple[float, Array]:
        times = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            (features,) = session.run(None, feed)
            times.append(time.perf_counter() - start)
        return min(times), features

    return run


def with_hpkc(
    inputs: dict[str, Array], threads: int, folder: Path
) -> Callable[[], tuple[float, Array]]:
    programs = Path(os.environ.get("HPK_BIN", ROOT / "build" / "bin"))
    report, features = folder / "report.json", folder / "features.npy"
    command = [str(programs / "hpkc"), "run", str(ROOT / "examples" / "networks" / "vgg16.hpk")]
    command += ["--device=cpu", f"--threads={threads}", f"--repeat={REPEATS}"]
    command += [f"--report={report}", f"--out=features={features}"]
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
        command.append(f"{name}={folder / name}.npy")

    def run() -> tuple[float, Array]:
        subprocess.run(command, check=True)
        return json.loads(report.read_text())["seconds"], channels_first(np.load(features))

    return run


def compare(batch: int, side: int, threads: int, rounds: int) -> None:
    inputs = make_inputs(batch, side)
    with tempfile.TemporaryDirectory() as folder:
        contenders = with_hpkc(inputs, threads, Path(folder)), with_onnx_runtime(inputs, threads)
        # Rounds alternate, so that a change in the machine's load meets both.
        ours, theirs = zip(*([run() for run in contenders] for _ in range(rounds)), strict=True)
    own, peer = (statistics.median(seconds for seconds, _ in runs) for runs in (ours, theirs))
    difference = np.linalg.norm(ours[0][1] - theirs[0][1]) / np.linalg.norm(theirs[0][1])
    print(f"| {batch} | {own * 1e3:.0f} | {peer * 1e3:.0f} | {peer / own:.2f} | {difference:.1e} |")
    if not difference <= TOLERANCE:
        raise SystemExit("The features differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--side", type=int, default=224, help="of the image; at least 32")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(
        f"| Batch | hpkc, ms | ONNX Runtime {onnxruntime.__version__}, ms | Speed-up | Difference |"
    )
    print("|---|---|---|---|---|")
    for batch in options.batches:
        compare(batch, options.side, options.threads, options.rounds)


if __name__ == "__main__":
    main()
