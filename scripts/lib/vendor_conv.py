"""Times the layer of gpu-check's convolution cases in MIOpen or cuDNN, through PyTorch.

Takes the type and the size n. Prints the library, its best time and the GPU, or nothing if there is
no PyTorch with a GPU.
"""

import sys
import time

REPEATS = 20


def main(element: str, n: int) -> None:
    try:
        import torch
    except ImportError:
        return
    if not torch.cuda.is_available():
        return
    torch.backends.cudnn.benchmark = True  # The vendor searches for its best algorithm.
    torch.backends.cudnn.allow_tf32 = False
    kind = {"device": "cuda", "dtype": {"f16": torch.float16, "f32": torch.float32}[element]}
    channels = 32 * n // 7
    times = []
    for layout in (torch.contiguous_format, torch.channels_last):
        x = torch.rand(n // 7, channels, n, n, **kind).contiguous(memory_format=layout)
        w = torch.rand(channels, channels, 3, 3, **kind).contiguous(memory_format=layout)
        for _ in range(REPEATS):
            torch.cuda.synchronize()
            start = time.perf_counter()
            torch.nn.functional.conv2d(x, w, padding=1)
            torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
    library = "MIOpen" if torch.version.hip else "cuDNN"
    print(library, f"{min(times):.9f}", torch.cuda.get_device_name())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
