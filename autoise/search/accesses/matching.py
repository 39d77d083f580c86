"""Finds where an instruction with accesses fits in a graph."""

from collections.abc import Iterable, Iterator

from autoise.ir import ANY_BITS
from autoise.ir.operations import OPERATIONS
from autoise.model.dataflow import Constant, Site
from autoise.model.datapath import Step
from autoise.model.instruction import Instruction
from autoise.model.ports import MAX_PORTS
from autoise.search.accesses.terms import NodeTerm, Terms, Value

# Symmetric instructions can fail late in very many ways; this bounds the tries at one place.
_TRIES_PER_STEP = 40
_MAX_STEPS = 150
_UNCHANGED_BY_ZERO = ("add", "shl", "lshr", "ashr", "xor", "or")

_Bound = dict[str, Value]
"""By the datapath's names. `a0` is the first access."""
_Goal = tuple[int | str, Value]


def sites_of(terms: Terms, instruction: Instruction) -> list[Site]:
    """They may overlap. One that repeats, has state or has a conditional access fits nowhere."""
    if (
        instruction.repetition
        or instruction.state
        or any(map(instruction.is_conditional, instruction.access_ports))
        or len(instruction.datapath.steps) > _MAX_STEPS
        or instruction.ports.inputs + len(instruction.accesses) > MAX_PORTS.inputs
        or instruction.ports.outputs + len(instruction.accesses) > MAX_PORTS.outputs
        or instruction.stores > instruction.accesses[-1].stores
    ):
        return []
    matcher = _Matcher(terms, instruction)
    return [site for root in matcher.roots() if (site := matcher.site_at(root))]


class _Matcher:
    def __init__(self, terms: Terms, instruction: Instruction) -> None:
        self._terms, self._dataflow, self._instruction = terms, terms.dataflow, instruction
        self._path = path = instruction.datapath
        self._steps = {f"t{index}": step for index, step in enumerate(path.steps)}
        outputs = [f"t{step}" for step in path.outputs]
        self._results = outputs[: instruction.ports.outputs]
        self._registers = [f"x{index}" for index in range(instruction.ports.inputs)]
        self._accesses = {}
        for number, (access, address, _, data) in enumerate(instruction.access_ports):
            operands = [outputs[address], *([outputs[data]] if access.stores else [])]
            self._accesses[f"a{number}"] = access, operands
            if not access.stores:
                self._steps[f"x{data}"] = Step("const", (f"a{number}",))
        loaded = [name for name in self._results if self._needs_memory(name)]
        self._root = list(self._accesses)[-1] if instruction.stores or not loaded else loaded[0]
        self._tries = 0

    def _needs_memory(self, result: str) -> bool:
        needed: set[int | str] = {result}
        for name, step in reversed(self._steps.items()):
            needed.update(step.args if name in needed else ())
        return any(name in needed for name in self._steps if name.startswith("x"))

    def roots(self) -> list[int]:
        name, accesses = self._root, self._dataflow.accesses
        if name in self._accesses:
            return [node for node in accesses if accesses[node].access == self._accesses[name][0]]
        op = self._steps[name].op
        return [node for node, term in self._terms.of.items() if op == term.op or node in accesses]

    def site_at(self, root: int) -> Site | None:
        self._tries = _TRIES_PER_STEP * len(self._steps)
        further = [name for name in self._results if name != self._root]
        for bound in self._solve([(self._root, root)], {}):
            for whole in self._with_results(further, bound):
                if site := self._site(whole):
                    return site
        return None

    def _with_results(self, names: list[str], bound: _Bound) -> Iterator[_Bound]:
        """Each is sought among the readers of what is matched already."""
        if not names:
            yield bound
            return
        matched = [value for value in bound.values() if isinstance(value, int)]
        for node in dict.fromkeys(at for value in matched for at in self._terms.readers[value]):
            for more in self._solve([(names[0], node)], bound):
                yield from self._with_results(names[1:], more)

    def _solve(self, goals: list[_Goal], bound: _Bound) -> Iterator[_Bound]:
        """Each way in which all the names can stand for their values."""
        goals, bound = list(goals), dict(bound)
        while goals:
            name, value = goals.pop()
            self._tries -= 1
            constant = self._terms.constant(value)
            if isinstance(name, int):
                if constant != name:
                    return
                continue
            if name == "imm":
                if constant is None or constant >> self._path.immediate_bits:
                    return
                value = Constant(constant)
            if name in bound:
                if not self._are_alike(bound[name], value):
                    return
                continue
            bound[name] = value
            if name in self._registers and not isinstance(value, int):
                return
            if name in self._registers or name == "imm":
                continue
            ways = list(self._ways(name, value)) if self._tries > 0 else []
            if len(ways) != 1:
                for way in ways:
                    yield from self._solve(goals + way, bound)
                return
            goals += ways[0]
        yield bound

    def _are_alike(self, first: Value, second: Value) -> bool:
        """A constant and a node's number are never alike, unless that node is the constant."""
        if (constant := self._terms.constant(first)) is not None:
            return constant == self._terms.constant(second)
        return first == second

    def _ways(self, name: str, value: Value) -> Iterator[list[_Goal]]:
        term = self._terms.of.get(value) if isinstance(value, int) else value
        if name in self._accesses:
            access, operands = self._accesses[name]
            match term:
                case NodeTerm(_, values, int(node)) if (
                    self._dataflow.accesses[node].access == access
                ):
                    yield list(zip(operands, values, strict=True))
            return
        op, args = self._steps[name]
        family = OPERATIONS[op].family
        if family == "const":
            yield [(args[0], value)]
            return
        constant = self._terms.constant(value)
        match family, args:
            case "shl", ("imm", int(amount)) if constant is not None:
                if not constant % 2**amount:
                    yield [("imm", Constant(constant >> amount))]
                return
        if isinstance(term, NodeTerm) and term.op == op:
            yield list(zip(args, term.args, strict=True))
            if OPERATIONS[op].commutes:
                yield list(zip(args, reversed(term.args), strict=True))
        # The program lacks a step that would change nothing there.
        if family in _UNCHANGED_BY_ZERO and self._is_of_the_immediate(args[1]):
            yield [(args[0], value), (args[1], Constant(0))]
        ones = self._ones(term) & OPERATIONS[op].mask
        if family == "and" and isinstance(args[1], int) and not ones & ~args[1]:
            yield [(args[0], value)]

    def _is_of_the_immediate(self, name: int | str) -> bool:
        return name == "imm" or (name in self._steps and self._steps[str(name)].args[0] == "imm")

    def _ones(self, term: Value | None) -> int:
        """The bits that can be 1."""
        if isinstance(term, NodeTerm) and term.family == "lshr":
            shift = OPERATIONS[term.op]
            return shift.mask >> (self._terms.constant(term.args[1]) or 0) % shift.width
        return ANY_BITS

    def _site(self, bound: _Bound) -> Site | None:
        """None unless the instruction can take the place of what it has matched."""
        terms, dataflow = self._terms, self._dataflow
        if not bound.keys() >= {*self._registers, *self._accesses}:
            return None
        inputs, results, held = (
            _nodes(bound[name] for name in names)
            for names in (self._registers, self._results, self._accesses)
        )
        outputs = tuple(dict.fromkeys(results + held))
        if len({*results}) < len(self._results) or len({*held}) < len(self._accesses):
            return None
        if len({terms.block_of(node) for node in outputs}) > 1 or {*outputs} & {*inputs}:
            return None
        if [*map(terms.width_of, results)] != [*self._path.output_widths[: len(results)]]:
            return None
        immediate = terms.constant(bound.get("imm", Constant(0))) or 0
        turns = [dataflow.accesses[node].turn for node in held]
        site = Site(0, (*inputs, *turns), outputs, immediate)
        members = self._members(site)
        if members is None or not self._is_convex(site):
            return None
        for step in (terms.of[node] for node in results if node != bound[self._root]):
            advanced = terms.operands(step)
            if not all(terms.is_last_to_read(at, members, max(held)) for at in advanced):
                return None
        given = {*results, *held[-1:] * self._instruction.stores}
        freed = terms.only_for(given, members)
        return site if freed.issuperset(held) else None

    def _members(self, site: Site) -> set[int] | None:
        """None if there is an access among them that the instruction does not make."""
        members, pending = set(), list(site.outputs)
        while pending:
            if (node := pending.pop()) not in members and node not in site.inputs:
                if node in self._dataflow.accesses and node not in site.outputs:
                    return None
                members.add(node)
                pending += self._terms.operands(self._terms.of[node])
        return members

    def _is_convex(self, site: Site) -> bool:
        """Whether no input, and nothing that an access must follow, comes from an output."""
        first, seen, pending = min(site.outputs), set(), list(site.inputs)
        while pending:
            if (node := pending.pop()) in site.outputs:
                return False
            if node > first and node not in seen:
                seen.add(node)
                pending += self._dataflow.nodes[node].operands
        return True


def _nodes(values: Iterable[Value]) -> list[int]:
    """The term of a load that a node extends stands for that node."""
    found = (value.access if isinstance(value, NodeTerm) else value for value in values)
    return [node for node in found if isinstance(node, int)]
