"""Proposes instructions with accesses: cones around a sample of the graph's loads and stores."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from autoise.ir.operations import OPERATIONS
from autoise.model.dataflow import Constant
from autoise.model.instruction import Datapath, Instruction, Step
from autoise.model.memory import LOAD_LATENCY, Access
from autoise.model.ports import Ports
from autoise.model.prices import Prices
from autoise.search.accesses.terms import Term, Terms, Value

# At an effort of 1.
_ROOTS = 400
_PROPOSED = 120
_CUTS_PER_NODE, _CUTS_PER_ROOT = 9, 24
_MAX_DEPTH, _MAX_NODES, _MAX_ACCESSES = 24, 80, 3
_MAX_STEPS_WITH_IMMEDIATE, _IMMEDIATE_BITS = 12, 7
_MIN_SHARE = 1e-3
"""Of the time, below which a block is not sampled."""


class _Cone(NamedTuple):
    leaves: frozenset[int] = frozenset()
    members: frozenset[int] = frozenset()
    loads: frozenset[int] = frozenset()


class _Pattern(NamedTuple):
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


def likeliest(terms: Terms, prices: Prices, ports: Ports, effort: float) -> list[Instruction]:
    """Half by what they might save, and half by how often they would run, which favours the small.

    A large cone's arithmetic could also be an instruction on registers, so it adds no more.
    """
    dataflow, cones = terms.dataflow, _Cones(terms, ports.inputs)
    savings, runs = Counter[_Pattern](), Counter[_Pattern]()
    for root, stands_for in _sample(terms, prices, round(_ROOTS * effort)):
        weight = dataflow.block_weights[terms.block_of(root)]
        stores = terms.of[root].op == "store"
        patterns: dict[_Pattern, float] = {}
        for cone in cones.of(root, _CUTS_PER_ROOT):
            freed = terms.only_for({root}, set(cone.members))
            if not (stores or cone.loads) or not cone.loads <= freed:
                continue
            waits = len(cone.loads - {root})
            cycles = prices.cycles.custom + waits + (LOAD_LATENCY - 1) * bool(waits)
            saving = sum(dataflow.nodes[node].cost for node in freed) - weight * cycles
            steps = _steps_beside(terms, root, cone) if ports.outputs > (not stores) else []
            for step in (None, *steps):
                more = dataflow.nodes[step].cost if step and step not in freed else 0
                if saving + more > 0:
                    patterns |= dict.fromkeys(_forms(terms, root, cone, step), saving + more)
        for pattern, worth in patterns.items():
            savings[pattern] += round(stands_for * worth)
            runs[pattern] += round(stands_for * weight)
    half = round(_PROPOSED * effort / 2) or 1
    often = sorted(runs, key=lambda pattern: (-runs[pattern], len(pattern.steps)))[:half]
    best = (pattern for pattern, _ in savings.most_common(half))
    return [pattern.instruction() for pattern in dict.fromkeys((*often, *best))]


def _sample(terms: Terms, prices: Prices, count: int) -> Iterator[tuple[int, float]]:
    """Roots, each with how many it stands for. Neighbours are taken, as those of an iteration."""
    dataflow, roots = terms.dataflow, defaultdict(list)
    # Logic waits for loaded data, so it pays only where the core's own load takes as long.
    depths = {node: 0 for node in dataflow.accesses if node in terms.of}
    for node, term in terms.of.items() if prices.cycles.load >= LOAD_LATENCY else ():
        before = [depths[at] for at in terms.operands(term) if at in depths]
        if node not in depths and before and min(before) < _MAX_ACCESSES:
            depths[node] = min(before) + 1
    for node in sorted(depths):
        roots[terms.block_of(node)].append(node)
    times = {block: dataflow.block_weights[block] * len(own) for block, own in roots.items()}
    total = sum(times.values())
    for block, own in roots.items():
        if times[block] >= _MIN_SHARE * total:
            taken = min(len(own), max(4, round(count * times[block] / total)))
            # The last ones too, since only they can advance their pointers.
            chosen = own[: taken - taken // 4] + own[len(own) - taken // 4 :]
            yield from ((node, len(own) / taken) for node in chosen)


class _Cones:
    """Each node's cones are the unions of its operands', as in `native/src/search/cones.rs`."""

    def __init__(self, terms: Terms, max_leaves: int) -> None:
        self._terms, self._max_leaves = terms, max_leaves
        self._inner: dict[int, list[_Cone]] = {}

    def of(self, node: int, quota: int, depth: int = 0) -> list[_Cone]:
        terms, is_access = self._terms, node in self._terms.dataflow.accesses
        loads = frozenset([node] if is_access and terms.of[node].op != "store" else [])
        merged = {frozenset[int](): _Cone(members=frozenset([node]), loads=loads)}
        for operand in terms.operands(terms.of[node]):
            options = [_Cone(leaves=frozenset([operand]))]
            if operand in terms.of:
                if operand not in self._inner and depth < _MAX_DEPTH:
                    self._inner[operand] = self.of(operand, _CUTS_PER_NODE, depth + 1)
                # Arithmetic from an earlier block can be done again, but an access cannot.
                is_near = terms.block_of(operand) == terms.block_of(node)
                options += [
                    cone for cone in self._inner.get(operand, ()) if is_near or not cone.loads
                ]
            unions = (
                _Cone(leaves, own.members | other.members, own.loads | other.loads)
                for own in merged.values()
                for other in options
                if len(leaves := own.leaves | other.leaves) <= self._max_leaves
            )
            merged = {cone.leaves: cone for cone in unions if self._is_sound(cone)}
        cones = sorted(merged.values(), key=lambda cone: len(cone.members))
        # A third each of the smallest, those with the fewest leaves, and the largest.
        third, rest = quota // 3, cones[quota // 3 :]
        rest.sort(key=lambda cone: (len(cone.leaves), -len(cone.members)))
        largest = sorted(rest[third:], key=lambda cone: (len(cone.loads), -len(cone.members)))
        return cones[:third] + rest[:third] + largest[:third]

    @staticmethod
    def _is_sound(cone: _Cone) -> bool:
        is_small = len(cone.members) <= _MAX_NODES and len(cone.loads) < _MAX_ACCESSES
        return is_small and cone.leaves.isdisjoint(cone.members)


def _steps_beside(terms: Terms, root: int, cone: _Cone) -> list[int]:
    """The nodes that advance one of its leaves by a constant, and that something else needs."""
    block = terms.block_of(root)
    return [
        reader
        for leaf in sorted(cone.leaves)
        for reader in terms.readers[leaf][-4:]
        if (term := terms.of.get(reader)) and term.op == "add" and terms.block_of(reader) == block
        if term.args[0] == leaf and isinstance(term.args[1], Constant)
        if reader not in cone.leaves and not cone.members.issuperset(terms.readers[reader])
        if reader != root and terms.is_last_to_read(leaf, {reader}, root)
    ][:2]


def _forms(terms: Terms, root: int, cone: _Cone, step: int | None) -> Iterator[_Pattern]:
    """With its constants as they are; with the offset as an immediate; and with each other one."""
    plain = _Writer(terms, cone, root, step)
    yield plain.pattern
    yield _Writer(terms, cone, root, step, offset=plain.offset).pattern
    steps = plain.pattern.steps
    if len(steps) <= _MAX_STEPS_WITH_IMMEDIATE:
        for value in sorted(plain.constants):
            if not value >> _IMMEDIATE_BITS:
                yield _Writer(terms, cone, root, step, immediate=value).pattern


class _Writer:
    """Writes a cone depth first, and numbers its inputs as it meets them."""

    def __init__(
        self,
        terms: Terms,
        cone: _Cone,
        root: int,
        step: int | None,
        offset: int | None = None,
        immediate: int | None = None,
    ) -> None:
        """The immediate is each offset of `offset` elements, or else each constant `immediate`."""
        self._terms, self._cone, self._offset, self._immediate = terms, cone, offset, immediate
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
        results = [] if terms.of[root].op == "store" else [self._port(made)]
        if step is not None:
            leaf, constant = terms.of[step].args
            results.append(self._port(self._step("add", self._name(leaf), self._name(constant))))
        inputs = self._registers + sum(not access.stores for access in self._accesses)
        self.pattern = _Pattern(
            inputs, tuple(self._steps), (*results, *self._ports), tuple(self._accesses)
        )

    def _step(self, op: str, *args: int | str) -> str:
        return f"t{self._steps.setdefault(Step(op, args), len(self._steps))}"

    def _port(self, name: int | str) -> int:
        is_step = isinstance(name, str) and name.startswith("t")
        return int(str(name if is_step else self._step("const", name))[1:])

    def _name(self, value: Value) -> int | str:
        if (constant := self._terms.constant(value)) is not None:
            return constant
        if value not in self._names:
            if value in self._cone.leaves:
                self._names[value], self._registers = f"x{self._registers}", self._registers + 1
            elif isinstance(value, int):
                is_own = value not in self._terms.dataflow.accesses
                self._names[value] = self._term(self._terms.of[value], is_own)
            elif isinstance(value, Term):
                self._names[value] = self._term(value, is_own=False)
        return self._names[value]

    def _term(self, term: Term, is_own: bool) -> str:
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
        term = (
            None
            if value in self._cone.leaves
            else self._terms.of[value]
            if isinstance(value, int)
            else value
        )
        return (1, term.op) if isinstance(term, Term) else (0, "")

    def _access(self, term: Term, node: int) -> str:
        held, address = self._terms.dataflow.accesses[node], term.args[0]
        size, (base, offset, *_) = held.access.size, held.address
        elements, is_near = offset // size, offset in range(0, size << _IMMEDIATE_BITS, size)
        if is_near and elements == self._offset and base in self._cone.leaves:
            start = address.args[0] if isinstance(address, Term) and offset else address
            scaled = self._step("shl", "imm", size // 2) if size > 1 else "imm"
            name: int | str = self._step("add", self._name(start), scaled)
        else:
            name = self._name(address)
        data = [self._port(self._name(value)) for value in term.args[1:]]
        self._ports += [self._port(name), self._port(1), *data]
        loaded = len(self._cone.leaves) + sum(not access.stores for access in self._accesses)
        self._accesses.append(held.access)
        self.offset = elements
        return f"x{loaded}"
