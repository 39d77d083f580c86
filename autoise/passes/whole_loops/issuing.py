"""The ways to make an instruction of a loop, and the code that sets one up and issues it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from autoise import ir
from autoise.ir import build
from autoise.model.instruction import Instruction
from autoise.passes.whole_loops.conversion import Converted, converted, targets_of
from autoise.passes.whole_loops.detours import Detour, label_beside, with_detours
from autoise.passes.whole_loops.inner_loops import InnerLoop, inner_loop
from autoise.passes.whole_loops.overlap import separation
from autoise.passes.whole_loops.predication import LoopContext, held_tables
from autoise.passes.whole_loops.reuse import Reusing, with_reuse
from autoise.passes.whole_loops.sums import AtLeast
from autoise.passes.whole_loops.unrolled import LANE_COUNTS, unrolled
from autoise.targets.context import move_names

Variables = Mapping[str, ir.Variable]
# With more, narrow values are also tried in shared ones, which takes the program some time.
_FEW_REGISTERS = 10


class Way(NamedTuple):
    """The choices in making an instruction of one loop."""

    reuses: bool = False
    holds_tables: bool = False
    lanes: int = 0
    """If it is not 0, narrow loads become loads of words, with so many iterations at once."""
    operands: int = 2
    """The most invariants that ride in general registers."""
    packs: bool = False
    """Whether narrow values share registers."""


class LoopSite(NamedTuple):
    """A loop, by its function and its header, and the instruction that is to take its place."""

    function: str
    label: str
    way: Way
    instruction: Instruction


def conversions(
    loop: InnerLoop, variables: Variables, operands: int
) -> Iterator[tuple[Way, Converted]]:
    for own, tests in filter(None, [Reusing(loop), with_reuse(loop, variables)]):
        for holds_tables in (False, True) if held_tables(own, variables) else (False,):
            way, fewest = Way(own is not loop, holds_tables, operands=operands), math.inf
            for lanes in (0, *LANE_COUNTS):
                found = list(_packings(own, way._replace(lanes=lanes), variables))
                # More lanes take more logic, so they must take fewer accesses for each.
                if found and (each := len(found[0][1].body.footprints) / max(lanes, 1)) < fewest:
                    fewest = each
                    yield from ((used, replace(made, earlier_tests=tests)) for used, made in found)


def _packings(loop: InnerLoop, way: Way, variables: Variables) -> Iterator[tuple[Way, Converted]]:
    if plain := _converted(loop, way, variables):
        yield way, plain
    count = len(plain.body.registers) if plain else math.inf
    if count > _FEW_REGISTERS:
        packed = _converted(loop, way := way._replace(packs=True), variables)
        if packed and len(packed.body.registers) < count:
            yield way, packed


def separable_pairs(made: Converted, reach: int) -> dict[tuple[int, int], list[AtLeast]]:
    """Each pair of accesses that could be promised disjoint, with the tests that this takes."""
    numbered, distances = list(enumerate(made.body.footprints)), range(1, reach + 1)
    pairs = {
        (first, second): separation(earlier, later, distances)
        for (first, earlier), (second, later) in product(numbered, repeat=2)
        if first != second and (earlier.stores or later.stores)
    }
    return {pair: tests for pair, tests in pairs.items() if tests is not None}


def tests_for(made: Converted, instruction: Instruction) -> list[AtLeast] | None:
    """All that must pass before the instruction may do the loop; or None if it never may."""
    own, repetition = made.body.instruction, instruction.repetition
    fields = ("datapath", "state_reads", "state_writes", "accesses")
    if not repetition or any(getattr(own, key) != getattr(instruction, key) for key in fields):
        return None
    prints, tests = made.body.footprints, list(made.tests)
    for first, second in repetition.disjoint:
        needed = separation(prints[first], prints[second], range(1, repetition.reach + 1))
        if needed is None:
            return None
        tests += needed
    return tests


def with_loops_reusing(module: ir.Module, sites: Sequence[LoopSite]) -> ir.Module:
    """What these sites get that needs no new hardware."""
    return module.changed(
        _prepared(module, name, sites)[0] for name in dict.fromkeys(s.function for s in sites)
    )


def with_loops_issued(module: ir.Module, sites: Sequence[LoopSite]) -> ir.Module:
    detours = defaultdict(list)
    for site, made in conversions_at(module, sites):
        detours[made.loop.function].append(_detour(made, site.instruction))
    return module.changed(map(with_detours, detours, detours.values()))


def conversions_at(
    module: ir.Module, sites: Sequence[LoopSite]
) -> Iterator[tuple[LoopSite, Converted]]:
    """Those of one function share it, as it is with all that they get in software."""
    for name in dict.fromkeys(site.function for site in sites):
        function, labels = _prepared(module, name, sites)
        for site, label in labels.items():
            made = _converted(inner_loop(function, label), site.way, module.variables)
            assert made, "the site is one of its conversions"
            yield site, made


def _prepared(
    module: ir.Module, name: str, sites: Sequence[LoopSite]
) -> tuple[ir.Function, dict[LoopSite, str]]:
    function = module.functions[name]
    labels = {site: site.label for site in sites if site.function == name}
    for site in (site for site in labels if site.way.reuses):
        made = with_reuse(inner_loop(function, site.label), module.variables)
        assert made, "the site is one of its conversions"
        function, labels[site] = made.loop.function, made.loop.header.label
    return function, labels


def _converted(loop: InnerLoop, way: Way, variables: Variables) -> Converted | None:
    around = LoopContext(loop, variables, way.holds_tables, way.packs)
    return (
        unrolled(around, way.lanes, way.operands) if way.lanes else converted(around, way.operands)
    )


def _detour(made: Converted, instruction: Instruction) -> Detour:
    loop, registers, tests = made.loop, made.body.registers, tests_for(made, instruction)
    assert tests is not None, "the instruction is one of its schedules"
    start, again, end = (label_beside(loop, role) for role in ("setting", "issuing", "leaving"))
    moves_in = [
        build.custom(move_names(register).restore, [slot.start], [], is_pinned=True)[0]
        for slot, register in registers.items()
        if register in instruction.state_reads and slot.start is not None
    ]
    operands = [build.op("or", slot.start or 0, 0) for slot in made.body.operands]
    touches = {"loads": bool(instruction.loads), "stores": bool(instruction.stores)}
    issue, _ = build.custom(instruction.name, operands, [32], is_pinned=True, **touches)
    closing = build.branch(build.op("ne", issue, 0), again, end)
    closing.loop, closing.unrolling = again, "never"
    words = {
        slot: build.custom(move_names(registers[slot]).save, [], [slot.width], is_pinned=True)[0]
        for slot in made.moved_out
    }
    values = {phi: result(words) for phi, result in made.results.items()}
    computed = [value for value in values.values() if isinstance(value, ir.Node)]
    targets = targets_of(loop)
    leaving = build.jump(targets[0])
    if made.way_out:
        cases = [words[made.way_out], *range(1, len(targets))]
        leaving = ir.Branch(ir.VOID, [*cases], "switch", labels=tuple(targets))
    fresh = dict.fromkeys([*words.values(), *(v for v in computed if v.block is ir.NOWHERE)])
    blocks = [
        ir.Block(start, [*operands, *moves_in, build.jump(again)]),
        ir.Block(again, [issue, closing]),
        ir.Block(end, [*fresh, leaving]),
    ]
    for node in (node for block in blocks for node in block.nodes):
        node.location = loop.latch.terminator.location
    return Detour(loop, tests, blocks, {phi: [(value, end)] for phi, value in values.items()})
