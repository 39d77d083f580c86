"""Macros in pragmas, such as `#pragma pack(N)`.

The compiler expands these, and the preprocessor does not. So preprocessed text must still define
them there, and only there, or other text would be expanded twice.
"""

import re
from collections.abc import Mapping

TAKES_MACROS = re.compile(
    rb"^[ \t]*#pragma +(?:pack|(?:GCC +)?unroll\w*|clang +(?:loop|section|attribute|fp)"
    rb"|redefine_extname|weak)\b(.*)",
    re.MULTILINE,
)
_DEFINITION = re.compile(rb"#(define|undef) ([^ (]+)")
_LINE_MARKER = re.compile(rb'# (\d+) "')
_NAME = re.compile(rb"[\w$\x80-\xff]+")


def with_their_macros(text: bytes) -> bytes:
    """Of preprocessed text that still has all of its `#define` and `#undef` lines."""
    macros: dict[bytes, bytes] = {}
    lines, number = [], 0
    for line in text.split(b"\n"):
        number += 1
        if marker := _LINE_MARKER.match(line):
            number = int(marker[1]) - 1
        elif definition := _DEFINITION.match(line):
            macros.pop(definition[2], None)
            macros |= {definition[2]: line} if definition[1] == b"define" else {}
            line = b""
        elif (pragma := TAKES_MACROS.match(line)) and (used := _used_by(pragma[1], macros)):
            before = [*(macros[name] for name in used), b"# %d" % number]
            after = [*(b"#undef " + name for name in used), b"# %d" % (number + 1)]
            line = b"\n".join([*before, line, *after])
        lines.append(line)
    return b"\n".join(lines)


def _used_by(text: bytes, macros: Mapping[bytes, bytes]) -> list[bytes]:
    used: set[bytes] = set()
    pending = [text]
    while pending:
        found = {name for name in _NAME.findall(pending.pop()) if name in macros} - used
        used |= found
        pending += [macros[name] for name in found]
    return sorted(used)
