"""Runs one iteration of a loop on terms: of the loop as it was, or of its instruction."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from autoise import ir
from autoise.check.symbolic import BlockRun, SymbolicRun
from autoise.model.instruction import Instruction
from autoise.passes.whole_loops.conversion import Converted
from autoise.passes.whole_loops.inner_loops import incoming
from autoise.proof.datapaths import outputs_of
from autoise.proof.primitives import Bits
from autoise.proof.terms import TermBuilder


class Touched(NamedTuple):
    """An access that may happen."""

    happens: Bits
    address: Bits
    size: int
    stored: Bits | None = None
    line: ir.SourceLine | None = None


class MemoryTrace:
    """The accesses of some iterations, in their order. Those of another name see other memory."""

    def __init__(self, make: TermBuilder, name: str = "") -> None:
        self._make, self._name = make, name
        self.accesses: list[Touched] = []
        self.words: list[Touched] = []
        """The whole words of arrays that go through lanes, which no store changes meanwhile."""

    def load(self, access: Touched, is_steady: bool = False) -> Bits:
        stores = "none" if is_steady else sum(bool(own.stored) for own in self.accesses)
        (self.words if is_steady else self.accesses).append(access)
        held = self._make.unknown(f"memory#{self._name} {stores}", 8 * access.size, access.address)
        return self._make("select", access.happens, held, 0)


class BeforeLoop(SymbolicRun):
    """For the values from before a loop. It knows only what their own few operations imply."""

    def value(self, operand: ir.Operand) -> Bits:
        is_placed = isinstance(operand, ir.Node) and operand.block is not ir.NOWHERE
        if isinstance(operand, ir.Node) and is_placed and not _is_simple(operand):
            line = f" from {operand.source_line}" if operand.source_line else ""
            name = f"a value{line}#{operand.block.label} {operand.position}"
            return self.make.unknown(name, self.width_of(operand))
        return super().value(operand)


class LoopTrip(SymbolicRun):
    """Of the loop as it was. It touches memory only if it is `active`."""

    def __init__(
        self,
        before: BeforeLoop,
        made: Converted,
        phis: Mapping[ir.Node, Bits],
        memory: MemoryTrace,
        active: bool = True,
    ) -> None:
        super().__init__(make := before.make, before.function, before.variables)
        self._before, self._made, self._memory = before, made, memory
        self.values.update(phis.items())
        self.block, self.tables = BlockRun(""), made.tables
        self.disjoint: list[Bits] = []
        """That each disjoint `or` is so."""
        self._reached: dict[ir.Block, Bits] = {made.loop.header: make.constant(1, 1)}
        flow = made.loop.function.control_flow
        for block in made.loop.blocks:
            sources = list(flow.predecessors(block))
            if block is not made.loop.header:
                self._reached[block] = make.some([self.takes(b, block.label) for b in sources])
            for node in (node for node in block.nodes[:-1] if node not in phis):
                self._run(node, sources, make("and", self._reached[block], active))

    @property
    def goes_on(self) -> Bits:
        return self.takes(self._made.loop.latch, self._made.loop.header.label)

    def value(self, operand: ir.Operand) -> Bits:
        is_own = self._made.loop.holds(operand)
        return super().value(operand) if is_own else self._before.value(operand)

    def takes(self, source: ir.Block, label: str) -> Bits:
        """Whether it goes along this edge."""
        return self.make("and", self._reached[source], leads_to(self, source.terminator, label))

    def _run(self, node: ir.Node, sources: Sequence[ir.Block], happens: Bits) -> None:
        make = self.make
        match node:
            case ir.Phi():
                value = self.value(incoming(node, sources[-1]))
                for source in sources[:-1]:
                    own = self.value(incoming(node, source))
                    value = make("select", self.takes(source, node.block.label), own, value)
                self.values[node] = value
            case ir.MemoryAccess() if node not in self.tables:
                self._access(node, happens)
            case ir.Assembly():
                self.values[node] = self.value(node.args[0])
            case ir.Arithmetic(is_disjoint=True):
                shared = make("ne", make("and", *map(self.value, node.args)), 0)
                self.disjoint.append(make("not", make("and", happens, shared)))
                self.run([node])
            case _ if not isinstance(node, ir.Intrinsic):
                self.run([node])

    def _access(self, node: ir.MemoryAccess, happens: Bits) -> None:
        make, address, line = self.make, self.value(node.pointer), node.source_line
        if node in self._made.streamed:
            # Its address is a multiple of its size, or else the load is undefined.
            address = make("add", address, (node.size - 1) * self._made.streamed[node])
            word = self._memory.load(
                Touched(happens, make("and", address, -4), 4, None, line), True
            )
            place = make("shl", make("and", make.resized(address, 32), 4 - node.size), 3)
            self.values[node] = make.resized(make("lshr", word, place), 8 * node.size)
            return
        size, parts = min(node.size, self.function.word_bits // 8, node.alignment), []
        for at in range(0, node.size, size):
            access = Touched(happens, make("add", address, at), size, None, line)
            if isinstance(node, ir.Load):
                parts.append(self._memory.load(access))
            else:
                data = make.part(self.value(node.args[0]), 8 * at, 8 * size)
                self._memory.accesses.append(access._replace(stored=data))
        self.values |= {node: make.joined(parts)} if parts else {}


def leads_to(run: SymbolicRun, branch: ir.Node, label: str) -> Bits:
    make, (first, *others) = run.make, branch.labels
    if not branch.args:
        return make.constant(1, first == label)
    tested, *cases = map(run.value, branch.args)
    hits = [make("eq", tested, case) for case in (cases if branch.op == "switch" else [0])]
    ways = [hit for hit, to in zip(hits, others, strict=True) if (to == label) != (first == label)]
    return make("xor", make.some(ways), first == label)


def stepped(
    make: TermBuilder,
    instruction: Instruction,
    inputs: Sequence[Bits],
    memory: MemoryTrace,
    words: int,
) -> list[Bits]:
    """The outputs of one iteration of the instruction. Its first loads, so many, are of words."""
    inputs = [*inputs, *[make.constant(1, 0)] * instruction.loads]
    outputs = outputs_of(make, instruction.datapath, inputs)
    for number, ((stores, size), address, condition, data) in enumerate(instruction.access_ports):
        access = Touched(make("ne", outputs[condition], 0), outputs[address], size)
        if stores:
            stored = make.resized(outputs[data], 8 * size, is_signed=True)
            memory.accesses.append(access._replace(stored=stored))
        else:
            inputs[data] = memory.load(access, is_steady=number < words)
            outputs = outputs_of(make, instruction.datapath, inputs)
    return outputs


def _is_simple(node: ir.Node) -> bool:
    """Whether it is a cast, or arithmetic on one value and constants."""
    is_computed = isinstance(node, ir.Arithmetic | ir.Cast | ir.Address)
    return is_computed and sum(ir.constant_of(arg) is None for arg in node.args) <= 1
