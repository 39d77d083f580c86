"""Runs encoded programs as the coprocessor does, and counts cycles as its profile says."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from autoise.formulas.assembler import Rom
from autoise.formulas.coprocessor import Coprocessor

DIGIT_BITS = 17
_DIGIT = 1 << DIGIT_BITS


@dataclass(frozen=True)
class Orup:
    """Montgomery multiplication with quotient pipelining, with a delay of one digit.

    It works modulo a multiple of the prime, so values lie below `bound`, not below the prime.
    """

    prime: int
    bits: int

    @property
    def digits(self) -> int:
        """An even number, with room for four times that multiple."""
        return -(-(self.bits + 2 * DIGIT_BITS + 2) // (2 * DIGIT_BITS)) * 2

    @property
    def radix(self) -> int:
        """Montgomery's R."""
        return 1 << DIGIT_BITS * self.digits

    @cached_property
    def bound(self) -> int:
        return 2 * (-pow(self.prime, -1, _DIGIT**2) % _DIGIT**2) * self.prime

    @cached_property
    def scaled_modulus(self) -> int:
        return (self.bound // 2 + 1) // _DIGIT**2

    def multiply(self, a: int, b: int) -> int:
        total = delayed = 0
        for _ in range(self.digits + 2):
            (total, quotient), (b, digit) = divmod(total, _DIGIT), divmod(b, _DIGIT)
            total, delayed = total + delayed * self.scaled_modulus + digit * a, quotient
        return total * _DIGIT + delayed


def run(
    code: Rom, memory: list[int], registers: Sequence[int], field: Orup, coprocessor: Coprocessor
) -> int:
    """Changes `memory`, and returns the cycles. A RET with no caller ends the program."""
    counters, callers = list(registers), list[int]()
    address = cycles = 0
    carry = zero = False
    while True:
        mnemonic, first, second, third, target = code.decode(address)
        address += 1
        match mnemonic:
            case "BB":
                _batch(code, range(address, address + first + second), memory, field)
                cycles += coprocessor.cycles(first, second)
                address += first + second
            case "MOV":
                memory[first] = memory[second]
            case "SEL":
                memory[first] = memory[second if carry else third]
            case "BIT":
                carry = bool(memory[first] >> counters[second] & 1)
            case "DEC":
                counters[first] = (counters[first] - 1) % 2**16
                zero = not counters[first]
            case "JMP NC" | "JMP NZ":
                address = address if (carry if mnemonic == "JMP NC" else zero) else target
            case "CALL":
                callers.append(address)
                address = target
            case "RET" if callers:
                address = callers.pop()
            case "RET":
                return cycles
            case _:
                raise ValueError(f"{mnemonic} at {address - 1} is outside a batch")


def _batch(code: Rom, addresses: range, memory: list[int], field: Orup) -> None:
    products = {}
    for mnemonic, to, left, right, _ in map(code.decode, addresses):
        a, b = memory[left], memory[right]
        if mnemonic == "MUL":
            products[to] = field.multiply(a, b)
        else:
            memory[to] = (a + b if mnemonic == "ADD" else a - b) % field.bound
    for to, product in products.items():
        memory[to] = product
