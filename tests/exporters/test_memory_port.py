"""Instructions that access memory or repeat, under Verilator, against their sequential meaning."""

import pytest
from export_tools import passes_its_testbench, right_and_wrong_testbench, save
from mutations import seeds
from sample_loops import euclid, familiar, random_instruction, vector_sum
from sample_sets import instruction, set_of

from autoise.errors import AutoiseError
from autoise.exporters.formats import verilog
from autoise.hardware.accesses import schedules
from autoise.hardware.building import built
from autoise.model.core import Host

HOSTS = (Host(3.5, lends_multiplier=True), Host(3.3), Host(1.75, lends_multiplier=True))


def set_on(host, unscheduled, *others):
    points = [point for member in unscheduled for point in schedules(member, host, 40)]
    named = [
        point.model_copy(update={"name": f"{point.name}_{n}"}) for n, point in enumerate(points)
    ]
    facts = {"cycle_delay": host.cycle_delay, "borrows_multiplier": host.lends_multiplier}
    return set_of(*named, *others).model_copy(update=facts)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(3))
def test_random_instructions_do_what_they_mean_while_the_memory_waits(seed, tmp_path):
    host = HOSTS[seed % len(HOSTS)]
    members = [random_instruction(8 * seed + number) for number in range(8)]
    # It shares the multiplier with them, and may begin while their last store still waits.
    product = built(instruction("product", 2, ("mul", "x0", "x1")), host, shares_multiplier=True)
    assert passes_its_testbench(set_on(host, members + familiar()[seed::3], product), tmp_path)


@pytest.mark.slow
def test_a_loop_without_accesses_needs_no_port_and_suits_both_wrappers(tmp_path):
    ises = set_on(HOSTS[0], [euclid()])
    files = verilog.files(ises)
    assert "Cfu.v" in files
    assert "mem_valid" not in "".join(files.values())
    assert passes_its_testbench(ises, tmp_path)


@pytest.mark.slow
def test_the_testbench_finds_a_wrong_store(tmp_path):
    files = verilog.files(set_on(HOSTS[0], [vector_sum()]))
    assert "Cfu.v" not in files
    save(files, tmp_path)
    right, wrong = right_and_wrong_testbench(tmp_path / "ise_unit.v", ": stored")
    assert right.stdout.startswith("PASS")
    assert "FAIL: memory" in wrong.stdout


def test_a_loop_that_claims_more_than_its_order_allows_is_not_exported():
    (fast,) = schedules(vector_sum(), HOSTS[0])
    ordered = fast.repetition.model_copy(update={"disjoint": ()})
    ises = set_of(fast.model_copy(update={"repetition": ordered}))
    with pytest.raises(AutoiseError, match=r"cannot be built as fast as it claims.*interval of 4"):
        verilog.files(ises)
