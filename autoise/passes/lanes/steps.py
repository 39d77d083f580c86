"""Writes a step: several iterations along a loop's path, with whole words for its accesses."""

from collections import defaultdict
from collections.abc import Collection

from autoise import ir
from autoise.ir import build
from autoise.ir.build import cast, op
from autoise.passes.lanes.copies import Copier, Values
from autoise.passes.lanes.fields import field, opaque, packed
from autoise.passes.lanes.plan import LanePlan, StreamGroup
from autoise.passes.lanes.reductions import reductions_of
from autoise.passes.lanes.speculation import any_of, avoids, drop_promises
from autoise.passes.lanes.words import WordStream


def can_skip(plan: LanePlan) -> bool:
    """Whether an iteration that stays on the path does nothing but count, as in a search."""
    return not plan.shape.state and not any(isinstance(node, ir.Store) for node in plan.body)


def packed_invariants(copier: Copier, plan: LanePlan) -> Values:
    """The narrow values from before the loop, as fields of words.

    An instruction can then take several through one port, and is priced for their real widths.
    """
    streams, narrow = plan.shape.streams, dict[ir.Operand, ir.Operand]()
    data = (n for n in plan.body if isinstance(n, ir.Arithmetic) and not streams.linear(n))
    for value in (arg for node in data for arg in node.args if not streams.is_inside(arg)):
        is_extended = isinstance(value, ir.Cast) and value.op in ("sext", "zext")
        source = value.args[0] if isinstance(value, ir.Node) and is_extended else value
        if isinstance(source, ir.Node | ir.Parameter) and source.type in (ir.I8, ir.I16):
            narrow[value] = source
    words, end = defaultdict[int, list[tuple[int, ir.Operand]]](list), 0
    for source in sorted(dict.fromkeys(narrow.values()), key=lambda v: -ir.type_of(v).width):
        words[end // 4].append((end % 4, source))
        end += ir.type_of(source).width // 8
    fields: Values = {}
    for members in words.values():
        word = opaque(packed(members, 4))
        fields |= {source: field(word, byte, ir.type_of(source)) for byte, source in members}
    return {
        value: copier.flow.add(
            cast(fields[source], ir.type_of(value), getattr(value, "op", "") == "sext")
        )
        for value, source in narrow.items()
    }


class StepWriter:
    """For one version of the loop, in which it is known which groups are aligned."""

    def __init__(
        self,
        copier: Copier,
        plan: LanePlan,
        streams: Collection[WordStream],
        invariants: Values,
        departure: str,
    ) -> None:
        """Control goes to `departure` at an iteration that may leave the path, or before one."""
        self._copier, self._flow, self._plan = copier, copier.flow, plan
        self._streams = {stream.group: stream for stream in streams}
        self._invariants, self._departure = invariants, departure
        self._reductions = [*reductions_of(plan.shape)]
        self._pending: list[tuple[int, ir.Operand]] = []
        """The conditions to leave the path that are not yet tested, each with its lane."""

    def step(self) -> None:
        copier, plan, shape = self._copier, self._plan, self._plan.shape
        if shape.departures and any(stream.is_shifted for stream in self._streams.values()):
            self.probe(reads_on=True)
        start = copier.state()
        state, iterations = start, []
        for stream in self._streams.values():
            stream.begin_step()
        for lane in range(plan.lanes):
            iterations.append(values := self._iteration(lane, state, is_probe=False))
            state = {p: values.get(n := shape.streams.next(p), n) for p in shape.state}
        self._depart()
        for group in (group for group in plan.groups if group.stores):
            self._store(group, iterations)
        for reduction in self._reductions:
            state[reduction.phi] = reduction.applied(start[reduction.phi], iterations)
        for phi in shape.state:
            copier.set_state(phi, state[phi])
        copier.keep_results(iterations[-1])
        for stream in self._streams.values():
            stream.end_step()
        copier.ahead += plan.lanes

    def probe(self, reads_on: bool) -> ir.Operand:
        """Tests only the iterations that the shifted stream's first word serves: their number.

        If the step `reads_on`, it also tests that the next iteration gets as far as its load. Only
        then does the original touch the next word.
        """
        shape, state = self._plan.shape, self._copier.state()
        for stream in self._streams.values():
            stream.begin_step()
        (shifted,) = (stream for stream in self._streams.values() if stream.is_shifted)
        load = min(map(self._plan.body.index, shifted.group.places))
        guards = sum(node in shape.departures for node in self._plan.body[:load]) * reads_on
        for lane in range(self._plan.lanes):
            start = len(self._pending)
            values = self._iteration(lane, state, is_probe=True)
            state = {p: values.get(n := shape.streams.next(p), n) for p in shape.state}
            for at in range(start, start + guards) if lane else ():
                self._pending[at] = lane - 1, self._pending[at][1]
        count = self._flow.add(shifted.iterations_in_first_word())
        self._depart(among=count)
        return count

    def _iteration(self, lane: int, state: Values, is_probe: bool) -> Values:
        copier, plan, path = self._copier, self._plan, self._plan.shape.path
        values = {**plan.shape.streams.steady} | self._invariants | state | copier.counters(lane)
        links = {link for reduction in self._reductions for link in reduction.links}
        for node in (node for node in plan.body if node not in links):
            at = path.index(node.block)
            if isinstance(node, ir.Phi):
                arg = node.args[node.labels.index(path[at - 1].label)]
                values[node] = values.get(arg, arg)
            elif isinstance(node, ir.Branch):
                if node in plan.shape.departures:
                    onward = path[(at + 1) % len(path)].label
                    chooser = values.get(node.args[0], node.args[0])
                    self._pending.append((lane, avoids(node, onward, chooser)))
            elif node not in plan.group_of:
                made = copier.copy(node, values, lane)
                if plan.shape.departures and isinstance(made, ir.Node) and made.block is ir.NOWHERE:
                    drop_promises(made)
                values[node] = self._flow.add(made)
            elif isinstance(node, ir.Load):
                values[node] = self._load(node, lane, is_probe)
        return values

    def _load(self, load: ir.Load, lane: int, is_probe: bool) -> ir.Operand:
        stream = self._streams[self._plan.group_of[load]]
        number, byte = _position(stream.group, load, lane)
        if number not in stream.words:
            self._depart()
            stream.load(number, is_probe, load.location)
        return self._flow.add(field(stream.words[number], byte, load.type))

    def _store(self, group: StreamGroup, iterations: list[Values]) -> None:
        words = defaultdict[int, dict[int, ir.Operand]](dict)
        for lane, values in enumerate(iterations):
            for store in group.places:
                number, byte = _position(group, store, lane)
                words[number][byte] = values.get(store.args[0], store.args[0])
        for number, fields in words.items():
            word = packed(sorted(fields.items()), group.word_size)
            store = build.store(word, self._streams[group].address(number), group.word_size)
            self._flow.add(store.copy(location=next(iter(group.places)).location))

    def _depart(self, among: ir.Operand | None = None) -> None:
        """Tests the pending conditions: all of them, or those of so many lanes."""
        flow, copier, lanes = self._flow, self._copier, self._plan.lanes
        pending, self._pending = self._pending, []
        if not pending:
            return
        by_lane = {
            lane: any_of(test for own, test in pending if own == lane) for lane, _ in pending
        }
        first: ir.Operand = min(by_lane)
        if among is None and len(by_lane) == 1:
            (leaves,) = by_lane.values()
        elif among is None and not can_skip(self._plan):
            leaves = op("ne", opaque(cast(any_of(by_lane.values()), ir.I32)), 0)
        else:
            first = lanes
            for lane, test in reversed(by_lane.items()):
                first = op("select", test, lane, first)
            first = opaque(first)
            leaves = op("ult", first, lanes if among is None else among)
        away, onward, index = flow.label("depart"), flow.label("on"), copier.index
        flow.add(build.branch(leaves, away, onward))
        flow.start(away)
        skipped = first if can_skip(self._plan) else 0
        copier.move_to(copier.advanced(op("add", index, copier.ahead), skipped))
        flow.jump(self._departure)
        flow.start(onward)


def _position(group: StreamGroup, access: ir.MemoryAccess, lane: int) -> tuple[int, int]:
    """The number of its word in the step, and its lowest byte in that."""
    number, place = divmod(group.places[access] + lane * group.step, group.word_size)
    return number, place if group.edge.stride > 0 else group.word_size - place - access.size
