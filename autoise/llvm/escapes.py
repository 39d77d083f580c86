"""Finds the static variables that no pointer from outside some functions can lead to."""

import re
from collections.abc import Collection, Iterator

from autoise import ir
from autoise.llvm import syntax
from autoise.llvm.library import after_pass
from autoise.llvm.outline import text_of
from autoise.llvm.reader import read
from autoise.llvm.writer import write

_ON_MEMORY = ("memcpy", "memmove", "memset")
_DEBUG_RECORD = re.compile(r"(?m)^ +#dbg_.*")


def unescaped(module: ir.Module, statics: Collection[str], entries: Collection[str]) -> set[str]:
    """Those whose address is never stored, returned, or given to an entry or to unknown code."""
    if not statics:
        return set()
    promoted = read(after_pass(write(module), "sroa"))
    return {name for name in statics if not _escapes(promoted, name, entries)}


def _escapes(module: ir.Module, name: str, entries: Collection[str]) -> bool:
    mention = re.compile(rf"{re.escape(syntax.global_name(name))}(?![\w.$-])")
    if len(mention.findall(module.spelling)) != 1:
        return True
    pending: list[tuple[ir.Function, ir.Operand]] = []
    for function in module.functions.values():
        if mentions := len(mention.findall(_DEBUG_RECORD.sub("", text_of(function)))):
            args = (arg for node in function.nodes for arg in node.args)
            own = [arg for arg in args if isinstance(arg, ir.GlobalAddress) and arg.name == name]
            # Any other is in a constant that the IR does not look into.
            if len(own) != mentions:
                return True
            pending += ((function, address) for address in own)
    seen = set[tuple[ir.Function, ir.Operand]]()
    while pending:
        if (place := pending.pop()) not in seen:
            seen.add(place)
            for derived in _derived(module, *place, entries):
                if not derived:
                    return True
                pending.append(derived)
    return False


def _derived(
    module: ir.Module, function: ir.Function, pointer: ir.Operand, entries: Collection[str]
) -> Iterator[tuple[ir.Function, ir.Operand] | None]:
    """The pointers that are made from it, and None for each use that cannot be followed."""
    is_constant = isinstance(pointer, ir.GlobalAddress)
    for user in function.nodes if is_constant else function.users[pointer]:
        for at in (at for at, arg in enumerate(user.args) if arg == pointer):
            if isinstance(user, ir.Address | ir.Phi) or user.op == "select":
                yield function, user
            elif isinstance(user, ir.Call):
                callee = None if user.callee in entries else module.functions.get(user.callee or "")
                if callee and callee.is_local and 0 < at <= len(callee.parameters):
                    yield callee, callee.parameters[at - 1]
                else:
                    yield None
            elif not _only_accesses(user, at):
                yield None


def _only_accesses(user: ir.Node, at: int) -> bool:
    if isinstance(user, ir.MemoryAccess):
        return at == len(user.args) - 1
    if isinstance(user, ir.Intrinsic):
        return user.op.startswith(_ON_MEMORY)
    return isinstance(user, ir.Arithmetic) and user.op in ir.COMPARISONS
