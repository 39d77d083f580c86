"""The algebra of integers merges only terms that are equal, and those that hardware has."""

import functools
import itertools
import math
import operator
import random

import pytest
from mutations import seeds

from autoise.proof.evaluation import Assignment, Simulation
from autoise.proof.integers import Algebra, merged
from autoise.proof.primitives import cone
from autoise.proof.terms import TermBuilder

OPERATIONS = ["add", "add", "sub", "mul", "and", "or", "xor", "ult", "shl", "lshr", "ashr"]
OPERATIONS += ["resize", "resize", "gate", "adder", "carry", "row", "eq"]


def random_terms(make, source, count):
    """They are so narrow that many happen to be equal."""
    terms = [make.unknown(name, 3) for name in "abc"]

    def pick(width):
        term = source.choice(terms[: source.choice([3, 12, 40, len(terms)])])
        return make.resized(term, width, source.random() < 0.4)

    for _ in range(count):
        op, width = source.choice(OPERATIONS), source.choice([2, 3, 3, 6])
        a, b, c = (pick(width) for _ in range(3))
        if op == "gate":
            terms.append(make("and", a, make.resized(pick(1), width, True)))
        elif op == "adder":
            terms.append(make("add", *full_adder(make, a, b, c)))
        elif op == "carry":
            bit, less = make.resized(pick(1), width), make.resized(make("ult", a, b), width)
            terms.append(make("select", make("eq", a, b), bit, less))
        elif op == "row":
            row = make("select", pick(1), *source.sample([a, 0], 2))
            terms.append(
                make(source.choice(["and", "xor", "shl", "lshr"]), row, source.randrange(4))
            )
        elif op == "eq":
            terms.append(make("eq", make("and", a, 1), 0))
        elif op == "resize":
            terms.append(a)
        else:
            is_constant = source.random() < (0.9 if "sh" in op else 0.3)
            terms.append(
                make(
                    op,
                    a,
                    source.randrange(2**width if "sh" not in op else width) if is_constant else b,
                )
            )
    return terms


def full_adder(make, a, b, c):
    either = make("xor", a, b)
    carries = make("or", make("and", a, b), make("and", c, either))
    return make("xor", either, c), make("shl", carries, 1)


@pytest.mark.parametrize("seed", seeds(4))
def test_merging_changes_no_value(seed):
    make = TermBuilder()
    terms = cone(random_terms(make, random.Random(seed), 400))
    now = merged(make, terms)
    (simulation := Simulation()).run(cone(terms + now))
    assert len(set(now)) < len(terms)
    for before, after in zip(terms, now, strict=True):
        assert (simulation.values[before] == simulation.values[after]).all()


@pytest.mark.parametrize("seed", seeds(6))
def test_each_polynomial_has_its_terms_value_and_keeps_its_bounds(seed):
    source, make = random.Random(seed), TermBuilder()
    terms = cone(random_terms(make, source, 300))
    algebra, owners = Algebra(terms, 10**9), {}
    for term in terms:
        algebra.learn(term)
        owners |= dict.fromkeys(list(algebra.variables)[len(owners) :], term)
    for _ in range(8):
        case = Assignment({term: source.randrange(8) for term in terms if term.op == "unknown"})
        numbers = []

        def evaluated(pairs, numbers=numbers):
            return sum(factor * math.prod(numbers[n] for n in key) for key, factor in pairs)

        for key, term in owners.items():
            if isinstance(key, frozenset):
                numbers.append(evaluated((monomial, 1) for monomial in key) // 2)
            elif len(key) == 2:
                both = (evaluated(pairs) % 2**bits for bits, pairs in key[1])
                numbers.append(functools.reduce(operator.and_, both))
            else:
                numbers.append((case.value(term) - algebra.variables[key].least) % 2**term.width)
        for term, (polynomial, least, most) in algebra.values.items():
            assert least <= (number := evaluated(polynomial.items())) <= most
            assert number % 2**term.width == case.value(term)


def are_merged(make, first, second):
    return len(set(merged(make, [first, second]))) == 1


def test_a_wide_sum_is_its_words_with_their_carries():
    make = TermBuilder()
    a, b, *words = (make.unknown(name, 32) for name in "abcde")
    product = make("mul", make.resized(a, 64), make.resized(b, 64))

    def added(x, y):
        return (total := make("add", x, y)), make.resized(make("ult", total, y), 32)

    low, carry = added(make("mul", a, b), words[0])
    middle, last = added(make("add", make.part(product, 32, 32), carry), words[1])
    whole = make("add", make("mul", make.resized(a, 96), make.resized(b, 96)), make.joined(words))
    for place, word in enumerate([low, middle, make("add", words[2], last)]):
        assert are_merged(make, word, make.part(whole, 32 * place, 32))
    assert not are_merged(make, words[2], make.part(whole, 64, 32))


def test_a_carry_save_tree_of_partial_products_is_the_product():
    make = TermBuilder()
    a, b = (make.unknown(name, 32) for name in "ab")
    gated = (make("and", a, make.resized(make.part(b, n, 1), 32, True)) for n in range(32))
    rows = [make("shl", make.resized(row, 64), n) for n, row in enumerate(gated)]
    while len(rows) > 2:
        rows = [*itertools.chain(rows[3:], full_adder(make, *rows[:3]))]
    product = make("mul", make.resized(a, 64), make.resized(b, 64))
    assert are_merged(make, product, make("add", *rows))


def test_terms_past_the_limit_of_work_stay_apart():
    make = TermBuilder()
    a, b = (make.unknown(name, 32) for name in "ab")
    roots = [a, make("sub", make("add", a, b), b)]
    assert merged(make, roots, work=3) == roots
    assert merged(make, roots) == [a, a]
