"""Terms are simplified, analysed, simulated and solved, and each way must give plain arithmetic."""

import random

import pytest
from mutations import seeds

from autoise import _native
from autoise.ir.operations import OPERATIONS, mask_of, signed
from autoise.proof.datapaths import word_of
from autoise.proof.evaluation import CASES, Assignment, Simulation
from autoise.proof.parities import have_equal_parities
from autoise.proof.primitives import bits_read, cone, value_of
from autoise.proof.products import with_unknown_products
from autoise.proof.solver import solve
from autoise.proof.sums import with_sums_in_order
from autoise.proof.terms import TermBuilder


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else -1 if a >= 0 else 1


PLAIN = {
    "add": lambda w, a, b: a + b,
    "sub": lambda w, a, b: a - b,
    "mul": lambda w, a, b: a * b,
    "udiv": lambda w, a, b: quotient(a, b),
    "sdiv": lambda w, a, b: quotient(signed(a, w), signed(b, w)),
    "and": lambda w, a, b: a & b,
    "or": lambda w, a, b: a | b,
    "xor": lambda w, a, b: a ^ b,
    "shl": lambda w, a, b: a << min(b, w),
    "lshr": lambda w, a, b: a >> min(b, w),
    "ashr": lambda w, a, b: signed(a, w) >> min(b, w),
    "umin": lambda w, a, b: min(a, b),
    "eq": lambda w, a, b: a == b,
    "ne": lambda w, a, b: a != b,
    "ult": lambda w, a, b: a < b,
    "slt": lambda w, a, b: signed(a, w) < signed(b, w),
}


def corner(source, width):
    near = (1 << source.randrange(width + 1)) - source.randrange(2)
    return source.choice([0, 1, -1, near, -near, source.getrandbits(width)]) & mask_of(width)


def random_terms(source, make, widths, count=60, cases=8):
    """Each with its values, which are worked out apart from it."""
    made = [
        (make.unknown(f"x{n}", width), [corner(source, width) for _ in range(cases)])
        for n, width in enumerate(widths * 2)
    ]

    def any_of(width, may_be_constant=True):
        if may_be_constant and source.random() < 0.4:
            value = source.choice([corner(source, width), source.randrange(width)])
            return make.constant(width, value), [value] * cases
        alike = [pair for pair in made if pair[0].width == width]
        return source.choice(alike[-source.choice([1, 3, 99]) :])

    for _ in range(count):
        op = source.choice([*PLAIN, "select", "lookup", *["resize"] * 4])
        width, other = source.choices(widths, k=2)
        (a, first), (b, second) = any_of(width, source.random() < 0.3), any_of(width)
        if op == "resize":
            is_signed = source.random() < 0.5
            term = make.resized(a, other, is_signed)
            values = [signed(value, width) if is_signed else value for value in first]
        elif op == "select":
            test, holds = any_of(1)
            term = make(op, test, a, b)
            values = [x if c else y for c, x, y in zip(holds, first, second, strict=True)]
        elif op == "lookup":
            table = [corner(source, other) for _ in range(source.randrange(1, 20))]
            term, values = make.lookup(table, a, other), [sum(table[x : x + 1]) for x in first]
        else:
            term = make(op, a, b)
            values = [PLAIN[op](width, x, y) for x, y in zip(first, second, strict=True)]
        made.append((term, [int(value) & mask_of(term.width) for value in values]))
    return made


@pytest.mark.parametrize("seed", seeds(40))
def test_a_simplified_term_keeps_its_value_and_its_known_bits(seed):
    made = random_terms(random.Random(seed), TermBuilder(), [1, 3, 8, 64, 128][: 2 + seed % 4], 200)
    for case in range(8):
        inputs = Assignment({t: values[case] for t, values in made if t.op == "unknown"})
        for term, values in made:
            assert inputs.value(term) == values[case]
            assert not values[case] & ~term.ones
            assert signed(values[case], term.width) == signed(
                values[case], term.width - term.copies
            )


@pytest.mark.parametrize("seed", seeds(20))
def test_bits_that_are_not_read_change_nothing(seed):
    source = random.Random(seed)
    for term in cone(term for term, _ in random_terms(source, TermBuilder(), [1, 4, 8], 200)):
        for _ in range(8 if term.args else 0):
            wanted = corner(source, term.width)
            args = [source.getrandbits(a.width) if a.value is None else a.value for a in term.args]
            others = [
                value ^ (arg.value is None) * (mask_of(arg.width) & ~bits_read(term, place, wanted))
                for place, (arg, value) in enumerate(zip(term.args, args, strict=True))
            ]
            a, b = (
                value_of(term.op, term.width, term.detail, term.args, x) for x in (args, others)
            )
            assert not (a ^ b) & wanted


@pytest.mark.parametrize("seed", seeds(8))
def test_the_simulation_and_the_solver_give_the_same_values(seed):
    make, simulation, case = TermBuilder(), Simulation(seed), seed * 37 % CASES
    terms = cone(term for term, _ in random_terms(random.Random(seed), make, [1, 5, 64, 70], 100))
    simulation.run(terms)
    simulated = [int(simulation.values[term][case]) for term in terms]
    inputs = {t: value for t, value in zip(terms, simulated, strict=True) if t.op == "unknown"}
    assert list(map(Assignment(inputs).value, terms)) == simulated
    fixed = make.every([make("eq", term, value) for term, value in inputs.items()])
    assert list(solve(fixed, 10**6, terms).values) == simulated


def test_terms_with_equal_parities_are_equal():
    assert sum(map(pairs_with_equal_parities, seeds(4))) > 20


def pairs_with_equal_parities(seed):
    source, make, simulation = random.Random(seed), TermBuilder(), Simulation()
    made = [term for term, _ in random_terms(source, make, [1, 2, 3], 150)]
    made = list(dict.fromkeys(made))
    simulation.run(cone(made))
    alike = 0
    for first in made:
        for second in (other for other in made if other.width == first.width):
            mask = source.randrange(1, 1 << first.width)
            if first is not second and have_equal_parities(first, second, mask):
                alike += 1
                assert not ((simulation.values[first] ^ simulation.values[second]) & mask).any()
    return alike


@pytest.mark.parametrize("seed", seeds(5))
def test_a_sum_keeps_its_value_when_it_is_put_in_order(seed):
    make, simulation = TermBuilder(), Simulation()
    for term, _ in random_terms(random.Random(seed), make, [1, 8], 150):
        assert simulation.agree(term, with_sums_in_order(make, term))


@pytest.mark.parametrize("op", ["udiv", "sdiv"])
def test_what_is_assumed_of_reciprocals_is_true(op):
    """For every divisor, factor and dividend of four bits."""
    for divisor in range(3, 16):
        for factor in range(3, 16):
            make = TermBuilder()
            x, is_signed = make.unknown("x", 4), op == "sdiv"
            wide = (make.resized(term, 8, is_signed) for term in (x, make.constant(4, factor)))
            hidden = [make(op, x, divisor), make("mul", *wide)]
            assert_theorems_hold(make, hidden, [{x: value} for value in range(16)])


@pytest.mark.parametrize("seed", seeds(4))
def test_what_is_assumed_of_products_is_true(seed):
    source, make = random.Random(seed), TermBuilder()
    inputs = [make.unknown(name, 64) for name in "ab"]
    hidden = [
        make("mul", *(make.resized(make.resized(x, cut), width, cut == 16) for x in inputs))
        for cut, width in [(64, 64), (32, 32), (32, 64), (16, 64), (64, 128)]
    ]
    assert_theorems_hold(make, hidden, [{x: corner(source, 64) for x in inputs} for _ in range(20)])


def assert_theorems_hold(make, hidden, cases):
    """With each unknown product taken as the real one again."""
    real, within = {}, make.within
    everything = make.unknown("all", 1, *hidden)
    made = make.primitive

    def recording(*arguments):
        real["last"] = made(*arguments)
        return real["last"]

    make.primitive, make.within = recording, lambda *_: real["last"]
    theorems = with_unknown_products(make, everything)
    make.primitive, make.within = made, within
    assert all(Assignment({**case, everything: 1}).value(theorems) for case in cases)


@pytest.mark.parametrize("op", [name for name, own in OPERATIONS.items() if own.family != "lookup"])
def test_an_operation_has_the_value_that_the_simulator_gives_it(op):
    make, simulation, operation = TermBuilder(), Simulation(), OPERATIONS[op]
    args = [make.unknown(name, operation.operand_width) for name in "abc"[: operation.arity]]
    simulation.run(cone([term := word_of(make, op, args), *args]))
    cases = zip(*(simulation.values[arg].tolist() for arg in args), strict=True)
    assert simulation.values[term].tolist() == [_native.apply(op, case) for case in cases]
