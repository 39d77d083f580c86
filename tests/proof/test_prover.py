"""Claims are proved, tested or refuted, and never wrongly."""

import random
import threading

import pytest
from mutations import seeds
from sample_datapaths import datapath

from autoise import parallel
from autoise.proof import queries, sweep
from autoise.proof.datapaths import inputs_of, outputs_of
from autoise.proof.prover import PROVED, Claim, Refuted, prove
from autoise.proof.solver import solve
from autoise.proof.terms import TermBuilder


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOISE_CACHE", str(tmp_path))


def words(names, width=32):
    make = TermBuilder()
    return make, *(make.unknown(name, width) for name in names)


def hashed(make, value, rounds, step):
    for number in range(rounds):
        value = make("xor", step(make("mul", value, 40503 + 2 * number)), make("lshr", value, 7))
    return value


def test_a_difference_on_one_value_is_found_and_shown():
    make, a, b = words("ab")
    total = make("add", a, b)
    wrong = make("select", make("eq", make("xor", a, 0x1234), 0xDEADBEEF), b, total)
    with pytest.raises(Refuted, match="for a = 0xdeadacdb, b = ") as caught:
        prove(make, [Claim(total, total), Claim(total, wrong)])
    assert (caught.value.number, caught.value.is_by_solver) == (1, True)


def test_a_condition_limits_a_claim():
    make, a, b = words("ab")
    claim = Claim(make("or", a, b), make("add", a, b))
    assert prove(make, [claim._replace(given=make("eq", make("and", a, b), 0))]) == [PROVED]
    with pytest.raises(Refuted):
        prove(make, [claim])


def test_a_long_chain_is_proved_step_by_step():
    make, a, b = words("ab")
    original = hashed(make, a, 200, lambda x: make("or", x, b))
    new = hashed(make, a, 200, lambda x: make("add", make("xor", x, b), make("and", x, b)))
    assert prove(make, [Claim(original, new)]) == [PROVED]


def test_a_wide_product_equals_its_partial_products():
    make, a, b, c, d = words("abcd")
    whole = make("mul", make.joined([a, b]), make.joined([c, d]))
    steps = [("mulhu", "x0", "x2"), ("mul", "x3", "x0"), ("mul", "x1", "x2")]
    path = datapath(4, *steps, ("add", "t0", "t1"), ("add", "t3", "t2"))
    (high,) = outputs_of(make, path, [a, b, c, d])
    assert prove(make, [Claim(make.part(whole, 32, 32), high)]) == [PROVED]


def test_a_reciprocal_that_fails_for_a_few_large_values_is_not_proved():
    def claim(factor, shift):
        make, path = TermBuilder(), datapath(1, ("mulhu", "x0", factor), ("lshr", "t0", shift))
        inputs = inputs_of(make, path)
        return make, [Claim(make("udiv", *inputs, 10), *outputs_of(make, path, inputs))]

    assert prove(*claim(0xCCCCCCCD, 3)) == [PROVED]
    with pytest.raises(Refuted):
        prove(*claim(0x66666667, 2))


def too_hard():
    """A product, divided by one of its factors."""
    make, a, b = words("ab")
    a, b = make.resized(a, 64), make.resized(make("or", b, 1), 64)
    return make, a, make("udiv", make("mul", a, b), b)


def test_what_defeats_the_solver_is_tested_and_so_is_all_that_rests_on_it(monkeypatch):
    monkeypatch.setattr(sweep, "_QUERY_WORK", 300)
    make, original, new = too_hard()
    c = make.unknown("c", 64)
    claims = [Claim(make("not", make("xor", original, c)), make("xor", make("not", new), c))]
    claims.append(Claim(make("sub", 0, c), make("add", make("not", c), 1)))
    assert [own.cases for own in prove(make, claims)] == [1024, None]


def test_an_answer_is_cached(monkeypatch):
    def claimed():
        make, a, b = words("ab")
        either = make("xor", make("xor", a, b), make("and", a, b))
        return prove(make, [Claim(make("or", a, b), either)])

    assert claimed() == [PROVED]
    monkeypatch.delattr(sweep, "Sweeper")
    assert claimed() == [PROVED]


def test_the_work_of_a_query_is_the_same_each_time():
    make, a, b, c = words("abc", 8)
    carries = make("shl", make("and", a, b), 1)
    total = make("add", make("add", make("xor", a, b), c), carries)
    differs = make("ne", total, make("add", make("add", a, b), c))
    answers = set(parallel.parallel_map(lambda _: solve(differs, 10**6), range(3)))
    assert [(own.verdict, own.work > 10) for own in answers] == [("never", True)]


def test_a_search_that_nobody_waits_for_stops():
    make, original, new = too_hard()
    started, ended = threading.Event(), threading.Event()

    def job(is_endless):
        if not is_endless:
            started.wait()
            raise KeyError
        started.set()
        with pytest.raises(parallel.Stopped):
            solve(make("ne", original, new), 10**12)
        ended.set()

    with pytest.raises(KeyError):
        parallel.parallel_map(job, [False, True], threads=2)
    assert ended.wait(60)


@pytest.mark.parametrize("seed", seeds(30))
def test_the_verdict_is_that_of_trying_every_input(seed):
    """A term against itself with identities put in, of which one may fail for a single value."""
    source, (make, a, b) = random.Random(seed), words("ab", 6)
    pairs = [(a, a), (b, b)]
    for step in range(12):
        (x, u), (y, v) = pairs[-1], source.choice(pairs)
        op = source.choice(["add", "mul", "and", "xor", "lshr", "sub"])
        y, v = (y, v) if op != "lshr" else (step % 3, step % 3)
        new = make("not", make("sub", make("not", u), v)) if op == "add" else make(op, u, v)
        if step == seed % 16:
            is_hit = [make("eq", own, source.randrange(3, 60)) for own in (a, b)]
            new = make("select", make.every(is_hit), make("xor", new, 1 << seed % 6), new)
        pairs.append((make(op, x, y), new))
    is_true = solve(make("ne", *pairs[-1]), 10**7).verdict == "never"
    queries.answer.cache_clear()
    try:
        assert prove(make, [Claim(*pairs[-1])]) == [PROVED]
    except Refuted:
        assert not is_true
    else:
        assert is_true
