"""Cuts logic into stages that each fit a period. An operation that does not has one to itself."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ortools.graph.python import max_flow  # type: ignore[import-untyped]

from autoise.designs.folding.logic import DELAY, LEAF, Logic, Signal, Wire, cone, gate_delay, uses

_SOURCE, _SINK, _UNCUT = 0, 1, 1 << 40
# A further stage must save this share of the flip-flops, and this many for each wire.
_WORTHWHILE_SHARE, _WORTHWHILE_BITS = 0.3, 1


class Stages(NamedTuple):
    """A pipeline: the stage of each wire, and the flip-flops between them."""

    depth: int
    of: dict[Wire, int]
    bits: int


def pipelined(results: Sequence[Signal], period: float, before: float, after: float) -> Stages:
    """Its leaves arrive `before` into the first stage, and the last must leave `after` free."""
    cutter = _Cutter(results, period, before, after)
    best = cutter.stages(cutter.least_depth)
    while best.bits:
        deeper = cutter.stages(best.depth + 1)
        worthwhile = max(_WORTHWHILE_SHARE * best.bits, _WORTHWHILE_BITS * len(best.of))
        if best.bits - deeper.bits < worthwhile:
            break
        best = deeper
    return best


def settling(
    logic: Logic, roots: Sequence[Signal], limits: Sequence[float], period: float
) -> list[Signal]:
    """For logic whose leaves are held, with each root there by its limit within a cycle.

    Its registers then need neither enables nor whole ranks: each only makes a value settle later.
    """
    loads, times = uses(roots), dict[Signal, float]()

    def by(limit: float, signal: Signal) -> Signal:
        return logic.make(DELAY, signal) if times.get(signal, 0) > limit else signal

    def cut(wire: Wire, args: list[Signal]) -> Signal:
        own = min(gate_delay(wire, loads[wire]), period)
        made = logic.like(wire, args := [by(period - own, arg) for arg in args])
        times.setdefault(made, max((times.get(arg, 0) for arg in args), default=0) + own)
        return made

    return list(map(by, limits, logic.rewritten(roots, cut)))


class _Cutter:
    """Each rank of registers is a minimum cut, among those that leave the rest time enough."""

    def __init__(
        self, results: Sequence[Signal], period: float, before: float, after: float
    ) -> None:
        self._wires, self._results, self._period = cone(results), set(results), period
        loads = uses(results)
        self._delay = {w: gate_delay(w, loads[w]) + before * (w.op == LEAF) for w in self._wires}
        self._users: dict[Wire, list[Wire]] = defaultdict(list)
        self._left: dict[Wire, tuple[int, float]] = {}
        """The stages that must follow a wire's own, and the time that it needs in that."""
        for wire in reversed(self._wires):
            own, ends = self._delay[wire], [self._left[user] for user in self._users[wire]]
            stages, time = max(ends + [(0, after)] * (wire in self._results))
            self._left[wire] = (stages, time + own) if time + own <= period else (stages + 1, own)
            for operand in wire.operands:
                self._users[operand].append(wire)
        self.least_depth = 1 + max(stages for stages, _ in (*self._left.values(), (0, 0)))

    def stages(self, depth: int) -> Stages:
        placed, bits = dict[Wire, int](), 0
        for stage in range(depth - 1):
            rest = [wire for wire in self._wires if wire not in placed]
            due = {w for w in rest if w.op == LEAF or self._left[w][0] >= depth - 1 - stage}
            times: dict[Wire, float] = {}
            for wire in rest:
                start = max((times.get(operand, 0) for operand in wire.operands), default=0)
                times[wire] = start + self._delay[wire]
            free = [wire for wire in rest if times[wire] <= self._period and wire not in due]
            placed |= dict.fromkeys(due, stage)
            taken, crossing = self._cut(placed, free)
            placed |= dict.fromkeys(taken, stage)
            bits += crossing
        return Stages(depth, dict.fromkeys(self._wires, depth - 1) | placed, bits)

    def _cut(self, early: Collection[Wire], free: Sequence[Wire]) -> tuple[list[Wire], int]:
        """Which of the free wires join the early ones, and the bits that then cross the cut."""
        nodes = dict.fromkeys(early, _SOURCE) | {wire: 2 + at for at, wire in enumerate(free)}
        flow = max_flow.SimpleMaxFlow()
        flow.add_arc_with_capacity(_SOURCE, _SINK, 0)
        for register, (wire, node) in enumerate(nodes.items(), 2 + len(free)):
            readers = {nodes.get(user, _SINK) for user in self._users[wire]} - {_SOURCE}
            flow.add_arc_with_capacity(node, register, wire.ones.bit_count())
            for reader in sorted(readers | ({_SINK} if wire in self._results else set())):
                flow.add_arc_with_capacity(register, reader, _UNCUT)
                if reader != _SINK:
                    flow.add_arc_with_capacity(reader, node, _UNCUT)
        flow.solve(_SOURCE, _SINK)
        # Of equal cuts the latest, which leaves the next stage the most room.
        late = set(flow.get_sink_side_min_cut())
        return [wire for wire in free if nodes[wire] not in late], flow.optimal_flow()
