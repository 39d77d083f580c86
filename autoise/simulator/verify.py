"""Compares what two builds of one program did."""

from collections.abc import Mapping, Set

from autoise.compiler import ir
from autoise.simulator.builtin import Execution

# As in `native/src/simulator/memory.rs`, and `autoise/compiler/layout.ld`.
_STACK = range(0x3F000000, 0x40000000)
_READ_ONLY = range(0x10000, 0x8000000)


def difference(
    expected: Execution, actual: Execution, undefined: Mapping[str, Set[int]] | None = None
) -> str | None:
    """How `actual` behaved otherwise than `expected`, if it did. Some bytes may be `undefined`."""
    old, new = expected.outcome, actual.outcome
    if new.fault:
        return f"it stopped: {new.fault}"
    if old.exit_code != new.exit_code:
        return f"its exit status is {new.exit_code}, not {old.exit_code}"
    if (old.stdout, old.stderr) != (new.stdout, new.stderr):
        return "its output differs"
    for name, offsets in differing_bytes(expected, actual).items():
        # Each recipe may optimise a static variable's stores in its own way.
        if expected.module.globals[name].is_local and actual.module is not expected.module:
            continue
        words = {offset - offset % 4 for offset in offsets - (undefined or {}).get(name, set())}
        if not all(_point_alike(name, start, expected, actual) for start in words):
            return f"the global '{ir.symbol(name)}' ends with another value"
    return None


def differing_bytes(first: Execution, second: Execution) -> dict[str, set[int]]:
    """The offsets at which the writable globals' final contents differ."""
    found = {}
    for name, variable in first.module.globals.items():
        holds_registers = "struct.__jmp_buf_tag" in variable.definition
        old, new = _contents(first, name), _contents(second, name)
        if old and new and old != new and not variable.is_constant and not holds_registers:
            pairs = enumerate(zip(old, new, strict=False))
            found[name] = {offset for offset, (one, other) in pairs if one != other}
    return found


def _point_alike(name: str, offset: int, *executions: Execution) -> bool:
    old, new = (
        _pointees(it, (_contents(it, name) or b"")[offset : offset + 4]) for it in executions
    )
    return bool(old & new)


def _contents(execution: Execution, name: str) -> bytes | None:
    symbol = execution.own_symbols.get(name)
    return execution.outcome.read(symbol.address, symbol.size) if symbol else None


def _pointees(execution: Execution, word: bytes) -> set[object]:
    """What a word may point at, in terms that do not depend on the build.

    The end of one object is often the start of another.
    """
    address = int.from_bytes(word, "little")
    if address in _STACK:
        return {"stack"}
    near = [it for it in execution.symbols if 0 <= address - it.address <= it.size]
    found: set[object] = {(symbol.name, address - symbol.address) for symbol in near}
    if address in _READ_ONLY and all(address == it.address + it.size for it in near):
        found.add(_string_at(execution, address))
    return found - {None}


def _string_at(execution: Execution, address: int) -> bytes | None:
    """String literals have no symbols."""
    text = b""
    while (byte := execution.outcome.read(address + len(text), 1)) != b"\0":
        if byte is None:
            return None
        text += byte
    return text
