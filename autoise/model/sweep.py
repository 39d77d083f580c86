"""What a sweep found. It is saved as `sweep.json`."""

from typing import Literal

from autoise.model.record import Message, Record
from autoise.model.result import Result, Run


class Failure(Record):
    """A point that has no run."""

    name: str
    """Of its program or study."""
    variant: str
    core: str
    ports: str
    area_budget: int | None
    error: Message


class Sweep(Record):
    """The results of several programs on several cores, and the points that failed."""

    format: Literal[1] = 1
    results: tuple[Result, ...]
    """One for each program or study on each core, unless all of its points failed."""
    failures: tuple[Failure, ...]

    @property
    def runs(self) -> list[Run]:
        return [run for result in self.results for run in result.runs]
