"""Writes a cone as an instruction, so that cones which do the same give equal patterns."""

from collections.abc import Iterator
from typing import NamedTuple

from autoise.ir.operations import OPERATIONS, at_width
from autoise.model.datapath import Datapath, Step
from autoise.model.instruction import Instruction
from autoise.model.memory import Access
from autoise.search.accesses.terms import NodeTerm, Terms, Value

_MAX_STEPS_WITH_IMMEDIATE, _IMMEDIATE_BITS = 12, 7


class ConePattern(NamedTuple):
    """An instruction's fields, which are quicker to make than the instruction."""

    inputs: int
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]
    accesses: tuple[Access, ...]

    def instruction(self) -> Instruction:
        bits = _IMMEDIATE_BITS * any("imm" in step.args for step in self.steps)
        path = Datapath(
            inputs=self.inputs, steps=self.steps, outputs=self.outputs, immediate_bits=bits
        )
        return Instruction(name="held", latency=1, area=0, datapath=path, accesses=self.accesses)


def forms(
    terms: Terms, root: int, leaves: frozenset[int], step: int | None
) -> Iterator[ConePattern]:
    """With its constants as they are; with the offset as an immediate; and with each other one.

    `step` is a node that advances one of the leaves, and is a further result.
    """
    plain = _Writer(terms, leaves, root, step)
    yield plain.pattern
    yield _Writer(terms, leaves, root, step, offset=plain.offset).pattern
    steps = plain.pattern.steps
    if len(steps) <= _MAX_STEPS_WITH_IMMEDIATE:
        for value in sorted(plain.constants):
            if not value >> _IMMEDIATE_BITS:
                yield _Writer(terms, leaves, root, step, immediate=value).pattern


class _Writer:
    """Writes a cone depth first, and numbers its inputs as it meets them."""

    def __init__(
        self,
        terms: Terms,
        leaves: frozenset[int],
        root: int,
        step: int | None,
        offset: int | None = None,
        immediate: int | None = None,
    ) -> None:
        """The immediate is each offset of `offset` elements, or else each constant `immediate`."""
        self._terms, self._leaves, self._offset, self._immediate = terms, leaves, offset, immediate
        self._names: dict[Value, int | str] = {}
        self._steps: dict[Step, int] = {}
        self._registers = 0
        self._accesses: list[Access] = []
        self._ports: list[int] = []
        self.offset = 0
        """That of its last access, in elements."""
        self.constants: set[int] = set()
        """Those of the program's own arithmetic."""
        made = self._name(root)
        results = [] if terms.of[root].op == "store" else [self._port(made, terms.width_of(root))]
        if step is not None:
            advanced = terms.of[step].args
            results.append(self._port(self._step(terms.of[step].op, *map(self._name, advanced))))
        inputs = self._registers + sum(not access.stores for access in self._accesses)
        self.pattern = ConePattern(
            inputs, tuple(self._steps), (*results, *self._ports), tuple(self._accesses)
        )

    def _step(self, op: str, *args: int | str) -> str:
        return f"t{self._steps.setdefault(Step(op, args), len(self._steps))}"

    def _port(self, name: int | str, width: int = 32) -> int:
        """The step that gives it. One that only passes a word on has this width."""
        is_step = isinstance(name, str) and name.startswith("t")
        return int(str(name if is_step else self._step(at_width("const", width), name))[1:])

    def _name(self, value: Value) -> int | str:
        if (constant := self._terms.constant(value)) is not None:
            return constant
        if value not in self._names:
            if value in self._leaves:
                self._names[value], self._registers = f"x{self._registers}", self._registers + 1
            elif isinstance(value, int):
                is_own = value not in self._terms.dataflow.accesses
                self._names[value] = self._term(self._terms.of[value], is_own)
            elif isinstance(value, NodeTerm):
                self._names[value] = self._term(value, is_own=False)
        return self._names[value]

    def _term(self, term: NodeTerm, is_own: bool) -> str:
        if term.access is not None:
            return self._access(term, term.access)
        args = list(term.args)
        if OPERATIONS[term.op].commutes:
            args.sort(key=self._rank)
        names = [self._name(arg) for arg in args]
        if is_own:
            self.constants.update(name for name in names if isinstance(name, int))
            names = ["imm" if name == self._immediate else name for name in names]
        return self._step(term.op, *names)

    def _rank(self, value: Value) -> tuple[int, str]:
        """Leaves, then operations by name, then constants."""
        if self._terms.constant(value) is not None:
            return 2, ""
        if isinstance(value, int) and value not in self._leaves:
            value = self._terms.of[value]
        return (1, value.op) if isinstance(value, NodeTerm) else (0, "")

    def _access(self, term: NodeTerm, node: int) -> str:
        held, address = self._terms.dataflow.accesses[node], term.args[0]
        size, (base, offset, _, _, width, _) = held.access.size, held.address
        elements, is_near = offset // size, offset in range(0, size << _IMMEDIATE_BITS, size)
        if is_near and elements == self._offset and base in self._leaves:
            start = address.args[0] if isinstance(address, NodeTerm) and offset else address
            shl, add = (at_width(family, width) for family in ("shl", "add"))
            scaled = self._step(shl, "imm", size.bit_length() - 1) if size > 1 else "imm"
            name: int | str = self._step(add, self._name(start), scaled)
        else:
            name = self._name(address)
        data = [self._port(self._name(value), max(32, 8 * size)) for value in term.args[1:]]
        self._ports += [self._port(name, width), self._port(1), *data]
        loaded = len(self._leaves) + sum(not access.stores for access in self._accesses)
        self._accesses.append(held.access)
        self.offset = elements
        return f"x{loaded}"
