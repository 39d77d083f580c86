"""Puts other code in the place of loops. A loop stays for when the tests of its detour fail."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autoise import ir
from autoise.ir import build
from autoise.ir.flow import joined_label
from autoise.passes.whole_loops.inner_loops import InnerLoop
from autoise.passes.whole_loops.overlap import merged
from autoise.passes.whole_loops.sums import AtLeast


@dataclass(frozen=True)
class Detour:
    """New blocks that do what a loop does. Their nodes may be the roots of whole expressions."""

    loop: InnerLoop
    tests: Sequence[AtLeast]
    blocks: Sequence[ir.Block]
    """It starts in the first."""
    results: Mapping[ir.Node, Sequence[tuple[ir.Operand, str]]]
    """For each of the loop's, its values and the blocks that bring them."""
    before_tests: Sequence[ir.Node] = ()


def with_detours(function: ir.Function, detours: Sequence[Detour]) -> ir.Function:
    """For different loops."""
    leading = {detour.loop.header: _test_blocks(detour) for detour in detours}
    added = {d.loop.header: [*leading[d.loop.header], *d.blocks] for d in detours}
    dropped = {block for detour in detours if not detour.tests for block in detour.loop.blocks}
    gone = {block.label for block in dropped}
    blocks = (new for old in function.blocks for new in (*added.get(old, ()), old))
    editor = ir.Editor(function.with_blocks([block for block in blocks if block not in dropped]))
    for detour in detours:
        loop = detour.loop
        editor.at_end(loop.preheader, *detour.before_tests)
        editor.replace(loop.preheader.terminator, build.jump(added[loop.header][0].label))
        for phi, arriving in detour.results.items():
            kept = (pair for pair in zip(phi.args, phi.labels, strict=True) if pair[1] not in gone)
            editor.replace(phi, phi_of(phi.type, [*kept, *arriving]))
        if detour.tests:
            renamed = {loop.preheader.label: leading[loop.header][-1].label}
            for phi in loop.phis:
                editor.change(phi, labels=tuple(renamed.get(at, at) for at in phi.labels))
            editor.change(loop.latch.terminator, loop=loop.header.label, unrolling="never")
    return editor.copied()


def phi_of(type_: ir.Type, arriving: Sequence[tuple[ir.Operand, str]]) -> ir.Phi:
    return ir.Phi(type_, [value for value, _ in arriving], labels=tuple(at for _, at in arriving))


def label_beside(loop: InnerLoop, role: str, block: ir.Block | None = None) -> str:
    return joined_label(role, (block or loop.header).label)


def _test_blocks(detour: Detour) -> list[ir.Block]:
    """One for each test, and last the way to the loop as it was."""
    loop, tests = detour.loop, merged(detour.tests)
    start = detour.blocks[0].label
    labels = [*(joined_label(f"test{number}", start) for number in range(len(tests))), start]
    failed = ir.Block(joined_label("failed", start), [build.jump(loop.header.label)])
    blocks = []
    for test, label, following in zip(tests, labels, labels[1:], strict=False):
        branch = build.branch(test.code(), following, failed.label)
        branch.is_likely, branch.location = True, loop.latch.terminator.location
        blocks.append(ir.Block(label, [branch]))
    return [*blocks, failed] if tests else []
