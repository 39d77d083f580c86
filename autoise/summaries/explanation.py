"""Recognises what it can in an instruction, and keeps only what is proved."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from autoise import cache
from autoise.model.instruction import Instruction
from autoise.model.record import Record
from autoise.proof.parities import have_equal_parities
from autoise.proof.prover import Refuted, prove, weakest
from autoise.summaries.expressions import Roots, cone
from autoise.summaries.names import name_of
from autoise.summaries.parts import DrawnPart, parts_of
from autoise.summaries.statements import line_of
from autoise.summaries.translation import Translation

MAX_LENGTH = 160
"""Of a summary. A longer line would say no more than the instruction's C."""

_MAX_STEPS = 1200
"""Of a datapath that is looked at."""
_MAX_OPERATIONS = 64
"""That are left, if it is to be written or drawn."""
_EFFORT = 0.25
"""Of the prover's usual limits, since a plainer line will do."""


class Explanation(Record):
    """What an instruction computes, in three forms."""

    name: str
    summary: str | None = None
    parts: tuple[DrawnPart, ...] = ()
    """None, if there are too many to draw."""
    outputs: tuple[int, ...] = ()
    """The part that gives each output of the datapath."""


def explained(instruction: Instruction) -> Explanation:
    """It depends on the datapath and on what that is bound to, and on no name or price."""
    loop = instruction.repetition
    bare = Instruction.model_construct(
        name="_",
        latency=1,
        area=0,
        datapath=instruction.datapath,
        state_reads=instruction.state_reads,
        state_writes=instruction.state_writes,
        accesses=instruction.accesses,
        repetition=loop and type(loop)(interval=1, iterations=loop.iterations),
    )
    return _remembered(bare)


@lru_cache(maxsize=1024)
def _remembered(instruction: Instruction) -> Explanation:
    if len(instruction.datapath.steps) > _MAX_STEPS:
        return Explanation(name=f"block{len(instruction.datapath.steps)}")
    key = ["explanation", cache.release(), instruction.model_dump_json()]
    stored = cache.cached(key, lambda: _Reading(instruction).explain().model_dump_json().encode())
    return Explanation.model_validate_json(stored)


class _Reading:
    def __init__(self, instruction: Instruction) -> None:
        self._instruction, self._translation = instruction, Translation(instruction)

    def explain(self) -> Explanation:
        """One proof nearly always does. If it fails, each recogniser is confirmed by itself."""
        instruction, roots = self._instruction, self._recognised(lambda *_: True)
        if _is_small(roots) and not self._holds(roots):
            if not self._holds(self._translation.roots):
                return Explanation(name=name_of(instruction, self._translation.roots))
            roots = self._recognised(self._holds)
        name = name_of(instruction, roots)
        if not _is_small(roots):
            return Explanation(name=name)
        line, (parts, outputs) = line_of(instruction, roots), parts_of(roots, instruction.width)
        summary = line if 0 < len(line) <= MAX_LENGTH else None
        return Explanation(name=name, summary=summary, parts=tuple(parts), outputs=tuple(outputs))

    def _recognised(self, is_right: Callable[[Roots, Roots], bool]) -> Roots:
        roots = self._translation.roots
        for recognise, slack in self._recognisers():
            found = [other for other in recognise(roots) if other != roots]
            if (
                found
                and self._length(best := min(found, key=self._length)) < self._length(roots) + slack
            ):
                roots = best if is_right(best, roots) else roots
        return roots

    def _recognisers(self) -> Iterator[tuple[Callable[[Roots], Iterable[Roots]], int]]:
        """Each with the characters that it may add to the line, since it says more."""
        if len(self._instruction.datapath.steps) < 2:
            return
        # These need NumPy, which a run that finds its explanations in the cache does without.
        from autoise.summaries import carryless, functions, lanes, linear, repeats, samples, wide

        graph, values = self._translation.graph, samples.Samples()
        yield lambda roots: [carryless.with_carryless_products(graph, roots, values)], 0
        yield lambda roots: [functions.with_functions(graph, roots, values)], 1
        yield lambda roots: [lanes.with_lanes(graph, roots, values)], 8
        yield lambda roots: repeats.with_repeated_step(graph, roots, values), -8
        yield lambda roots: [linear.with_linear_maps(graph, roots)], 0
        yield lambda roots: [wide.with_wide_sums(graph, roots, values)], 8

    def _length(self, roots: Roots) -> int:
        if _is_small(roots):
            return len(line_of(self._instruction, roots))
        return 100 * len(cone(roots))

    def _holds(self, roots: Roots, earlier: Roots | None = None) -> bool:
        claims, ops = self._translation.claims(roots, earlier), {node.op for node in cone(roots)}
        if any(op.startswith("clmul") for op in ops):
            # No part of such a product need be like any of the datapath, so sweeping is in vain.
            claims = [own for own in claims if not have_equal_parities(*own[:2], -1)]
        try:
            make = self._translation.graph.make
            return weakest(prove(make, claims, "limb" in ops, _EFFORT)).is_proved
        except Refuted:
            return False


def _is_small(roots: Roots) -> bool:
    return sum(bool(node.args) for node in cone(roots)) <= _MAX_OPERATIONS
