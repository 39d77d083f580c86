"""Register liveness, dead-code removal and register renaming."""

import itertools
from collections.abc import Sequence

from autoise.targets.mips import assembly
from autoise.targets.mips.assembly import HI, LO, RA, STATE, MachineBlock, MachineOp, bits

# LLVM's fast calling convention passes arguments in nearly every register.
_EVERYTHING = bits(range(STATE + 1))
_LIVE_AT_CALL = _EVERYTHING & ~bits([1, HI, LO])
_LIVE_AT_RETURN = bits([*range(2, 6), *range(16, 24), *range(26, 32), STATE])
_ALLOCATABLE = (*range(1, 26), 30, RA)
_COPIES = ("move", "mfhi", "mflo", "mthi", "mtlo")

# In instructions: the longest life of a value worth renaming, and how far back a use can hinder it.
_LONGEST_LIFE = 24
_REACH = 8

Live = dict[MachineBlock, int]
"""A bit set of registers for each block."""


def liveness(blocks: Sequence[MachineBlock]) -> tuple[Live, Live]:
    """What is live on entry to each block, and what just before its transfer."""
    on_entry, at_end = dict.fromkeys(blocks, 0), dict.fromkeys(blocks, 0)
    labelled = {label: block for block in blocks for label in block.labels}
    needed = {block: _live_sets(block.operations, 0)[0] for block in blocks}
    passed = {block: _live_sets(block.operations, _EVERYTHING)[0] for block in blocks}
    pairs = list(itertools.zip_longest(blocks, blocks[1:]))[::-1]
    earlier = None
    while on_entry != earlier:
        earlier = dict(on_entry)
        for block, following in pairs:
            target = labelled.get(block.target or "")
            at_target = on_entry[target] if target else None
            at_end[block] = _live_at_end(block, on_entry.get(following), at_target)
            on_entry[block] = needed[block] | at_end[block] & passed[block]
    return on_entry, at_end


def _live_at_end(block: MachineBlock, following: int | None, target: int | None) -> int:
    """Given what is live where it can go. None is an unknown place."""
    following, target = (_EVERYTHING if live is None else live for live in (following, target))
    if not block.transfer:
        return _EVERYTHING if block.opaque else following
    read = bits(block.transfer.reads)
    if block.transfer.writes:
        return read | _LIVE_AT_CALL
    if block.returns:
        return _LIVE_AT_RETURN
    return read | target | (following if block.transfer.mnemonic in assembly.CONDITIONAL else 0)


def without_dead_code(operations: Sequence[MachineOp], live: int) -> list[MachineOp]:
    """Drops copies that change nothing, and results that nothing reads.

    LLVM moves a sum out of HI and LO and back between one `maddu` and the next.
    """
    values, fresh = list(range(STATE + 1)), itertools.count(STATE + 1)
    changing = []
    for operation in operations:
        if operation.mnemonic in _COPIES:
            (source,), (destination,) = operation.reads, operation.writes
            if values[source] == values[destination]:
                continue
            values[destination] = values[source]
        else:
            for register in filter(None, operation.writes):
                values[register] = next(fresh)
        changing.append(operation)
    needed = []
    for operation in reversed(changing):
        if live & bits(operation.writes) or operation.mnemonic in assembly.ACCESSES:
            needed.append(operation)
            live = live & ~bits(operation.writes) | bits(operation.reads)
    return needed[::-1]


def rename(operations: list[MachineOp], live_after: int) -> None:
    """Moves short-lived values to the registers idle longest, so that more can be reordered."""
    live = _live_sets(operations, live_after)
    last_touched = [-_REACH] * (STATE + 1)
    for index, operation in enumerate(operations):
        for register in operation.reads:
            last_touched[register] = index
        for place, old in enumerate(operation.writes):
            is_crowded = old in _ALLOCATABLE and index - last_touched[old] < _REACH
            end = _last_use(operations, live, index, old) if is_crowded else None
            if end is None:
                continue
            taken = live[index + 1] | bits(operation.writes)
            for other in operations[index + 1 : end]:
                taken |= bits(other.writes)
            free = [register for register in _ALLOCATABLE if not taken >> register & 1]
            new = min([old, *free], key=last_touched.__getitem__)
            operation.writes[place] = new
            for at in range(index + 1, end + 1):
                operations[at].reads = [new if reg == old else reg for reg in operations[at].reads]
                live[at] = live[at] & ~(1 << old) | 1 << new
        for register in operation.writes:
            last_touched[register] = index


def _last_use(operations: list[MachineOp], live: list[int], index: int, reg: int) -> int | None:
    """Of the value that is written at `index`, if it is soon and the value is free to move."""
    for at in range(index, min(index + _LONGEST_LIFE, len(operations))):
        is_written = reg in operations[at].writes
        if is_written and operations[at].mnemonic in assembly.MERGING:
            return None
        if (is_written and at > index) or not live[at + 1] >> reg & 1:
            return at
    return None


def _live_sets(operations: Sequence[MachineOp], live_after: int) -> list[int]:
    """Before each operation, and after the last."""
    sets = [live_after]
    for operation in reversed(operations):
        sets.append(sets[-1] & ~bits(operation.writes) | bits(operation.reads))
    return sets[::-1]
