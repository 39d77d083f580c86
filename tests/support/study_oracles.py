"""What the bundled studies must print, worked out without their C code."""

import hashlib
import struct
import zlib

import networkx as nx
from curve_oracles import CURVES, GF2M, GFP, OEF, digest_bits, multiple

# FIPS 197 (2001), appendix C.1.
_AES = "69c4e0d86a7b0430d8cdb78070b4c55a"

# Count 9 of LWC_HASH_KAT_128_256.txt, the Ascon team's known answers for Ascon-Hash256.
_ASCON = "b88e497ae8e6fb641b87ef622eb8f2fca0ed95383f7ffebe167acf1099ba764f"

# RFC 8439, section 2.3.2: the state at the end of the block function.
_CHACHA20 = (
    "e4e7f110 15593bd1 1fdd0f50 c47120a3",
    "c7f4d1c7 0368c033 9aaa2204 4e6cd4c3",
    "466482d2 09aa9f07 05d7c214 a2028bd9",
    "d19c12b5 b94e16de e883d0cb 4e3c50a2",
)

# McGrew and Viega, "The Galois/Counter Mode of Operation", test case 3: GHASH(H, A, C).
_GHASH = "7f1b32b81b820d02614f8895ac1d4eac"


def _lines(*lines):
    return "".join(f"{line}\n" for line in lines)


def _random_words(count):
    """The inputs of the drivers that have no published vector to use."""
    seed, words = 2006, []
    for _ in range(count):
        seed = (seed * 1664525 + 1013904223) % 2**32
        words.append(seed)
    return words


def _crc32():
    buffer = bytes(word >> 24 for word in _random_words(256))
    return _lines(*(f"{zlib.crc32(data):08x}" for data in (b"123456789", buffer)))


def _dijkstra():
    graph = nx.MultiDiGraph()
    for number, word in enumerate(_random_words(256)):
        source, place = divmod(number, 4)
        graph.add_edge(source, (word >> 24 if place else source + 1) % 64, weight=word >> 16 & 0xFF)
    distances = nx.single_source_bellman_ford_path_length(graph, 0)
    return _lines(*(distances[vertex] for vertex in range(64)))


def _dot8():
    words = _random_words(128)
    a, b = (struct.unpack("256b", struct.pack("<64I", *words[first::2])) for first in (0, 1))
    total = sum(x * y for x, y in zip(a, b, strict=True))
    return _lines(f"{total % 2**32:08x}")


def _ntt():
    """FIPS 203, section 4.3: the remainders modulo X^2 - 17^(2 BitRev7(i) + 1). No butterflies."""
    q = 3329
    f = [(word >> 16) % q for word in _random_words(256)]
    cells = []
    for i in range(128):
        root = pow(17, 2 * int(f"{i:07b}"[::-1], 2) + 1, q)
        for half in (f[0::2], f[1::2]):
            value = sum(c * pow(root, j, q) for j, c in enumerate(half)) % q
            cells.append(f"{value:03x}")
    return _lines(*(" ".join(cells[i : i + 16]) for i in range(0, 256, 16)))


_EXPECTED_OUTPUT = {
    "aes": _lines(_AES),
    "ascon": _lines(_ASCON),
    "chacha20": _lines(*_CHACHA20),
    "crc32": _crc32(),
    "dijkstra": _dijkstra(),
    "dot8": _dot8(),
    "ghash": _lines(_GHASH),
    "keccak": _lines(hashlib.sha3_256(b"abc").hexdigest()),
    "ntt": _ntt(),
    "sha256": _lines(hashlib.sha256(b"abc").hexdigest()),
}

_FIELD_RESULTS = {
    "gfp": lambda a, b: [GFP.mul(a, b)],
    "gf2m": lambda a, b: [GF2M.mul(a, b)],
    "oef": lambda a, b: [OEF.mul(a, b), OEF.mul(a, a), OEF.div(1, a) if a else 0],
}


# d, Qx and Qy: the first for B-233 in NIST's FIPS 186-3 test vectors, KeyPair.rsp.
_B233_KEY_PAIR = [
    0x1E0DA3DCA621AAB89A54E9528937CA7567464E6E783357878C1ECEF15C,
    0xBF1E4D6AD911B7D4CFDFC990132B1E23BD279F4692BBAC82E9E8B80DD4,
    0x6C2A7599C395B8CC01B29B33AD6808361A7417D0DD7BD478A4A4783446,
]


def curve_output(curve, cases):
    def number(value):
        return f"{value:0{8 * curve.field.words}x}"

    def coordinates(point):
        return ",".join(map(number, point)) if point else "infinity"

    return "".join(
        f"{number(scalar)} {coordinates(point)} {coordinates(multiple(curve, scalar, point))}\n"
        for scalar, point in cases
    )


def check_output(study, printed):
    if study in _FIELD_RESULTS:
        rows = [[int(number, 16) for number in line.split()] for line in printed.splitlines()]
        assert rows
        for a, b, *results in rows:
            assert results == _FIELD_RESULTS[study](a, b), (a, b, results)
    elif study == "gf233":
        scalar, _, point = printed.split()
        numbers = [int(number, 16) for number in (scalar, *point.split(","))]
        assert numbers == _B233_KEY_PAIR, printed
    elif curve := CURVES.get(study):
        case = digest_bits("k", curve.scalar_bits), curve.base
        assert printed == curve_output(curve, [case]), printed
    else:
        assert printed == _EXPECTED_OUTPUT[study], printed
