"""Single passes of LLVM's, from a module to a module."""

import re

from autoise import ir
from autoise.llvm.data import DataLayout
from autoise.llvm.library import after_pass, parse
from autoise.llvm.reader import read
from autoise.llvm.writer import write

# A variable that names its section may be part of a table which the linker lays out, and a weak one
# may be replaced.
_NARROW_AGGREGATE = re.compile(
    r"^((?:@\S+ = (?!extern|weak|common|linkonce)(?:\S+ )*?(?:global|constant)|  %\S+ = alloca)"
    r" [\[{<%](?!.*, section \").*, align )[124]\b",
    re.MULTILINE,
)


def in_ssa_form(module: ir.Module) -> ir.Module:
    """Unoptimised IR keeps its locals in memory. This changes no branch or call."""
    return read(after_pass(write(module), "sroa"))


def with_blocks_merged(module: ir.Module) -> ir.Module:
    """Without the blocks that only pass control on."""
    return read(after_pass(write(module), "simplify_cfg"))


def with_closed_loops(module: ir.Module) -> ir.Module:
    """Each loop gets one way in and one way round, and its values leave it only through phis.

    It is for loop instructions, so its functions' inferred effects are dropped too.
    """
    text = write(without_inferred_effects(module))
    return read(after_pass(after_pass(text, "loop_simplify"), "lcssa"))


def without_inferred_effects(module: ir.Module) -> ir.Module:
    """A call that seemed pure could be moved to where the unit's registers are live."""
    return read(re.sub(r"(?m)^(attributes #.*\bmemory\()[^)]*", r"\1readwrite", write(module)))


def with_edge_blocks(module: ir.Module) -> ir.Module:
    """With an empty block on each critical edge, which leads from a branch to a join."""
    return read(after_pass(write(module), "break_critical_edges"))


def with_aligned_arrays(module: ir.Module) -> ir.Module:
    """Each array and struct that it defines starts on a word's boundary, as GCC has them."""
    word_size = DataLayout.of(module.spelling).pointer.width // 8
    return read(_NARROW_AGGREGATE.sub(rf"\g<1>{word_size}", str(parse(write(module)))))
