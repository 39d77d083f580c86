"""Parts a trace into units, which do what the source repeats, and the glue between them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from autoise import ir
from autoise.designs.compiler import lowered_to_words
from autoise.designs.design import Obstacle
from autoise.designs.folding.logic import Logic, Signal, Wire, ones
from autoise.designs.trace import Trace
from autoise.ir import build

_MAX_INVOCATIONS, _MAX_CHOICES = 1024, 8
# The shares of all the work that sharing must save: for a first unit, and for one beside it.
_FIRST_SAVING, _FURTHER_SAVING = 0.15, 0.04
_ITERATIONS_AT_ONCE = (1, 2, 4, 8)
# In bitwise operations on a word.
_WEIGHTS = {"mul": 100, "add": 5, "sub": 5} | dict.fromkeys(("zext", "sext", "trunc"), 0)

Item = TypeVar("Item")
Optimiser = Callable[[ir.Function], ir.Module]


class Repeat(NamedTuple):
    """Stretches of a trace that have the same nodes, connected in the same way."""

    runs: tuple[range, ...]
    weight: int
    """Roughly, the area of one."""

    @property
    def saving(self) -> int:
        return self.weight * (len(self.runs) - 1)

    @property
    def positions(self) -> set[int]:
        return {position for run in self.runs for position in run}


@dataclass(eq=False)
class Unit:
    """Logic that is built once or a few times, and used many times."""

    ports: list[Wire]
    results: list[Signal]


@dataclass(eq=False)
class Invocation:
    """One use of a unit. Its operands are glue, and its results are leaves of the glue."""

    unit: Unit
    operands: list[Signal]
    results: list[Wire]


class Partition(NamedTuple):
    """An accelerator as glue logic around invocations, each of which reads only earlier ones."""

    logic: Logic
    inputs: list[Wire]
    invocations: list[Invocation]
    outputs: list[Signal]


class Outliner:
    """Finds the repeats of a trace, and makes units of them."""

    def __init__(self, trace: Trace, optimise: Optimiser) -> None:
        self._trace, self._optimise, self._nodes = trace, optimise, list(trace.positions)
        self._outputs = [trace.constants.get(value, value) for _, value in trace.outputs]
        self._last_use = {value: len(self._nodes) for value in self._outputs}
        """Only of what has an effect and is not constant."""
        for position, node in reversed(list(enumerate(self._nodes))):
            for operand in node.operands if node in self._last_use else ():
                if operand not in trace.constants:
                    self._last_use.setdefault(operand, position)
        self._weights = [self._weight(node) for node in self._nodes]

    def choices(self) -> list[list[Repeat]]:
        """Sets of repeats that do not overlap, each led by another one."""
        found: dict[Hashable, Repeat] = {}
        for runs in self._trace.runs.values():
            for repeat in self._repeats(runs):
                found.setdefault((len(repeat.runs), repeat.weight), repeat)
        ranked = sorted(found.values(), key=lambda repeat: -repeat.saving)
        total, choices = sum(self._weights), dict[frozenset[Repeat], list[Repeat]]()
        for first in (repeat for repeat in ranked if repeat.saving >= _FIRST_SAVING * total):
            chosen, taken = [first], first.positions
            for other in ranked:
                if other.saving >= _FURTHER_SAVING * total and taken.isdisjoint(other.positions):
                    chosen.append(other)
                    taken |= other.positions
            choices.setdefault(frozenset(chosen), chosen)
        return list(choices.values())[:_MAX_CHOICES]

    def partition(self, repeats: Sequence[Repeat]) -> Partition:
        """Raises `Obstacle`."""
        logic, calls = Logic(), [call for repeat in repeats for call in self._calls(repeat)]
        calls.sort(key=lambda call: call.run.start)
        units = {body: self._unit(logic, *body) for body in dict.fromkeys(c.body for c in calls)}
        leaves: dict[ir.Operand, list[Signal]] = {
            value: [logic.leaf() for _ in range(value.type.word_count)]
            for value in self._trace.inputs.values()
        }
        inputs = [word for words in leaves.values() for word in words if isinstance(word, Wire)]
        results = []
        for call in calls:
            own = [logic.leaf(ones(result)) for result in units[call.body].results]
            results.append(own)
            words = iter(own)
            for node in call.results:
                leaves[node] = [word.ones and word for word in _take(words, node.type.word_count)]
        inside = {position for repeat in repeats for position in repeat.positions}
        glue = [n for at, n in enumerate(self._nodes) if at not in inside and n in self._last_use]
        roots = [*(operand for call in calls for operand in call.operands), *self._outputs]
        signals = iter(self._compiled(logic, leaves, glue, roots))
        invocations = [
            Invocation(units[call.body], _take(signals, len(units[call.body].ports)), own)
            for call, own in zip(calls, results, strict=True)
        ]
        for unit in units.values():
            _narrow(logic, unit, [own.operands for own in invocations if own.unit is unit])
        return Partition(logic, inputs, invocations, list(signals))

    def _weight(self, node: ir.Node) -> int:
        if node not in self._last_use:
            return 0
        is_wiring = node.op in ("shl", "lshr", "ashr", "and", "or") and not node.operands[1:]
        return 0 if is_wiring else _WEIGHTS.get(node.op, 1)

    def _repeats(self, runs: Sequence[range]) -> Iterator[Repeat]:
        """The runs that are alike, one at a time and several that follow each other."""
        runs = [run for run in runs if any(self._weights[run.start : run.stop])]
        for count in _ITERATIONS_AT_ONCE:
            groups = [runs[at : at + count] for at in range(0, len(runs) - count + 1, count)]
            joined = [range(group[0].start, group[-1].stop) for group in groups]
            if len(joined) > _MAX_INVOCATIONS or any(
                len(run) != sum(map(len, group)) for run, group in zip(joined, groups, strict=True)
            ):
                continue
            alike = defaultdict(list)
            for run in joined:
                alike[self._shape(run)].append(run)
            for same in alike.values():
                # A recursive function's runs lie inside each other.
                if len(same) > 1 and len({at for run in same for at in run}) == sum(map(len, same)):
                    yield Repeat((*same,), max(sum(self._weights[r.start : r.stop]) for r in same))

    def _shape(self, run: range) -> Hashable:
        def source(arg: ir.Operand) -> Hashable:
            position = self._trace.positions[arg] if isinstance(arg, ir.Node) else -1
            return position - run.start if position in run else ir.type_of(arg)

        nodes = self._nodes[run.start : run.stop]
        return tuple((self._trace.sources[n], n.op, n.type, *map(source, n.args)) for n in nodes)

    def _calls(self, repeat: Repeat) -> list["_Call"]:
        """Whatever differs between the runs is an operand, a constant too."""
        runs = repeat.runs
        columns = list(zip(*(self._nodes[run.start : run.stop] for run in runs), strict=True))
        places = {node: place for place, node in enumerate(column[0] for column in columns)}
        ports: dict[tuple[ir.Operand, ...], ir.Parameter] = {}
        copies: dict[int, ir.Node] = {}

        def outside(values: Sequence[ir.Operand]) -> ir.Operand:
            known = tuple(map(self._as_operand, values))
            if len(set(known)) == 1 and not isinstance(known[0], ir.Node | ir.Parameter):
                return known[0]
            return ports.setdefault(known, ir.Parameter(ir.type_of(known[0]), len(ports)))

        def operand(values: Sequence[ir.Operand]) -> ir.Operand:
            place = places.get(values[0], -1) if isinstance(values[0], ir.Node) else -1
            return copies.get(place) or outside(values)

        results = []
        for place, column in enumerate(columns):
            if any(node in self._last_use for node in column):
                args = zip(*(node.args for node in column), strict=True)
                copies[place] = column[0].copy(args=list(map(operand, args)))
                ends = zip(column, runs, strict=True)
                if any(self._last_use.get(node, 0) >= run.stop for node, run in ends):
                    results.append(place)
        body = _Body((*ports.values(),), (*copies.values(),), tuple(copies[at] for at in results))
        return [
            _Call(body, run, [values[n] for values in ports], [columns[at][n] for at in results])
            for n, run in enumerate(runs)
        ]

    def _as_operand(self, value: ir.Operand) -> ir.Operand:
        value = self._trace.constants.get(value, value)
        is_idle = isinstance(value, ir.Node) and value not in self._last_use
        is_undefined = is_idle or isinstance(value, ir.Undefined)
        return build.constant(ir.type_of(value), 0) if is_undefined else value

    def _unit(
        self,
        logic: Logic,
        parameters: Sequence[ir.Parameter],
        nodes: Sequence[ir.Node],
        results: Sequence[ir.Node],
    ) -> Unit:
        ports = {own: [logic.leaf() for _ in range(own.type.word_count)] for own in parameters}
        leaves: dict[ir.Operand, list[Signal]] = {own: [*words] for own, words in ports.items()}
        words = [word for own in ports.values() for word in own]
        return Unit(words, self._compiled(logic, leaves, nodes, results))

    def _compiled(
        self,
        logic: Logic,
        leaves: dict[ir.Operand, list[Signal]],
        nodes: Sequence[ir.Node],
        roots: Sequence[ir.Operand],
    ) -> list[Signal]:
        """The words of the roots, once LLVM has optimised the nodes as a function of the leaves."""
        if not all(ir.type_of(value).fits_words for value in (*leaves, *roots)):
            raise Obstacle("passes something other than words between its parts")
        parameters = [
            ir.Parameter(_carrier(leaf), at, is_defined=True) for at, leaf in enumerate(leaves)
        ]
        new = {a: build.cast(p, ir.type_of(a)) for a, p in zip(leaves, parameters, strict=True)}
        constants, body = self._trace.constants, [n for n in new.values() if isinstance(n, ir.Node)]
        for node in nodes:
            args = [constants[arg] if arg in constants else new.get(arg, arg) for arg in node.args]
            body.append(copy := node.copy(args=args))
            new[node] = copy
        sink = ir.Parameter(ir.POINTER, len(parameters))
        carried = (build.cast(new.get(root, root), _carrier(root)) for root in roots)
        body += [build.store(value, sink, is_volatile=True) for value in carried]
        block = ir.Block("start", [*body, build.ret()], weight=1)
        function = ir.completed(ir.Function(ir.MEASURED, [*parameters, sink], [block]))
        sources, stored = list(leaves.values()), list[Signal]()
        signals: dict[ir.Operand, Signal] = {}
        for node in lowered_to_words(self._optimise(function)).nodes:
            words = [arg if isinstance(arg, int) else signals.get(arg, 0) for arg in node.args]
            match node:
                case ir.Split(args=[ir.Parameter(index=index)]):
                    signals[node] = sources[index][node.op == "high"]
                case ir.WordOp():
                    table = node.table if isinstance(node, ir.Lookup) else ()
                    signals[node] = logic.make(node.op, *words, table=table)
                case ir.Store(args=[ir.Join(args=parts), _]):
                    stored += [part if isinstance(part, int) else signals[part] for part in parts]
        return stored


class _Body(NamedTuple):
    """What the runs of a repeat have in common, as a function."""

    parameters: tuple[ir.Parameter, ...]
    nodes: tuple[ir.Node, ...]
    results: tuple[ir.Node, ...]


class _Call(NamedTuple):
    """One run of a repeat, with the trace's values for its body's parameters and results."""

    body: _Body
    run: range
    operands: list[ir.Operand]
    results: list[ir.Node]


def _narrow(logic: Logic, unit: Unit, operands: Sequence[Sequence[Signal]]) -> None:
    """Leaves its ports only the bits that some invocation can set."""
    ports = [logic.leaf(ones(*own)) for own in zip(*operands, strict=True)]
    leaves = {old: new.ones and new for old, new in zip(unit.ports, ports, strict=True)}
    unit.ports, unit.results = ports, logic.driven(unit.results, leaves)


def _carrier(value: ir.Operand) -> ir.Type:
    return ir.I64 if ir.type_of(value) == ir.I64 else ir.I32


def _take(items: Iterator[Item], count: int) -> list[Item]:
    return [next(items) for _ in range(count)]
