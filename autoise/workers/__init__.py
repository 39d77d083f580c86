"""Runs jobs in other processes, here or on a cluster, and survives the loss of any of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from autoise.errors import AutoiseError

Job = Callable[[bytes, bytes], bytes]
"""A module's function, given a group's `shared` part and one of its `items`."""

Done = Callable[[int, int, bytes | Exception], None]
"""Told the numbers of a group and an item, and the answer or what was raised; from any thread."""


class Group(NamedTuple):
    """Jobs that are quicker on one worker, which keeps what it made of their shared part."""

    shared: bytes
    items: Sequence[bytes]


class Workers(Protocol):
    def run(self, job: Job, groups: Sequence[Group], done: Done) -> None: ...

    def close(self) -> None: ...


class WorkerDied(AutoiseError):
    """The job that it had may not be the cause."""


def with_suspects_alone(
    attempt: Callable[[Sequence[Group], Done], None], groups: Sequence[Group], done: Done
) -> None:
    """A job whose worker died is tried again at the end, when no other can be to blame."""
    suspects = []

    def note(group: int, item: int, answer: bytes | Exception) -> None:
        if isinstance(answer, WorkerDied):
            suspects.append((group, item))
        else:
            done(group, item, answer)

    def try_alone(group: int, item: int) -> None:
        shared, items = groups[group]
        attempt([Group(shared, [items[item]])], lambda _, __, answer: done(group, item, answer))

    attempt(groups, note)
    for suspect in sorted(suspects):
        try_alone(*suspect)
