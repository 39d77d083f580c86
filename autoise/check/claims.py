"""Gathers claims for the prover, each with its topic and the instructions that rest on it."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from autoise import ir
from autoise.errors import VerificationError
from autoise.proof.primitives import Bits
from autoise.proof.prover import Claim, Evidence, Refuted, prove, weakest
from autoise.proof.terms import TermBuilder

Proofs = dict[str, Evidence]
"""For some instructions, by their names."""

_DIFFERS = "the new code differs from the IR that it replaces"


class _Topic(NamedTuple):
    what: str
    line: ir.SourceLine | None
    names: Collection[str]


class Claims:
    """`place` is named in an error for which no line is known."""

    def __init__(self, place: str, headline: str = _DIFFERS) -> None:
        self.make, self._place, self._headline = TermBuilder(), place, headline
        self._claims: list[Claim] = []
        self._topics: list[_Topic] = []

    def add(
        self,
        expected: Bits,
        actual: Bits,
        what: str,
        line: ir.SourceLine | None = None,
        names: Collection[str] = (),
        given: Bits | None = None,
    ) -> None:
        self._claims.append(Claim(expected, actual, given))
        self._topics.append(_Topic(what, line, names))

    def fault(self, difference: str, line: ir.SourceLine | None = None) -> VerificationError:
        return VerificationError(
            f"{line or self._place}: {self._headline}: {difference}; this is a fault in autoise"
        )

    def decide(self) -> tuple[Evidence, Proofs]:
        """For all the claims, and for those of each instruction. Raises `VerificationError`."""
        try:
            found = prove(self.make, self._claims)
        except Refuted as refuted:
            what, line, _ = self._topics[refuted.number]
            raise self.fault(f"{what} {refuted}", line) from refuted
        by_name = defaultdict(list)
        for topic, evidence in zip(self._topics, found, strict=True):
            for name in topic.names:
                by_name[name].append(evidence)
        return weakest(found), {name: weakest(own) for name, own in by_name.items()}


def combined(*all_proofs: Proofs) -> Proofs:
    """The weakest evidence for each instruction."""
    names = dict.fromkeys(name for proofs in all_proofs for name in proofs)
    return {name: weakest(own[name] for own in all_proofs if name in own) for name in names}
