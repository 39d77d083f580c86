"""Prime and binary fields, as users name them."""

import random
import re
from dataclasses import dataclass

from autoise.errors import AutoiseError, suggestion

WORD_BITS = 32
_MAX_BITS = 4096
_PRIMALITY_ROUNDS = 20
# SEC 2, version 2.
_SECG = {
    "secp192r1": "2^192 - 2^64 - 1",
    "secp224r1": "2^224 - 2^96 + 1",
    "secp256r1": "2^256 - 2^224 + 2^192 + 2^96 - 1",
    "secp384r1": "2^384 - 2^128 - 2^96 + 2^32 - 1",
    "secp521r1": "2^521 - 1",
    "sect163r1": "x^163 + x^7 + x^6 + x^3 + 1",
    "sect233r1": "x^233 + x^74 + 1",
    "sect283r1": "x^283 + x^12 + x^7 + x^5 + 1",
    "sect409r1": "x^409 + x^87 + 1",
    "sect571r1": "x^571 + x^10 + x^5 + x^2 + 1",
}
_TERM = re.compile(
    r"([-+])(?:(\d{1,1300})\*)?(0x[0-9a-f]{1,1100}|\d{1,1300}|[a-z])(?:\^(\d{1,4}))?"
)


@dataclass(frozen=True)
class Field:
    """GF(p) or GF(2^n)."""

    name: str
    modulus: int
    """The prime, or the polynomial's coefficients as bits."""
    is_binary: bool

    @property
    def bits(self) -> int:
        return self.modulus.bit_length() - self.is_binary

    @property
    def words(self) -> int:
        return -(-self.bits // WORD_BITS)

    @property
    def radix(self) -> int:
        """The first number that an element's words cannot hold."""
        return 1 << WORD_BITS * self.words

    @property
    def characteristic(self) -> int:
        return 2 if self.is_binary else self.modulus


def parse_field(text: str) -> Field:
    name = " ".join(text.lower().split())
    signed = "+" + _SECG.get(name, name).replace(" ", "").replace("**", "^")
    terms = _TERM.findall(signed)
    letters = {base for _, _, base, _ in terms if base.isalpha()}
    if _TERM.sub("", signed) or len(letters) > 1:
        raise AutoiseError(
            f"--field takes a name like secp256r1, a prime like 2^255-19 or a polynomial like "
            f"x^233+x^74+1, not {text[:80]!r}{suggestion(name, _SECG)}"
        )
    modulus = 0
    for sign, factor, base, exponent in terms:
        times, power = int(factor or 1), int(exponent or 1)
        number = 2 if base in letters else int(base, 16 if base.startswith("0x") else 10)
        if (number.bit_length() - 1) * power > _MAX_BITS:
            raise AutoiseError(f"--field may have at most {_MAX_BITS:,} bits")
        if not letters:
            modulus += (times if sign == "+" else -times) * number**power
        else:
            modulus ^= times % 2 * (2**power if base in letters else number % 2)
    if letters and not _is_irreducible(modulus):
        raise AutoiseError(f"--field {name[:80]} is reducible, so it gives no field")
    if not letters and not _is_prime(modulus):
        raise AutoiseError(f"--field {name[:80]} is not prime, so it gives no field")
    return Field(name, modulus, bool(letters))


def _is_prime(number: int) -> bool:
    """The Miller-Rabin test. A composite number passes each round at most one time in four."""
    if number < 4:
        return number > 1
    twos, rng = ((number - 1) & (1 - number)).bit_length() - 1, random.Random(number)
    for _ in range(_PRIMALITY_ROUNDS):
        root = pow(rng.randrange(2, number - 1), (number - 1) >> twos, number)
        if root != 1 and all(pow(root, 1 << step, number) != number - 1 for step in range(twos)):
            return False
    return True


def _is_irreducible(polynomial: int) -> bool:
    """Rabin's test: x^(2^n) is x, and no proper subfield holds a root."""
    degree = polynomial.bit_length() - 1
    if degree < 1:
        return False
    x = power = _remainder(2, polynomial)
    for step in range(1, degree + 1):
        # Squaring spreads the bits.
        power = _remainder(int(f"{power:b}", 4), polynomial)
        if step < degree and degree % step == 0 and _gcd(polynomial, power ^ x) != 1:
            return False
    return power == x


def _remainder(dividend: int, divisor: int) -> int:
    while (shift := dividend.bit_length() - divisor.bit_length()) >= 0:
        dividend ^= divisor << shift
    return dividend


def _gcd(a: int, b: int) -> int:
    while b:
        a, b = b, _remainder(a, b)
    return a
