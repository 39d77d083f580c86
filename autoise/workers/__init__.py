"""Runs jobs in other processes, here or on a cluster, and survives the loss of any of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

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
