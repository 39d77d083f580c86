"""LLVM's unsigned sums and differences with a carry, as arithmetic that can be lowered."""

import re
from collections.abc import Iterator

from autoise.compiler import ir

_OPERAND = rf"i\d+ (?:\w+ )*(%{ir.NAME}|-?\d+)"
_CALL = re.compile(
    rf"call .*@llvm\.u(add|sub)\.with\.overflow\.(i(?:8|16|32|64))\({_OPERAND}, {_OPERAND}\).*"
)
_PART = re.compile(rf"extractvalue \{{ i\d+, i1 \}} (%{ir.NAME}), ([01])")


class WithPlainCarries(ir.Module):
    """A module in which `STEM.0` and `STEM.1` stand for the two results of a call."""

    def __init__(self, text: str, calls: dict[str, dict[str, str]]) -> None:
        super().__init__(text)
        self.calls = calls
        """By function, and then by stem."""


def with_plain_carries(module: ir.Module) -> ir.Module:
    """For optimised IR. A call stays too if its pair is used whole."""
    expanded = {
        name: _expanded(function)
        for name, function in module.functions.items()
        if re.search(r"@llvm\.u(add|sub)\.with\.overflow", function.body)
    }
    if not expanded:
        return module
    text = module.with_bodies({name: body for name, (body, _) in expanded.items()})
    return WithPlainCarries(text, {name: calls for name, (_, calls) in expanded.items()})


def _expanded(function: ir.Function) -> tuple[str, dict[str, str]]:
    instructions = [each for block in function.blocks for each in block.instructions]
    calls = {it.name: call for it in instructions if (call := _CALL.fullmatch(it.body))}
    stems = {name: f"%$carry{number}" for number, name in enumerate(calls)}
    parts = {
        it.name: f"{stems[part[1]]}.{part[2]}"
        for it in instructions
        if (part := _PART.fullmatch(it.body)) and part[1] in calls
    }
    used_whole = {use for it in instructions if it.name not in parts for use in it.uses}

    def lines(block: ir.Block) -> Iterator[str]:
        for each in block.instructions:
            if each.name in calls:
                (op, type_, a, b), stem = calls[each.name].groups(), stems[each.name]
                place = f", !dbg !{each.location}" if each.location else ""
                yield f"{stem}.0 = {op} {type_} {a}, {b}{place}"
                yield f"{stem}.1 = icmp ult {type_} {f'{stem}.0' if op == 'add' else a}, {b}{place}"
            if each.name not in parts and (each.name not in calls or each.name in used_whole):
                yield each.text

    def renamed(text: str) -> str:
        return re.sub(rf'%{ir.NAME}|"[^"]*"', lambda name: parts.get(name[0], name[0]), text)

    body = ir.render((block, list(lines(block))) for block in function.blocks)
    return renamed(body), {stems[name]: renamed(call[0]) for name, call in calls.items()}
