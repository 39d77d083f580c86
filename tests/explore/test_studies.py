"""The bundled studies compute the right answers, and the search finds what experts design."""

import pytest
from builds import each_kernel, harness_of
from curve_oracles import CURVES, GFP, multiple, to_words
from study_oracles import check_output, curve_output

import autoise
from autoise import Options


def output_of(kernel, core, *defines):
    return harness_of(kernel, core, defines=defines).reference.execution.outcome.stdout.decode()


@each_kernel("kernels/*/*.c")
def test_each_variant_computes_the_right_answer(kernel, core):
    check_output(kernel.parent.name, output_of(kernel, core, "PRODUCTS=300"))


@pytest.mark.parametrize("study", ["ec_p192", "ec_gf2m", "gf233"])
def test_published_base_points_have_their_stated_order(study):
    curve = CURVES[study]
    assert curve.contains(curve.base)
    assert multiple(curve, curve.order, curve.base) is None


def braced(items):
    return "{" + ",".join(map(str, items)) + "}"


def edge_cases(curve):
    scalars = [*range(8), 2**32 - 1, 2**32, 2 ** (32 * curve.field.words) - 1]
    if curve.order:
        # On P-192, the last addition for order - 2 is a doubling.
        scalars += [curve.order + offset for offset in (-2, -1, 0, 1)]
    cases = [(scalar, curve.base) for scalar in scalars] + [(5, None)]
    # Points of small order meet infinity, and themselves, in the middle of a multiplication.
    for order, point in curve.small_order_points().items():
        assert multiple(curve, order, point) is None
        cases += [(scalar, point) for scalar in range(24)]
    return cases


@each_kernel("kernels/ec_*/*.c")
def test_scalar_multiplication_handles_edge_cases(kernel, core):
    curve = CURVES[kernel.parent.name]

    def words(number):
        return braced(to_words(number, curve.field.words))

    cases = edge_cases(curve)
    initialisers = ",".join(
        braced([words(scalar), braced(map(words, point) if point else [".is_infinity=1"])])
        for scalar, point in cases
    )
    assert output_of(kernel, core, f"CASES={initialisers}") == curve_output(curve, cases)


_P192_FIELD_DRIVER = r"""
#define main curve_main
#include VARIANT
#undef main

int main(void)
{
    static const uint32_t operands[][WORDS] = {OPERANDS};
    const int count = sizeof operands / sizeof *operands;
    uint32_t r[WORDS];
    for (int i = 0; i < count; i++) {
        field_sqr(r, operands[i]);
        print(r, ' ');
        for (int j = 0; j < count; j++) {
            field_add(r, operands[i], operands[j]);
            print(r, ' ');
            field_sub(r, operands[i], operands[j]);
            print(r, ' ');
        }
    }
    return 0;
}
"""


@each_kernel("kernels/ec_p192/*.c")
def test_p192_arithmetic_takes_the_carries_that_points_rarely_reach(kernel, core, write):
    small = [1, 2, 2**32 - 1, 2**64, 2**64 + 1, 2**96 - 1, 2**160, 2**191 - 1, GFP.prime // 2]
    operands = [0, *small, *(GFP.prime - each for each in small)]
    expected = []
    for a in operands:
        expected.append(GFP.mul(a, a))
        for b in operands:
            expected += [GFP.add(a, b), GFP.sub(a, b)]
    initialisers = ",".join(braced(to_words(each, GFP.words)) for each in operands)
    driver = write("driver.c", _P192_FIELD_DRIVER)
    printed = output_of(driver, core, f'VARIANT="{kernel}"', f"OPERANDS={initialisers}")
    assert [int(number, 16) for number in printed.split()] == expected


def compare(study, ports, **options):
    result = autoise.compare(study, Options(ports=ports, **options))
    assert not result.warnings
    for run in result.runs:
        check_output(study, run.stdout)
    return {(run.variant, run.ports): run for run in result.runs}


def contained(run):
    return {name for use in run.instructions for name in use.contains}


def test_a_carryless_multiply_reverses_the_binary_field_ranking():
    runs = compare("gf2m", ["2/1", "3/2"])
    narrow, wide = runs["word_level", "2/1"], runs["word_level", "3/2"]
    assert runs["shift_xor", "3/2"].base_cycles < wide.base_cycles
    assert (narrow.rank_after, wide.rank_after, wide.rank_estimated) == (1, 1, 1)
    assert narrow.speedup >= 12
    assert wide.speedup >= 15
    assert {"clmul", "clmulh"} <= set(wide.instructions[0].contains)


def test_a_loop_instruction_lets_a_linear_scan_overtake_a_heap():
    runs = compare("dijkstra", ["2/1"], allow=["loops"])
    scan, heap = runs["linear_scan", "2/1"], runs["binary_heap", "2/1"]
    assert scan.base_cycles > 2 * heap.base_cycles
    assert (scan.rank_after, heap.rank_after) == (1, 2)


def test_the_prime_field_needs_two_results():
    runs = compare("gfp", ["2/1", "4/2"])
    assert runs["schoolbook", "2/1"].speedup < 1.1
    assert runs["schoolbook", "4/2"].speedup > 2


def test_sha256_gets_its_four_sigma_functions():
    for run in compare("sha256", ["2/1"]).values():
        assert {"sha256sig0", "sha256sig1", "sha256sum0", "sha256sum1"} <= contained(run)
        assert run.base_retired / run.measured_retired >= 2.2


def test_aes_absorbs_its_tables():
    for run in compare("aes", ["2/1"]).values():
        assert any(use.datapath.tables for use in run.instructions)
        assert run.measured_retired <= 400


@pytest.mark.parametrize(("study", "most", "gain"), [("chacha20", 8, 1.7), ("ascon", 12, 2.3)])
def test_permutations_reach_their_targets(study, most, gain):
    for run in compare(study, ["2/1"], max_ises=most).values():
        assert run.base_retired / run.measured_retired >= gain
