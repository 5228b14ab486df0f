"""The problems in pystencils: OpenMP, vectorised, and with blocks or streaming stores if faster."""

from typing import Any

import numpy as np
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
        blocks = [None] + [[0, rows, 0] for rows in (16, 48)] * (problem.rank == 3)
        # Streaming stores only pay for a buffer that the kernel does not read.
        streams = (False, True) if problem.moved <= problem.held else (False,)
        return [{"blocks": block, "streaming": stream} for block in blocks for stream in streams]

    def __init__(self, problem: Problem, threads: int, settings: Settings) -> None:
        super().__init__(problem, threads, settings, in_place=True)
        self.kernels = [self.compile(stage) for stage in problem.scheme.stages]

    def configuration(self) -> Any:
        number = np.dtype(self.problem.dtype).name
        return pystencils.CreateKernelConfig(
            data_type=number,
            default_number_float=number,
            ghost_layers=self.problem.scheme.radius,
            cpu_openmp=self.threads,
            cpu_blocking=self.settings["blocks"] and tuple(self.settings["blocks"]),
            cpu_vectorize_info={
                "assume_aligned": True,
                "assume_inner_stride_one": True,
                "assume_sufficient_line_padding": False,  # Ghost cells must stay as they are.
                "nontemporal": self.settings["streaming"],
            },
        )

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
        function = pystencils.create_kernel(assignments, config=self.configuration()).compile()

        def kernel(levels: Levels) -> list[str]:
            function(**{f.name: levels[name][age] for (name, age), f in accesses.fields.items()})
            return list(values)

        return kernel
