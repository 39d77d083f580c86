"""Which standard RISC-V instructions a new one equals or contains, judged by behaviour."""

import itertools
import operator
import random
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial

from autoise import _native
from autoise.ir.operations import WORD_MASK
from autoise.model.bindings import on_the_bus
from autoise.model.instruction import Datapath, Instruction, Step, as_inputs
from autoise.model.ports import MAX_PORTS

Behaviour = tuple[int, ...]
"""A value in each of the test cases."""


def _ror(x: int, amount: int) -> int:
    return (x | x << 32) >> amount % 32 & WORD_MASK


def _signed(x: int, width: int = 32) -> int:
    return (x + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def _permute(x: int, source: Callable[[int], int]) -> int:
    return sum((x >> source(bit) & 1) << bit for bit in range(32))


def _carryless(x: int, y: int) -> int:
    product = 0
    for bit in range(32):
        product ^= (y >> bit & 1) * x << bit
    return product


_UNARY: dict[str, Callable[[int], int]] = {
    "clz": lambda x: 32 - x.bit_length(),
    "ctz": lambda x: ((x | 1 << 32) & -(x | 1 << 32)).bit_length() - 1,
    "cpop": int.bit_count,
    "sext.b": lambda x: _signed(x, 8),
    "sext.h": lambda x: _signed(x, 16),
    "zext.h": lambda x: x & 0xFFFF,
    "orc.b": lambda x: sum(0xFF << at for at in (0, 8, 16, 24) if x >> at & 0xFF),
    "rev8": lambda x: _permute(x, lambda bit: bit ^ 24),
    "brev8": lambda x: _permute(x, lambda bit: bit ^ 7),
    "zip": lambda x: _permute(x, lambda bit: bit // 2 + bit % 2 * 16),
    "unzip": lambda x: _permute(x, lambda bit: bit % 16 * 2 + bit // 16),
    "sha256sig0": lambda x: _ror(x, 7) ^ _ror(x, 18) ^ x >> 3,
    "sha256sig1": lambda x: _ror(x, 17) ^ _ror(x, 19) ^ x >> 10,
    "sha256sum0": lambda x: _ror(x, 2) ^ _ror(x, 13) ^ _ror(x, 22),
    "sha256sum1": lambda x: _ror(x, 6) ^ _ror(x, 11) ^ _ror(x, 25),
    "sm3p0": lambda x: x ^ _ror(x, -9) ^ _ror(x, -17),
    "sm3p1": lambda x: x ^ _ror(x, -15) ^ _ror(x, -23),
}

_BINARY: dict[str, Callable[[int, int], int]] = {
    "sh1add": lambda x, y: (x << 1) + y,
    "sh2add": lambda x, y: (x << 2) + y,
    "sh3add": lambda x, y: (x << 3) + y,
    "andn": lambda x, y: x & ~y,
    "orn": lambda x, y: x | ~y,
    "xnor": lambda x, y: ~(x ^ y),
    "max": lambda x, y: max(x, y, key=_signed),
    "maxu": max,
    "min": lambda x, y: min(x, y, key=_signed),
    "minu": min,
    "rol": lambda x, y: _ror(x, -y),
    "ror": _ror,
    "clmul": _carryless,
    "clmulh": lambda x, y: _carryless(x, y) >> 32,
    "clmulr": lambda x, y: _carryless(x, y) >> 31,
    "pack": lambda x, y: x & 0xFFFF | y << 16,
    "packh": lambda x, y: x & 0xFF | (y & 0xFF) << 8,
    "sha512sig0h": lambda x, y: x >> 1 ^ x >> 7 ^ x >> 8 ^ y << 31 ^ y << 24,
    "sha512sig0l": lambda x, y: x >> 1 ^ x >> 7 ^ x >> 8 ^ y << 31 ^ y << 25 ^ y << 24,
    "sha512sig1h": lambda x, y: x << 3 ^ x >> 6 ^ x >> 19 ^ y >> 29 ^ y << 13,
    "sha512sig1l": lambda x, y: x << 3 ^ x >> 6 ^ x >> 19 ^ y >> 29 ^ y << 26 ^ y << 13,
    "sha512sum0r": lambda x, y: x << 25 ^ x << 30 ^ x >> 28 ^ y >> 7 ^ y >> 2 ^ y << 4,
    "sha512sum1r": lambda x, y: x << 23 ^ x >> 14 ^ x >> 18 ^ y >> 9 ^ y << 18 ^ y << 14,
}

_CUTS_PER_STEP = 8


@lru_cache(maxsize=256)
def contained_in(instruction: Instruction) -> tuple[str, ...]:
    """None for an accelerator, which no standard instruction could stand in for."""
    return () if on_the_bus([instruction]) else contained_instructions(_logic_of(instruction))


def _logic_of(instruction: Instruction) -> Datapath:
    """Without the signs that its loads extend, which a standard load does too."""
    path = instruction.datapath
    steps = list(path.steps)
    for (stores, size), *_, data in instruction.access_ports:
        shifted = Step("shl", (f"x{data}", spare := 32 - 8 * size))
        extensions = {
            Step("ashr", (f"t{at}", spare)) for at, own in enumerate(steps) if own == shifted
        }
        steps = [
            Step("const", (f"x{data}",)) if s in extensions and not stores else s for s in steps
        ]
    return path.model_copy(update={"steps": tuple(steps)})


def contained_instructions(datapath: Datapath) -> tuple[str, ...]:
    """The mnemonics, sorted.

    Every part with one or two inputs is run on its own, and so is each step as a function of the
    instruction's inputs. A result counts too if another input has been added or XORed into it.
    """
    found: set[str] = set()
    whole = [datapath] if datapath.inputs <= MAX_PORTS.inputs else []
    for part in (*whole, *set(_parts(datapath))):
        inputs = _inputs()[: part.inputs]
        cases = list(zip(*inputs, strict=True))
        known = _behaviours(part.inputs)
        for immediate in range(2**part.immediate_bits):
            steps = list(zip(*_native.evaluate(part, cases, immediate), strict=True))
            for values in steps if part is datapath else steps[-1:]:
                for behaviour, removed in _without_an_input(values, inputs):
                    name, operands = known.get(behaviour, ("", ()))
                    if name and removed not in operands:
                        found.add(name)
    return tuple(sorted(found))


def _without_an_input(
    values: Behaviour, inputs: list[Behaviour]
) -> Iterator[tuple[Behaviour, Behaviour | None]]:
    yield values, None
    for other in inputs:
        yield tuple(map(operator.xor, values, other)), other
        yield tuple(value & WORD_MASK for value in map(operator.sub, values, other)), other


@cache
def _inputs() -> list[Behaviour]:
    """Random words, many with runs of zeros, which the counting instructions need."""
    source = random.Random(0)

    def word() -> int:
        low, high = sorted(source.sample(range(33), 2))
        return source.getrandbits(32) & source.choice([WORD_MASK, (1 << high) - (1 << low)])

    return [(0, WORD_MASK, *(word() for _ in range(46))) for _ in range(MAX_PORTS.inputs)]


@cache
def _behaviours(inputs: int) -> dict[Behaviour, tuple[str, tuple[Behaviour, ...]]]:
    """Each standard instruction on each choice of inputs: its name and those inputs."""
    rotations = [("rori", partial(_ror, amount=amount)) for amount in range(1, 32)]
    forms: list[tuple[int, Iterable[tuple[str, Callable[..., int]]]]] = [
        (1, [*rotations, *_UNARY.items()]),
        (2, _BINARY.items()),
    ]
    return {
        tuple(value & WORD_MASK for value in map(function, *operands)): (name, operands)
        for arity, functions in forms
        for name, function in functions
        for operands in itertools.permutations(_inputs()[:inputs], arity)
    }


def _parts(datapath: Datapath) -> Iterator[Datapath]:
    cuts: dict[str, list[frozenset[str]]] = {}
    for index, step in enumerate(datapath.steps):
        variables = [arg for arg in step.args if isinstance(arg, str) and arg != "imm"]
        options = [[frozenset([arg]), *cuts.get(arg, [])] for arg in variables]
        unions = dict.fromkeys(frozenset().union(*choice) for choice in itertools.product(*options))
        cuts[f"t{index}"] = [cut for cut in unions if len(cut) <= 2][:_CUTS_PER_STEP]
        yield from (datapath.cone(as_inputs(sorted(cut)), [index]) for cut in cuts[f"t{index}"])
