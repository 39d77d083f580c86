"""Values that a loop loads again and again, only because one of its stores might change them.

A store of a byte may alias anything, such as the width and the pointer in an image's struct.
"""

from collections.abc import Sequence

from autoise import ir
from autoise.ir.build import op
from autoise.ir.loops import Loop
from autoise.passes.conditions import all_of
from autoise.passes.streams import Streams, are_apart


def steady_values(loop: Loop, blocks: Sequence[ir.Block]) -> dict[ir.Operand, ir.Operand]:
    """Each with what can stand for it before the loop, if `stay_steady` holds.

    Empty unless the first iteration is sure to do all of these loads.
    """
    plain, nodes = Streams(loop), [node for block in blocks for node in block.nodes]
    decisions = [node for node in nodes if isinstance(node, ir.Branch) and node.args]
    others = [n for n in nodes if n.effects is not ir.PURE and not isinstance(n, ir.Branch)]
    is_plain = all(isinstance(n, ir.MemoryAccess) and not n.is_volatile for n in others)
    if len(decisions) != 1 or not is_plain or not any(isinstance(n, ir.Store) for n in others):
        return {}
    steady: dict[ir.Operand, ir.Operand] = {
        node: node.copy(spelling="")
        for node in nodes[: nodes.index(decisions[0])]
        if isinstance(node, ir.Load) and not plain.is_inside(node.pointer)
        if node.type.fits_words or node.type.is_pointer
    }
    steady |= {phi: plain.first(phi) for phi in loop.phis if plain.next(phi) in steady}
    for node in nodes:
        inputs = [*filter(plain.is_inside, node.args)]
        is_pure = node.effects is ir.PURE and not isinstance(node, ir.Phi)
        if is_pure and inputs and all(arg in steady for arg in inputs):
            steady[node] = node.copy(args=[steady.get(arg, arg) for arg in node.args])
    return steady


def stay_steady(streams: Streams, nodes: Sequence[ir.Node], trips: ir.Operand) -> ir.Operand | None:
    """The test that no store reaches those loads. None if that cannot be tested."""
    steady, tests = streams.steady, list[ir.Operand]()
    for value, stand_in in steady.items():
        if isinstance(value, ir.Phi):
            tests.append(op("eq", stand_in, steady[streams.next(value)]))
        elif isinstance(value, ir.Load):
            for store in (node for node in nodes if isinstance(node, ir.Store)):
                read, written = streams.extent(value, trips), streams.extent(store, trips)
                if not read or not written:
                    return None
                tests.append(are_apart(read, written))
    return all_of(tests)
