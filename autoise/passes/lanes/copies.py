"""Copies a loop's iterations as they are, and joins new code to the loop and to what follows it."""

from autoise import ir
from autoise.ir import build
from autoise.ir.build import op
from autoise.ir.flow import FlowBuilder
from autoise.passes.lanes.shape import LoopShape
from autoise.passes.streams import Linear

Values = dict[ir.Operand, ir.Operand]
"""What each value of the loop is in one copy of an iteration."""

_INDEX, _STATE = "index", "state"


class Copier:
    """Writes code ahead of a loop, in a function that nothing else shares.

    It counts the iterations that are done, and all the loop's counters follow from that number.
    """

    def __init__(self, shape: LoopShape) -> None:
        self.shape, self._streams = shape, shape.streams
        header = shape.loop.header
        decision = shape.last_test or next(iter(shape.departures), header.terminator)
        self.flow = flow = FlowBuilder(shape.function, f"lanes.{header.label}", decision.location)
        self.ahead = 0
        """How many iterations are done beyond `index`. Addresses take this as a constant."""
        self._entry, self.original = flow.label("entry"), flow.label("original")
        """The second leads into the loop itself, which does whatever is left."""
        flow.start(self._entry)
        flow.set(_INDEX, build.constant(shape.function.word_type, 0))
        for phi in shape.state:
            self.set_state(phi, self._streams.first(phi))
        for node in shape.results:
            flow.set(node, ir.Undefined(node.type))
        for stand_in in self._streams.steady.values():
            flow.add(stand_in)

    @property
    def index(self) -> ir.Operand:
        return self.flow.get(_INDEX, self.shape.function.word_type)

    def move_to(self, index: ir.Operand) -> None:
        self.flow.set(_INDEX, index)

    def advanced(self, start: ir.Operand, iterations: ir.Operand) -> ir.Operand:
        return op("add", start, build.as_word(iterations, self.shape.function.word_type))

    def catch_up(self) -> None:
        self.move_to(op("add", self.index, self.ahead))
        self.ahead = 0

    def state(self) -> Values:
        return {phi: self.flow.get((_STATE, phi), phi.type) for phi in self.shape.state}

    def set_state(self, phi: ir.Node, value: ir.Operand) -> None:
        self.flow.set((_STATE, phi), value)

    def at(self, linear: Linear, type_: ir.Type, later: int = 0) -> ir.Operand:
        """Its value in the iteration that comes next, or that much later."""
        moved = linear + linear.stride * (self.ahead + later)
        return self.flow.add(moved.value(type_, self.index))

    def counters(self, later: int = 0) -> Values:
        counters = self._streams.counters.items()
        return {phi: self.at(linear, ir.type_of(phi), later) for phi, linear in counters}

    def copy(self, node: ir.Node, values: Values, later: int = 0) -> ir.Operand:
        """Of a node that is no phi. The bound is known to hold, unless it is the last test."""
        bound = self.shape.bound
        if node in self._streams.steady:
            return self._streams.steady[node]
        if bound and node is bound.test and not self.shape.last_test:
            return ir.Integer(ir.I1, bound.stays_if)
        if node.type.is_pointer and (linear := self._streams.linear(node)):
            return self.at(linear, node.type, later)
        return node.copy(args=[values.get(arg, arg) for arg in node.args])

    def keep_results(self, values: Values) -> None:
        for node in self.shape.results:
            if node in values:
                self.flow.set(node, values[node])

    def iteration(self) -> None:
        """With all its branches and its ways out, but for the bound's."""
        flow, shape, index = self.flow, self.shape, self.index
        values = self.state() | self.counters()
        labels = {block.label: flow.label("copy") for block in shape.blocks}
        ends: dict[str, str] = {}
        for block in shape.blocks:
            if block is not shape.loop.header:
                flow.start(labels[block.label])
                self.move_to(index)
            for node in block.nodes[len(shape.loop.phis) * (block is shape.loop.header) : -1]:
                made = self.copy(node, values)
                if isinstance(made, ir.Phi) and isinstance(node, ir.Phi):
                    made.labels = tuple(ends[label] for label in node.labels)
                values[node] = flow.add(made)
            self.keep_results(values)
            ends[block.label] = flow.block.label
            self._branch(block.terminator, values, labels)
        flow.start(labels[shape.loop.header.label])
        self.move_to(index)
        for phi in shape.state:
            self.set_state(phi, values.get(self._streams.next(phi), self._streams.next(phi)))
        self.ahead += 1

    def finish(self) -> None:
        """After one iteration or more: leaves the loop if the last of them would have."""
        flow, shape, streams = self.flow, self.shape, self._streams
        if not shape.last_test or not shape.bound:
            return flow.jump(self.original)
        flow.leave_if(shape.bound.holds(op("sub", self.index, 1)), self.original)
        state = self.state()
        self.keep_results({streams.next(phi): state[phi] for phi in shape.state})
        linears = ((node, streams.linear(node)) for node in shape.results)
        self.keep_results({n: self.at(linear, n.type, -1) for n, linear in linears if linear})
        (after,) = (label for label in shape.last_test.labels if not self._is_inside(label))
        self._add_edge(shape.last_test.block, after)
        return flow.jump(after)

    def finished(self) -> ir.Function:
        flow, shape = self.flow, self.shape
        header, entry = shape.loop.header, shape.entry.terminator
        flow.start(self.original)
        for phi, value in (self.state() | self.counters()).items():
            assert isinstance(phi, ir.Phi)
            at = phi.labels.index(shape.entry.label)
            phi.args[at] = value
            phi.labels = (*phi.labels[:at], self.original, *phi.labels[at + 1 :])
        flow.jump(header.label)
        entry.labels = tuple(self._entry if to == header.label else to for to in entry.labels)
        keep_rolled(shape.loop.latches[0].terminator, header.label)
        flow.reroute(dict.fromkeys(shape.results), shape.loop.blocks)
        return flow.finished(before=header)

    def _branch(self, branch: ir.Node, values: Values, labels: dict[str, str]) -> None:
        if branch is self.shape.last_test:
            return self.flow.jump(next(labels[to] for to in branch.labels if to in labels))
        for label in branch.labels:
            if label not in labels:
                self._add_edge(branch.block, label)
        args = [values.get(arg, arg) for arg in branch.args]
        targets = tuple(labels.get(label, label) for label in branch.labels)
        self.flow.add(ir.Branch(ir.VOID, args, branch.op, labels=targets, location=branch.location))
        return None

    def _add_edge(self, like: ir.Block, label: str) -> None:
        add_edge(self.shape.function.labelled[label], like.label, self.flow.block.label)

    def _is_inside(self, label: str) -> bool:
        return self.shape.function.labelled[label] in self.shape.loop.blocks


def add_edge(block: ir.Block, like: str, source: str) -> None:
    """Its phis take from `source` what they take from `like`."""
    for phi in (node for node in block.nodes if isinstance(node, ir.Phi)):
        phi.args.append(phi.args[phi.labels.index(like)])
        phi.labels, phi.spelling = (*phi.labels, source), ""


def keep_rolled(latch: ir.Node, header: str) -> None:
    assert isinstance(latch, ir.Branch)
    latch.loop, latch.unrolling = header, "never"
