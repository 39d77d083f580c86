"""The Verilog functions that operations call."""

import re
import textwrap
from collections.abc import Sequence

from autoise.ir.operations import WIDTHS, at_width

# `{name}` is the function's own, `{w}` the width of a word, and `{top}` its highest bit.
_FUNCTIONS = {
    # As a function, a comparison that happens to be constant draws no warning from a linter.
    "below": """
        function {name}(input [{top}:0] a, input [{top}:0] b);
            {name} = a < b;
        endfunction""",
    "funnel": """
        function [{top}:0] {name}(input [{top}:0] high, input [{top}:0] low, {amount});
            reg [{top}:0] unused_low;
            {{{name}, unused_low}} = {{high, low}} << amount;
        endfunction""",
    "abs_of": """
        function [{top}:0] {name}(input [{top}:0] a);
            {name} = a[{top}] ? -a : a;
        endfunction""",
    "popcount_of": """
        function [{top}:0] {name}(input [{top}:0] a);
            integer i;
            reg [{log}:0] count;
            begin
                count = {count_bits}'d0;
                for (i = 0; i < {w}; i = i + 1) count = count + {{{log}'d0, a[i]}};
                {name} = {{{spare}'d0, count}};
            end
        endfunction""",
    "clz_of": """
        function [{top}:0] {name}(input [{top}:0] a);
            reg [{top}:0] seen, first;
            integer i;
            begin
                seen = a;
                for (i = 1; i < {w}; i = 2 * i) seen = seen | seen >> i;
                first = a & ~(seen >> 1);
                {name} = {{{spare}'d0, ~|a, {from_the_top}}};
            end
        endfunction""",
    "ctz_of": """
        function [{top}:0] {name}(input [{top}:0] a);
            reg [{top}:0] seen, first;
            integer i;
            begin
                seen = a;
                for (i = 1; i < {w}; i = 2 * i) seen = seen | seen << i;
                first = a & ~(seen << 1);
                {name} = {{{spare}'d0, ~|a, {from_the_bottom}}};
            end
        endfunction""",
    "bswap_of": """
        function [{top}:0] {name}(input [{top}:0] a);
            {name} = {{{bytes}}};
        endfunction""",
    "bitreverse_of": """
        function [{top}:0] {name}(input [{top}:0] a);
            integer i;
            for (i = 0; i < {w}; i = i + 1) {name}[i] = a[{top} - i];
        endfunction""",
}


def called_functions(body: str, tables: Sequence[Sequence[int]]) -> list[str]:
    """The definitions of those that `body` calls."""
    called, found = set(re.findall(r"(\w+)\(", body)), []
    for width in WIDTHS:
        found += [_function(name, width) for name in _FUNCTIONS if at_width(name, width) in called]
        for number, entries in enumerate(tables):
            if (name := table_function(number, width)) in called:
                found.append(_table(name, entries, width))
    return found


def table_function(number: int, width: int) -> str:
    return f"table{number}" if width == 32 else f"table{number}_{width}"


def word(value: int, width: int) -> str:
    return f"{width}'d{value}" if value < 100 else f"{width}'h{value:x}"


def _function(name: str, width: int) -> str:
    log = (width - 1).bit_length()
    return (
        textwrap.dedent(_FUNCTIONS[name])
        .strip()
        .format(
            name=at_width(name, width),
            w=width,
            top=width - 1,
            log=log,
            amount=f"input [{log - 1}:0] amount",
            count_bits=log + 1,
            spare=width - log - 1,
            from_the_top=_place_of_first(range(width)[::-1]),
            from_the_bottom=_place_of_first(range(width)),
            bytes=", ".join(f"a[{low + 7}:{low}]" for low in range(0, width, 8)),
        )
    )


def _place_of_first(places: range) -> str:
    """The binary digits of the place of the one set bit in `first`, given the place of each."""
    width, digits = len(places), []
    for digit in reversed(range((width - 1).bit_length())):
        mask = sum((place >> digit & 1) << bit for bit, place in enumerate(places))
        digits.append(f"|(first & {width}'h{mask:0{width // 4}x})")
    return f"{', '.join(digits[:2])},\n{' ' * 12}{', '.join(digits[2:])}"


def _table(name: str, entries: Sequence[int], width: int) -> str:
    bits, top = max(1, (len(entries) - 1).bit_length()), width - 1
    cases = [f"{bits}'d{at}: {name} = {word(entry, width)};" for at, entry in enumerate(entries)]
    if len(entries) < 2**bits:
        cases.append(f"default: {name} = {width}'d0;")
    return "\n".join(
        [
            f"function [{top}:0] {name}(input [{top}:0] index);",
            f"    if (|index[{top}:{bits}]) {name} = {width}'d0;",
            f"    else case (index[{bits - 1}:0])",
            *(f"        {case}" for case in cases),
            "    endcase",
            "endfunction",
        ]
    )
