"""The sequential meaning of an issue, on cases that are worked by hand."""

import pytest
from sample_loops import byte_copy, dot_product, partition

from autoise.hardware import reference


def limited(instruction, **changes):
    loop = instruction.repetition.model_copy(update={"iterations": 3, **changes})
    return instruction.model_copy(update={"repetition": loop, "latency": 4 + 2 * loop.interval})


@pytest.mark.parametrize(("end", "total", "goes_on", "cycles"), [(4, 94, 0, 6), (40, 350, 1, 8)])
def test_a_loop_ends_with_its_test_or_its_limit(end, total, goes_on, cycles):
    memory = dict(enumerate(b"\x02\x00\xfd\xff\x04\x00\x40\x00"))
    outcome = reference.issue(
        limited(dot_product(), interval=2), [end], {0: 0, 1: 2, 2: 112}, memory
    )
    assert (outcome.state[2], outcome.results, outcome.cycles) == (total, [goes_on], cycles)


def test_an_access_whose_condition_fails_touches_nothing():
    memory = dict(enumerate(b"\x09\0\0\0"))
    reference.issue(partition(), [5, 4], {0: 0, 1: 16, 2: 32}, memory)
    assert sorted(memory) == [0, 1, 2, 3, 32, 33, 34, 35]


@pytest.mark.parametrize(("target", "is_defined"), [(0, True), (1, False), (2, True)])
def test_a_disjoint_pair_may_meet_only_beyond_its_reach(target, is_defined):
    copy = limited(byte_copy(), reach=1)
    outcome = reference.issue(copy, [3], {0: 0, 1: target}, dict(enumerate(b"abcde")))
    assert reference.is_defined(copy, outcome) == is_defined


def test_a_misaligned_access_is_not_defined():
    outcome = reference.issue(dot_product(), [2], {0: 0, 1: 1, 2: 0}, dict(enumerate(b"abc")))
    assert not reference.is_defined(dot_product(), outcome)
