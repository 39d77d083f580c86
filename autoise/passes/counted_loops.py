"""Finds the loops over registers whose number of iterations follows from constants."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from autoise import ir
from autoise.ir.loops import Loop, LoopNest
from autoise.ir.operations import signed
from autoise.passes.words.lowering import is_integer_arithmetic
from autoise.passes.words.tables import table_read

MAX_TRIPS = 256
MAX_UNROLLED_SIZE = 4000
"""Of one loop, in IR instructions."""

Variables = Mapping[str, ir.Variable]
SHIFTS = ("shl", "lshr", "ashr")

_FOLDS: dict[str, Callable[..., int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "eq", "ne")},
    **{sign + op: getattr(operator, op) for sign in "us" for op in ("lt", "le", "gt", "ge")},
    **{"and": operator.and_, "or": operator.or_, "udiv": operator.floordiv, "urem": operator.mod},
    **{"shl": operator.lshift, "lshr": operator.rshift, "ashr": operator.rshift},
    **{"umin": min, "smin": min, "umax": max, "smax": max},
    **dict.fromkeys(("zext", "sext", "trunc", "freeze"), int),
    "select": lambda condition, chosen, other: chosen if condition else other,
}
_SIGNED = {"slt", "sle", "sgt", "sge", "smin", "smax", "sext", "ashr"}


@dataclass(frozen=True, eq=False)
class CountedLoop:
    """A loop of one block, which touches no memory but constant tables."""

    function: ir.Function
    block: ir.Block
    latch: ir.Block
    """The block itself, or an empty one on its back edge."""
    trips: int
    known: Mapping[ir.Node, Sequence[int]]
    """For each node that depends on no data, its value in each iteration."""

    @cached_property
    def phis(self) -> list[ir.Node]:
        """Those that carry data."""
        return [n for n in self.block.nodes if isinstance(n, ir.Phi) and n not in self.known]

    @cached_property
    def body(self) -> list[ir.Node]:
        """What one iteration computes from data."""
        nodes = self.block.nodes[:-1]
        return [n for n in nodes if not isinstance(n, ir.Phi) and n not in self.known]

    @cached_property
    def invariants(self) -> list[ir.Operand]:
        """The values from before the loop that its iterations read."""
        read = [*(arg for node in self.body for arg in node.args), *map(self.next, self.phis)]
        values = (arg for arg in read if isinstance(arg, ir.Node | ir.Parameter))
        return [v for v in dict.fromkeys(values) if getattr(v, "block", None) is not self.block]

    @cached_property
    def results(self) -> list[ir.Node]:
        """The data that code after the loop reads."""
        users = self.function.users
        nodes = (*self.phis, *self.body)
        return [n for n in nodes if any(user.block is not self.block for user in users[n])]

    @property
    def exit(self) -> str:
        return next(label for label in self.block.terminator.labels if label != self.latch.label)

    @property
    def unrolled_size(self) -> int:
        return self.trips * len(self.body)

    def first(self, phi: ir.Node) -> ir.Operand:
        return _incoming(phi, self.latch)[0]

    def next(self, phi: ir.Node) -> ir.Operand:
        return _incoming(phi, self.latch)[1]


def counted_loops(function: ir.Function, variables: Variables) -> Iterator[CountedLoop]:
    for block in () if function.has_label_values else function.blocks:
        latch = _latch_of(function, block)
        if not latch or not all(_is_held(node, function, variables) for node in block.nodes[:-1]):
            continue
        if known := _iterations(block, latch, variables):
            loop = CountedLoop(function, block, latch, len(next(iter(known.values()))), known)
            crossing = (*loop.invariants, *loop.results)
            fits = loop.trips > 1 and loop.unrolled_size <= MAX_UNROLLED_SIZE
            types = map(ir.type_of, crossing)
            if fits and loop.results and all(type_.fits(function.word_bits) for type_ in types):
                yield loop


def may_have_counted_loops(module: ir.Module, least_share: float) -> bool:
    """Whether some recipe might make a counted loop of a loop with this share of all that runs.

    It may still have branches, calls of small functions, and variables in memory.
    """
    functions = [function for function in module.functions.values() if function.has_run]
    total = sum(block.weight * len(block.nodes) for f in functions for block in f.blocks)
    stores = (node for f in functions for node in f.nodes if isinstance(node, ir.Store))
    written = {_base(store.pointer) for store in stores}
    fixed = {
        name
        for name, variable in module.variables.items()
        if variable.is_constant or (variable.is_local and name not in written)
    }

    def may_be_constant(load: ir.Load) -> bool:
        """The optimiser finds out that a static or a local array is only ever read."""
        base = _base(load.pointer)
        return base in fixed or (isinstance(base, ir.Alloca) and base not in written)

    for nest in map(LoopNest, functions):
        for loop in (loop for loop in nest.loops if not loop.children):
            work = sum(block.weight * len(block.nodes) for block in loop.blocks)
            if work >= least_share * total and _looks_counted(nest, loop, may_be_constant):
                return True
    return False


def folded(
    node: ir.Node, value_of: Callable[[ir.Operand], int | None], variables: Variables
) -> int | None:
    """The node's value, if its operands' are known and it is defined for them."""
    width = node.type.width
    if read := table_read(node, variables):
        at, size = read.offset, width // 8
        for index, stride in read.terms:
            if (value := value_of(index)) is None:
                return None
            at += stride * signed(value, ir.type_of(index).width)
        entry = [byte for byte in read.variable.contents[at : at + size] if byte is not None]
        return int.from_bytes(entry, "little") if at >= 0 and len(entry) == size else None
    args = [value for value in map(value_of, node.args) if value is not None]
    if node.op not in _FOLDS or len(args) < len(node.args):
        return None
    if (node.op in SHIFTS and args[1] >= width) or (node.op in ir.DIVISIONS and not args[1]):
        return None
    if node.op in _SIGNED:
        args = [signed(value, ir.type_of(node.args[0]).width) for value in args]
    return int(_FOLDS[node.op](*args)) % (1 << width)


def _latch_of(function: ir.Function, block: ir.Block) -> ir.Block | None:
    """If the block is a loop by itself, with one way in and one way out."""
    flow = function.control_flow
    if block.terminator.op != "if" or (flow.in_degree(block), flow.out_degree(block)) != (2, 2):
        return None
    latches = [
        after
        for after in flow[block]
        if after is block
        or (len(after.nodes) == 1 and flow.in_degree(after) == 1 and [*flow[after]] == [block])
    ]
    phis = (node for node in block.nodes if isinstance(node, ir.Phi))
    return latches[0] if len(latches) == 1 and all(len(phi.args) == 2 for phi in phis) else None


def _incoming(phi: ir.Node, latch: ir.Block) -> tuple[ir.Operand, ir.Operand]:
    back = phi.labels.index(latch.label)
    return phi.args[1 - back], phi.args[back]


def _is_held(node: ir.Node, function: ir.Function, variables: Variables) -> bool:
    if isinstance(node, ir.Load):
        return table_read(node, variables) is not None
    is_carry = isinstance(node, ir.Intrinsic | ir.Extract) and node.effects is ir.PURE
    return (
        is_carry or isinstance(node, ir.Address) or is_integer_arithmetic(node, function.word_bits)
    )


def _iterations(
    block: ir.Block, latch: ir.Block, variables: Variables
) -> dict[ir.Node, list[int]] | None:
    """Runs what depends on no data. None unless that ends the loop, and soon enough."""
    now: dict[ir.Operand, int | None] = {}

    def value_of(operand: ir.Operand) -> int | None:
        return now.get(operand) if isinstance(operand, ir.Node) else ir.constant_of(operand)

    phis = [node for node in block.nodes if isinstance(node, ir.Phi)]
    values: dict[ir.Node, list[int | None]] = {node: [] for node in block.nodes[:-1]}
    carried = {phi: value_of(_incoming(phi, latch)[0]) for phi in phis}
    for _ in range(MAX_TRIPS):
        for node, own in values.items():
            now[node] = carried[node] if node in carried else folded(node, value_of, variables)
            own.append(now[node])
        if (condition := value_of(block.terminator.args[0])) is None:
            return None
        if block.terminator.labels[1 - condition] != latch.label:
            whole = (node for node, own in values.items() if None not in own)
            return {node: [value or 0 for value in values[node]] for node in whole}
        carried = {phi: value_of(_incoming(phi, latch)[1]) for phi in phis}
    return None


def _base(pointer: ir.Operand) -> ir.Operand | str:
    """A global is known by its name."""
    while isinstance(pointer, ir.Address):
        pointer = pointer.args[0]
    return pointer.name if isinstance(pointer, ir.GlobalAddress) else pointer


def _looks_counted(nest: LoopNest, loop: Loop, may_be_constant: Callable[[ir.Load], bool]) -> bool:
    varying = nest.depending_on(loop.phis, loop)
    for node in (node for block in loop.blocks for node in block.nodes):
        # What stays at one address may come to live in a register.
        streams = isinstance(node, ir.MemoryAccess) and node.pointer in varying
        if streams and not (isinstance(node, ir.Load) and may_be_constant(node)):
            return False
    pending: list[ir.Operand] = [arg for test in nest.exit_tests(loop) for arg in test.args]
    seen = set(pending)
    while pending:
        value = pending.pop()
        # Inlining may make a constant of a local function's parameter.
        if isinstance(value, ir.Parameter) and not nest.function.is_local:
            return False
        if isinstance(value, ir.Node) and not (
            isinstance(value, ir.Load) and may_be_constant(value)
        ):
            if not is_integer_arithmetic(value, loop.word_bits):
                return False
            pending += set(value.args) - seen
            seen.update(value.args)
    return bool(seen)
