"""Lets a function that is written for Python's whole numbers give a term instead."""

from collections.abc import Callable
from dataclasses import dataclass

from autoise.proof.primitives import Bits
from autoise.proof.terms import TermBuilder

_Operator = Callable[["SymbolicNumber", "SymbolicNumber | int"], "SymbolicNumber"]


def _operator(op: str, is_reflected: bool = False) -> _Operator:
    def applied(own: "SymbolicNumber", other: "SymbolicNumber | int") -> "SymbolicNumber":
        args = [own.term, other if isinstance(other, int) else other.term]
        return SymbolicNumber(own.make, own.make(op, *args[:: -1 if is_reflected else 1]))

    return applied


@dataclass(frozen=True, eq=False)
class SymbolicNumber:
    """In two's complement, so its term must be wide enough. A function may not branch on it."""

    make: TermBuilder
    term: Bits

    __add__ = __radd__ = _operator("add")
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __xor__ = __rxor__ = _operator("xor")
    __sub__, __rsub__ = _operator("sub"), _operator("sub", is_reflected=True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", is_reflected=True)
    __rshift__ = _operator("ashr")

    def __neg__(self) -> "SymbolicNumber":
        return 0 - self

    def __invert__(self) -> "SymbolicNumber":
        return self ^ -1

    def __mod__(self, modulus: int) -> "SymbolicNumber":
        assert modulus.bit_count() == 1
        return self & modulus - 1

    def __bool__(self) -> bool:
        raise TypeError("the value of a term is not known")

    def bit_count(self) -> "SymbolicNumber":
        """Of one that is not negative, as is `bit_length`."""
        return SymbolicNumber(self.make, self.make("ctpop", self.term))

    def bit_length(self) -> "SymbolicNumber":
        return self.term.width - SymbolicNumber(self.make, self.make("ctlz", self.term))
