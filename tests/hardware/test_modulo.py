"""The modulo scheduler, against trying every schedule of small problems."""

import itertools
import random

import pytest
from mutations import seeds

from autoise.hardware.modulo import Lag, Lifetime, Task, TaskGraph, register_bits, schedule

DEPTH = 6


def random_problem(source):
    tasks = []
    for number in range(5):
        sources = tuple(source.sample(range(number), min(number, source.randint(0, 2))))
        kinds = (
            Task(sources, 0.6),
            Task(sources, 0.3, 1, 1, "port"),
            Task(sources, 0.3, unit="port"),
        )
        tasks.append(source.choice(kinds))
    lags = [Lag(*source.sample(range(5), 2), 1, distance=1) for _ in range(source.randint(0, 3))]
    lags += [Lag(number, 5, task.span) for number, task in enumerate(tasks)]
    return TaskGraph([*tasks, Task(())], lags, [], (), clock=1)


def is_valid(problem, starts, interval):
    tasks, ends = problem.tasks, []
    for task, start in zip(tasks, starts, strict=True):
        ready = [(starts[at] + tasks[at].span, ends[at]) for at in task.sources]
        cycle, time = max([(start, 0), *ready])
        if cycle > start or time + task.delay > problem.clock:
            return False
        ends.append(task.tail if task.span else time + task.delay)
    turns = [start % interval for task, start in zip(tasks, starts, strict=True) if task.unit]
    return len(set(turns)) == len(turns) and all(
        starts[later] + distance * interval >= starts[earlier] + cycles
        for earlier, later, cycles, distance in problem.lags
    )


@pytest.mark.parametrize("seed", seeds(12))
def test_it_finds_the_shortest_schedule(seed):
    source = random.Random(seed)
    problem, interval = random_problem(source), source.randint(2, 4)
    every = (
        (*starts, end)
        for end in range(DEPTH)
        for starts in itertools.product(range(end + 1), repeat=5)
    )
    best = next((starts for starts in every if is_valid(problem, starts, interval)), None)
    found = schedule(problem, interval, DEPTH)
    assert (found and found[-1]) == (best and best[-1])
    assert not found or is_valid(problem, found, interval)


def test_a_value_is_made_late_if_that_saves_its_registers():
    tasks = [Task((), 0.1), Task((), 1, span=3), Task((0, 1), 0.1)]
    problem = TaskGraph(tasks, [], [Lifetime(0, 32, (2,))], (), clock=1)
    assert register_bits(problem, [0, 0, 3], interval=2) == 64
    assert schedule(problem, 2, DEPTH) == [3, 0, 3]
