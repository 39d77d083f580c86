"""Empty `asm` statements that hide a region's inputs from the optimiser, and use its results."""

import itertools
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from autoise.compiler import ir
from autoise.compiler.edits import Edits
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.lost_work.regions import Hidden, Site, own_calls

_IN_REGISTERS = ("i1", "i8", "i16", "i32", "i64", "float", "double", "ptr")
_CLOBBER = 'call void asm sideeffect "", "~{memory}"() nounwind'
_CONSTANT_EXPRESSION_OR_GLOBAL = re.compile(rf"\b{ir.CONSTANT_EXPRESSION}|@{ir.NAME}")
_CONSTANT_ARGUMENT = re.compile(
    r"(?<=[( ])(i8|i16|i32|i64|float|double) (?:\w+ )*(-?\d[\w.+-]*)(?=[,)])"
)
_INCOMING = re.compile(rf"\[ (%{ir.NAME}|[\w.+-]+), %({ir.NAME}) \]")


class Barrier(NamedTuple):
    """What is hidden of one region. Any barrier also uses what the region computes."""

    site: Site
    hides: Hidden


def with_barriers(module: ir.Module, barriers: Collection[Barrier]) -> ir.Module:
    """For unoptimised IR. A barrier changes no result."""
    for number, hides in enumerate(("numbers", "memory", "iterations")):
        if chosen := sorted(each.site for each in barriers if each.hides == hides):
            module = module.in_ssa_form()
            writer = _Writer(module, f"%opaque{number}.")
            for site in chosen:
                writer.add(site, hides)
            module = ir.Module(writer.edits.applied_to(module))
    return module


class _Writer:
    def __init__(self, module: ir.Module, prefix: str) -> None:
        self._module, self.edits = module, Edits()
        self._names = (f"{prefix}{number}" for number in itertools.count())

    def add(self, site: Site, hides: str) -> None:
        self._function = function = self._module.functions[site.function]
        self._types = self._module.value_types(function)
        self._nest = nest = LoopNest(function)
        self._table_reads = self._find_table_reads()
        if site.kind == "call":
            self._around_call([*own_calls(self._module, function)][site.number], hides)
        elif site.kind == "body":
            self._around_body()
        elif hides == "iterations":
            self._between_iterations(nest.loops[site.number])
        else:
            self._around_loop(nest.loops[site.number], hides)

    def _between_iterations(self, loop: Loop) -> None:
        """Pointers stay as they are, and constants too, so the iteration is optimised as before."""
        inside = [each for each in self._inside(loop.blocks) if each.opcode != "phi"]
        temporary = {use for each in inside if "llvm.lifetime" in each.body for use in each.uses}
        data = [each for each in inside if each not in self._nest.bookkeeping]
        lines = [_CLOBBER]
        for value, type_ in self._live_in(inside, loop.blocks).items():
            if type_ == "ptr" and value not in temporary:
                touch = f'asm sideeffect "", "r,~{{memory}}"(ptr captures(none) {value})'
                lines.append(f"call void {touch} nounwind")
        for value, type_ in self._live_in(data, loop.blocks).items():
            if type_ != "ptr":
                hidden, name = self._hidden(type_, value, lines), next(self._names)
                lines.append(f"{name}.c = call i1 @llvm.is.constant({type_} {value})")
                lines.append(f"{name} = select i1 {name}.c, {type_} {value}, {type_} {hidden}")
                self.edits.rename(data, value, name)
        self.edits.at_start(loop.header, lines)
        for latch in loop.latches:
            self.edits.at_end(latch, self._used(self._results(loop, latch)))

    def _around_loop(self, loop: Loop, hides: str) -> None:
        nest, lines = self._nest, list[str]()
        inside = [each for each in self._inside(loop.blocks) if each not in loop.phis]
        data = [each for each in inside if each not in nest.bookkeeping]
        if hides == "memory":
            self._hide_memory([*inside, *loop.phis], loop.blocks, lines)
        else:
            for value, type_ in self._live_in(data, loop.blocks).items():
                if type_ != "ptr":
                    self.edits.rename(data, value, self._hidden(type_, value, lines))
            for phi in {*loop.phis} - {*nest.counters(loop)}:
                self._hide_seed(phi, loop)
        self.edits.at_end(nest.dominator[loop.header], lines)
        flow = self._function.control_flow
        exits = {to for block in loop.blocks for to in flow[block]} - loop.blocks
        for block in sorted(exits, key=lambda each: each.label):
            if nest.dominates(loop.header, block):
                self.edits.at_start(block, [*self._used(self._results(loop, block)), _CLOBBER])

    def _around_call(self, call: ir.Instruction, hides: str) -> None:
        lines: list[str] = []
        if hides == "memory":
            self._hide_memory([call], (), lines)
        # An operand of inline assembly may have to stay a constant.
        elif not call.callee or " asm " not in self._module.functions[call.callee].body:
            for value, type_ in self._live_in([call], ()).items():
                self.edits.rename([call], value, self._hidden(type_, value, lines))
            self.edits.substitute(
                call, _CONSTANT_ARGUMENT, lambda arg: self._in_place_of(arg, arg[1], arg[2], lines)
            )
        self.edits.before(call, lines)
        if not call.text.startswith("musttail") and "= musttail" not in call.text:
            self.edits.after(call, [*self._used([call]), _CLOBBER])

    def _around_body(self) -> None:
        """For the straight-line code outside a function's loops."""
        for block in self._nest.blocks_of(None):
            for each in block.instructions:
                lines: list[str] = []
                if each.opcode == "load" and each not in self._table_reads:
                    self._hide_memory([each], (), lines)
                    self.edits.before(each, lines)
                elif each.opcode == "store":
                    stored = self._function.operands_of(each)[:1]
                    self.edits.before(each, self._used(stored))
                elif each.name and each.name not in self._function.users and each.opcode != "phi":
                    self.edits.at_end(block, self._used([each]))

    def _hide_memory(
        self, users: list[ir.Instruction], blocks: Collection[ir.Block], lines: list[str]
    ) -> None:
        """Gives `users` opaque copies of the pointers from outside, except those to tables."""
        users = [
            each
            for each in users
            if each not in self._table_reads and "llvm.lifetime" not in each.body
        ]
        local = {
            use
            for each in self._inside(blocks)
            if "llvm.lifetime" in each.body
            for use in each.uses
        }
        for value, type_ in self._live_in(users, blocks).items():
            if type_ == "ptr" and value not in local and self._is_defined_before(value, blocks):
                self.edits.rename(users, value, self._hidden("ptr", value, lines))
        copies: dict[str, str] = {}

        def hidden_global(use: re.Match[str]) -> str:
            name = re.search(rf"@({ir.NAME})", use[0])
            is_pointer = use[0].startswith(("@", "getelementptr"))
            if not is_pointer or not name or name[1] not in self._module.globals:
                return use[0]
            if use[0] not in copies:
                copies[use[0]] = self._hidden("ptr", use[0], lines)
            return copies[use[0]]

        for each in users:
            if " asm " not in each.body and "@llvm.threadlocal" not in each.body:
                self.edits.substitute(each, _CONSTANT_EXPRESSION_OR_GLOBAL, hidden_global)

    def _is_defined_before(self, value: str, blocks: Collection[ir.Block]) -> bool:
        """A header's phi may read a value from just one of the ways into the loop."""
        definition = self._function.definitions.get(value)
        home = definition and self._function.block_of[definition]
        return not home or all(self._nest.dominates(home, block) for block in blocks)

    def _find_table_reads(self) -> set[ir.Instruction]:
        """Indexing by data. That folds only if the data does, so the table can stay known."""
        operands_of, data = self._function.operands_of, self._nest.data
        indexings = (each for each in self._function.instructions if each.opcode == "getelementptr")
        by_data = [
            each
            for each in indexings
            if any(
                self._types[index.name] != "ptr" and index in data for index in operands_of(each)
            )
        ]
        loads = self._nest.depending_on(by_data, passes=lambda user: user.opcode == "load")
        users = self._function.users
        return {
            each
            for each in loads
            if each.opcode == "load"
            or all(user.opcode == "load" for user in users.get(each.name or "", ()))
        }

    def _hide_seed(self, phi: ir.Instruction, loop: Loop) -> None:
        type_, blocks = self._types[phi.name], {b.label: b for b in self._function.blocks}
        copies: dict[str, str] = {}

        def hidden(incoming: re.Match[str]) -> str:
            value, block = incoming[1], blocks[incoming[2]]
            if block in loop.blocks or type_ not in _IN_REGISTERS or value in ("undef", "poison"):
                return incoming[0]
            if block.label not in copies:
                lines: list[str] = []
                copies[block.label] = self._hidden(type_, value, lines)
                self.edits.at_end(block, lines)
            return f"[ {copies[block.label]}, %{block.label} ]"

        self.edits.substitute(phi, _INCOMING, hidden)

    def _results(self, loop: Loop, at: ir.Block) -> list[ir.Instruction]:
        """The loop's values that nothing in the same iteration uses up, and that `at` can see."""
        function, nest, carried = self._function, self._nest, set(loop.phis)

        def is_result(value: ir.Instruction) -> bool:
            users = function.users.get(value.name or "", ())
            leaves = (u in carried or function.block_of[u] not in loop.blocks for u in users)
            return not users or any(leaves) or (value in carried and at not in loop.blocks)

        return [
            each
            for each in self._inside(loop.blocks)
            if each not in nest.bookkeeping
            and nest.dominates(function.block_of[each], at)
            and is_result(each)
        ]

    def _inside(self, blocks: Collection[ir.Block]) -> list[ir.Instruction]:
        ordered = filter(blocks.__contains__, self._function.blocks) if blocks else ()
        return [each for block in ordered for each in block.instructions]

    def _live_in(
        self, users: Iterable[ir.Instruction], blocks: Collection[ir.Block]
    ) -> dict[str, str]:
        """The values that `users` read from outside `blocks`, with their types."""
        local = {each.name for each in self._inside(blocks)}
        read = (use for each in users for use in each.uses if use not in local)
        return {use: self._types[use] for use in read if self._types.get(use) in _IN_REGISTERS}

    def _in_place_of(self, match: re.Match[str], type_: str, value: str, lines: list[str]) -> str:
        return match[0].removesuffix(value) + self._hidden(type_, value, lines)

    def _hidden(self, type_: str, value: str, lines: list[str]) -> str:
        """A copy of the value of which the optimiser knows nothing, nor of what it points at."""
        name, memory = next(self._names), ",~{memory}" * (type_ == "ptr")
        effects = "nounwind" + " memory(inaccessiblemem: readwrite)" * (type_ != "ptr")
        lines.append(
            f'{name} = call {type_} asm sideeffect "", "=r,0{memory}"({type_} {value}) {effects}'
        )
        return name

    def _used(self, values: Iterable[ir.Instruction]) -> list[str]:
        return [
            f'call void asm sideeffect "", "r"({self._types[each.name]} {each.name}) nounwind '
            "memory(inaccessiblemem: readwrite)"
            for each in values
            if self._types.get(each.name) in _IN_REGISTERS
        ]
