"""What `ise_unit` must do apart from its instructions, and how one word is put to it."""

from collections.abc import Collection, Iterator, Mapping

from autoise.exporters.proofs.bench import Bench
from autoise.exporters.proofs.cycles import Cycle, Drive
from autoise.exporters.proofs.netlist import FlatModule
from autoise.exporters.proofs.signals import Signal, constant
from autoise.exporters.unit import FunctionalUnit
from autoise.proof.primitives import Bits
from autoise.proof.prover import Evidence
from autoise.targets.encoding import MachineWord

UNIT = "unit."
"""The path of `ise_unit` in the design."""

_FUNCTION_BITS = 12

Context = Mapping[str, Bits]
"""The value of each state and staging register, by its name."""


class UnitBench(Bench):
    """Between words the unit is at rest: its control is as a reset leaves it, and every register
    but those of the context holds anything. Each word starts from that, and must end in it."""

    def __init__(self, design: FlatModule, unit: FunctionalUnit) -> None:
        super().__init__(design, UNIT)
        self.unit, self.xlen = unit, unit.xlen
        registers = unit.state + unit.staging
        self.context = {name: self.unknown(name, bits) for name, bits in registers}
        """Any."""
        kept = {design.wires.get(UNIT + name) for name in self.context}
        self.control = {cell: own for cell, own in self.at_reset.items() if cell.output not in kept}

    def inputs(self, word: MachineWord, *operands: Bits, immediate: Bits | None = None) -> Drive:
        """Those that hold a word at the unit. A source that it does not read has any value."""
        low = self.signals.of(immediate) if immediate and word.immediate_bits else ()
        func = low + constant(word.function, _FUNCTION_BITS)[len(low) :]
        return self._offer(func, *operands)

    def at_rest(self, inputs: Drive, context: Context) -> Cycle:
        held = {UNIT + name: value for name, value in context.items()}
        return self.start({**inputs, **held, **self.control})

    def single_cycle(self, what: str, inputs: Drive, context: Context) -> tuple[Cycle, Context]:
        """The one cycle of a word that does not compute, and the context after it."""
        cycle = self.at_rest(inputs, context)
        self.require_ports(what, cycle, known=1, done=1, mem_valid=0)
        return cycle, self.context_after(what, cycle.then({}))

    def context_after(self, what: str, after: Cycle) -> Context:
        """Requires that the unit is at rest in the cycle after a word."""
        for register, value in self.control.items():
            self.require(f"`{self.design.name_of(register)}` after {what}", value, after[register])
        return {name: after[UNIT + name] for name in self.context}

    def require_ports(self, what: str, cycle: Cycle, **values: Bits | int) -> None:
        for port, value in values.items():
            if self.unit.has_memory_port or not port.startswith("mem_"):
                self.require(f"`{port}` in {what}", value, cycle[UNIT + port])

    def require_context(self, what: str, expected: Context, actual: Context) -> None:
        for name, value in expected.items():
            self.require(f"`{name}` after {what}", value, actual[name])

    def as_register(self, value: Bits) -> Bits:
        """As a general register holds a word."""
        return self.make.resized(value, self.xlen, is_signed=True)

    def _offer(self, func: Signal, *operands: Bits) -> Drive:
        sources = [*operands, *(self.unknown(f"rs{n}", self.xlen) for n in (1, 2)[len(operands) :])]
        ports: Drive = {"reset": 0, "valid": 1, "func": func, "rs1": sources[0], "rs2": sources[1]}
        return {UNIT + port: value for port, value in ports.items()}


class _Surroundings(UnitBench):
    def require_reset(self) -> None:
        after = self.start({UNIT + "reset": 1}).then({})
        context = self.context_after("a reset", after)
        for name, _ in self.unit.state:
            self.require(f"`{name}` after a reset", 0, context[name])

    def require_idling(self) -> None:
        what = "a cycle without `valid`"
        cycle = self.at_rest({UNIT + "reset": 0, UNIT + "valid": 0}, self.context)
        self.require_ports(what, cycle, done=0, mem_valid=0)
        self.require_context(what, self.context, self.context_after(what, cycle.then({})))

    def require_foreign_words(self) -> None:
        own = {function for word in self.unit.words for function in word.functions}
        for first, bits in _ranges_without(own, 0, _FUNCTION_BITS):
            what = f"the foreign word {first}" + f" + n, with n < {2**bits}," * bool(bits)
            low = self.signals.of(self.unknown("n", bits)) if bits else ()
            func = low + constant(first, _FUNCTION_BITS)[bits:]
            cycle = self.at_rest(self._offer(func), self.context)
            self.require_ports(what, cycle, known=0, mem_valid=0)
            self.require_context(what, self.context, self.context_after(what, cycle.then({})))

    def require_context_words(self) -> None:
        for (name, bits), save, restore in self.unit.context:
            cycle, after = self.single_cycle(save.mnemonic, self.inputs(save), self.context)
            word = self.make.resized(self.context[name], 32 if bits <= 32 else 64)
            self.require_ports(save.mnemonic, cycle, rd=self.as_register(word))
            self.require_context(save.mnemonic, self.context, after)
            value = self.unknown("rs1", self.xlen)
            _, after = self.single_cycle(
                restore.mnemonic, self.inputs(restore, value), self.context
            )
            restored = {**self.context, name: self.make.resized(value, bits)}
            self.require_context(restore.mnemonic, restored, after)


def unit_evidence(design: FlatModule, unit: FunctionalUnit) -> Evidence:
    """For its reset, its idle cycles, words that are not its own, and those that move a context."""
    bench = _Surroundings(design, unit)
    bench.require_reset()
    bench.require_idling()
    bench.require_foreign_words()
    bench.require_context_words()
    return bench.evidence()


def _ranges_without(taken: Collection[int], first: int, bits: int) -> Iterator[tuple[int, int]]:
    """The largest aligned ranges of other numbers, each as its first and its free bits."""
    if not (inside := [number for number in taken if number >> bits == first >> bits]):
        yield first, bits
    elif len(inside) < 2**bits:
        for half in (first, first + 2 ** (bits - 1)):
            yield from _ranges_without(inside, half, bits - 1)
