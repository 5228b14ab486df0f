"""What the benchmark asks of a peer."""

from abc import ABC, abstractmethod
from typing import Any

from problems import Arrays, Problem

Settings = dict[str, Any]  # Only what JSON can hold.

TRIAL_STEPS = 3


class Solver(ABC):
    """A problem compiled with some settings, to which a peer's own tuner may add."""

    def __init__(self, problem: Problem, threads: int, settings: Settings) -> None:
        self.problem, self.threads, self.settings = problem, threads, settings

    @staticmethod
    @abstractmethod
    def candidates(problem: Problem) -> list[Settings]:
        """The settings that are worth a trial."""

    @abstractmethod
    def reset(self) -> None:
        """Gives every array its first values."""

    @abstractmethod
    def advance(self, steps: int) -> float:
        """Runs the first steps, and returns their seconds."""

    @abstractmethod
    def outputs(self) -> Arrays: ...
