"""A last pass over the assembly, because LLVM knows neither the 4K nor the new instructions.

It does not avoid this core's stalls, and it never puts inline assembly in a delay slot.
"""

import itertools
import re
from collections.abc import Mapping

from autoise.model.core import Core
from autoise.targets.mips import assembly, ordering, registers
from autoise.targets.mips.assembly import ACCESSES, DIVIDES, HI, LO, MachineBlock, MachineOp, bits

_FUNCTION = re.compile(r"^\t\.ent\t([^\n]*)\n(.*?)(?=^\t\.end\t)", re.MULTILINE | re.DOTALL)

# In words. LLVM has already chosen each branch's form, so a function may grow only within this.
_BRANCH_REACH = 1 << 15


def tune(code: str, has_volatile_access: Mapping[str, bool], core: Core) -> str:
    """`code` must have every delay slot empty. The mapping has each function of the IR."""
    program, *_ = code.partition("\t.section\t.debug_")
    referenced = set(re.findall(r"(\$tmp\d+)(?![\d:])", program))

    def tuned(function: re.Match[str]) -> str:
        is_volatile = has_volatile_access.get(function[1].strip('"'))
        if is_volatile is None:
            # The user wrote it in assembly.
            return function[0]
        blocks = assembly.parse(function[2], referenced)
        _tune(blocks, core, is_volatile)
        return f"\t.ent\t{function[1]}\n{assembly.render(blocks)}"

    return _FUNCTION.sub(tuned, code)


def _tune(blocks: list[MachineBlock], core: Core, is_volatile: bool) -> None:
    if sum(_words(block) for block in blocks) < _BRANCH_REACH // 2:
        for block in blocks:
            block.operations = [part for whole in block.operations for part in _unheld(whole)]
    on_entry, at_end = registers.liveness(blocks)
    for block in blocks:
        block.operations = registers.without_dead_code(block.operations, at_end[block])
        registers.rename(block.operations, at_end[block])
        ordering.reorder(block, core.cycles, is_volatile)
    labelled = {label: block for block in blocks for label in block.labels}
    for block, following in itertools.pairwise(blocks):
        target = labelled.get(block.target or "")
        if block.transfer and target and not block.slot:
            _borrow_for_slot(block, following, target, on_entry)


def _words(block: MachineBlock) -> int:
    texts = [block.opaque, *(operation.template for operation in block.operations)]
    return sum(text.count("\n") for text in texts) + 2 * bool(block.transfer)


def _unheld(operation: MachineOp) -> list[MachineOp]:
    """`mul` holds the pipeline, whereas other work can go between `mult` and `mflo`."""
    if operation.mnemonic != "mul":
        return [operation]
    line = operation.source_line
    return [
        MachineOp("mult", "\tmult\t{r[0]}, {r[1]}\n", operation.reads, [HI, LO], line),
        MachineOp("mflo", "\tmflo\t{w[0]}\n", [LO], operation.writes[:1], line),
    ]


def _borrow_for_slot(
    block: MachineBlock, following: MachineBlock, target: MachineBlock, live: registers.Live
) -> None:
    """Starts early on one of the two ways, with an instruction that is harmless on the other."""
    assert block.transfer
    is_conditional = block.transfer.mnemonic in assembly.CONDITIONAL

    def can_lend(lender: MachineBlock, other: MachineBlock) -> bool:
        if not lender.operations or not lender.operations[0].is_one_word:
            return False
        first = lender.operations[0]
        does_harm = first.mnemonic in ACCESSES + DIVIDES or bits(first.writes) & live[other]
        return not (is_conditional and does_harm)

    is_aligned = any("align" in line for line in following.heading)
    if is_conditional and not following.labels and not is_aligned and can_lend(following, target):
        block.slot = following.operations.pop(0)
    elif target.labels and target.labels[-1] == block.target and can_lend(target, following):
        block.slot = target.operations[0]
        block.transfer.template = block.transfer.template.replace(block.target, f"{block.target}+4")
