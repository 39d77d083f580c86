"""Proves a function with instructions in place equal to the optimised IR that it was made from.

Both have the same blocks, and each block is run on terms from any values of its phis. The two must
have the same effects in the same order, with equal operands; the new code may load only what the
old does, between the same effects; and along each edge they must give the phis, and any state that
stands for a value, equal values. By induction over a run they then do the same.

Lowering says which of its words stand for each phi, which of their bits matter, and what it relies
on. Those are only hints: each is assumed at the start of a block, and proved on every edge to it.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from autoise import ir
from autoise.check.claims import Claims, Proofs, combined
from autoise.check.symbolic import BlockRun, Effect, Read, SymbolicRun
from autoise.errors import VerificationError
from autoise.ir import build
from autoise.model.dataflow import Selection
from autoise.model.instruction import Instruction, state_registers
from autoise.passes.apply import apply
from autoise.passes.legalize import expansion
from autoise.passes.words import LoweredFunction, lower
from autoise.passes.words.datapaths import cone_of
from autoise.proof.datapaths import word_of
from autoise.proof.primitives import Bits
from autoise.search.graph import Graph

if TYPE_CHECKING:
    from autoise.proof.evaluation import Simulation

# Of a loop that was unrolled. None has so many iterations.
_MAX_BLOCKS_RUN = 10_000


def check(
    graph: Graph,
    selection: Selection,
    place: str,
    applied: ir.Module | None = None,
    original: ir.Module | None = None,
) -> Proofs:
    """For each function that has new instructions, or that was reshaped.

    `applied` is what `apply` has made of the selection, and `original` what the optimiser gave.
    """
    applied, found = applied or apply(ir.Module({}), graph.replacements(selection)), []
    for lowered in graph.functions:
        new = applied.functions[lowered.source.name]
        before = original.functions[new.name] if original else None
        if new is not lowered.function or lowered.before_state or lowered.known:
            found.append(_check_function(lowered, new, selection.instructions, place, before))
    return combined(*found)


def _check_function(
    lowered: LoweredFunction,
    applied: ir.Function,
    instructions: Sequence[Instruction],
    place: str,
    original: ir.Function | None = None,
) -> Proofs:
    """`original` is the function before any loop of it was unrolled or any `or` made a sum."""
    stateless = lowered.before_state or lowered
    try:
        whole, proofs = _Comparison(lowered, applied, instructions, place).claims.decide()
    except VerificationError:
        _check_rules(stateless, place)
        raise
    if not whole.is_proved:
        _check_rules(stateless, place)
    proofs = {node.op: whole for node in applied.nodes if isinstance(node, ir.Custom)} | proofs
    if original and (stateless.loops or stateless.known):
        unrolled = {loop.label for loop in stateless.loops}
        unchanged = LoweredFunction(lowered.source, original, lowered.variables)
        whole, _ = _Comparison(unchanged, lowered.source, (), place, unrolled).claims.decide()
        proofs = combined(proofs, dict.fromkeys(proofs, whole))
    return proofs


def _check_rules(lowered: LoweredFunction, place: str) -> None:
    """Lowers each kind of node alone, which finds the line of a fault, however deep it lies."""
    forms: dict[tuple[object, ...], ir.Node] = {}
    for node in lowered.words:
        if isinstance(node, ir.Arithmetic | ir.Cast):
            args = [
                ir.Parameter(ir.type_of(arg), index) if ir.constant_of(arg) is None else arg
                for index, arg in enumerate(node.args)
            ]
            forms.setdefault((node.op, node.type, *args), node.copy(args=args))
    sink = ir.Parameter(lowered.source.pointer_type, -1)
    block = ir.Block("start", [*(build.store(node, sink) for node in forms.values()), build.ret()])
    alone = lower(ir.completed(lowered.source.with_blocks([block])), {})
    assert alone, "it is one block"
    _Comparison(alone, alone.function, (), place).claims.decide()


class _Comparison:
    """Of `lowered.source` with `new`, in which the loops at the labels `unrolled` are so."""

    def __init__(
        self,
        lowered: LoweredFunction,
        new: ir.Function,
        instructions: Sequence[Instruction],
        place: str,
        unrolled: Collection[str] = (),
    ) -> None:
        self.claims = Claims(place)
        self._make = make = self.claims.make
        self._lowered = hints = lowered.before_state or lowered
        self._in_state, self._unrolled = lowered.in_state, unrolled
        self._registers = {own.number: own for own in state_registers(instructions)}
        self._used = {node.op for node in new.nodes if isinstance(node, ir.Custom)}
        self._old = old = SymbolicRun(make, hints.source, hints.variables)
        self._new = SymbolicRun(make, new, hints.variables, instructions)
        old.is_sum = lambda node: node not in hints.words
        old.tables = hints.table_reads
        old.folds_tables = self._new.folds_tables = bool(unrolled)
        self._new.held_load = self._held_load

        self._arriving: dict[tuple[str, str], dict[ir.Node, Bits]] = {}
        """The values of the source's phis on each edge."""
        self._old_runs = {block.label: self._run_old(block) for block in new.dominance_order}
        self._new_runs: dict[ir.Block, BlockRun] = {}
        for block in new.dominance_order:
            self._new_runs[block] = run = self._run_new(block)
            for read in run.reads:
                self._compare_read(read)
            self._compare_effects(self._old_runs[block.label].effects, run.effects)
            for label in dict.fromkeys(block.terminator.labels):
                self._compare_edge(block, new.labelled[label])

    def _run_old(self, new_block: ir.Block) -> BlockRun:
        """From the block of that label, through all that were merged into it."""
        old, kept = self._old, self._new.function.labelled
        block, seen = old.function.labelled[new_block.label], set[str]()
        old.block = BlockRun(block.label)
        if block.label in self._unrolled:
            (before,) = self._new.function.control_flow.predecessors(new_block)
            old.values.update(self._arriving[before.label, block.label].items())
        else:
            old.values.update((phi, self._any_value(phi)) for phi in _phis(block))
        for _ in range(_MAX_BLOCKS_RUN):
            seen.add(block.label)
            old.run([node for node in block.nodes[:-1] if not isinstance(node, ir.Phi)])
            end = block.terminator
            if block.label in self._unrolled and (test := old.value(end.args[0]).value) is not None:
                end = build.jump(end.labels[not test])
                ir.Block(block.label, [end])
            to = end.labels[0] if end.op == "jump" else None
            if to is None or (to in kept and not (to in seen and to in self._unrolled)):
                break
            old.values.update(self._phi_values(block, to).items())
            block = old.function.labelled[to]
        old.run([end])
        self._arriving |= {(new_block.label, to): self._phi_values(block, to) for to in end.labels}
        return old.block

    def _phi_values(self, source: ir.Block, label: str) -> dict[ir.Node, Bits]:
        phis = _phis(self._old.function.labelled[label])
        return {phi: self._old.value(_incoming(phi, source)) for phi in phis}

    def _any_value(self, phi: ir.Node) -> Bits:
        lines = (node.source_line for node in (phi, *self._old.function.users[phi]))
        line = next(filter(None, lines), None)
        name = f"a variable{f' at {line}' if line else ''}#{phi.block.label} {phi.position}"
        return self._as_relied_on(phi, self._make.unknown(name, self._old.width_of(phi)))

    def _as_relied_on(self, phi: ir.Node, value: Bits) -> Bits:
        """A value with all that lowering takes to be true of the phi: this one, if it has."""
        make, words, known = self._make, self._lowered.words.get(phi, ()), self._lowered.known
        given = [make.part(value, *place) for place in _places(value, words)]
        parts = [*given]
        for at, word in enumerate(words):
            if isinstance(word, int):
                parts[at] = make.constant(given[at].width, word)
            elif word in known:
                fitting = make.within(make.resized(given[at], word.type.width), *known[word])
                parts[at] = make.resized(fitting, given[at].width)
        return value if parts == given else make.joined(parts)

    def _run_new(self, block: ir.Block) -> BlockRun:
        new, flow = self._new, self._new.function.control_flow
        new.block = BlockRun(block.label)
        if flow.in_degree(block) == 1:
            new.block.state = dict(self._new_runs[next(flow.predecessors(block))].state)
        for number, word in self._in_state.get(block.label, {}).items():
            register = self._registers[number]
            held = self._with_noise(word, register.bits, f"{block.label} state {number}")
            new.block.state[register] = held, frozenset()
        for phi, meant in self._phi_pairs(block):
            if isinstance(meant, ir.WordPhi):
                new.values[phi] = self._with_noise(meant, phi.type.width, f"phi {meant.serial}")
            else:
                new.values[phi] = self._old.value(meant)
        new.run([node for node in block.nodes if not isinstance(node, ir.Phi)])
        return new.block

    def _phi_pairs(self, block: ir.Block) -> Iterable[tuple[ir.Node, ir.Node]]:
        """Each new one, with the source's that it copies or the lowered one that it is."""
        sources = _phis(self._old.function.labelled[block.label])
        kept = (phi for phi in sources if phi not in self._lowered.words)
        for phi in _phis(block):
            yield phi, self._word_phis[phi.serial] if isinstance(phi, ir.WordPhi) else next(kept)

    @cached_property
    def _word_phis(self) -> dict[int, ir.WordPhi]:
        return {word.serial: word for word in self._homes if isinstance(word, ir.WordPhi)}

    @cached_property
    def _homes(self) -> dict[ir.Word, tuple[ir.Node, int]]:
        """For each word that is part of a source's value, the first such, and which part."""
        pairs = reversed(self._lowered.words.items())
        return {word: (node, at) for node, words in pairs for at, word in enumerate(words)}

    def _meant(self, root: ir.Word, width: int, edge: tuple[str, str] | None = None) -> Bits:
        """A lowered word in the source's terms; with an edge, as it is at the end of that."""
        make, old, homes = self._make, self._old, self._homes
        made: dict[ir.Word, Bits] = {}

        def term(word: ir.Word) -> Bits | int:
            if isinstance(word, int):
                return word
            if word in made:
                return made[word]
            if isinstance(word, ir.Split):
                return old.value(expansion(word.copy(args=[self._lowered.sources[word]])))
            node, at = homes[word]
            value = (self._arriving[edge] if edge else {}).get(node) or old.value(node)
            place = _places(value, self._lowered.words[node])[at]
            return make.resized(make.part(value, *place), word.type.width)

        for step in cone_of([root], homes):
            made[step] = word_of(make, step.op, [*map(term, step.args)], getattr(step, "table", ()))
        found = term(root)
        return make.constant(width, found) if isinstance(found, int) else self._held(found, width)

    def _held(self, word: Bits, width: int) -> Bits:
        return self._make.resized(word, width, is_signed=True)

    def _wanted(self, word: ir.Word, width: int) -> Bits:
        if isinstance(word, int):
            return self._make.constant(width, -1)
        wanted = self._make.constant(word.type.width, self._lowered.wanted.get(word, 0))
        return self._make.resized(wanted, width)

    def _with_noise(self, word: ir.Word, width: int, name: str) -> Bits:
        """Anything that equals it in the bits that matter."""
        make, wanted = self._make, self._wanted(word, width)
        noise = make("and", make.unknown(f"unused bits#{name}", width), make("not", wanted))
        return make("or", make("and", self._meant(word, width), wanted), noise)

    def _compare_edge(self, source: ir.Block, target: ir.Block) -> None:
        make, new, edge = self._make, self._new, (source.label, target.label)

        def compare(word: ir.Word, actual: Bits, what: str, names: Collection[str]) -> None:
            sides = self._meant(word, actual.width, edge), actual
            expected, actual = (make("and", x, self._wanted(word, actual.width)) for x in sides)
            self.claims.add(expected, actual, what, line_of(word), names)

        def line_of(phi: ir.Operand) -> ir.SourceLine | None:
            is_phi = isinstance(phi, ir.Phi) and source.label in phi.labels
            value = _incoming(phi, source) if isinstance(phi, ir.Phi) and is_phi else phi
            return _line_of(value, phi, source.terminator)

        for phi, term in self._arriving[edge].items():
            what = "what is relied on of a variable"
            self.claims.add(term, self._as_relied_on(phi, term), what, line_of(phi), self._used)
        for phi, meant in self._phi_pairs(target):
            value, what = _incoming(phi, source), "a variable's next value"
            if isinstance(meant, ir.WordPhi):
                compare(meant, new.word(value, phi.type.width), what, new.names(value))
            else:
                expected = self._arriving[edge][meant]
                self.claims.add(expected, new.value(value), what, line_of(meant), new.names(value))
        for number, word in self._in_state.get(target.label, {}).items():
            held, names = new.held(self._registers[number])
            compare(word, held, f"state register {number}", names)

    def _compare_effects(self, expected: Sequence[Effect], actual: Sequence[Effect]) -> None:
        # Each block ends with an effect that no other is like, so neither list can be longer.
        for old, new in zip(expected, actual, strict=False):
            if old.kind != new.kind or [a.width for a in old.args] != [a.width for a in new.args]:
                difference = "its stores, calls and branches are not the same, in the same order"
                raise self.claims.fault(difference, _line_of(old.node, new.node))
            for operand, theirs, ours in zip(old.node.args, old.args, new.args, strict=True):
                what = f"{_described(operand)} for {_described(old.node)}"
                self.claims.add(theirs, ours, what, _line_of(operand, old.node), new.names)

    def _compare_read(self, read: Read) -> None:
        make, line = self._make, read.node.source_line
        if read.epoch is None:
            return
        if not (alike := self._old_reads(read)):
            raise self.claims.fault("it has a load that the IR does not have there", line)
        first, *others = (own.address for own in alike)
        is_another = make.some([make("eq", read.address, other) for other in others])
        actual = make("select", is_another, first, read.address)
        self.claims.add(first, actual, "the address of a load", line, read.names)

    def _held_load(self, read: Read) -> Bits:
        make, value = self._make, read.value
        for own in (own for own in self._old_reads(read) if own.epoch is None):
            value = make("select", make("eq", read.address, own.address), own.value, value)
        return value

    def _old_reads(self, read: Read) -> list[Read]:
        """The source's loads that it may stand for: those that seem to have its address, or any."""
        is_held = isinstance(read.node, ir.Custom)
        found = [
            own
            for own in self._old_runs[self._new.block.label].reads
            if own.value.width == read.value.width and own.epoch in (read.epoch, None)
            if not is_held or 8 * getattr(own.node, "alignment", 1) >= own.value.width
        ]
        alike = [own for own in found if own.address is read.address]
        alike = alike or [own for own in found if self._simulation.agree(own.address, read.address)]
        return alike or found

    @cached_property
    def _simulation(self) -> "Simulation":
        from autoise.proof.evaluation import Simulation

        return Simulation()


def _phis(block: ir.Block) -> list[ir.Node]:
    return [node for node in block.nodes if isinstance(node, ir.Phi)]


def _incoming(phi: ir.Node, source: ir.Block) -> ir.Operand:
    return phi.args[phi.labels.index(source.label)]


def _places(value: Bits, words: Sequence[ir.Word]) -> list[tuple[int, int]]:
    """The lowest bit and the width of each word's part."""
    width = value.width // max(1, len(words))
    return [(at * width, width) for at in range(len(words))]


def _line_of(*values: ir.Operand) -> ir.SourceLine | None:
    lines = (value.source_line for value in values if isinstance(value, ir.Node))
    return next(filter(None, lines), None)


def _described(value: ir.Operand) -> str:
    if not isinstance(value, ir.Node):
        return "an operand"
    type_ = "" if value.type == ir.VOID else f" {value.type.name}"
    return f"`{value.op or type(value).__name__.lower()}{type_}`"
