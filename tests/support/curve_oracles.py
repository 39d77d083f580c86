"""The field and curve studies' arithmetic, by the textbook and without their C code.

A field element is the integer that a study prints. A point is a pair of them, or None for infinity.
"""

import hashlib
from dataclasses import dataclass
from functools import cache, reduce


def to_words(number, count):
    return [number >> 32 * index & 0xFFFFFFFF for index in range(count)]


def digest_bits(text, bits):
    return int.from_bytes(hashlib.sha256(text.encode()).digest()) >> 256 - bits


class PrimeField:
    words = 6
    prime = 2**192 - 2**64 - 1

    def add(self, a, b):
        return (a + b) % self.prime

    def sub(self, a, b):
        return (a - b) % self.prime

    def mul(self, a, b):
        return a * b % self.prime

    def div(self, a, b):
        return a * pow(b, -1, self.prime) % self.prime


class BinaryField:
    def __init__(self, degree, middle):
        self.degree, self.words = degree, -(-degree // 32)
        self.polynomial = 2**degree + 2**middle + 1

    def mul(self, a, b):
        product = 0
        for bit in reversed(range(b.bit_length())):
            product = product << 1 ^ a * (b >> bit & 1)
            product ^= (product >> self.degree) * self.polynomial
        return product

    def div(self, a, b):
        """By Euclid's algorithm."""
        u, v, u_factor, v_factor = b, self.polynomial, 1, 0
        while u > 1:
            if u < v:
                u, v, u_factor, v_factor = v, u, v_factor, u_factor
            shift = u.bit_length() - v.bit_length()
            u, u_factor = u ^ v << shift, u_factor ^ v_factor << shift
        return self.mul(a, u_factor)


class ExtensionField:
    """Polynomials modulo t^5 - 2, with a coefficient in each word."""

    words = 5
    prime = 2**32 - 5

    def _pack(self, coefficients):
        return sum(term % self.prime << 32 * power for power, term in enumerate(coefficients))

    def _matrix(self, a):
        """Of multiplication by `a`."""
        a = to_words(a, 5)
        return [[a[k - j] * (2 if j > k else 1) for j in range(5)] for k in range(5)]

    def add(self, a, b):
        return self._pack(x + y for x, y in zip(to_words(a, 5), to_words(b, 5), strict=True))

    def sub(self, a, b):
        return self._pack(x - y for x, y in zip(to_words(a, 5), to_words(b, 5), strict=True))

    def mul(self, a, b):
        b = to_words(b, 5)
        return self._pack(sum(row[j] * b[j] for j in range(5)) for row in self._matrix(a))

    def div(self, a, b):
        """By Gauss-Jordan elimination."""
        rows = [[*row, word] for row, word in zip(self._matrix(b), to_words(a, 5), strict=True)]
        for column in range(5):
            pivot = rows.pop(next(k for k in range(5 - column) if rows[k][column] % self.prime))
            scale = pow(pivot[column], -1, self.prime)
            pivot = [entry * scale % self.prime for entry in pivot]
            rows = [[row[j] - row[column] * pivot[j] for j in range(6)] for row in rows] + [pivot]
        return self._pack(row[5] for row in rows)


GFP, GF2M, OEF = PrimeField(), BinaryField(191, 9), ExtensionField()


@dataclass(frozen=True)
class Curve:
    field: PrimeField | BinaryField | ExtensionField
    b: int
    base: tuple[int, int]
    order: int | None
    scalar_bits: int

    def add(self, p, q):
        if p is None or q is None:
            return p or q
        return None if p == self.negate(q) else self.add_finite(*p, *q)


@dataclass(frozen=True)
class OddCurve(Curve):
    """y^2 = x^3 - 3x + b."""

    def contains(self, point):
        return b_through(self.field, point) == self.b

    def negate(self, point):
        return point[0], self.field.sub(0, point[1])

    def add_finite(self, x1, y1, x2, y2):
        field = self.field
        if x1 == x2:
            slope = field.div(field.mul(3, field.sub(field.mul(x1, x1), 1)), field.add(y1, y1))
        else:
            slope = field.div(field.sub(y2, y1), field.sub(x2, x1))
        x3 = field.sub(field.mul(slope, slope), field.add(x1, x2))
        return x3, field.sub(field.mul(slope, field.sub(x1, x3)), y1)

    def small_order_points(self):
        """Of orders 2 and 3. They lie on curves with another b, which no formula uses."""
        field, slope = self.field, self.base[0]
        x = field.div(field.mul(slope, slope), 3)
        y = field.div(field.mul(3, field.sub(field.mul(x, x), 1)), field.add(slope, slope))
        return {2: (x, 0), 3: (x, y)}


@dataclass(frozen=True)
class BinaryCurve(Curve):
    """y^2 + xy = x^3 + ax^2 + b."""

    a: int

    def contains(self, point):
        (x, y), mul = point, self.field.mul
        return mul(y, y ^ x) == mul(mul(x, x), x ^ self.a) ^ self.b

    def negate(self, point):
        return point[0], point[0] ^ point[1]

    def add_finite(self, x1, y1, x2, y2):
        field = self.field
        slope = x1 ^ field.div(y1, x1) if x1 == x2 else field.div(y1 ^ y2, x1 ^ x2)
        x3 = field.mul(slope, slope) ^ slope ^ x1 ^ x2 ^ self.a
        return x3, field.mul(slope, x1 ^ x3) ^ x3 ^ y1

    def small_order_points(self):
        root_of_b = reduce(
            lambda power, _: self.field.mul(power, power), range(self.field.degree - 1), self.b
        )
        return {2: (0, root_of_b)}


def b_through(field, point):
    x, y = point
    return field.sub(field.mul(y, y), field.mul(x, field.sub(field.mul(x, x), 3)))


@cache
def multiple(curve, scalar, point):
    total = None
    for bit in f"{scalar:b}":
        total = curve.add(total, total)
        if bit == "1":
            total = curve.add(total, point)
    return total


_OEF_BASE = digest_bits("x", 160), digest_bits("y", 160)

# The published parameters are as `openssl ecparam` prints them for prime192v1, c2tnb191v1 and
# sect233r1.
CURVES = {
    "ec_p192": OddCurve(
        GFP,
        b=0x64210519E59C80E70FA7E9AB72243049FEB8DEECC146B9B1,
        base=(
            0x188DA80EB03090F67CBF20EB43A18800F4FF0AFD82FF1012,
            0x07192B95FFC8DA78631011ED6B24CDD573F977A11E794811,
        ),
        order=0xFFFFFFFFFFFFFFFFFFFFFFFF99DEF836146BC9B1B4D22831,
        scalar_bits=192,
    ),
    "ec_gf2m": BinaryCurve(
        GF2M,
        a=0x2866537B676752636A68F56554E12640276B649EF7526267,
        b=0x2E45EF571F00786F67B0081B9495A3D95462F5DE0AA185EC,
        base=(
            0x36B3DAF8A23206F9C4F299D7B21A9C369137F2C84AE1AA0D,
            0x765BE73433B3F95E332932E70EA245CA2418EA0EF98018FB,
        ),
        order=0x40000000000000000000000004A20E90C39067C893BBB9A5,
        scalar_bits=190,
    ),
    "gf233": BinaryCurve(
        BinaryField(233, 74),
        a=1,
        b=0x66647EDE6C332C7F8C0923BB58213B333B20E9CE4281FE115F7D8F90AD,
        base=(
            0xFAC9DFCBAC8313BB2139F1BB755FEF65BC391F8B36F8F8EB7371FD558B,
            0x1006A08A41903350678E58528BEBF8A0BEFF867A7CA36716F7E01F81052,
        ),
        order=0x1000000000000000000000000000013E974E72F8A6922031D2603CFE0D7,
        scalar_bits=233,
    ),
    "ec_oef": OddCurve(OEF, b_through(OEF, _OEF_BASE), _OEF_BASE, order=None, scalar_bits=160),
}
