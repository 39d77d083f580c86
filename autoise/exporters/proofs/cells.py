"""What each of Yosys's word-level cells computes."""

from collections.abc import Mapping

from autoise.errors import VerificationError
from autoise.exporters.proofs.netlist import Cell
from autoise.exporters.proofs.signals import Signal, Signals, constant, value_of
from autoise.proof.primitives import Bits

_ARITHMETIC = ("$add", "$sub", "$mul", "$and", "$or", "$xor")
_ORDERS = ("$lt", "$le", "$gt", "$ge")
_SHIFTS = ("$shl", "$sshl", "$shr", "$sshr")


def settled_by(cell: Cell, operand: Signal) -> Signal | None:
    """The output, if this operand leaves the other no say."""
    if cell.kind in ("$and", "$logic_and") and not any(operand):
        return constant(0, len(cell.output))
    if cell.kind == "$logic_or" and 1 in operand:
        return constant(1, len(cell.output))
    return None


def output_of(signals: Signals, cell: Cell, operands: Mapping[str, Signal]) -> Signal:
    """For any cell but a multiplexer or a register."""
    width, (a, b) = len(cell.output), (operands.get(port, ()) for port in "AB")
    is_signed = bool(cell.number("A_SIGNED") and (not b or cell.number("B_SIGNED")))

    def term(signal: Signal, bits: int, has_sign: bool = is_signed) -> Bits:
        return signals.term(_resized(signal, bits, has_sign))

    make, common = signals.make, max(len(a), len(b))
    match cell.kind:
        case kind if kind in _ARITHMETIC:
            result = make(kind[1:], term(a, width), term(b, width))
        case "$pos":
            return _resized(a, width, is_signed)
        case "$neg":
            result = make("sub", 0, term(a, width))
        case "$not":
            result = make("not", term(a, width))
        case "$eq" | "$ne":
            pairs = zip(_resized(a, common, is_signed), _resized(b, common, is_signed), strict=True)
            if any(x + y == 1 for x, y in pairs):
                return constant(cell.kind == "$ne", width)
            result = make(cell.kind[1:], term(a, common), term(b, common))
        case kind if kind in _ORDERS:
            result = make(("s" if is_signed else "u") + kind[1:], term(a, common), term(b, common))
        case kind if kind in _SHIFTS:
            has_sign, bits = bool(cell.number("A_SIGNED")), max(common, width)
            op = "shl" if "l" in kind else "ashr" if kind == "$sshr" and has_sign else "lshr"
            shifted = _resized(a, max(len(a), width), has_sign)
            result = make(op, term(shifted, bits, op == "ashr"), term(b, bits, False))
        case "$reduce_or" | "$reduce_bool":
            result = _is_set(signals, a)
        case "$logic_not":
            result = make("not", _is_set(signals, a))
        case "$logic_and" | "$logic_or":
            result = make(cell.kind[7:], _is_set(signals, a), _is_set(signals, b))
        case "$reduce_and":
            result = make("eq", signals.term(a), -1)
        case "$reduce_xor" | "$reduce_xnor":
            result = make.constant(1, cell.kind == "$reduce_xnor")
            for bit in a:
                result = make("xor", result, signals.term((bit,)))
        case "$mem_v2" if _is_table(cell):
            result = make.lookup(_entries(cell), signals.term(operands["RD_ADDR"]), width)
        case kind:
            raise VerificationError(f"the proof has no meaning for {cell.name}, which is a {kind}")
    return _resized(signals.of(result), width, False)


def _resized(signal: Signal, width: int, is_signed: bool) -> Signal:
    return signal[:width] + (signal[-1] if is_signed else 0,) * (width - len(signal))


def _is_set(signals: Signals, signal: Signal) -> Bits:
    if 1 in signal or value_of(signal) == 0:
        return signals.make.constant(1, int(1 in signal))
    return signals.make("ne", signals.term(signal), 0)


def _is_table(cell: Cell) -> bool:
    """A memory that is only read, at once and at one address, and has a word at every address."""
    others = map(cell.number, ("WR_PORTS", "RD_CLK_ENABLE", "OFFSET"))
    is_whole = cell.number("SIZE") == 2 ** cell.number("ABITS")
    is_defined = "x" not in cell.parameters["INIT"]
    return cell.number("RD_PORTS") == 1 and not any(others) and is_whole and is_defined


def _entries(cell: Cell) -> list[int]:
    whole, width = cell.number("INIT"), cell.number("WIDTH")
    return [whole >> width * place & (1 << width) - 1 for place in range(cell.number("SIZE"))]
