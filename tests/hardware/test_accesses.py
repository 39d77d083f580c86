"""The schedules and the costs of instructions that access memory or repeat."""

import pytest
from mutations import seeds
from sample_loops import (
    Body,
    add_to_memory,
    byte_copy,
    byte_search,
    dot_product,
    euclid,
    gather,
    histogram,
    indexed_load,
    partition,
    random_instruction,
    vector_sum,
)

from autoise.hardware import area
from autoise.hardware.accesses import schedules
from autoise.hardware.arrangement import stage_delay
from autoise.hardware.building import for_another_core
from autoise.hardware.energy import switched_gates
from autoise.hardware.pipelines import pipeline_of
from autoise.model.core import Host
from autoise.model.instruction import Instruction

HOST = Host(3.5, lends_multiplier=True)


def linked_list():
    make = Body()
    return make.loop("walk", make.write(0, make.load(make.state(0))))


@pytest.mark.parametrize(
    ("instruction", "interval", "depth"),
    [
        (dot_product(), 2, 4),
        (vector_sum(), 3, 5),
        (vector_sum(disjoint=()), 4, 4),
        (byte_copy(), 2, 4),
        (byte_copy(disjoint=()), 3, 3),
        # The next byte is asked for in the cycle that tests this one.
        (byte_search(), 2, 3),
        (linked_list(), 2, 3),
        (histogram(), 3, 5),
        # Its two stores exclude each other, and share a cycle.
        (partition(), 2, 4),
        (euclid(), 1, 1),
    ],
)
def test_a_loop_runs_at_the_rate_of_its_accesses_or_its_recurrence(instruction, interval, depth):
    fastest = schedules(instruction, HOST)[0]
    assert (fastest.repetition.interval, fastest.depth) == (interval, depth)
    assert 64 - interval < fastest.latency <= 64


@pytest.mark.parametrize(
    ("make", "latency", "late"), [(indexed_load, 2, 0), (gather, 5, None), (add_to_memory, 3, None)]
)
def test_only_a_result_that_is_just_a_load_comes_late(make, latency, late):
    (point,) = schedules(make(), HOST)
    assert (point.latency, point.late_result) == (latency, late)


def test_nothing_else_waits_for_the_cycle_of_a_late_result():
    make = Body()
    address = square = make.operand()
    for _ in range(2):
        square = make("mul", square, square)
    for point in schedules(make.plain("late", square, make.load(address)), HOST):
        assert point.late_result == 1
        assert pipeline_of(point, HOST.cycle_delay).requests == (1,)


def test_a_point_keeps_only_the_pairs_that_it_reorders():
    (point,) = schedules(vector_sum(), HOST)
    assert (point.repetition.disjoint, point.repetition.reach) == (((2, 0),), 1)


def test_no_point_is_longer_than_the_limit():
    assert [point.repetition.iterations for point in schedules(byte_copy(), HOST, 7)] == [2]
    assert not schedules(gather(), HOST, 4)
    assert not schedules(byte_copy(), Host(0.5))


def test_a_borrowed_multiplier_saves_area_but_no_energy():
    shared, own = schedules(dot_product(), HOST)
    assert (shared.shares_multiplier, own.shares_multiplier) == (True, False)
    assert area.bound([shared], HOST) < area.bound([own], HOST) / 2
    assert switched_gates(shared) == pytest.approx(switched_gates(own), rel=0.05)


def test_a_set_has_one_memory_port_and_only_if_it_needs_one():
    def ports(*makers):
        return area.area_parts([schedules(make(), HOST)[0] for make in makers], HOST).ports

    assert ports(byte_copy, gather) == ports(gather) > ports(euclid) == 0


def test_another_core_gets_another_schedule_that_reorders_no_more():
    made = schedules(dot_product(), HOST)[0]
    moved = for_another_core(made, Host(1.75))
    assert moved.shares_multiplier
    assert moved.depth > made.depth
    assert moved.latency <= made.latency
    ordered = schedules(byte_copy(disjoint=()), HOST)[0]
    assert not for_another_core(ordered, Host(1.75)).repetition.disjoint


@pytest.mark.parametrize("seed", seeds(12))
def test_a_saved_point_gives_the_same_hardware_again_within_the_clock(seed):
    host = Host((3.5, 3.3, 1.75)[seed % 3])
    points = schedules(random_instruction(seed), host)
    assert points
    for point in points:
        saved = Instruction.model_validate_json(point.model_dump_json())
        made = pipeline_of(saved, host.cycle_delay)
        assert (made.depth, made.area) == (point.depth, point.area)
        assert not point.repetition or made.interval == point.repetition.interval
        assert stage_delay(saved, host.cycle_delay) <= host.cycle_delay
