import itertools
import json
import random
import subprocess

import pytest
from builds import profile_text
from environment import ROOT, tool

import autoise
from autoise.errors import VerificationError
from autoise.formulas.cao import read_cao
from autoise.formulas.chains import cheapest_chain
from autoise.formulas.generator import lazy, ordering
from autoise.formulas.generator.fields import parse_field
from autoise.formulas.simplify import Costs, simplified

DOUBLING = ROOT / "formulas/cao/doubling.cao"
# From SEC 2.
PRIMES = {
    "secp192r1": 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEFFFFFFFFFFFFFFFF,
    "secp224r1": 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF000000000000000000000001,
    "secp256r1": 0xFFFFFFFF00000001000000000000000000000000FFFFFFFFFFFFFFFFFFFFFFFF,
    "secp384r1": 2**384 - 0x100000000FFFFFFFFFFFFFFFF00000001,
    "secp521r1": 2**521 - 1,
    "2^255 - 19": 2**255 - 19,
    "2**256 - 2**32 - 977": 2**256 - 2**32 - 977,
    "2^64 + 13": 2**64 + 13,
    "0xd2b4e8f1a7c3965b1137": 0xD2B4E8F1A7C3965B1137,
    "4294967291": 2**32 - 5,
    "101": 101,
    "3": 3,
}
POLYNOMIALS = {
    "sect163r1": (163, 7, 6, 3, 0),
    "sect233r1": (233, 74, 0),
    "sect283r1": (283, 12, 7, 5, 0),
    "sect409r1": (409, 87, 0),
    "sect571r1": (571, 10, 5, 2, 0),
    "x^128 + x^7 + x^2 + x + 1": (128, 7, 2, 1, 0),
    "t^127 + t^126 + 1": (127, 126, 0),
    "x^8 + x^4 + x^3 + x + 1": (8, 4, 3, 1, 0),
}


def binary_field(modulus):
    class Element:
        def __init__(self, bits):
            while (shift := bits.bit_length() - modulus.bit_length()) >= 0:
                bits ^= modulus << shift
            self.bits = bits

        def __add__(self, other):
            return Element(self.bits ^ bits_of(other))

        def __mul__(self, other):
            product, factor = 0, bits_of(other)
            for at in range(factor.bit_length()):
                product ^= (self.bits << at) * (factor >> at & 1)
            return Element(product)

        def __pow__(self, exponent):
            return (
                (self * self) ** (exponent // 2) * (self if exponent % 2 else 1)
                if exponent
                else Element(1)
            )

        def __neg__(self):
            return self

        __radd__ = __sub__ = __rsub__ = __add__
        __rmul__ = __mul__

    def bits_of(value):
        return value % 2 if isinstance(value, int) else value.bits

    return Element, bits_of


def random_statements(source, count):
    """Text that is both CAO and Python."""
    names = ["a", "b", "c"]

    def expression(depth):
        if not depth:
            return source.choice(names[-5:])
        left, right = expression(depth - 1), expression(source.randrange(depth))
        small = source.choice([0, 1, 2, 3, 4, 5, 8, 11, 121666, 2**70 + 1])
        return source.choice(
            [f"({left} + {right})", f"({left} - {right})", f"{left} * {right}"] * 3
            + [f"{small} * {left}", f"({small} - {left})", f"(-{left})", f"({left})**{small % 7}"]
        )

    for number in range(count):
        yield f"n{number}", expression(source.randint(1, 3))
        names.append(f"n{number}")


def check_against_python(name, source, tmp_path, **choices):
    statements = list(random_statements(source, 5))
    results = ["n4", "n3", "n1", source.choice(["a", "n4", "n0", "7"])]
    if name in PRIMES:
        kind, size = "gfp", PRIMES[name]
        element, value_of = int, lambda number: number % size
    else:
        kind, size = "gf2n", 2 ** POLYNOMIALS[name][0]
        element, value_of = binary_field(sum(1 << power for power in POLYNOMIALS[name]))
    body = "".join(f"{target} : {kind} := {text};\n" for target, text in statements)
    formula = tmp_path / "random.cao"
    formula.write_text(
        f"f(a : {kind}, b : {kind}, c : {kind}) : {', '.join([kind] * 4)}\n"
        f"{{ {body} return {', '.join(results)}; }}"
    )
    made = autoise.generate(formula, name, **choices)
    autoise.save_study(made, tmp_path)
    extremes = [0, 1, size - 1, size - 2, size // 2, 2 ** (size.bit_length() - 1) - 1]
    cases = [[size - 1] * 3, *(source.choices(extremes, k=3) for _ in range(12))]
    cases += [[source.randrange(size) for _ in range(3)] for _ in range(4)]
    for variant in made.variants.values():
        program = tmp_path / "program"
        checks = ["-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined"]
        subprocess.run([tool("cc"), *checks, tmp_path / variant.source, "-o", program], check=True)
        for case in cases:
            values = dict(zip("abc", map(element, case), strict=True))
            for target, text in statements:
                values[target] = element(value_of(eval(text, {}, values)))
            expected = "".join(f"{value_of(eval(output, {}, values)):x}\n" for output in results)
            done = subprocess.run([program, *map(hex, case)], capture_output=True, text=True)
            assert (done.stdout, done.stderr) == (expected, ""), (variant.source, case)


@pytest.mark.parametrize("name", [*PRIMES, *POLYNOMIALS])
@pytest.mark.slow
def test_random_formulas_equal_pythons_arithmetic(name, tmp_path):
    source = random.Random(name)
    for library in ["specialised", "generic", "montgomery"][: 3 if name in PRIMES else 2]:
        check_against_python(
            name,
            source,
            tmp_path,
            library=library,
            lazy=source.choice(["paper", "subtract", "subtract", "off"]),
            order=source.choice(["locality", "temporaries", "source"]),
            cse=source.choice(["on", "on", "off"]),
            chains=source.choice(["on", "on", "off"]),
        )


def test_the_papers_doubling_has_its_recomputed_figures():
    choices = {"library": "specialised", "lazy": ["paper", "subtract"]}
    made = autoise.generate(DOUBLING, "secp521r1", **choices)
    assert (made.operations, made.locality_cost, made.reduction) == (22, 840, "Solinas")
    assert made.temporaries <= 5
    assert [(kernel.reductions, kernel.fewest_reductions) for kernel in made.variants.values()] == [
        (13, True),
        (7, True),
    ]
    assert autoise.generate(DOUBLING, "secp521r1", order="source").locality_cost == 876


def small_formula(write, source):
    statements = "".join(f"{name} : gfp := {text};" for name, text in random_statements(source, 2))
    text = f"f(a : gfp, b : gfp, c : gfp) : gfp, gfp {{ {statements} return n0, n1; }}"
    return simplified(read_cao(write("f.cao", text)), 2**521 - 1, Costs(1, 3, 4))


def test_the_order_is_that_of_brute_force(write):
    source = random.Random(1)
    formulas = [small_formula(write, source) for _ in range(60)]
    short = [formula for formula in formulas if len(formula.operations) <= 7]
    assert len(short) >= 10
    for formula in short:
        costs = [
            ordering.locality_cost(formula, order)
            for order in itertools.permutations(range(len(formula.operations)))
            if all(
                isinstance(operand, str) or operand in order[:now]
                for now, at in enumerate(order)
                for operand in formula.operations[at][2:]
            )
        ]
        found, is_proven = ordering.best_order(formula, "locality", set())
        assert (ordering.locality_cost(formula, found), is_proven) == (min(costs), True)


def test_a_placement_that_could_overflow_is_refused():
    formula = simplified(read_cao(DOUBLING), PRIMES["secp521r1"], Costs(1, 30, 40))
    roomy, tight = (lazy.Headroom(parse_field(name), False) for name in ("secp521r1", "secp256r1"))
    reduced = lazy.place_reductions(formula, roomy, "subtract").reduced
    with pytest.raises(VerificationError, match="could leave its range"):
        lazy.checked(formula, tight, reduced, False)
    for dropped in reduced:
        with pytest.raises(VerificationError):
            lazy.checked(formula, roomy, reduced - {dropped}, False)


def test_chains_are_as_short_as_the_published_ones():
    # OEIS A003313.
    for target, length in {1: 0, 15: 5, 23: 6, 47: 8, 77: 8, 127: 10, 191: 11, 2**40: 40}.items():
        assert len(cheapest_chain(target, {1}, 1, 1)) == length
    have = {1}
    for a, b in cheapest_chain(2**255 - 21, {1}, 1, 2):
        assert {a, b} <= have
        have.add(a + b)
    assert max(have) == 2**255 - 21
    assert len(have) < 340


def test_a_slow_multiplier_favours_additions(write):
    formula = write("f.cao", "f(x : gfp) : gfp { return 1000001 * x; }")
    slow = write(
        "slow.toml",
        profile_text("rv32im").replace("multiply = 1\n", "multiply = 32\n"),
    )
    assert autoise.generate(formula, "secp256r1").operations == 1
    assert autoise.generate(formula, "secp256r1", core=slow).operations > 20


def test_calls_comments_and_several_results(write):
    text = """\ufeff/* Both at once. */\r
    both(a : gfp, b : gfp) : gfp, gfp { return a + b, a - b; }\r
    f(x : gfp, y : gfp) : gfp, gfp {  // The last that nothing calls.
        s : gfp; d : gfp;
        s, d := both(x, -y**2);
        s, d := d, s * cube(2 - 5);
        return both(s, d);
    }
    cube(int : gfp) : gfp { return int**3; }"""
    results = read_cao(write("f.cao", text)).evaluate({"x": 5, "y": 7}, 10007)
    assert [*results.values()] == [(54 + 44 * 27) % 10007, (54 - 44 * 27) % 10007]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return x +;", "2:11: expected .*a name.*, not ';'"),
        ("return x^2;", r"2:9: unexpected '\^'; a power is written \*\*"),
        ("return x * k;", "2:8: this mixes gfp and gf2n"),
        ("return k;", "2:1: 'f' returns gfp, not gf2n"),
        ("return x, x;", "2:1: 'f' returns one value, not 2"),
        ("return xx;", "2:8: 'xx' has no value here; did you mean 'x'"),
        ("y := x; return y;", "2:1: 'y' needs a type"),
        ("y : real := x; return y;", "2:5: the types are gfp and gf2n"),
        ("return x**x;", "2:11: an exponent must be an integer"),
        ("return f(x, k);", "2:8: 'f' calls itself"),
        ("return 9**9**9;", "2:8: a constant may have at most"),
        ("return " + "-" * 5000 + "x;", "nest too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_faults_name_their_line_and_column(write, body, message):
    with pytest.raises(autoise.AutoiseError, match=message):
        read_cao(write("f.cao", f"f(x : gfp, k : gf2n) : gfp {{\n{body}\n}}"))


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("1", "not prime"),
        ("4", "not prime"),
        ("561", "not prime"),
        # A strong pseudoprime to each of the first twelve prime bases.
        ("318665857834031151167461", "not prime"),
        ("2^256 - 1", "not prime"),
        ("x^4 + x^2 + 1", "reducible"),
        ("x^6 + x^5 + x^4 + x^3 + x^2 + x + 1", "reducible"),
        ("secp521r2", "did you mean 'secp521r1'"),
        ("9^9999", "at most 4,096 bits"),
        ("sect163r1", "over gfp, but sect163r1 is a binary field"),
    ],
)
def test_what_is_no_fitting_field_is_refused(field, message):
    with pytest.raises(autoise.AutoiseError, match=message):
        autoise.generate(DOUBLING, field)


def test_either_notation_is_scheduled_and_generated(on_host, tmp_path):
    (row,) = autoise.schedule(DOUBLING, [1]).schedules
    assert (row.products, row.sums, row.optimal) == (8, 14, True)
    printed = []
    for formula in (DOUBLING, ROOT / "formulas/weierstrass/jacobian/doubling/jacobian-double.op3"):
        made = autoise.generate(formula, "secp256r1")
        autoise.save_study(made, tmp_path)
        lines = on_host(tmp_path / made.source).stdout.split()
        printed.append(dict(zip(map(str.lower, made.results), lines, strict=True)))
    assert printed[0] == printed[1]


@pytest.mark.parametrize("name", ["secp256r1", "2^255 - 19", "101"])
@pytest.mark.slow
def test_a_number_divides_without_an_inversion(name, write, tmp_path):
    formula = write("f.op3", "s = X1+Y1\nX3 = s/2\nn = 3\nY3 = X1/n\nk = 5/12\nZ3 = k*Y1\n")
    made = autoise.generate(formula, name, library=["specialised", "generic", "montgomery"])
    autoise.save_study(made, tmp_path)
    prime, x, y = PRIMES[name], 11, 20
    quotients = [(x + y, 2), (x, 3), (5 * y, 12)]
    expected = [f"{top * pow(bottom, -1, prime) % prime:x}" for top, bottom in quotients]
    for variant in made.variants.values():
        subprocess.run([tool("cc"), variant.source, "-o", "program"], cwd=tmp_path, check=True)
        printed = subprocess.check_output([tmp_path / "program", hex(x), hex(y)], text=True)
        assert printed.split() == expected


@pytest.mark.parametrize(("field", "line"), [("sect163r1", 3), ("3", 2)])
def test_a_divisor_that_is_zero_in_the_field_is_refused(field, line, write):
    formula = write("f.op3", "s = X1+Y1\nX3 = s/15\nY3 = s/2\n")
    with pytest.raises(autoise.AutoiseError, match=rf"f.op3:{line}: this divides by \d+, which is"):
        autoise.generate(formula, field)


def test_compare_ranks_the_generated_study(autoise_cli):
    made = autoise_cli("generate", DOUBLING, "--field", "2^61-1", "--out", "study", "--json")
    assert json.loads(made.stdout)["source"] == "specialised.c"
    done = autoise_cli("compare", "study", "--ports", "2/1", "--max-ises", "1", "--json")
    runs = {run["variant"]: run for run in json.loads(done.stdout)["runs"]}
    assert [runs[name]["rank_before"] for name in ("specialised", "generic")] == [1, 2]
    assert runs["specialised"]["stdout"] == runs["generic"]["stdout"] != ""


def test_a_stored_result_opens_whole():
    text = (ROOT / "tests/samples/generated-1.json").read_text()
    opened = autoise.Generated.model_validate_json(text)
    assert opened.model_dump(mode="json", exclude_unset=True) == json.loads(text)
