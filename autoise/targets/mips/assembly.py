"""LLVM's MIPS assembly as blocks of instructions, with what each reads and writes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

_ABI_NAMES = {"zero": 0, "gp": 28, "sp": 29, "fp": 30, "ra": 31}
REGISTER_NUMBERS = {str(number): number for number in range(32)} | _ABI_NAMES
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
ACCESSES = LOADS + STORES
MERGING = ("movz", "movn", "lwl", "lwr")
"""These keep some or all of their destination."""
MULTIPLIES = ("mult", "multu", "madd", "maddu", "msub", "msubu")
DIVIDES = ("div", "divu")
_WRITING = {*_ARITHMETIC, *LOADS, *MERGING, "mul", "mfhi", "mflo"}
_KNOWN = {*_WRITING, *STORES, *MULTIPLIES, *DIVIDES, "mthi", "mtlo"}
_IMPLICIT_READS = {"mfhi": [HI], "mflo": [LO]} | {name: [HI, LO] for name in MULTIPLIES[2:]}
_IMPLICIT_WRITES = {name: [HI, LO] for name in (*MULTIPLIES, *DIVIDES, "mul")}
_IMPLICIT_WRITES |= {"mthi": [HI], "mtlo": [LO]}
CONDITIONAL = ("beq", "bne", "beqz", "bnez", "bgez", "bgtz", "blez", "bltz")
CALLS = ("jal", "jalr")
_TRANSFERS = (*CONDITIONAL, *CALLS, "j", "b", "jr")

_REGISTER = re.compile(r"(?<![\w.$])\$(\d+|zero|gp|sp|fp|ra)(?![\w.$])")
_SETTING = re.compile(r"\.set\s+(push|at|macro|reorder|pop)")
_INLINE_ASSEMBLY = re.compile(r"^\t#APP\n.*?^\t#NO_APP\n|^.*?\n", re.MULTILINE | re.DOTALL)


@dataclass(eq=False)
class MachineOp:
    """A machine instruction, or the words of a new one, with the registers that it uses."""

    mnemonic: str
    template: str
    """With `{r[0]}` for the first register read, `{w[0]}` for the first written, and so on."""
    reads: list[int]
    writes: list[int]
    source_line: str = ""
    """Its `.loc` directive."""

    @property
    def text(self) -> str:
        reads, writes = ([*map(_NAMES.get, numbers)] for numbers in (self.reads, self.writes))
        return self.template.format(r=reads, w=writes)

    @property
    def is_one_word(self) -> bool:
        return self.template.count("\n") == 1


@dataclass(eq=False)
class MachineBlock:
    """A basic block. What is not understood ends one, and stays as it is."""

    heading: list[str] = field(default_factory=list)
    """Labels and directives."""
    operations: list[MachineOp] = field(default_factory=list)
    debug_lines: list[tuple[int, str]] = field(default_factory=list)
    """Lines that only a debugger needs, each with the number of operations before it."""
    transfer: MachineOp | None = None
    """The branch, jump or call that ends it."""
    slot: MachineOp | None = None
    """What fills that one's delay slot."""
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
    """Registers as a bit set. Register zero carries nothing, so it is left out."""
    return sum({1 << register for register in registers if register})


def parse(code: str, referenced: set[str]) -> list[MachineBlock]:
    """The delay slots must be empty. Only the temporary labels in `referenced` mark a place."""
    blocks, source_line = [MachineBlock()], ""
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
        elif _is_debug_line(first, referenced):
            block.debug_lines.append((len(block.operations), line))
        elif not line.startswith("\t") or first.startswith("."):
            if block.operations or block.debug_lines:
                blocks.append(MachineBlock())
            blocks[-1].heading.append(line)
        elif first not in _TRANSFERS and (operation := _parsed(first, line, source_line)):
            block.operations.append(operation)
        else:
            has_slot = first.startswith(("b", "j")) and first != "break"
            slot = _through_next_instruction(lines) if has_slot else ""
            if slot.split() == ["nop"] and (transfer := _parsed(first, line, source_line)):
                block.transfer = transfer
                block.returns = first == "jr" and transfer.reads == [RA] and not may_compute_jumps
            else:
                block.opaque = source_line + line + slot
            blocks.append(MachineBlock())
    return blocks


def render(blocks: Iterable[MachineBlock]) -> str:
    lines, source_line = [], ""
    for block in blocks:
        for item in _contents(block):
            if isinstance(item, MachineOp) and item.source_line != source_line:
                source_line = item.source_line
                lines.append(source_line)
            lines.append(item.text if isinstance(item, MachineOp) else item)
        if block.opaque:
            lines.append(block.opaque)
            source_line = ""
    return "".join(lines)


def _contents(block: MachineBlock) -> list[str | MachineOp]:
    """Its lines and its operations, in the order of the text."""
    placed: list[tuple[int, str | MachineOp]] = [*block.debug_lines, *enumerate(block.operations)]
    items = [*block.heading, *(item for _, item in sorted(placed, key=lambda pair: pair[0]))]
    if transfer := block.transfer:
        items += [transfer, block.slot or MachineOp("nop", "\tnop\n", [], [], transfer.source_line)]
    return items


def _is_debug_line(first: str, referenced: set[str]) -> bool:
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


def _parsed(mnemonic: str, line: str, source_line: str) -> MachineOp | None:
    """None for what is not understood."""
    if mnemonic == "#APP":
        return _custom(line, source_line)
    if (mnemonic not in _KNOWN and mnemonic not in _TRANSFERS) or re.search('["{}]', line):
        return None
    operation = MachineOp(mnemonic, "", [], [], source_line)
    _append(line, operation, writes_first=mnemonic in _WRITING)
    implicit = operation.writes if mnemonic in MERGING else _IMPLICIT_READS.get(mnemonic, [])
    operation.reads += implicit
    operation.writes += [RA] if mnemonic in CALLS else _IMPLICIT_WRITES.get(mnemonic, [])
    return operation


def _custom(inline_assembly: str, source_line: str) -> MachineOp | None:
    lines = [line.strip() for line in inline_assembly.splitlines()[1:-1]]
    words = [line for line in lines if line and not _SETTING.fullmatch(line)]
    if not words or not all(re.fullmatch(r"udi \d+(, \$\w+){3}", word) for word in words):
        return None
    operation = MachineOp("udi", "", [], [], source_line)
    for word in words:
        _append(f"\t{word}\n", operation, writes_first=True)
    operation.reads.append(STATE)
    operation.writes.append(STATE)
    return operation


def _append(line: str, operation: MachineOp, writes_first: bool) -> None:
    """Adds a line to `operation`, with a field in place of each register."""
    template, *rest = _REGISTER.split(line)
    for index, (name, after) in enumerate(zip(rest[::2], rest[1::2], strict=True)):
        is_written = writes_first and index == 0
        registers = operation.writes if is_written else operation.reads
        template += f"{{{'w' if is_written else 'r'}[{len(registers)}]}}{after}"
        registers.append(REGISTER_NUMBERS[name])
    operation.template += template
