"""The problems in Halide: a pipeline for each stage, scheduled by hand or automatically."""

import warnings
from pathlib import Path
from typing import Any

import halide as hl
import numpy as np
from problems import Array, Problem
from schemes import Expr, Fields, Stage, Stencil
from solver import Settings
from stepper import Kernel, Levels, Stepper

AUTOSCHEDULERS = ("Adams2019", "Mullapudi2016")
TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)

warnings.filterwarnings("ignore", ".* will be interpreted as a float32")  # As is meant.
for plugin in AUTOSCHEDULERS:
    hl.load_plugin(str(next(Path(hl.__file__).parent.glob(f"lib*/*_{plugin.lower()}.*"))))


def constrain(parameter: Any, array: Array, first: int | None) -> None:
    """Fixes a buffer's strides and, if it has a `first` index, its bounds."""
    for axis, (extent, stride) in enumerate(
        zip(array.shape[::-1], array.strides[::-1], strict=True)
    ):
        parameter.dim(axis).set_stride(stride // array.itemsize)
        if first is not None:
            parameter.dim(axis).set_bounds(first, extent).set_estimate(first, extent)


class Inputs(Fields):
    """The buffers that a stage reads. Halide lists the contiguous axis first."""

    def __init__(self, problem: Problem, levels: Levels) -> None:
        self.problem, self.levels = problem, levels
        self.axes = [hl.Var(name) for name in "xyz"[: problem.rank]]
        self.type = hl.Float(8 * np.dtype(problem.dtype).itemsize)
        self.images: dict[tuple[str, int], Any] = {}
        self.temporaries: list[Any] = []

    def at(self, offsets: tuple[int, ...]) -> list[Expr]:
        return [axis + k for axis, k in zip(self.axes, offsets[::-1], strict=True)]

    def read(self, name: str, age: int, offsets: tuple[int, ...]) -> Expr:
        if (name, age) not in self.images:
            # Halide calls unnamed functions f0, f1 and so on, and fails on a clash.
            image = hl.ImageParam(self.type, self.problem.rank, f"in_{name}{age}")
            constrain(image, self.levels[name][age], -self.problem.scheme.radius)
            self.images[name, age] = image
        return self.images[name, age][self.at(offsets)]

    def zero_if_positive(self, test: Expr, value: Expr) -> Expr:
        return hl.select(test > 0, hl.cast(self.type, 0), value)

    def shared(self, stencil: Stencil) -> Stencil:
        func = hl.Func()
        func[self.axes] = stencil(*[0] * self.problem.rank)
        self.temporaries.append(func)
        return lambda *offsets: func[self.at(offsets)]


class Peer(Stepper):
    @staticmethod
    def candidates(problem: Problem) -> list[Settings]:
        strips = (8, 16, 48) if problem.rank == 3 else (16, 128)
        stored = (0,) if problem.has_time_loop else (0, 1, 3)
        by_hand = [{"rows": rows, "stored": count} for rows in strips for count in stored]
        return [*by_hand, *({"autoscheduler": name} for name in AUTOSCHEDULERS)]

    def __init__(self, problem: Problem, threads: int, settings: Settings) -> None:
        # An autoscheduler may compute a cell twice, which an update in place cannot bear.
        super().__init__(problem, threads, settings, in_place="autoscheduler" not in settings)
        self.kernels = [self.compile(stage) for stage in problem.scheme.stages]

    def schedule(self, output: Any, inputs: Inputs) -> None:
        """Threads take strips of rows and stream them along z. Stored temporaries slide along."""
        x, y, *z = inputs.axes
        strip, lanes = hl.Var("strip"), TARGET.natural_vector_size(inputs.type)
        once = hl.TailStrategy.GuardWithIf
        output.split(y, strip, y, self.settings["rows"], once).reorder(x, y, *z, strip)
        output.parallel(strip).vectorize(x, lanes, once)
        for func in inputs.temporaries[: self.settings["stored"]]:
            func.store_at(output, strip).compute_at(output, *z).vectorize(x, lanes)

    def compile(self, stage: Stage) -> Kernel:
        radius = self.problem.scheme.radius
        inputs = Inputs(self.problem, self.levels)
        values = stage(inputs, self.problem.scalars)
        output = hl.Func("output")
        output[inputs.axes] = tuple(values.values())
        for place, (name, buffer) in enumerate(zip(values, output.output_buffers(), strict=True)):
            constrain(buffer, self.interior(name), None if place else 0)  # All share their bounds.
        output.set_estimates([(0, size) for size in self.problem.shape])

        pipeline = hl.Pipeline(output)
        if name := self.settings.get("autoscheduler", ""):
            parameters = hl.AutoschedulerParams(name, {"parallelism": str(self.threads)})
            pipeline.apply_autoscheduler(TARGET, parameters)
        else:
            self.schedule(output, inputs)
        function = pipeline.compile_to_callable(list(inputs.images.values()), TARGET)

        def kernel(levels: Levels) -> list[str]:
            buffers = [hl.Buffer(levels[name][age]) for name, age in inputs.images]
            for buffer in buffers:
                buffer.set_min([-radius] * self.problem.rank)
            cells = (slice(radius, -radius),) * self.problem.rank
            function(*buffers, *(hl.Buffer(levels[name][-1][cells]) for name in values))
            return list(values)

        return kernel
