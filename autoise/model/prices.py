"""What a search charges for code, in the unit of its cost model."""

from typing import NamedTuple

from autoise.model.core import Core, Host, Issue, Timing

_ONE_WORD = ("alu", "multiply", "divide", "load", "store", "branch", "taken_branch", "jump")


class Prices(NamedTuple):
    """The price of each kind of machine instruction, and of issuing a new one."""

    isa: str
    cycles: Timing
    host: Host
    """It decides a new instruction's latency and area."""
    is_by_the_word: bool
    """Whether a wide instruction pays for each of its machine words."""
    issue: Issue | None = None

    @classmethod
    def in_cycles(cls, core: Core) -> "Prices":
        return cls(core.isa, core.cycles, core.host, core.fixed_ports, core.issue)

    @classmethod
    def in_words(cls, core: Core) -> "Prices":
        one_each = Timing(**dict.fromkeys(_ONE_WORD, 1), load_use_stall=0)
        return cls(core.isa, one_each, core.host, is_by_the_word=True)
