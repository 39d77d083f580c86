"""What the rest of a program does to the globals of one function, for a `main` that replaces it."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import islice
from typing import NamedTuple

import networkx as nx

from autoise import ir
from autoise.errors import AutoiseError
from autoise.ir import build
from autoise.llvm import bare_metal, syntax
from autoise.llvm.data import DataLayout
from autoise.llvm.lengths import DEFAULT_LENGTH, names_a_length
from autoise.llvm.references import References, mentions
from autoise.model import symbols
from autoise.model.program import Driver
from autoise.model.symbols import demangled

MAIN, PREPARE, SEED = "autoise_main", "autoise_prepare", "autoise_seed"
"""The generated C has the first, which calls the second, which is made here and calls the third."""

_NUMBER = re.compile(r"i(8|16|32|64)|float|double")
_STRUCT = re.compile(r'%"?(struct|class)\.|\{')
_KIND_OF_FILLING = {"float": 1, "double": 2}
_MAX_ARRAYS_IN_A_VARIABLE = 64


@dataclass
class Preparation:
    """What is done before the first call."""

    nodes: list[ir.Node] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    """The same in words."""
    follows_main: bool = False
    seeds: bool = False
    zeros: list[str] = field(default_factory=list)
    """The globals that the function reads and other code would have set, but are still zero."""


@dataclass
class NoSuchGlobal(Exception):
    """A value is given for a name that the function does not read."""

    name: str
    known: set[str]


@dataclass
class _Uses:
    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    filled: set[str] = field(default_factory=set)
    """Written with what may not be zero."""
    as_booleans: set[str] = field(default_factory=set)

    def add(self, other: "_Uses") -> None:
        for kind, names in vars(self).items():
            names |= getattr(other, kind)

    def escape(self, names: Iterable[str]) -> None:
        self.add(_Uses(anyhow := set(names), anyhow, anyhow))


class _Array(NamedTuple):
    offset: int
    element: str
    count_: int


class Surroundings:
    """Of `function`, in a whole program. `library` has the names that the libraries define."""

    def __init__(self, references: References, function: str, library: Collection[str]) -> None:
        self._references, self._function, self._library = references, function, library
        self._module = references.module
        self._layout = DataLayout.of(self._module.spelling)
        self._uses = cache(self._uses_in)
        self._needs_a_board = cache(partial(bare_metal.needs_a_board, references=references))

    @cached_property
    def objects(self) -> dict[int, str]:
        """The global structs that the program's first call passes, by the argument's place."""
        calls = self._references.calls
        callers = calls.predecessors(self._function) if self._function in calls else ()
        own = (name for name in callers if name not in (MAIN, self._function))
        nodes = (node for name in own for node in self._module.functions[name].nodes)
        call = next((n for n in nodes if _callee(n) == self._function), None)
        if not call or "sret(" in call.spelling:
            return {}
        return {
            place: arg.name
            for place, arg in enumerate(call.args[1:])
            if isinstance(arg, ir.GlobalAddress) and not arg.offset
            if self._is_defined(arg.name) and _STRUCT.match(self._type(arg.name))
        }

    def written_elsewhere(self, driver: Driver) -> set[str]:
        """The function's globals that code outside it may write, whether or not that is kept."""
        return self._outside(self._inside(driver)).written

    def preparation(self, driver: Driver, place: str) -> Preparation:
        made, inside = Preparation(), self._inside(driver)
        read = self._effects(inside).read | self._through(self._objects_of(driver))
        read = set(filter(self._is_writable, read))
        steps = [self._call_of(name, place) for name in driver.setup]
        if driver.follows_main and not driver.setup and "main" in self._module.functions:
            steps = self._needed_steps(read)
            made.follows_main = bool(steps)
        steps = [*self._constructors(), *steps]
        made.nodes += map(_detached, steps)
        if steps:
            made.inputs.append(f"set up by {', '.join(dict.fromkeys(map(_in_words, steps)))}")
        self._fill(made, driver, read, steps, place)
        return made

    def _fill(
        self, made: Preparation, driver: Driver, read: set[str], steps: list[ir.Node], place: str
    ) -> None:
        """Gives values to what is still zero, and would not be on the board."""
        values = {symbols.chosen(name, read, place): value for name, value in driver.values}
        inside = self._inside(driver)
        for name in values.keys() - read:
            raise NoSuchGlobal(name, {*map(demangled, read)})
        set_up = {name for step in steps for name in self._effects_of(step).filled}
        kept = self._references.reached(name for step in steps for name in _named_by(step))
        elsewhere = self._outside(inside | kept.intersection(self._module.functions)).filled
        booleans = self._effects(inside).as_booleans
        lengths, counts = list[str](), [DEFAULT_LENGTH]
        for name in (name for name in self._module.variables if name in read):
            arrays = [*islice(self._arrays(self._type(name)), _MAX_ARRAYS_IN_A_VARIABLE)]
            # Other files, which were not given, may fill an array that is not static.
            is_shared = arrays and not self._module.variables[name].is_local and name not in set_up
            if name in values:
                self._set(made, name, values[name], place)
            elif not self._is_zero(name) or not (name in elsewhere or is_shared):
                continue
            elif arrays and driver.seeds and name not in booleans:
                made.nodes += (self._seeding(name, array) for array in arrays)
                counts += (array.count_ for array in arrays)
                made.inputs.append(self._seeded_in_words(name, arrays, name in set_up))
                made.seeds = True
            elif name not in set_up:
                is_length = name not in booleans and self._is_length(name)
                (lengths if is_length else made.zeros).append(name)
        if made.seeds:
            for name in lengths:
                self._set(made, name, str(min(counts)), place)
        else:
            made.zeros += lengths
        made.zeros = [*map(demangled, made.zeros)]
        made.inputs += (f"{name} = 0, as at reset" for name in made.zeros)

    def _set(self, made: Preparation, symbol: str, value: str, place: str) -> None:
        name, type_ = demangled(symbol), self._type(symbol)
        if value == "0" and self._is_zero(symbol) and not re.fullmatch(r"i\d+", type_):
            made.inputs.append(f"{name} not seeded")
            return
        if not re.fullmatch(r"i\d+", type_) or "." in value:
            raise AutoiseError(
                f"{place}: --arg {name}: only an integer global can be given a value; "
                "fill any other in a function, and name that with --setup"
            )
        width = int(type_[1:])
        if not -(1 << width - 1) <= int(value, 0) < 1 << width:
            raise AutoiseError(f"{place}: --arg {name}: {value} does not fit its {width} bits")
        constant = build.constant(ir.integer(width), int(value, 0) % (1 << width))
        made.nodes.append(build.store(constant, ir.GlobalAddress(symbol), 1, is_volatile=True))
        made.inputs.append(f"{name} = {value}")

    def _seeding(self, name: str, array: _Array) -> ir.Node:
        size = array.count_ * self._layout.size(array.element)
        start, kind = ir.GlobalAddress(name, array.offset), _KIND_OF_FILLING.get(array.element, 0)
        return ir.Call(ir.VOID, [ir.GlobalAddress(SEED), start, size, kind])

    def _seeded_in_words(self, name: str, arrays: list[_Array], is_set_up: bool) -> str:
        count = sum(array.count_ for array in arrays)
        is_all = count * self._layout.size(arrays[0].element) == self._module.variables[name].size
        words = f"{'' if is_all else 'the arrays in '}{demangled(name)} = {count}"
        return f"{words} seeded random elements{', unless set up' * is_set_up}"

    def _outside(self, inside: set[str]) -> _Uses:
        """What all other code does to the variables among these."""
        graph, total = self._references.graph, _Uses()
        for variable in filter(self._is_writable, inside):
            holders = self._holders(variable)
            users = {user for name in (variable, *holders) for user in graph.predecessors(name)}
            for user in users - inside - holders - {MAIN}:
                if user in self._module.functions and holders.isdisjoint(graph.successors(user)):
                    total.written |= self._uses(user).written & {variable}
                    total.filled |= self._uses(user).filled & {variable}
                elif not user.startswith("llvm."):
                    total.escape([variable])
        return total

    def _call_of(self, name: str, place: str) -> ir.Node:
        functions = self._module.functions
        symbol = symbols.chosen(name, functions, f"{place}: --setup")
        if symbol not in functions:
            hint = symbols.hint(name, (own for own in functions if "autoise_" not in own))
            raise AutoiseError(f"{place}: --setup: the program uses no function '{name}'{hint}")
        if any(re.fullmatch(rf"{re.escape(name)}\.\d+", other) for other in functions):
            raise AutoiseError(f"{place}: --setup: several files define '{name}'")
        if functions[symbol].parameters:
            raise AutoiseError(
                f"{place}: --setup: '{name}' takes arguments; name a function that passes them"
            )
        return ir.Call(functions[symbol].result, [ir.GlobalAddress(symbol)])

    def _constructors(self) -> list[ir.Node]:
        listed = self._references.texts.get("llvm.global_ctors", "")
        found = re.findall(rf"i32 (\d+), ptr @({syntax.NAME})", listed)
        names = (syntax.text_of_string(name) for _, name in sorted(found, key=lambda c: int(c[0])))
        calls = (ir.Call(ir.VOID, [ir.GlobalAddress(name)]) for name in names)
        return [call for call in calls if self._can_run(call)]

    def _needed_steps(self, read: set[str]) -> list[ir.Node]:
        """Those that write what the function reads, or what a later one of them reads."""
        needed, chosen = set(read), list[ir.Node]()
        for step in reversed([*self._steps("main", frozenset())]):
            effects = self._effects_of(step)
            is_idle = needed.isdisjoint(effects.filled) and all(
                map(self._is_zero, effects.written & needed)
            )
            if effects.written & needed and not is_idle:
                chosen.insert(0, step)
                needed |= set(filter(self._is_writable, effects.read))
        return chosen

    def _steps(self, name: str, callers: frozenset[str]) -> Iterator[ir.Node]:
        """The calls and stores with constant operands that always come before the function."""
        function, functions = self._module.functions[name], self._module.functions
        leads_there = (node for node in function.nodes if _callee(node) in self._leading_there)
        last = next(leads_there, None) or function.blocks[-1].terminator
        chain = [last.block]
        while (above := function.dominators.get(chain[0], chain[0])) is not chain[0]:
            chain.insert(0, above)
        for node in (node for block in chain for node in block.nodes):
            callee = _callee(node)
            is_constant = not any(isinstance(arg, ir.Node | ir.Parameter) for arg in node.args)
            is_step = is_constant and isinstance(node, ir.Call | ir.Store | ir.Intrinsic)
            if is_step and node is not last and self._can_run(node):
                yield node
            elif callee in functions and callee not in (self._function, name, *callers):
                assert callee
                yield from self._steps(callee, callers | {name})
            if node is last:
                return

    @cached_property
    def _leading_there(self) -> set[str]:
        calls = self._references.calls
        return {self._function, *nx.ancestors(calls, self._function)} - {MAIN}

    def _can_run(self, step: ir.Node) -> bool:
        reached = self._references.reached(_named_by(step))
        missing = self._references.undefined(reached).difference(self._library)
        functions = (f for name, f in self._module.functions.items() if name in reached)
        return not (
            missing
            or self._function in reached
            or any(isinstance(arg, ir.Verbatim) and "inttoptr" in arg.spelling for arg in step.args)
            or any(map(self._needs_a_board, functions))
        )

    def _inside(self, driver: Driver) -> set[str]:
        return self._references.reached([self._function, *self._objects_of(driver)])

    def _objects_of(self, driver: Driver) -> list[str]:
        return [self.objects[place] for place in driver.objects]

    def _holders(self, variable: str) -> set[str]:
        """The variables whose first values lead to it."""
        among = self._references.graph.subgraph(self._module.variables)
        return {name for name in nx.ancestors(among, variable) if not name.startswith("llvm.")}

    def _through(self, variables: Iterable[str]) -> set[str]:
        among = self._references.graph.subgraph(self._module.variables)
        known = [name for name in variables if name in among]
        return {name for layer in nx.bfs_layers(among, known) for name in layer}

    def _effects_of(self, step: ir.Node) -> _Uses:
        named = _named_by(step)
        if _clears(step):
            return _Uses(written=set(named))
        effects = self._effects(self._references.reached(named))
        effects.escape(self._through(named))
        return effects

    def _effects(self, names: set[str]) -> _Uses:
        """What can be reached through a pointer in a variable may be both read and written."""
        graph, total = self._references.graph, _Uses()
        for name in names.intersection(self._module.functions):
            if any(map(self._is_writable, graph.successors(name))):
                total.add(self._uses(name))
        for name in names.intersection(self._module.variables):
            total.escape(set(graph.successors(name)) - {name})
        return total

    def _uses_in(self, name: str) -> _Uses:
        function, uses = self._module.functions[name], _Uses()

        def note(variable: str, user: ir.Node, place: int) -> None:
            is_copy = isinstance(user, ir.Intrinsic) and user.op.startswith("mem")
            if isinstance(user, ir.Address):
                for later in function.users[user]:
                    note(variable, later, later.args.index(user))
            elif isinstance(user, ir.Load) or (is_copy and place == 1):
                uses.read.add(variable)
                uses.as_booleans.update([variable] * ("!range" in user.spelling))
            elif is_copy or (isinstance(user, ir.Store) and place == 1):
                uses.written.add(variable)
                uses.filled.update([variable] * (not _clears(user)))
            else:
                uses.escape([variable])

        for node in function.nodes:
            for place, arg in enumerate(node.args):
                for variable in _names_in(arg):
                    note(variable, node, place)
            # Assembly, and instructions that are not understood, name them in their text.
            uses.escape(mentions(node.spelling))
        uses.escape(set(self._references.graph.successors(name)) - uses.read - uses.written)
        return uses

    def _is_defined(self, name: str) -> bool:
        return name in self._module.variables and self._module.variables[name].size > 0

    def _is_writable(self, name: str) -> bool:
        variable = self._module.variables.get(name)
        is_plain = variable and not (variable.is_constant or variable.is_thread_local)
        return bool(is_plain) and self._is_defined(name) and not name.startswith("llvm.")

    def _typed_value(self, name: str) -> str:
        return syntax.first(
            re.split(r" (?:global|constant) ", self._references.texts[name], maxsplit=1)[1]
        )

    def _type(self, name: str) -> str:
        return syntax.first(self._typed_value(name), " ")

    def _is_zero(self, name: str) -> bool:
        value = self._typed_value(name).split()[-1]
        return value in ("zeroinitializer", "0", "null", "0.000000e+00", "undef")

    def _is_length(self, name: str) -> bool:
        return bool(re.fullmatch(r"i\d+", self._type(name))) and names_a_length(demangled(name))

    def _arrays(self, type_: str, offset: int = 0) -> Iterator[_Array]:
        """Of numbers. A struct's other fields are mostly indices and pointers."""
        counts, element = list[int](), type_
        while array := re.fullmatch(r"\[(\d+) x (.*)\]", element):
            counts, element = [*counts, int(array[1])], array[2]
        fields, count = self._layout.fields(element), math.prod(counts)
        if counts and count and _NUMBER.fullmatch(element):
            yield _Array(offset, element, count)
        elif count > 1 and len(kinds := {kind for _, kind in fields}) == 1:
            # Such as complex samples, or pixels.
            if _NUMBER.fullmatch(kind := kinds.pop()):
                yield _Array(offset, kind, count * len(fields))
        else:
            for index in range(min(count, _MAX_ARRAYS_IN_A_VARIABLE)):
                start = offset + index * self._layout.size(element) if index else offset
                for at, kind in fields:
                    yield from self._arrays(kind, start + at)


def _callee(node: ir.Node) -> str | None:
    return node.callee if isinstance(node, ir.Call) else None


def _detached(step: ir.Node) -> ir.Node:
    """For another function, in which nothing catches what it may throw."""
    if not isinstance(step, ir.Invoke):
        return step.copy(location=None)
    call = step.spelling.replace("invoke", "call", 1).partition("\n")[0]
    return ir.Call(step.type, step.args, spelling=call)


def _clears(node: ir.Node) -> bool:
    if isinstance(node, ir.Store):
        return ir.constant_of(node.args[0]) == 0
    return node.op.startswith("memset") and ir.constant_of(node.args[1]) == 0


def _names_in(operand: ir.Operand) -> list[str]:
    if isinstance(operand, ir.Verbatim):
        return mentions(operand.spelling)
    return [operand.name] if isinstance(operand, ir.GlobalAddress) else []


def _named_by(step: ir.Node) -> list[str]:
    return [name for arg in step.args for name in _names_in(arg)]


def _in_words(step: ir.Node) -> str:
    if callee := _callee(step):
        if callee.startswith(("_GLOBAL__", "__cxx_global")):
            return "the constructors of globals"
        return demangled(callee) if symbols.is_mangled(callee) else f"{callee.partition('.')[0]}()"
    return str(step.source_line or "a store")
