"""The problems in pystencils: OpenMP, vectorised, and with blocks or streaming stores if faster."""

from typing import Any

import pystencils
import sympy
from problems import Problem
from schemes import Expr, Fields, Stage
from solver import Settings
from stepper import Kernel, Levels, Stepper


class Accesses(Fields):
    """A pystencils field for each buffer that a stage uses, of a fixed shape and strides."""

    def __init__(self, levels: Levels) -> None:
        self.levels = levels
        self.fields: dict[tuple[str, int], Any] = {}

    def read(self, name: str, age: int, offsets: tuple[int, ...]) -> Expr:
        if (name, age) not in self.fields:
            array = self.levels[name][age]
            self.fields[name, age] = pystencils.Field.create_from_numpy_array(f"{name}{age}", array)
        return self.fields[name, age][offsets]

    def zero_if_positive(self, test: Expr, value: Expr) -> Expr:
        return sympy.Piecewise((0, sympy.Gt(test, 0, evaluate=False)), (value, True))


class Peer(Stepper):
    @staticmethod
    def candidates(problem: Problem) -> list[Settings]:
        blocks = [None] + [[None, rows, None] for rows in (16, 48)] * (problem.rank == 3)
        # Streaming stores only pay for a buffer that the kernel does not read.
        streams = (
            (False, True) if problem.moved <= problem.held and problem.has_time_loop else (False,)
        )
        return [{"blocks": block, "streaming": stream} for block in blocks for stream in streams]

    def __init__(self, problem: Problem, threads: int, settings: Settings) -> None:
        super().__init__(problem, threads, settings, in_place=True)
        self.kernels = [self.compile(stage) for stage in problem.scheme.stages]

    def configuration(self, has_selects: bool) -> Any:
        config = pystencils.CreateKernelConfig(
            target=pystencils.Target.CurrentCPU,
            default_dtype=self.problem.dtype,
            ghost_layers=self.problem.scheme.radius,
        )
        config.cpu.openmp.enable = True
        config.cpu.openmp.num_threads = self.threads
        # pystencils has no vector `?:`, which leaves such a loop to the C++ compiler's vectoriser.
        config.cpu.vectorize.enable = not has_selects
        config.cpu.vectorize.assume_aligned = True
        config.cpu.vectorize.assume_inner_stride_one = True
        config.cpu.vectorize.use_nontemporal_stores = self.settings["streaming"]
        if self.settings["blocks"]:
            config.cpu.loop_blocking = tuple(self.settings["blocks"])
        return config

    def compile(self, stage: Stage) -> Kernel:
        accesses, centre = Accesses(self.levels), (0,) * self.problem.rank
        values = stage(accesses, self.problem.scalars)
        assignments = pystencils.AssignmentCollection(
            {
                accesses.read(name, len(self.levels[name]) - 1, centre): values[name]
                for name in values
            }
        )
        assignments = pystencils.simp.sympy_cse(assignments)
        config = self.configuration(any(value.has(sympy.Piecewise) for value in values.values()))
        function = pystencils.create_kernel(assignments, config).compile()

        def kernel(levels: Levels) -> list[str]:
            function(**{f.name: levels[name][age] for (name, age), f in accesses.fields.items()})
            return list(values)

        return kernel
