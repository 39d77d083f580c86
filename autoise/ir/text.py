"""The printed form of a module, which reads back.

    function @double(%0:i32) -> i32 !0
    start: weight=64
      %1:i32 = shl %0, 1 !1  ; double.c:2
      return %1 !2

A line has a node's result, its kind, its operation, its arguments, `->` and its labels, and then
its other fields. Arithmetic needs no kind. What a reader seldom wants, such as LLVM's spelling, is
in a numbered footnote of JSON at the end. A comment runs from `;` to the end of the line.
"""

import dataclasses
import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from autoise.ir import nodes, values
from autoise.ir.functions import Function, Module, Variable
from autoise.ir.nodes import Arithmetic, Block, Node, Operand
from autoise.ir.values import GlobalAddress, Integer, Parameter, Type, Undefined, Verbatim

_KINDS = {
    re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().removesuffix("_op"): kind
    for name, kind in vars(nodes).items()
    if isinstance(kind, type) and issubclass(kind, Node)
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}
_POSITIONAL = {"type", "args", "op", "labels", "name", "label", "index", "result"}
_NOT_FIELDS = {"parameters", "body", "nodes", "read", "functions", "variables"}
_FOOTNOTED = {"spelling", "debug_records", "location", "table", "contents", "ones", "sign_copies"}
_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(rf'(?:{_STRING}|\[(?:{_STRING}|[^]"])*\]|[^\s",;()])+|;.*')
_NAME = rf"({_STRING}|[\w.$-]+)"


def print_module(module: Module, notes: Mapping[Node, str] | None = None) -> str:
    """`notes` become comments."""
    printer = _Printer(notes or {})
    lines = [f"module{printer.fields(module)}"]
    for variable in module.variables.values():
        contents = {"contents": list(variable.contents)} if variable.contents else {}
        lines.append(f"variable @{_name(variable.name)}{printer.fields(variable, **contents)}")
    for function in module.functions.values():
        lines += ["", *printer.function(function)]
    return "\n".join([*lines, "", *(f"!{n} {text}" for text, n in printer.footnotes.items()), ""])


def read_module(text: str) -> Module:
    """The inverse of `print_module`. Values may have any names, and footnotes may be left out."""
    footnotes = dict(re.findall(r"(?m)^(!\d+) (.*)$", text))
    module, reader = Module({}), _Reader(footnotes)
    for line in text.split("\n"):
        tokens = [] if line.startswith("!") else _TOKEN.findall(line)
        tokens, fields = reader.fields([token for token in tokens if not token.startswith(";")])
        match tokens:
            case ["module"]:
                module.spelling = fields.get("spelling", "")
            case ["variable", name]:
                contents = fields.pop("contents", ())
                variable = Variable(_unquoted(name[1:]), **fields)
                variable.contents = contents
                module.variables[variable.name] = variable
            case ["function", name, *parameters, "->", result]:
                function = reader.function(_unquoted(name[1:]), parameters, result, fields)
                module.functions[function.name] = function
            case [label] if label.endswith(":"):
                reader.blocks.append(Block(_unquoted(label[:-1]), **fields))
            case [_, *_]:
                reader.node(tokens, fields)
    reader.resolve()
    return module


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _name(name: str) -> str:
    return name if re.fullmatch(r"[\w.$-]+", name, re.ASCII) else _json(name)


def _unquoted(name: str) -> str:
    return str(json.loads(name)) if name.startswith('"') else name


def _type_name(type_: Type) -> str:
    return type_.name if type_.kind != "other" or type_ == values.UNKNOWN else _json(type_[1:])


def _type(name: str, pointer: Type) -> Type:
    if name.startswith("["):
        return Type("other", *json.loads(name))
    if "xi" in name:
        return values.words(*map(int, name.split("xi")))
    if name == pointer.name:
        return pointer
    return values.NAMED_TYPES.get(name) or values.integer(int(name[1:]))


@cache
def _defaults(kind: type) -> dict[str, object]:
    left_out = _NOT_FIELDS | _POSITIONAL - ({"index"} if issubclass(kind, Node) else set())
    return {f.name: f.default for f in dataclasses.fields(kind) if f.name not in left_out}


class _Printer:
    def __init__(self, notes: Mapping[Node, str]) -> None:
        self.footnotes: dict[str, int] = {}
        self._notes = notes
        self._numbers: dict[Operand, int] = {}

    def fields(self, item: Any, **more: object) -> str:
        """Those that differ from their defaults."""
        defaults = _defaults(item.__class__)
        if isinstance(item, nodes.WordNode):
            defaults = defaults | {"ones": item.all_ones}
        given = {
            key: value for key, usual in defaults.items() if (value := getattr(item, key)) != usual
        }
        if (location := given.get("location")) and location == values.Location(*location[:2]):
            given["location"] = location[:2]
        shown = [f" {k}={_json(v)}" for k, v in given.items() if k not in _FOOTNOTED]
        if hidden := {k: v for k, v in (given | more).items() if k in _FOOTNOTED}:
            shown.append(f" !{self.footnotes.setdefault(_json(hidden), len(self.footnotes))}")
        return "".join(shown)

    def function(self, function: Function) -> Iterator[str]:
        defined: list[Operand] = [
            *function.parameters,
            *(n for n in function.nodes if n.type != values.VOID),
        ]
        self._numbers = {value: number for number, value in enumerate(defined)}
        parameters = ", ".join(
            ":".join([self._defined(p), *filter(None, [p.extension, "defined" * p.is_defined])])
            for p in function.parameters
        )
        signature = f"@{_name(function.name)}({parameters}) -> {_type_name(function.result)}"
        yield f"function {signature}{self.fields(function)}"
        for block in function.blocks:
            yield f"{_name(block.label)}:{self.fields(block)}"
            yield from map(self._node, block.nodes)

    def _defined(self, value: Node | Parameter) -> str:
        return f"%{self._numbers[value]}:{_type_name(value.type)}"

    def _node(self, node: Node) -> str:
        parts = [
            f"{self._defined(node)} =" if node in self._numbers else "",
            "" if isinstance(node, Arithmetic) else _KIND_NAMES[type(node)],
            node.op,
            ", ".join(map(self._operand, node.args)),
            f"-> {', '.join(map(_name, node.labels))}" if node.labels else "",
        ]
        line = node.source_line
        comment = ", ".join(
            filter(None, [line and _name(line.file) + f":{line.line}", self._notes.get(node)])
        )
        return f"  {' '.join(filter(None, parts))}{self.fields(node)}{comment and '  ; '}{comment}"

    def _operand(self, operand: Operand) -> str:
        match operand:
            case int():
                return str(operand) if operand < 1 << 16 else hex(operand)
            case Integer(type_, value):
                return f"{value}:{type_.name}"
            case GlobalAddress(name, offset):
                return f"@{_name(name)}" + (f"+{offset}" if offset else "")
            case Undefined(type_, is_poison):
                return f"?{'poison' if is_poison else 'undefined'}:{_type_name(type_)}"
            case Verbatim(type_, spelling):
                return f"{_json(spelling)}:{_type_name(type_)}"
        return f"%{self._numbers[operand]}"


class _Reader:
    def __init__(self, footnotes: Mapping[str, str]) -> None:
        self._footnotes = footnotes
        self.blocks: list[Block] = []
        self._named: dict[str, Operand] = {}
        self._pointer = values.POINTER
        self._unresolved: list[tuple[Node, list[str]]] = []

    def fields(self, tokens: list[str]) -> tuple[list[str], dict[str, Any]]:
        """The tokens before the fields, and the fields."""
        fields: dict[str, Any] = {}
        while tokens and (last := re.fullmatch(r"!\d+|(\w+)=(.+)", tokens[-1])):
            found = (
                {last[1]: json.loads(last[2])} if last[1] else json.loads(self._footnotes[last[0]])
            )
            fields |= {k: tuple(v) if isinstance(v, list) else v for k, v in found.items()}
            tokens.pop()
        if "location" in fields:
            origin, *rest = fields["location"]
            fields["location"] = values.Location(origin and values.Origin(*origin), *rest)
        return tokens, fields

    def function(
        self, name: str, parameters: list[str], result: str, fields: dict[str, Any]
    ) -> Function:
        self.resolve()
        self.blocks, declared = [], []
        self._pointer = values.pointer(fields.get("word_bits", 32))
        for index, token in enumerate(parameters):
            parts = re.fullmatch(r"(%\w+):(.+?)(?::(signed|unsigned))?(:defined)?", token)
            assert parts, token
            extension: Any = parts[3] or ""
            declared.append(Parameter(self._type(parts[2]), index, extension, bool(parts[4])))
            self._named[parts[1]] = declared[-1]
        return Function(name, declared, self.blocks, self._type(result), **fields)

    def node(self, tokens: list[str], fields: dict[str, Any]) -> None:
        name, type_ = "", values.VOID
        if tokens[1:2] == ["="]:
            name, _, type_name = tokens[0].partition(":")
            type_, tokens = self._type(type_name), tokens[2:]
        kind = _KINDS[tokens.pop(0)] if tokens[0] in _KINDS else Arithmetic
        op = tokens.pop(0) if tokens and re.match(r"[A-Za-z_]", tokens[0]) else ""
        arrow = tokens.index("->") if "->" in tokens else len(tokens)
        labels = tuple(map(_unquoted, tokens[arrow + 1 :]))
        node = self._named[name] = kind(type_, [], op, labels=labels, **fields)
        self.blocks[-1].nodes.append(node)
        self._unresolved.append((node, tokens[:arrow]))

    def resolve(self) -> None:
        """Ends a function: only now is everything named that a phi can read."""
        for node, tokens in self._unresolved:
            node.args = [self._operand(token) for token in tokens]
        for block in self.blocks:
            block.fill(block.nodes)
        self._named, self._unresolved = {}, []

    def _type(self, name: str) -> Type:
        return _type(name, self._pointer)

    def _operand(self, token: str) -> Operand:
        if address := re.fullmatch(rf"@{_NAME}(?:\+(-?\d+))?", token):
            return GlobalAddress(_unquoted(address[1]), int(address[2] or 0), self._pointer)
        if not (typed := re.fullmatch(rf"(\??){_NAME}:(.+)", token)):
            return self._named[token] if token.startswith("%") else int(token, 0)
        if typed[1]:
            return Undefined(self._type(typed[3]), typed[2] == "poison")
        if typed[2].startswith('"'):
            return Verbatim(self._type(typed[3]), _unquoted(typed[2]))
        return Integer(self._type(typed[3]), int(typed[2]))
