"""Finds the arithmetic that counts loops and steps through arrays.

It is left as it is, because LLVM's loop strength reduction removes more of it than an instruction
could.
"""

from autoise import ir

_SCALINGS = ("shl", "mul", "zext", "sext", "trunc")


def loop_bookkeeping(function: ir.Function) -> set[ir.Node]:
    induction, pending = _Induction(function), list[ir.Node]()
    for node in function.nodes:
        if isinstance(node, ir.Address):
            pending += filter(induction.linear.__contains__, node.operands)
        elif node.op == "if":
            pending += filter(induction.is_exit_test, node.operands)
    found = set()
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += filter(induction.linear.__contains__, node.operands)
    return found


class _Induction:
    def __init__(self, function: ir.Function) -> None:
        self._ranks = {block: rank for rank, block in enumerate(function.dominance_order)}
        self.linear: dict[ir.Node, int] = {}
        """Each linear function of a counter, with the rank of its innermost loop's header."""
        for block, rank in self._ranks.items():
            for node in (node for node in block.nodes if node.type.fits(function.word_bits)):
                if isinstance(node, ir.Phi):
                    if any(self._steps(operand, node) for operand in node.operands):
                        self.linear[node] = rank
                elif (_is_sum(node) or node.op in _SCALINGS) and (header := self._header(node)):
                    self.linear[node] = header

    def is_exit_test(self, node: ir.Node) -> bool:
        return node.op in ir.COMPARISONS and bool(self._header(node))

    def _header(self, node: ir.Node) -> int:
        """The loop in which each operand is linear or invariant, and some is linear; or 0."""
        header = max((self.linear.get(operand, 0) for operand in node.operands), default=0)
        is_regular = header and all(n in self.linear for n in self._varying(node, header))
        return header if is_regular else 0

    def _steps(self, value: ir.Node, counter: ir.Node) -> bool:
        """Whether `value` is `counter` plus invariants."""
        header = self._ranks[counter.block]
        while _is_sum(value) and len(varying := self._varying(value, header)) == 1:
            if (value := varying[0]) is counter:
                return True
        return False

    def _varying(self, node: ir.Node, header: int) -> list[ir.Node]:
        return [operand for operand in node.operands if self._ranks[operand.block] >= header]


def _is_sum(node: ir.Node) -> bool:
    return isinstance(node, ir.Arithmetic) and (node.op in ("add", "sub") or node.is_disjoint)
