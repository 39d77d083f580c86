"""Where in the source an IR instruction comes from, as far as its debug location tells.

All that a macro expands to has one line and column, and a location does not say whether the source
branched there. So before optimisation each location gets a discriminator that adds both facts.
"""

import itertools
import re
from collections import Counter
from typing import NamedTuple

from autoise.compiler import ir
from autoise.compiler.edits import Edits

ARITHMETIC = frozenset(
    {
        *("add", "sub", "mul", "udiv", "sdiv", "urem", "srem"),
        *("and", "or", "xor", "shl", "lshr", "ashr", "icmp", "select"),
        *("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp"),
    }
)
_TOLD_APART = ARITHMETIC | {"call", "load", "br", "switch"}
_DECISIONS = ("br", "switch", "select")
_LOCATION = re.compile(r"line: (\d+)(?:, column: (\d+))?, scope: !(\d+)(.*)\)")


class Origin(NamedTuple):
    """One operation of the source. Its copies, after inlining and unrolling, all have it."""

    file: str
    line: int
    column: int
    discriminator: int

    @property
    def is_decision(self) -> bool:
        """Whether the source has an `if`, a `?:` or a loop's test here."""
        return bool(self.discriminator & 1)


def origin_of(module: ir.Module, location: str | None) -> Origin | None:
    """None where the optimiser has dropped the location, or merged several."""
    fields = _LOCATION.search(module.metadata.get(location or "", ""))
    if not fields or (fields[1] == "0" and not fields[2]):
        return None
    scope = module.metadata[fields[3]]
    file = re.search(r'filename: "([^"]*)"', module.follow(scope, "file"))
    discriminator = re.search(r"discriminator: (\d+)", scope)
    return Origin(
        file[1] if file else "",
        int(fields[1]),
        int(fields[2] or 0),
        int(discriminator[1]) if discriminator else 0,
    )


def executions_by_origin(module: ir.Module, counts: Counter[ir.Block]) -> Counter[Origin | None]:
    """Of arithmetic, calls, loads and branches."""
    by_location = Counter[str | None]()
    for block, count in counts.items():
        for each in block.instructions:
            if each.opcode in _TOLD_APART and " asm " not in each.body:
                by_location[each.location] += count
    by_origin = Counter[Origin | None]()
    for location, count in by_location.items():
        by_origin[origin_of(module, location)] += count
    return by_origin


def with_origins(module: ir.Module) -> ir.Module:
    """For unoptimised IR. The order of operations at one place is the same under any flags."""
    module = _with_locations(module)
    numbers = itertools.count(module.next_metadata_number)
    records: list[str] = []

    def relocated(instruction: ir.Instruction, discriminator: int) -> str:
        fields = _LOCATION.search(module.metadata.get(instruction.location or "", ""))
        file = fields and re.search(r"file: !\d+", module.metadata[fields[3]])
        if not fields or not file or not discriminator:
            return instruction.text
        scope, location = next(numbers), next(numbers)
        records.append(
            f"!{scope} = !DILexicalBlockFile(scope: !{fields[3]}, {file[0]}, "
            f"discriminator: {discriminator})\n"
            f"!{location} = !DILocation(line: {fields[1]}, column: {fields[2] or 0}, "
            f"scope: !{scope}{fields[4]})\n"
        )
        return re.sub(rf"!dbg !{instruction.location}\b", f"!dbg !{location}", instruction.text)

    edits = Edits()
    for function in module.functions.values():
        decisions, seen = _decisions(function), Counter[str | None]()
        for each in function.instructions:
            rank = 0
            if each.opcode in _TOLD_APART:
                rank = seen[each.location]
                seen[each.location] += 1
            edits.replace(each, relocated(each, 2 * rank + (each in decisions)))
    return ir.Module(edits.applied_to(module) + "".join(records))


def _with_locations(module: ir.Module) -> ir.Module:
    """IR from a user may have none. Line 0 is no line, and a column tells it from a lost one."""
    bare = [each for each in module.functions.values() if not each.has_locations]
    if not bare:
        return module
    unit = module.next_metadata_number
    records = [
        f"!llvm.dbg.cu = !{{!{unit}}}",
        f"!{unit} = distinct !DICompileUnit(language: DW_LANG_C11, "
        f'file: !DIFile(filename: "-", directory: ""), emissionKind: LineTablesOnly)',
    ]
    if '!"Debug Info Version"' not in module.text:
        records += [f"!llvm.module.flags = !{{!{unit + 1}}}"]
        records += [f'!{unit + 1} = !{{i32 2, !"Debug Info Version", i32 3}}']
    edits, headers = Edits(), {}
    for file, function in zip(itertools.count(unit + 2, 3), bare):
        scope, location = file + 1, file + 2
        records += [
            f'!{file} = !DIFile(filename: "{file - unit}", directory: "")',
            f"!{scope} = distinct !DISubprogram(file: !{file}, spFlags: DISPFlagDefinition, "
            f"type: !DISubroutineType(types: !{{}}), unit: !{unit})",
            f"!{location} = !DILocation(line: 0, column: 1, scope: !{scope})",
        ]
        headers[function.header] = f"{function.header} !dbg !{scope}"
        for each in function.instructions:
            edits.replace(each, f"{each.text}, !dbg !{location}")
    text = re.sub(
        r"(?m)^define .*(?= \{$)", lambda at: headers.get(at[0], at[0]), edits.applied_to(module)
    )
    return ir.Module("\n".join([text, *records, ""]))


def _decisions(function: ir.Function) -> set[ir.Instruction]:
    """Branches and selects, their conditions, and the phis that join their arms."""
    found = {each for each in function.instructions if each.opcode == "phi"}
    for each in function.instructions:
        if each.opcode in _DECISIONS:
            found.add(each)
            found.update(filter(None, [function.condition_of(each)]))
    return found
