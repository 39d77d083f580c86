"""Keeps loops rolled where unrolling would gain nothing."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator

from autoise.compiler import ir
from autoise.compiler.edits import Edits
from autoise.ir.loops import LoopNest
from autoise.passes.lost_work.regions import Region, Site, SourceProfile

# LLVM analyses each copy under the conditions of all before it, in worse than quadratic time.
_MAX_COPIES_OF_LOOPS = 48
_HIDE = 'call i1 asm sideeffect "", "=r,0"'
_NO_ACCESS = "nounwind memory(inaccessiblemem: readwrite)"
_ROLLED, _TOO_MANY_COPIES = "llvm.loop.unroll.disable", "autoise.loop.too_many_copies"


def loops_to_keep_rolled(source: SourceProfile) -> frozenset[Site]:
    """Those that would become many copies of an inner loop whose length depends on data."""
    rolled, loops_left = set(), dict[Region, float]()
    for region in source.regions.values():
        # As if all were unrolled and inlined that can be.
        inside = sum(loops_left[part] for part, _ in region.parts)
        copies = inside * (region.trips or 1)
        if region.trips and region.trips > 1 and copies > _MAX_COPIES_OF_LOOPS:
            rolled.add(region.site)
            copies = inside + 1
        loops_left[region] = copies + region.ends_by_data
    return frozenset(rolled)


def with_loops_marked(module: ir.Module, sites: Collection[Site]) -> ir.Module:
    """Only a recipe that would unroll them whole need keep them rolled, with `marks_enforced`."""
    return _with_hint(module, _latches(module, sites), _TOO_MANY_COPIES) if sites else module


def marks_enforced(text: str) -> str:
    return text.replace(f'!"{_TOO_MANY_COPIES}"', f'!"{_ROLLED}"')


def as_if_run_once(module: ir.Module, repeats: Collection[Site]) -> ir.Module:
    """So that the code which is measured does not depend on how often it is repeated.

    LLVM may not see their number. It would also inline otherwise at a call that it expects to be
    frequent, as in two nested loops.
    """
    if not repeats:
        return module
    module, edits = _with_hint(module, _latches(module, repeats), _ROLLED), Edits()
    numbers = itertools.count()
    weights = module.next_metadata_number
    for site in sorted(repeats):
        function = module.functions[site.function]
        nest = LoopNest(function)
        for test in nest.exit_tests(nest.loops[site.number]):
            if (condition := function.condition_of(test)) and "!prof" not in test.text:
                hidden = f"%again.{next(numbers)}"
                edits.before(test, [f"{hidden} = {_HIDE}(i1 {condition.name}) {_NO_ACCESS}"])
                again = test.text.replace(f"{condition.name},", f"{hidden},", 1)
                edits.replace(test, f"{again}, !prof !{weights}")
    even = f'!{weights} = !{{!"branch_weights", i32 1, i32 1}}\n'
    return ir.Module(edits.applied_to(module) + even)


def with_functions_rolled(module: ir.Module, functions: Iterable[ir.Function]) -> ir.Module:
    latches = (each for f in functions for each in f.instructions if "!llvm.loop " in each.text)
    return _with_hint(module, ([each] for each in latches), _ROLLED)


def _latches(module: ir.Module, sites: Collection[Site]) -> Iterator[list[ir.Instruction]]:
    for site in sorted(sites):
        loop = LoopNest(module.functions[site.function]).loops[site.number]
        yield [latch.instructions[-1] for latch in loop.latches]


def _with_hint(module: ir.Module, loops: Iterable[list[ir.Instruction]], hint: str) -> ir.Module:
    """Each loop is given as the branches that close it."""
    edits, records = Edits(), []
    for number, branches in zip(itertools.count(module.next_metadata_number), loops):
        records.append(f'!{number} = distinct !{{!{number}, !{{!"{hint}"}}}}\n')
        for branch in branches:
            plain = re.sub(r", !llvm\.loop !\d+", "", branch.text)
            edits.replace(branch, f"{plain}, !llvm.loop !{number}")
    return ir.Module(edits.applied_to(module) + "".join(records))
