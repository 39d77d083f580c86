"""One iteration of a counted loop, as a datapath."""

from collections.abc import Sequence
from itertools import pairwise

from autoise import ir
from autoise.ir import build
from autoise.ir.operations import mask_of
from autoise.model.loop import RolledLoop
from autoise.passes.counted_loops import SHIFTS, CountedLoop, Variables
from autoise.passes.words import lower
from autoise.passes.words.datapaths import datapath_between


def operands_of(loop: CountedLoop) -> list[ir.Operand]:
    """The values whose words are the operands of `rolled_loop`, in their order."""
    shifted = (node.args[0] for node in _running_shifts(loop))
    return [*map(loop.first, loop.phis), *shifted, *loop.invariants]


def rolled_loop(loop: CountedLoop, variables: Variables) -> RolledLoop | None:
    """None if some of it is no operation on words, such as a division."""
    parameters: list[ir.Parameter] = []
    word_bits = loop.function.word_bits

    def parameter(type_: ir.Type) -> ir.Operand:
        start = len(parameters)
        words = enumerate(type_.word_types(word_bits), start)
        parameters.extend(ir.Parameter(word, number) for number, word in words)
        return build.joined(type_, [build.op("or", word, 0) for word in parameters[start:]])

    values: dict[ir.Operand, ir.Operand] = {phi: parameter(phi.type) for phi in loop.phis}
    shift_registers = {node: parameter(node.type) for node in _running_shifts(loop)}
    carried = len(parameters)
    values |= {value: parameter(ir.type_of(value)) for value in loop.invariants}
    known: list[tuple[int, ...]] = []

    def value_of(operand: ir.Operand) -> ir.Operand:
        if isinstance(operand, ir.Node) and operand in loop.known and operand not in values:
            values[operand] = parameter(operand.type)
            for shift in range(0, operand.type.width, word_bits):
                mask = mask_of(word_bits)
                known.append(tuple(value >> shift & mask for value in loop.known[operand]))
        return values.get(operand, operand)

    shifted = []
    for node in loop.body:
        if register := shift_registers.get(node):
            first, second, *_ = _amounts(loop, node)
            values[node] = build.op(node.op, register, first)
            shifted.append(build.op(node.op, register, second - first))
        else:
            values[node] = node.copy(args=[*map(value_of, node.args)])
    following = (value_of(loop.next(phi)) for phi in loop.phis)
    outputs = [*following, *shifted, *map(value_of, loop.results)]
    sink = ir.Parameter(ir.POINTER, len(parameters))
    # As operations, so that even a constant is lowered to a word.
    parts = (word for value in outputs for word in build.words_of(value, word_bits))
    stores = [build.store(build.op("or", word, 0), sink) for word in parts]
    block = ir.Block("start", [*stores, build.ret()])
    function = ir.Function("", [*parameters, sink], [block], word_bits=word_bits)
    lowered = lower(ir.completed(function), variables)
    assert lowered, "it is one block"
    splits = {node.args[0]: node for node in lowered.nodes if isinstance(node, ir.Split)}
    joins = (node.args[0] for node in lowered.nodes if isinstance(node, ir.Store))
    words = [join.args[0] for join in joins if isinstance(join, ir.Join)]
    widths = [store.data_type.width for store in stores]
    body = datapath_between([splits.get(word) for word in parameters], words, widths)
    return RolledLoop(body, carried, tuple(known), loop.trips) if body else None


def _running_shifts(loop: CountedLoop) -> list[ir.Node]:
    """Those of an invariant by a rising counter. A shift register is smaller than a shifter."""

    def rises_evenly(amounts: Sequence[int], width: int) -> bool:
        steps = {after - before for before, after in pairwise(amounts)}
        return len(steps) == 1 and min(steps) > 0 and amounts[-1] < width

    shifts = (node for node in loop.body if node.op in SHIFTS and node.args[0] in loop.invariants)
    return [node for node in shifts if rises_evenly(_amounts(loop, node), node.type.width)]


def _amounts(loop: CountedLoop, shift: ir.Node) -> Sequence[int]:
    amount = shift.args[1]
    return loop.known.get(amount, ()) if isinstance(amount, ir.Node) else ()
