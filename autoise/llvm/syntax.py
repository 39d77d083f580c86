"""The small parts of LLVM's text: names, strings, types and bracketed lists."""

import re
from collections.abc import Iterator
from functools import lru_cache

from autoise import ir
from autoise.ir.values import NAMED_TYPES

NAME = r'(?:[-\w$.]+|"[^"]*")'
TYPE = re.compile(r"i\d+|ptr|void|b?float|double|half|fp128|metadata|token|[<\[{%].*")

_PUNCTUATION = {sep: re.compile(rf'"[^"]*"|([(\[{{<])|([)\]}}>])|{sep}') for sep in (", ", " ")}
_EXPRESSION_FLAGS = ("inbounds", "nuw", "nsw", "nusw", "inrange(")


def split(text: str, separator: str = ", ") -> list[str]:
    """At each comma, or each space, that is outside brackets and strings."""
    return list(_parts(text, separator)) if text else []


def first(text: str, separator: str = ", ") -> str:
    return next(_parts(text, separator))


def _parts(text: str, separator: str) -> Iterator[str]:
    start = depth = 0
    for mark in _PUNCTUATION[separator].finditer(text):
        depth += bool(mark[1]) - bool(mark[2])
        if not depth and mark[0] == separator:
            yield text[start : mark.start()]
            start = mark.end()
    yield text[start:]


def split_value(text: str) -> tuple[str, str]:
    """What comes before the value that ends `text`, such as its type, and that value."""
    words = split(text, " ")
    start = len(words) - 1
    if words[start].startswith("("):
        start -= 1
        while words[start].startswith(_EXPRESSION_FLAGS):
            start -= 1
    return "".join(f"{word} " for word in words[:start]), " ".join(words[start:])


@lru_cache(maxsize=4096)
def type_in(text: str) -> ir.Type:
    """The first that `text` names."""
    words = split(text.strip(), " ")
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word == "ptr" and following.startswith("addrspace("):
            return ir.Type("other", 0, f"ptr {following}")
        if re.fullmatch(r"i\d+", word):
            return ir.integer(int(word[1:]))
        if TYPE.fullmatch(word):
            return NAMED_TYPES.get(word) or ir.Type("other", 0, word)
    return ir.UNKNOWN


def unescape(string: str) -> bytes:
    """The bytes of a string, without its quotes."""

    def byte(match: re.Match[bytes]) -> bytes:
        return b"\\" if match[1] == b"\\" else bytes.fromhex(match[1].decode())

    return re.sub(rb"\\(\\|[0-9A-Fa-f]{2})", byte, string.strip('"').encode())


def quote(data: bytes) -> str:
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%02X" % byte[0][0], data).decode() + '"'


def text_of_string(string: str) -> str:
    """Of a string or a name. A byte that is no character survives `global_name`."""
    return unescape(string).decode(errors="surrogateescape") if '"' in string else string


@lru_cache(maxsize=4096)
def global_name(name: str) -> str:
    is_plain = re.fullmatch(r"\d+|[-A-Za-z$._][-\w$.]*", name, re.ASCII)
    return "@" + (name if is_plain else quote(name.encode(errors="surrogateescape")))


def template(text: str) -> str:
    """For `str.format`, of text whose places are marked by `placeholder`."""
    return text.translate({ord("{"): "{{", ord("}"): "}}", 1: "{", 2: "}", 0: "%"})


def placeholder(key: int | str) -> str:
    return f"\1{key}\2"
