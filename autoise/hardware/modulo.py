"""Modulo scheduling with chaining: a cycle for each task, so that iterations can overlap.

The earliest timing that meets every dependence is unique. Where two of its tasks want one unit in
the same cycle, one of them must be later, and a bounded search tries both.
"""

import heapq
import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

_SLACK = 1e-9
_LEAST_EFFORT = 64
_LONGEST_MOVE = 6
_TIES = 3
"""So many equally short schedules are compared for their registers."""


class Task(NamedTuple):
    """Logic that reads the results of earlier tasks, in the same cycle if the clock leaves time."""

    sources: tuple[int, ...]
    delay: float = 0
    """In its first cycle."""
    span: int = 0
    """How many cycles later it gives its result."""
    tail: float = 0
    """The delay in that later cycle."""
    unit: str = ""
    """What it has to itself in its first cycle."""


class Lag(NamedTuple):
    """One task starts at least so many cycles after another, of an iteration `distance` before."""

    earlier: int
    later: int
    cycles: int = 0
    distance: int = 0


class Lifetime(NamedTuple):
    """A value that registers carry from the last cycle of a task to those that read it."""

    origin: int
    bits: int
    readers: tuple[int, ...]


class TaskGraph(NamedTuple):
    """One iteration. It ends with its last task."""

    tasks: Sequence[Task]
    lags: Sequence[Lag]
    lifetimes: Sequence[Lifetime]
    exclusive: Collection[tuple[int, int]]
    """Tasks, the earlier first, of which an iteration runs at most one. They may share a cycle."""
    clock: float


def register_bits(problem: TaskGraph, starts: Sequence[int], interval: int) -> int:
    """A register keeps its value for an interval, until the next iteration needs it."""
    total = 0
    for origin, bits, readers in problem.lifetimes:
        cycles = max([starts[at] for at in readers]) - starts[origin] - problem.tasks[origin].span
        if cycles > 0:
            total += bits * -(-cycles // interval)
    return total


def least_interval(problem: TaskGraph) -> int:
    """What the units allow. A recurrence may need more."""
    turns: dict[str, list[list[int]]] = {task.unit: [] for task in problem.tasks if task.unit}
    for number, task in enumerate(problem.tasks):
        if task.unit:
            for turn in turns[task.unit]:
                if all((other, number) in problem.exclusive for other in turn):
                    turn.append(number)
                    break
            else:
                turns[task.unit].append([number])
    return max(map(len, turns.values()), default=1)


def schedule(problem: TaskGraph, interval: int, max_depth: int) -> list[int] | None:
    """Each task's first cycle: as few cycles as are found, and then few registers."""
    scheduler = _Scheduler(problem, interval)
    found = (scheduler.with_fewer_registers(tie).starts for tie in scheduler.shortest(max_depth))
    return min(found, key=lambda starts: register_bits(problem, starts, interval), default=None)


class _Timing(NamedTuple):
    """The cycle in which each task starts, and the time within its last cycle at which it ends."""

    starts: list[int]
    ends: list[float]


class _Scheduler:
    """Schedules one problem at one interval."""

    def __init__(self, problem: TaskGraph, interval: int) -> None:
        self._problem, self._interval, tasks = problem, interval, problem.tasks
        self._users = [number for number, task in enumerate(tasks) if task.unit]
        self._lags: list[list[tuple[int, int]]] = [[] for _ in tasks]
        self._followers: list[set[int]] = [set() for _ in tasks]
        for earlier, later, cycles, distance in problem.lags:
            self._lags[later].append((earlier, cycles - distance * interval))
            self._followers[earlier].add(later)
        self._heights = [0.0] * len(tasks)
        """The cycles from each task's start to the iteration's end, were every unit free."""
        for number, task in reversed([*enumerate(tasks)]):
            self._heights[number] += task.span + (task.tail or task.delay) / problem.clock
            for source in task.sources:
                self._followers[source].add(number)
                self._heights[source] = max(self._heights[source], self._heights[number])

    def shortest(self, max_depth: int) -> list[_Timing]:
        """The first search is exact, if it ends. The second is for larger problems."""
        count = len(self._problem.tasks)
        earliest = _Timing([0] * count, [-1.0] * count)
        if not self._settle(earliest, [*range(count)], max_depth):
            return []
        ties = itertools.islice(self._search(earliest, max_depth, shortest_first=True), _TIES)
        return [*ties] or [*itertools.islice(self._search(earliest, max_depth, False), 1)]

    def _search(self, earliest: _Timing, depth: int, shortest_first: bool) -> Iterator[_Timing]:
        """Timings without rivals, none longer than the one before."""
        pending, seen, order = [(0, 0, earliest)], set[tuple[int, ...]](), itertools.count(1)
        for _ in range(_LEAST_EFFORT + len(self._users) ** 2):
            if not pending or (timing := heapq.heappop(pending)[-1]).starts[-1] >= depth:
                return
            if not (rivals := self._rivals(timing)):
                depth = timing.starts[-1] + 1
                yield timing
            for task in rivals:
                later = self._postponed(timing, task, depth)
                if later and (turns := tuple(later.starts[at] for at in self._users)) not in seen:
                    seen.add(turns)
                    rank = later.starts[-1] * shortest_first
                    heapq.heappush(pending, (rank, -next(order), later))

    def with_fewer_registers(self, timing: _Timing) -> _Timing:
        """Postpones each task, with all that must follow it, where that costs no cycle or bit."""
        depth = timing.starts[-1] + 1
        least = register_bits(self._problem, timing.starts, self._interval)
        for task in reversed(range(len(timing.starts))):
            trial, misses = timing, 0
            while least and misses < _LONGEST_MOVE:
                if not (later := self._postponed(trial, task, depth)):
                    break
                trial, misses = later, misses + 1
                bits = register_bits(self._problem, trial.starts, self._interval)
                if bits <= least and not self._rivals(trial):
                    timing, least, misses = trial, bits, 0
        return timing

    def _rivals(self, timing: _Timing) -> tuple[int, ...]:
        """The first two tasks that want a unit at once. The second has more time to spare."""
        starts, taken = timing.starts, dict[tuple[str, int], list[int]]()
        for task in sorted(self._users, key=lambda at: (starts[at], -self._heights[at])):
            slot = self._problem.tasks[task].unit, starts[task] % self._interval
            for other in taken.setdefault(slot, []):
                pair = min(task, other), max(task, other)
                if starts[other] != starts[task] or pair not in self._problem.exclusive:
                    return other, task
            taken[slot].append(task)
        return ()

    def _postponed(self, timing: _Timing, task: int, depth: int) -> _Timing | None:
        timing = _Timing([*timing.starts], [*timing.ends])
        timing.starts[task] += 1
        timing.ends[task] = -1
        return timing if self._settle(timing, [task], depth) else None

    def _settle(self, timing: _Timing, pending: list[int], depth: int) -> bool:
        """Makes tasks later until all dependences are met, unless that takes more than `depth`."""
        (starts, ends), tasks, queued = timing, self._problem.tasks, set(pending)
        while pending:
            number = heapq.heappop(pending)
            queued.remove(number)
            sources, delay, span, tail, _ = tasks[number]
            start, time = starts[number], 0.0
            for earlier, cycles in self._lags[number]:
                start = max(start, starts[earlier] + cycles)
            for source in sources:
                start, time = max(
                    (start, time), (starts[source] + tasks[source].span, ends[source])
                )
            if time + delay > self._problem.clock + _SLACK:
                start, time = start + 1, 0
            if start + span >= depth:
                return False
            end = tail if span else time + delay
            if (start, end) != (starts[number], ends[number]):
                starts[number], ends[number] = start, end
                for follower in self._followers[number] - queued:
                    heapq.heappush(pending, follower)
                    queued.add(follower)
        return True
