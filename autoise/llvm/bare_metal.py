"""The signs that code is written for a board, and not for an operating system."""

import re
from functools import cache

import networkx as nx

from autoise import ir
from autoise.llvm.references import References, statements_in

_FIXED_ADDRESS = re.compile(r"inttoptr \(i32 (-?\d+) to")
_LARGE_NUMBER = re.compile(r" (-?\d{5,})\b")
_PRIVILEGED = re.compile(
    r"\b(csr\w+|rd(cycle|time|instret)h?|wfi|[ms]ret|ecall|ebreak|m[ft]c0|[de]i|eret|wait|cache)\b"
)
_ENDS_THE_PROGRAM = {"exit", "_exit", "_Exit", "quick_exit"}
# Below this, an address is a null pointer and the offset of a field.
_LOWEST_DEVICE = 0x100
_LARGEST_DEVICE = 4 << 20


def has_start_up(references: References) -> bool:
    """Whether it has its own entry point, or an interrupt handler."""
    module = references.module
    has_handler = re.search(r'^attributes .*"interrupt"=', module.spelling, re.MULTILINE)
    return bool(has_handler) or "_start" in {*module.functions, *references.labels}


def has_devices(references: References) -> bool:
    texts = (references.texts[name] for name in references.module.functions)
    lines = (line for text in texts for line in text.splitlines() if " volatile " in line)
    addresses = (int(found) % 2**32 for line in lines for found in _FIXED_ADDRESS.findall(line))
    return any(address >= _LOWEST_DEVICE for address in addresses)


def names_address(references: References, address: int) -> bool:
    """Whether it spells out this address, or the base of a device that may hold it."""
    text = "".join(references.texts.values())
    numbers = [*_FIXED_ADDRESS.findall(text), *_LARGE_NUMBER.findall(text)]
    bases = (base for number in set(numbers) if (base := int(number) % 2**32) >= _LOWEST_DEVICE)
    return any(0 <= address - base < min(base // 4, _LARGEST_DEVICE) for base in bases)


def needs_a_board(function: ir.Function, references: References) -> bool:
    """Whether it uses a device or a control register, or waits for one."""
    text = references.texts[function.name]
    if _FIXED_ADDRESS.search(text) or any(map(_PRIVILEGED.search, statements_in(text))):
        return True
    if " volatile " not in text:
        return False
    accesses = (node for node in function.nodes if isinstance(node, ir.MemoryAccess))
    return bool(waiting_lines(function)) or any(
        access.is_volatile and not _is_in_a_variable(access.pointer) for access in accesses
    )


def _is_in_a_variable(pointer: ir.Operand) -> bool:
    while isinstance(pointer, ir.Address):
        pointer = pointer.args[0]
    return isinstance(pointer, ir.GlobalAddress | ir.Alloca)


def waiting_lines(function: ir.Function) -> set[ir.SourceLine]:
    """Those of each loop that does nothing but read something volatile."""
    busy = (ir.Store, ir.Call)
    idle = [b for b in function.blocks if not any(isinstance(n, busy) for n in b.nodes)]
    graph, lines = function.control_flow.subgraph(idle), set[ir.SourceLine]()
    for loop in nx.strongly_connected_components(graph):
        nodes = [node for block in loop for node in block.nodes]
        polls = any(isinstance(node, ir.Load) and node.is_volatile for node in nodes)
        counts = any(isinstance(node, ir.Phi) for node in nodes)
        if polls and not counts and graph.subgraph(loop).number_of_edges():
            lines.update(filter(None, (node.source_line for node in nodes)))
    return lines


def never_ends(references: References) -> bool:
    """Whether no path leads out of `main`, whatever its conditions are."""
    functions, entered = references.module.functions, set[str]()

    @cache
    def may_return(name: str | None) -> bool:
        if name not in functions or name in entered:
            return True
        entered.add(name)
        function = functions[name]
        seen, pending = {function.blocks[0]}, [function.blocks[0]]
        while pending:
            block = pending.pop()
            if all(may_return(node.callee) for node in block.nodes if isinstance(node, ir.Call)):
                if isinstance(block.terminator, ir.Return):
                    return True
                pending += (following := set(function.control_flow.successors(block)) - seen)
                seen |= following
        return False

    exits = references.undefined(references.reached(["main"])) & _ENDS_THE_PROGRAM
    return not exits and not may_return("main")
