"""LLVM's MIPS assembly as blocks of instructions, with what each reads and writes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

REGISTER_NUMBERS = {str(number): number for number in range(32)} | {
    "zero": 0,
    "gp": 28,
    "sp": 29,
    "fp": 30,
    "ra": 31,
}
_NAMES = {number: f"${name}" for name, number in REGISTER_NUMBERS.items()}
SP, RA, HI, LO = 29, 31, 32, 33
STATE = 34
"""Every new instruction reads and writes this, since some keep state."""

_ARITHMETIC = (
    *("addu", "subu", "negu", "and", "or", "xor", "nor", "not", "slt", "sltu", "clz", "clo"),
    *("addiu", "andi", "ori", "xori", "slti", "sltiu", "lui", "move"),
    *("sll", "srl", "sra", "sllv", "srlv", "srav"),
)
LOADS = ("lb", "lbu", "lh", "lhu", "lw", "lwl", "lwr")
STORES = ("sb", "sh", "sw", "swl", "swr")
MERGING = ("movz", "movn", "lwl", "lwr")
"""These keep some or all of their destination."""
MULTIPLIES = ("mult", "multu", "madd", "maddu", "msub", "msubu")
DIVIDES = ("div", "divu")
_WRITING = {*_ARITHMETIC, *LOADS, *MERGING, "mul", "mfhi", "mflo"}
_KNOWN = {*_WRITING, *STORES, *MULTIPLIES, *DIVIDES, "mthi", "mtlo"}
_UNNAMED_READS = {"mfhi": [HI], "mflo": [LO]} | {name: [HI, LO] for name in MULTIPLIES[2:]}
_UNNAMED_WRITES = {"mthi": [HI], "mtlo": [LO]} | {
    name: [HI, LO] for name in (*MULTIPLIES, *DIVIDES, "mul")
}
CONDITIONAL = ("beq", "bne", "beqz", "bnez", "bgez", "bgtz", "blez", "bltz")
CALLS = ("jal", "jalr")
_TRANSFERS = (*CONDITIONAL, *CALLS, "j", "b", "jr")

_REGISTER = re.compile(r"(?<![\w.$])\$(\d+|zero|gp|sp|fp|ra)(?![\w.$])")
_INLINE_ASSEMBLY = re.compile(r"^\t#APP\n.*?^\t#NO_APP\n|^.*?\n", re.MULTILINE | re.DOTALL)


@dataclass(eq=False)
class Operation:
    mnemonic: str
    template: str
    """With `{r[0]}` for the first register read, `{w[0]}` for the first written, and so on."""
    reads: list[int]
    writes: list[int]
    source_line: str = ""
    """Its `.loc` directive."""

    @property
    def text(self) -> str:
        reads, writes = ([_NAMES.get(it) for it in each] for each in (self.reads, self.writes))
        return self.template.format(r=reads, w=writes)

    @property
    def is_one_word(self) -> bool:
        return self.template.count("\n") == 1


@dataclass(eq=False)
class Block:
    """Control enters at the top alone. What is not understood ends a block, and stays as it is."""

    heading: list[str] = field(default_factory=list)
    """Labels and directives."""
    operations: list[Operation] = field(default_factory=list)
    notes: list[tuple[int, str]] = field(default_factory=list)
    """Lines that only a debugger needs, each with the number of operations before it."""
    transfer: Operation | None = None
    slot: Operation | None = None
    returns: bool = False
    opaque: str = ""

    @property
    def labels(self) -> list[str]:
        return [found[1] for line in self.heading if (found := re.match(r"([^\s:]+):", line))]

    @property
    def target(self) -> str | None:
        """The label that a direct branch or jump goes to."""
        if self.transfer and self.transfer.mnemonic in (*CONDITIONAL, "j", "b"):
            return self.transfer.template.partition("#")[0].split()[-1]
        return None


def bits(registers: Iterable[int]) -> int:
    """A set of registers. Register zero carries nothing, so it is left out."""
    found = 0
    for register in registers:
        found |= 1 << register
    return found & ~1


def parse(code: str, referenced: set[str]) -> list[Block]:
    """The delay slots must be empty. Only the temporary labels in `referenced` mark a place."""
    blocks, source_line = [Block()], ""
    # Such a jump may go through $ra too.
    may_compute_jumps = "$JTI" in code or "Block address taken" in code
    lines = iter(_INLINE_ASSEMBLY.findall(code))
    for line in lines:
        block, first = blocks[-1], (line.split() or ["#"])[0]
        if first == ".loc":
            source_line = re.sub(r" (prologue_end|epilogue_begin|is_stmt \d)|\s*#.*", "", line)
        elif first == ".file":
            # A delay slot may take an instruction, and its `.loc`, from further down.
            blocks[0].heading.append(line)
        elif _is_note(first, referenced):
            block.notes.append((len(block.operations), line))
        elif not line.startswith("\t") or first.startswith("."):
            if block.operations or block.notes:
                blocks.append(Block())
            blocks[-1].heading.append(line)
        elif operation := _custom(line) if first == "#APP" else _standard(first, line):
            operation.source_line = source_line
            if first not in _TRANSFERS:
                block.operations.append(operation)
                continue
            slot = _through_next_instruction(lines)
            if slot.split() == ["nop"]:
                block.transfer = operation
                block.returns = first == "jr" and operation.reads == [RA] and not may_compute_jumps
            else:
                block.opaque = source_line + line + slot
            blocks.append(Block())
        else:
            has_slot = first.startswith(("b", "j")) and first != "break"
            block.opaque = (
                source_line + line + (_through_next_instruction(lines) if has_slot else "")
            )
            blocks.append(Block())
    return blocks


def render(blocks: Iterable[Block]) -> str:
    lines: list[str] = []
    source_line = ""

    def add(operation: Operation) -> None:
        nonlocal source_line
        if operation.source_line != source_line:
            source_line = operation.source_line
            lines.append(source_line)
        lines.append(operation.text)

    for block in blocks:
        lines += block.heading
        notes = block.notes[::-1]
        for index, operation in enumerate(block.operations):
            while notes and notes[-1][0] <= index:
                lines.append(notes.pop()[1])
            add(operation)
        lines += [note for _, note in reversed(notes)]
        if block.transfer:
            add(block.transfer)
            add(block.slot or Operation("nop", "\tnop\n", [], [], source_line))
        if block.opaque:
            lines.append(block.opaque)
            source_line = ""
    return "".join(lines)


def _is_note(first: str, referenced: set[str]) -> bool:
    if first.startswith("$tmp") and first.endswith(":"):
        return first[:-1] not in referenced
    return first.startswith(("#", ".cfi_def", ".cfi_offset")) and first != "#APP"


def _through_next_instruction(lines: Iterator[str]) -> str:
    text = ""
    for line in lines:
        text += line
        if re.match(r"\t[a-z]", line):
            break
    return text


def _standard(mnemonic: str, line: str) -> Operation | None:
    if (mnemonic not in _KNOWN and mnemonic not in _TRANSFERS) or re.search('["{}]', line):
        return None
    operation = Operation(mnemonic, "", [], [])
    operation.template = _with_fields(line, operation, writes_first=mnemonic in _WRITING)
    operation.reads += operation.writes if mnemonic in MERGING else _UNNAMED_READS.get(mnemonic, [])
    operation.writes += [RA] if mnemonic in CALLS else _UNNAMED_WRITES.get(mnemonic, [])
    return operation


def _custom(inline_assembly: str) -> Operation | None:
    lines = [line.strip() for line in inline_assembly.splitlines()[1:-1]]
    words = [
        line
        for line in lines
        if line and not re.match(r"\.set\s+(push|at|macro|reorder|pop)$", line)
    ]
    if not words or not all(re.fullmatch(r"udi \d+(, \$\w+){3}", word) for word in words):
        return None
    operation = Operation("udi", "", [], [])
    operation.template = "".join(
        _with_fields(f"\t{word}\n", operation, writes_first=True) for word in words
    )
    operation.reads.append(STATE)
    operation.writes.append(STATE)
    return operation


def _with_fields(line: str, operation: Operation, writes_first: bool) -> str:
    """Moves the line's registers into `operation`."""
    template, *rest = _REGISTER.split(line)
    for index, (name, after) in enumerate(zip(rest[::2], rest[1::2], strict=True)):
        is_written = writes_first and index == 0
        registers = operation.writes if is_written else operation.reads
        template += f"{{{'w' if is_written else 'r'}[{len(registers)}]}}{after}"
        registers.append(REGISTER_NUMBERS[name])
    return template
