"""Gathers the claims about one part of a design, and has them decided."""

from functools import lru_cache

from autoise.errors import VerificationError
from autoise.exporters.proofs.cycles import Cycle, Drive
from autoise.exporters.proofs.netlist import Cell, FlatModule
from autoise.exporters.proofs.signals import Signals, value_of
from autoise.proof.primitives import Bits, cone
from autoise.proof.prover import Claim, Evidence, Refuted, prove, weakest
from autoise.proof.queries import query_of


class Bench:
    """A design under test, as on a testbench, but on all inputs at once."""

    def __init__(self, design: FlatModule, prefix: str = "") -> None:
        """`prefix` is the path of the instance that has `reset` and `valid`."""
        self.design, self.signals = design, Signals()
        self.make, self.unknown = self.signals.make, self.signals.unknown
        self.at_reset = _at_reset(design, prefix)
        """The registers that a reset sets, with their values."""
        self._claims: dict[Claim, str] = {}

    def start(self, drive: Drive) -> Cycle:
        return Cycle(self.design, self.signals, drive)

    def require(
        self, what: str, expected: Bits | int, actual: Bits, given: Bits | None = None
    ) -> None:
        """`what` names the value in an error."""
        if isinstance(expected, int):
            expected = self.make.constant(actual.width, expected)
        if expected.width != actual.width:
            raise VerificationError(f"{what} has {actual.width} bits, not {expected.width}")
        if expected is not actual and not (given and given.value == 0):
            self._claims.setdefault(Claim(expected, actual, given), what)

    def drop_repeats(self) -> None:
        """Keeps the first of the claims that differ only in the names of their unknowns."""
        shapes: dict[object, Claim] = {}
        for claim in self._claims:
            roots = [term for term in claim if term]
            shapes.setdefault(query_of(roots, 0, set(cone(roots)))[0], claim)
        self._claims = {claim: self._claims[claim] for claim in shapes.values()}

    def evidence(self) -> Evidence:
        try:
            return weakest(prove(self.make, list(self._claims), merges=True))
        except Refuted as refuted:
            raise VerificationError(
                f"{[*self._claims.values()][refuted.number]} {refuted}"
            ) from None


@lru_cache(maxsize=1)
def _at_reset(design: FlatModule, prefix: str) -> dict[Cell, int]:
    after = Cycle(design, Signals(), {f"{prefix}reset": 1, f"{prefix}valid": 0}).then({})
    values = {register: value_of(after.signal(register)) for register in design.registers}
    return {register: value for register, value in values.items() if value is not None}
