"""Where an address lies in its word, if the pointers that a function starts from are aligned."""

from collections.abc import Collection

from autoise import ir
from autoise.ir import build
from autoise.ir.build import cast, op
from autoise.ir.flow import joined_label
from autoise.passes.streams import Linear, Sums

Roots = dict[ir.Operand, None]
"""Parameters and variables, as an ordered set."""

_MAX_STEPS = 400
_TEST = "alignment"


class Alignments:
    """Proves values of one function to be multiples of a word's size."""

    def __init__(self, function: ir.Function, word_size: int) -> None:
        self.sums, self._entry = Sums(function.word_bits), function.blocks[0]
        self._word_size = word_size
        self._found: dict[object, Roots | None] = {}
        self._steps = 0

    def roots_of(self, address: Linear) -> Roots | None:
        """Those that must be aligned for its terms to be. None if that would not be enough."""
        if address.base not in self._found:
            self._steps = 0
            self._found[address.base] = self._of_sum(Linear(address.terms), self._word_size, set())
        return self._found[address.base]

    def _of_sum(self, linear: Linear, unit: int, assumed: set[object]) -> Roots | None:
        roots: Roots = {}
        for term, factor in linear.terms.items():
            if factor % unit:
                if (own := self._of_term(term, unit // (factor & -factor), assumed)) is None:
                    return None
                roots |= own
        return None if linear.offset % unit else roots

    def _of_term(self, term: ir.Operand, unit: int, assumed: set[object]) -> Roots | None:
        """A phi is assumed to be a multiple while its arguments are looked at, as in induction."""
        self._steps += 1
        is_local = isinstance(term, ir.Alloca) and term.block is self._entry and not term.args
        if is_local or isinstance(term, ir.Parameter | ir.GlobalAddress):
            return {term: None} if ir.type_of(term).is_pointer else None
        if not isinstance(term, ir.Node) or self._steps > _MAX_STEPS:
            return None
        if (term, unit) in assumed:
            return {}
        if isinstance(term, ir.Phi) or term.op == "select":
            assumed.add((term, unit))
            roots: Roots = {}
            for arg in term.args[term.op == "select" :]:
                if (own := self._of_sum(self.sums.of(arg), unit, assumed)) is None:
                    return None
                roots |= own
            return roots
        factors = {"mul": term.args, "and": term.args, "shl": term.args[:1]}.get(term.op, [])
        factors = term.args if term.op in ("zext", "sext") and term.type == ir.I64 else factors
        proofs = (self._of_sum(self.sums.of(arg), unit, {*assumed}) for arg in factors)
        return next((roots for roots in proofs if roots is not None), None)


def with_fallback(
    aligned: ir.Function, original: ir.Function, roots: Roots, word_size: int
) -> ir.Function:
    """Runs `aligned`, which was made from `original`, only if that one's roots are aligned."""
    aligned, fallback = (ir.Editor(function).copied() for function in (aligned, original))
    locals_, twins, own = (_locals_of(function) for function in (aligned, fallback, original))
    shared: dict[ir.Operand, ir.Operand] = dict(zip([*twins, *own], locals_ * 2, strict=True))
    for block in fallback.blocks:
        block.label = fallback_label(block.label)
        for node in block.nodes:
            node.labels = tuple(map(fallback_label, node.labels))
            node.args = [shared.get(arg, arg) for arg in node.args]
    for function, taken in ((aligned, locals_), (fallback, twins)):
        function.blocks[0].fill([node for node in function.blocks[0].nodes if node not in taken])
    test = build.branch(
        _are_aligned([shared.get(root, root) for root in roots], word_size),
        aligned.blocks[0].label,
        fallback.blocks[0].label,
    )
    test.location = _a_decision(original)
    entry = ir.Block(_TEST, [*locals_, test], original.blocks[0].weight)
    return ir.completed(aligned.with_blocks([entry, *aligned.blocks, *fallback.blocks]))


def has_fallback(function: ir.Function) -> bool:
    """From an earlier recipe. A second one would repeat its test, and its labels."""
    return any(b.label == _TEST or b.label.startswith(fallback_label("")) for b in function.blocks)


def fallback_label(label: str) -> str:
    return joined_label("unaligned", label)


def _are_aligned(roots: Collection[ir.Operand], word_size: int) -> ir.Operand:
    bits, *others = (cast(root, ir.I32) for root in roots)
    for other in others:
        bits = op("or", bits, other)
    return op("eq", op("and", bits, word_size - 1), 0)


def _locals_of(function: ir.Function) -> list[ir.Node]:
    return [n for n in function.blocks[0].nodes if isinstance(n, ir.Alloca) and not n.args]


def _a_decision(function: ir.Function) -> ir.Location | None:
    """A branch with no such location would be taken for one that may leak a secret."""
    return next((n.location for n in function.nodes if n.origin and n.origin.is_decision), None)
