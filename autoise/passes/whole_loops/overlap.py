"""Whether two accesses of a loop can meet, and the tests before it that rule that out."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from autoise import ir
from autoise.ir.build import op
from autoise.ir.operations import mask_of, signed
from autoise.passes.conditions import largest
from autoise.passes.whole_loops.inner_loops import InnerLoop
from autoise.passes.whole_loops.progressions import Progression, Progressions
from autoise.passes.whole_loops.sums import AtLeast, Sum, undecided

# No product of a count and a step that are within these can wrap.
_MAX_LENGTH, _MAX_VARIABLE_STEP = 1 << 30, 1 << 14


class ByteRange(NamedTuple):
    """All the bytes that an access may touch in the whole loop, if `tests` pass."""

    start: Sum
    length: Sum
    tests: tuple[AtLeast, ...] = ()

    def in_whole_words(self) -> "ByteRange":
        ends = (self.start, self.start + self.length + 3)
        start, end = (Sum.of(op("and", own.code(), -4)) for own in ends)
        return ByteRange(start, end - start, self.tests)


class Footprint(NamedTuple):
    """What is known of the bytes that one access touches."""

    stores: bool
    size: int
    address: Progression | None
    extent: ByteRange | None
    objects: frozenset[ir.Operand] | None
    """The variables that it may point into, if all are known."""
    is_constant: bool


def footprint(
    access: ir.MemoryAccess, progressions: Progressions, variables: Mapping[str, ir.Variable]
) -> Footprint:
    address, size = progressions.of(access.pointer), access.size
    objects = objects_of(access.pointer, variables)
    known = [variables[own.name] for own in objects or () if isinstance(own, ir.GlobalAddress)]
    extent = _extent(access, address, progressions) if address else _table(access, progressions)
    extent = extent or _written_in_turn(access, progressions)
    if not extent and objects and len(objects) == len(known) == 1 and known[0].size:
        extent = ByteRange(Sum.of(*objects), Sum.of(known[0].size))
    is_constant = bool(objects) and sum(own.is_constant for own in known) == len(objects or ())
    return Footprint(isinstance(access, ir.Store), size, address, extent, objects, is_constant)


def separation(
    earlier: Footprint, later: Footprint, distances: Iterable[int] | None = None
) -> list[AtLeast] | None:
    """The tests under which `later`, so many iterations on, shares no byte with `earlier`.

    With no distances, that holds for any two iterations. None if there are no such tests.
    """
    if earlier.is_constant or later.is_constant:
        return []
    if earlier.objects and later.objects and earlier.objects.isdisjoint(later.objects):
        return []
    first, second = earlier.address, later.address
    if first and second and first.step == second.step and distances is not None:
        width = Sum.of(earlier.size + later.size - 1)
        gaps = (first.first - second.at(distance) for distance in distances)
        return undecided(AtLeast(gap + earlier.size - 1, width, is_gap=True) for gap in gaps)
    if not (a := earlier.extent) or not (b := later.extent) or a.start == b.start:
        return None
    apart = (AtLeast(y.start - x.start, x.length, is_gap=True) for x, y in ((a, b), (b, a)))
    return undecided([*a.tests, *b.tests, *apart])


def merged(tests: Iterable[AtLeast]) -> list[AtLeast]:
    """Fewer tests, which pass only if all of these do.

    Each bars a range of some difference. Neighbouring ranges become one, unless that would bar a
    difference of 0, which is an array that is changed in place.
    """
    ranges: dict[object, tuple[AtLeast, int, int]] = {}
    for test in tests:
        low, high = -test.value.offset, test.bound.offset - test.value.offset
        side = None if test.bound.constant is None else (low > 0, high <= 0)
        is_near = test.is_gap and max(abs(low), abs(high)) < 1 << 20
        key = (test.value.variable, test.bound.variable, side) if is_near else test
        _, least, most = ranges.get(key, (test, low, high))
        ranges[key] = test, min(low, least), max(high, most)
    return [
        test._replace(value=test.value.variable - low, bound=test.bound.variable + (high - low))
        for test, low, high in ranges.values()
    ]


def _extent(
    access: ir.MemoryAccess, at: Progression, progressions: Progressions
) -> ByteRange | None:
    step, size = at.step.constant, access.size
    if step == 0:
        return ByteRange(at.first, Sum.of(size))
    if not (count := progressions.count):
        return None
    tests = list(count.tests)
    if step is None:
        tests.append(AtLeast(Sum.of(_MAX_VARIABLE_STEP), at.step))
    # No object is so long that the length would wrap, if the loop does go through all of it.
    is_whole = count.is_exact and progressions.loop.is_certain(access)
    if step is None or not is_whole or progressions.is_supposed:
        tests.append(AtLeast(Sum.of(_MAX_LENGTH // abs(step or _MAX_VARIABLE_STEP)), count.last))
    if step is not None and step < 0:
        return ByteRange(at.at(count.last), count.last * -step + size, tuple(tests))
    return ByteRange(at.first, count.last * at.step + size, tuple(tests))


def _table(access: ir.MemoryAccess, progressions: Progressions) -> ByteRange | None:
    """For an index that has only a few bits."""
    pointer, offset, length = access.pointer, 0, access.size
    word = progressions.loop.function.word_type
    while isinstance(pointer, ir.Address) and not progressions.of(pointer):
        for index, stride in zip(pointer.args[1:], pointer.strides, strict=True):
            length += _largest(index, word) * stride
        offset += pointer.offset
        pointer = pointer.args[0]
    base = progressions.of(pointer)
    if not base or base.step.terms or length >= 1 << 20:
        return None
    return ByteRange(base.first + offset, Sum.of(length))


class _Growth(NamedTuple):
    """How far a value may be above a phi of the header."""

    phi: ir.Node
    least: int
    most: int


def _written_in_turn(access: ir.MemoryAccess, progressions: Progressions) -> ByteRange | None:
    """For a pointer or an index that goes up in some iterations, as a filter's output does."""
    loop, count, pointer = progressions.loop, progressions.count, access.pointer
    base, stride, growths = Sum(), 1, _growths(loop)
    if isinstance(pointer, ir.Address) and len(pointer.strides) == 1 and pointer not in growths:
        if not (array := progressions.of(pointer.args[0])) or array.step.terms:
            return None
        base, (stride,), pointer = array.first + pointer.offset, pointer.strides, pointer.args[1]
    own = growths.get(pointer)
    step = own and growths.get(loop.next(own.phi))
    if not count or not own or not step or step.phi is not own.phi or step.least < 0:
        return None
    if max(step.most, own.most - own.least) * stride > _MAX_VARIABLE_STEP:
        return None
    start = base + (Sum.of(loop.first(own.phi)) + own.least) * stride
    length = (count.last * step.most + own.most - own.least) * stride + access.size
    is_short = AtLeast(Sum.of(_MAX_LENGTH // max(step.most * stride, 1)), count.last)
    return ByteRange(start, length, (*count.tests, is_short))


def _growths(loop: InnerLoop) -> dict[ir.Operand, _Growth]:
    word = loop.function.word_type
    phis = (phi for phi in loop.phis if phi.type in (word, loop.function.pointer_type))
    found: dict[ir.Operand, _Growth] = {phi: _Growth(phi, 0, 0) for phi in phis}
    for node in (node for node in loop.nodes if node not in loop.phis):
        sources, least, most = node.args[node.op == "select" :], 0, 0
        if isinstance(node, ir.Address):
            added = zip(node.args[1:], node.strides, strict=True)
            sources, least = node.args[:1], node.offset
            most = least + sum(_largest(index, word) * stride for index, stride in added)
        elif node.op == "add":
            *sources, other = sorted(node.args, key=lambda arg: arg not in found)
            least, most = 0, _largest(other, word)
            if (number := ir.constant_of(other)) is not None and ir.type_of(other) == word:
                least = most = signed(number, word.width)
        elif node.op != "select" and not isinstance(node, ir.Phi):
            continue
        known = [found[source] for source in sources if source in found]
        if len(known) == len(sources) and len({own.phi for own in known}) == 1:
            _, lows, highs = zip(*known, strict=True)
            found[node] = _Growth(known[0].phi, min(lows) + least, max(highs) + most)
    return found


def _largest(index: ir.Operand, word: ir.Type) -> int:
    """An index of another width is extended with its sign, or cut."""
    return largest(index) if ir.type_of(index) == word else mask_of(word.width)


def objects_of(
    pointer: ir.Operand, variables: Mapping[str, ir.Variable]
) -> frozenset[ir.Operand] | None:
    """The variables, global or local, that it may point into; or None if that is not known."""
    found, seen, pending = set[ir.Operand](), {pointer}, [pointer]
    while pending:
        sources: list[ir.Operand] = []
        match value := pending.pop():
            case ir.GlobalAddress(name) if name in variables and variables[name].size:
                found.add(value.at(0))
            case ir.Alloca():
                found.add(value)
            case ir.Address():
                sources = value.args[:1]
            case ir.Phi() | ir.Arithmetic(op="select"):
                sources = value.args[value.op == "select" :]
            case _:
                return None
        pending += set(sources) - seen
        seen.update(sources)
    return frozenset(found)
