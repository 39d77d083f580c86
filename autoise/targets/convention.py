"""The part of a calling convention that comparing two builds needs."""

from typing import NamedTuple


class CallingConvention(NamedTuple):
    """Where a function's arguments and result are, in words."""

    argument_registers: int
    result_registers: int
    aligns_register_pairs: bool
    """Whether a 64-bit argument starts at an even register, as it does on the stack."""
    home_words: int
    """The room that the caller leaves on the stack for the arguments in registers."""
