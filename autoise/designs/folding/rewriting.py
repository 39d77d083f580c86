"""Rewrites of logic that keep its meaning, and make it smaller or easier to cut into stages."""

from collections.abc import Sequence

from autoise.designs.folding.logic import Logic, Signal, Wire, gate_delay, ones, uses

_ASSOCIATIVE = ("xor", "or", "and")


class XorTerms:
    """The signals of which a wire is the XOR, none of them an XOR itself."""

    def __init__(self) -> None:
        self._known: dict[Signal, frozenset[Signal]] = {0: frozenset()}

    def of(self, signal: Signal) -> frozenset[Signal]:
        pending = [signal]
        while pending:
            if (last := pending[-1]) in self._known:
                pending.pop()
            elif isinstance(last, int) or not is_xor(last):
                self._known[last] = frozenset([last])
            elif missing := [arg for arg in last.args if arg not in self._known]:
                pending += missing
            else:
                self._known[last] = self._known[last.args[0]] ^ self._known[last.args[1]]
        return self._known[signal]


def is_xor(wire: Wire) -> bool:
    return wire.op == "xor" or (wire.op == "or" and not ones(wire.args[0]) & ones(wire.args[1]))


def with_selects_factored(logic: Logic, roots: Sequence[Signal]) -> list[Signal]:
    """`c ? a ^ b : a` becomes `a ^ (c ? b : 0)`, which is half a multiplexer in an XOR tree."""
    terms = XorTerms()

    def factored(wire: Wire, args: list[Signal]) -> Signal:
        if wire.op == "select":
            condition, if_set, if_clear = args
            more, fewer = terms.of(if_set), terms.of(if_clear)
            if len(differing := more ^ fewer) == 1:
                (term,) = differing
                base, legs = (if_clear, (term, 0)) if term in more else (if_set, (0, term))
                return logic.make("xor", base, logic.make("select", condition, *legs))
        return logic.like(wire, args)

    return logic.rewritten(roots, factored)


def with_balanced_trees(logic: Logic, roots: Sequence[Signal]) -> list[Signal]:
    """The model makes a tree of each chain, so the registers must be placed in that tree."""
    loads, times = uses(roots), dict[Signal, float]()
    chains: dict[Wire, list[Signal]] = {}

    def balanced(wire: Wire, args: list[Signal]) -> Signal:
        if wire.op in _ASSOCIATIVE:
            chains[wire] = []
            for old, new in zip(wire.args, args, strict=True):
                is_link = isinstance(old, Wire) and old.op == wire.op and loads[old] == 1
                chains[wire] += chains.pop(old) if isinstance(old, Wire) and is_link else [new]
            time, made = logic.tree(wire.op, ((times.get(term, 0), term) for term in chains[wire]))
        else:
            made = logic.like(wire, args)
            time = max((times.get(arg, 0) for arg in args), default=0) + gate_delay(wire)
        times.setdefault(made, time)
        return made

    return logic.rewritten(roots, balanced)


def with_products_spelt_out(logic: Logic, roots: Sequence[Signal], period: float) -> list[Signal]:
    """A multiplier that is slower than the period becomes full adders, for registers to part."""

    def spelt_out(wire: Wire, args: list[Signal]) -> Signal:
        if not wire.op.startswith("mul") or gate_delay(wire, loads=2) <= period:
            return logic.like(wire, args)
        low, high = _product(logic, *args)
        if wire.op == "mulhs":
            for negative, other in (args, args[::-1]):
                sign = logic.make("lshr", negative, 31)
                high = logic.make("sub", high, logic.make("select", sign, other, 0))
        return low if wire.op == "mul" else high

    return logic.rewritten(roots, spelt_out)


def _product(logic: Logic, a: Signal, b: Signal) -> tuple[Signal, Signal]:
    """Unsigned, as a low and a high word."""
    make = logic.make

    def shifted(low: Signal, high: Signal, by: int) -> tuple[Signal, Signal]:
        crossing = make("lshr", low, 32 - by) if by else 0
        return make("shl", low, by), make("or", make("shl", high, by), crossing)

    def full_adder(x: Signal, y: Signal, z: Signal) -> tuple[Signal, Signal]:
        half = make("xor", x, y)
        return make("xor", half, z), make("or", make("and", x, y), make("and", half, z))

    partial = (make("select", make("and", make("lshr", b, bit), 1), a, 0) for bit in range(32))
    rows = [shifted(row, 0, bit) for bit, row in enumerate(partial) if row != 0]
    while len(rows) > 2:
        whole, compressed = len(rows) - len(rows) % 3, []
        for first in range(0, whole, 3):
            lows, highs = zip(*rows[first : first + 3], strict=True)
            (low, low_carry), (high, high_carry) = full_adder(*lows), full_adder(*highs)
            compressed += [(low, high), shifted(low_carry, high_carry, 1)]
        rows = compressed + rows[whole:]
    (low, high), (other_low, other_high), *_ = *rows, (0, 0), (0, 0)
    total = make("add", low, other_low)
    return total, make("add", make("add", high, other_high), make("ult", total, low))
