"""Merges the narrow accesses of one block that are known to fall in one aligned word."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from autoise import ir
from autoise.ir import build
from autoise.passes.lanes import fields
from autoise.passes.lanes.alignment import Alignments, Roots, with_fallback
from autoise.passes.streams import Linear

_MAX_SIZE_TO_COPY = 4000


class _Place(NamedTuple):
    """Where an access lies. `byte` is that in its word, and None if it is not known."""

    address: Linear
    size: int
    byte: int | None
    roots: Roots
    word_size: int

    def may_overlap(self, other: "_Place") -> bool:
        if not self.size or not other.size:
            return True
        if self.address.base == other.address.base:
            return -other.size < other.address.offset - self.address.offset < self.size
        if self.byte is None or other.byte is None:
            return True
        theirs = range(other.byte, other.byte + min(other.size, self.word_size))
        return any((byte - self.byte) % self.word_size < self.size for byte in theirs)


@dataclass(eq=False)
class Merge:
    """Loads that can all be done at the first, or stores at the last."""

    word_size: int
    members: dict[ir.MemoryAccess, int] = field(default_factory=dict)
    """Each with its byte in the word."""
    roots: Roots = field(default_factory=dict)
    """What must be aligned."""

    @property
    def bytes(self) -> list[int]:
        return sorted(at + n for node, at in self.members.items() for n in range(node.size))

    @property
    def block(self) -> ir.Block:
        return next(iter(self.members)).block

    @property
    def saved(self) -> int:
        """Accesses, in the whole run."""
        return (sum(map(fields.pieces, self.members)) - 1) * self.block.weight


def merges_of(function: ir.Function, spared: Collection[str] = ()) -> list[Merge]:
    """Of its loads, and of its stores as they are before the loads have moved.

    Blocks with these labels are left alone.
    """
    roots: Roots | None = None if _can_be_copied(function) else {}
    finder = _Finder(function, roots, spared, _word_size(function, spared))
    return [*finder.merges(ir.Load), *finder.merges(ir.Store)]


def with_adjacent_merged(
    function: ir.Function, roots: Roots, spared: Collection[str] = ()
) -> ir.Function:
    """In a copy of its code that runs if the roots are aligned. The loads move first."""
    merged, word_size = function, _word_size(function, spared)
    for kind, write in ((ir.Load, _merge_loads), (ir.Store, _merge_stores)):
        own = {_same_local(function, merged, root): None for root in roots}
        editor = ir.Editor(merged)
        for merge in _Finder(merged, own, spared, word_size).merges(kind):
            write(editor, merge)
        merged = editor.finished()
    is_tested = roots and merged is not function
    return with_fallback(merged, function, roots, word_size) if is_tested else merged


def _word_size(function: ir.Function, spared: Collection[str]) -> int:
    """In bytes. Words of 8 need more alignment, and gain little unless the code has such words."""
    blocks = (
        b for b in function.blocks if b.label not in spared and (b.weight or not function.has_run)
    )
    accesses = (node for b in blocks for node in b.nodes if isinstance(node, ir.MemoryAccess))
    return max([4, *(access.size for access in accesses if fields.is_narrow(access))])


def _same_local(function: ir.Function, copy: ir.Function, root: ir.Operand) -> ir.Operand:
    old, new = ([n for n in f.nodes if isinstance(n, ir.Alloca)] for f in (function, copy))
    return new[old.index(root)] if isinstance(root, ir.Alloca) else root


def _can_be_copied(function: ir.Function) -> bool:
    has_labels = any(isinstance(node, ir.Assembly) and ":" in node.code for node in function.nodes)
    return not (has_labels or function.has_label_values) and function.size <= _MAX_SIZE_TO_COPY


class _Finder:
    def __init__(
        self, function: ir.Function, roots: Roots | None, spared: Collection[str], word_size: int
    ) -> None:
        """Only these roots may be taken as aligned; or with None, any."""
        self._function, self._roots, self._spared = function, roots, spared
        self._alignments, self._word_size = Alignments(function, word_size), word_size

    def merges(self, kind: type[ir.MemoryAccess]) -> Iterator[Merge]:
        for block in (b for b in self._function.dominance_order if b.label not in self._spared):
            if any(isinstance(node, kind) and fields.is_narrow(node) for node in block.nodes):
                places = self._places(block)
                found = _loads(block, places) if kind is ir.Load else _stores(block, places)
                yield from found

    def _places(self, block: ir.Block) -> dict[ir.Node, _Place]:
        plain = (n for n in block.nodes if isinstance(n, ir.MemoryAccess) and not n.is_volatile)
        addresses = {node: self._alignments.sums.of(node.pointer) for node in plain}
        size = self._word_size
        stated = {at.base: -at.offset for node, at in addresses.items() if node.alignment >= size}
        # What an access states of its pointer need not hold before a call that may not return.
        stated = (
            {}
            if any(isinstance(node, ir.Call | ir.Opaque) for node in block.nodes[:-1])
            else stated
        )
        places: dict[ir.Node, _Place] = {}
        for node, at in addresses.items():
            roots = {} if at.base in stated else self._alignments.roots_of(at)
            if roots is None or not (self._roots is None or roots.keys() <= self._roots.keys()):
                places[node] = _Place(at, node.size, None, {}, size)
            else:
                byte = (at.offset + stated.get(at.base, 0)) % size
                places[node] = _Place(at, node.size, byte, roots, size)
        return places


def _word_of(node: ir.Node, place: _Place) -> object:
    """None unless it is a narrow access that lies in one known word."""
    is_narrow = isinstance(node, ir.MemoryAccess) and fields.is_narrow(node)
    if not is_narrow or place.byte is None or place.byte + place.size > place.word_size:
        return None
    return place.address.base, place.address.offset - place.byte


def _loads(block: ir.Block, places: dict[ir.Node, _Place]) -> Iterator[Merge]:
    """A load moves up to the first of its word, past stores that cannot write its bytes."""
    merges, stores = list[Merge](), list[_Place]()
    open_: dict[object, tuple[Merge, int]] = {}
    for node in block.nodes:
        if not (place := places.get(node)):
            open_ = open_ if node.effects.memory < ir.Touch.WRITES else {}
        elif isinstance(node, ir.Store):
            stores.append(place)
        elif isinstance(node, ir.Load) and (word := _word_of(node, place)):
            if word not in open_ or any(map(place.may_overlap, stores[open_[word][1] :])):
                open_[word] = Merge(place.word_size), len(stores)
                merges.append(open_[word][0])
            merge, since = open_[word]
            merge.members[node] = place.byte or 0
            merge.roots |= place.roots
            for passed in stores[since:]:
                merge.roots |= passed.roots
    return (merge for merge in merges if len({*merge.members.values()}) > 1 or _is_whole(merge))


def _stores(block: ir.Block, places: dict[ir.Node, _Place]) -> Iterator[Merge]:
    """A store moves down to the last of its word, past accesses that cannot touch its bytes."""
    open_: dict[object, Merge] = {}
    for node in block.nodes:
        if not (place := places.get(node)):
            open_ = open_ if node.effects is ir.PURE else {}
            continue
        open_ = {
            word: merge
            for word, merge in open_.items()
            if not any(place.may_overlap(places[member]) for member in merge.members)
        }
        if isinstance(node, ir.Store) and (word := _word_of(node, place)):
            open_.setdefault(word, Merge(place.word_size)).members[node] = place.byte or 0
        for word, merge in [*open_.items()]:
            merge.roots |= place.roots
            if _is_whole(merge):
                yield open_.pop(word)


def _is_whole(merge: Merge) -> bool:
    return {*merge.bytes} == {*range(merge.word_size)}


def _merge_loads(editor: ir.Editor, merge: Merge) -> None:
    first, byte = next(iter(merge.members.items()))
    pointer = first.pointer if _is_whole(merge) else fields.opaque(first.pointer)
    type_ = fields.word_type(merge.word_size)
    word = build.load(type_, build.offset(pointer, -byte), merge.word_size)
    word.location = first.location
    editor.before(first, word)
    for load, byte in merge.members.items():
        editor.replace(load, fields.field(word, byte, load.type))


def _merge_stores(editor: ir.Editor, merge: Merge) -> None:
    *others, last = merge.members
    stored = sorted((byte, store.args[0]) for store, byte in merge.members.items())
    word, start = fields.packed(stored, merge.word_size), -merge.members[last]
    editor.replace(last, build.store(word, build.offset(last.pointer, start), merge.word_size))
    for store in others:
        editor.replace(store, None)
