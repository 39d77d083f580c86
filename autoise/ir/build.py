"""Short ways to make new nodes. They are in no block until an `Editor` places them."""

from collections.abc import Sequence

from autoise.ir.nodes import (
    COMPARISONS,
    Address,
    Arithmetic,
    Assembly,
    Branch,
    Cast,
    Custom,
    Load,
    Node,
    Operand,
    Output,
    Return,
    Store,
    WordNode,
    type_of,
)
from autoise.ir.values import I1, I32, VOID, Integer, Type, integer, words


def constant(type_: Type, value: int) -> int | Integer:
    value %= 1 << type_.width
    return value if type_ == I32 else Integer(type_, value)


def op(name: str, *args: Operand) -> Arithmetic:
    """A plain number takes the type of the value beside it."""
    condition, values = args[: name == "select"], args[name == "select" :]
    type_ = next((arg.type for arg in values if not isinstance(arg, int)), I32)
    typed = [constant(type_, arg) if isinstance(arg, int) else arg for arg in values]
    return Arithmetic(I1 if name in COMPARISONS else type_, [*condition, *typed], name)


def cast(value: Operand, to: Type, is_signed: bool = False) -> Operand:
    """Between integers of any widths, or to or from another type of the same width."""
    source = type_of(value)
    if source == to:
        return value
    if source.is_pointer or to.is_pointer:
        return Cast(to, [value], "ptrtoint" if source.is_pointer else "inttoptr")
    if source.width < to.width:
        return Cast(to, [value], "sext" if is_signed else "zext")
    return Cast(to, [value], "trunc" if source.width > to.width else "bitcast")


def high_word(value: Operand) -> Operand:
    """The upper half of a value that fills two words."""
    half = type_of(value).width // 2
    return cast(op("lshr", value, half), integer(half))


def words_of(value: Operand, word_bits: int) -> list[Operand]:
    """The inverse of `joined`."""
    low, *high = type_of(value).word_types(word_bits)
    return [cast(value, low), *(high_word(value) for _ in high)]


def as_word(word: Operand, type_: Type) -> Operand:
    """A plain number takes this type, and a wider word gives its low bits."""
    return constant(type_, word) if isinstance(word, int) else cast(word, type_)


def joined(type_: Type, parts: Sequence[Operand]) -> Operand:
    """From one word, or a low and a high one."""
    if len(parts) == 1:
        is_wide = isinstance(parts[0], int) and type_.width > 32
        return cast(as_word(parts[0], integer(64)) if is_wide else parts[0], type_)
    half = integer(type_.width // 2)
    low, high = (cast(as_word(part, half), type_) for part in parts)
    return op("or", op("shl", high, half.width), low).copy(is_disjoint=True)


def offset(pointer: Operand, bytes_: int) -> Address:
    return Address(type_of(pointer), [pointer], offset=bytes_)


def element(pointer: Operand, index: Operand, stride: int) -> Address:
    return Address(type_of(pointer), [pointer, index], strides=(stride,))


def load(type_: Type, pointer: Operand, alignment: int = 4, is_volatile: bool = False) -> Load:
    return Load(type_, [pointer], alignment=alignment, is_volatile=is_volatile)


def store(value: Operand, pointer: Operand, alignment: int = 4, is_volatile: bool = False) -> Store:
    return Store(VOID, [value, pointer], alignment=alignment, is_volatile=is_volatile)


def jump(label: str) -> Branch:
    return Branch(VOID, [], "jump", labels=(label,))


def branch(condition: Operand, if_set: str, if_clear: str) -> Branch:
    return Branch(VOID, [condition], "if", labels=(if_set, if_clear))


def ret(*result: Operand) -> Return:
    return Return(VOID, [*result])


def hidden(value: Operand) -> Assembly:
    """A copy of the value of which the optimiser knows nothing, nor of what it points at."""
    type_ = type_of(value)
    return Assembly(type_, [value], is_tied=True, is_volatile=True, touches_memory=type_.is_pointer)


def custom(
    name: str,
    args: Sequence[Operand],
    widths: Sequence[int],
    immediate: int = 0,
    is_pinned: bool = False,
    *,
    loads: bool = False,
    stores: bool = False,
) -> tuple[Node, list[WordNode]]:
    """One execution of a new instruction, and its results, which have these `widths`."""
    type_ = words(len(widths), max(widths, default=32))
    node = Custom(type_, [*args], name, immediate=immediate, is_pinned=is_pinned)
    node.loads, node.stores = loads, stores
    outputs = (Output(integer(width), [node], index=n) for n, width in enumerate(widths))
    return node, [node] if len(widths) == 1 else [*outputs]
