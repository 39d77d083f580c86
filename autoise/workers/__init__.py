"""Runs jobs in other processes, here or on a cluster, and survives the loss of any of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from autoise.errors import AutoiseError

Job = Callable[[bytes, bytes], bytes]
"""A module's function, given a group's `shared` part and one of its `items`."""

Done = Callable[[int, int, bytes | Exception], None]
"""Told the numbers of a group and an item, and the answer or what was raised; from any thread."""


class Group(NamedTuple):
    """Jobs that are quicker on one worker, which keeps what it made of their shared part."""

    shared: bytes
    items: Sequence[bytes]


class WorkerDied(AutoiseError):
    """A worker's process ended during a job, which may not be the cause."""


class Workers(ABC):
    """A pool of worker processes."""

    def run(self, job: Job, groups: Sequence[Group], done: Done) -> None:
        """A job whose worker died is tried again alone at the end, when no other can be to blame.

        Dask, for one, blames a death on every job that the worker had been given, begun or not.
        """
        suspects = []

        def note(group: int, item: int, answer: bytes | Exception) -> None:
            if isinstance(answer, WorkerDied):
                suspects.append((group, item))
            else:
                done(group, item, answer)

        def retry(group: int, item: int) -> None:
            alone = Group(groups[group].shared, [groups[group].items[item]])
            self._attempt(job, [alone], lambda _, __, answer: done(group, item, answer))

        self._attempt(job, groups, note)
        for suspect in sorted(suspects):
            retry(*suspect)

    @abstractmethod
    def _attempt(self, job: Job, groups: Sequence[Group], done: Done) -> None: ...

    @abstractmethod
    def close(self) -> None: ...
