"""Reads one LLVM instruction into a node."""

import re
from typing import Any, NamedTuple

from autoise import ir
from autoise.ir import build
from autoise.llvm import syntax
from autoise.llvm.data import DataLayout

_BINARY = re.compile(r"f?(add|sub|mul)|[usf](div|rem)|and|or|xor|shl|[la]shr|[if]cmp")
_CAST = re.compile(r"[zs]ext|(fp)?trunc|bitcast|fpext|ptrtoint|inttoptr|fpto[su]i|[su]itofp")
INTEGER_INTRINSIC = re.compile(
    r"[su](min|max|cmp|(add|sub)\.sat)|abs|ctpop|ct[lt]z|bswap|bitreverse|fsh[lr]"
)
TAKES_A_POISON_FLAG = ("abs", "ctlz", "cttz")
# Inline assembly that calls a function has to say that it overwrites the return address.
_LINKS = re.compile(r"~\{(x1|\$31|\$?ra)\}")
_CASE = re.compile(r"\bi\d+ (-?\d+|true|false)(?=, label)")
_LOCAL = re.compile(r"(label )?%(\d+)")
_TYPE_SUFFIX = re.compile(r"(\.(v\d+)?(i|f|bf|p)\d+)+$")


class Local(NamedTuple):
    """An operand that the function defines, with the type that this use gives it."""

    number: int
    type: ir.Type


class Shape:
    """An instruction whose local names are `%0`, `%1`, ... in order. Many lines have one shape."""

    def __init__(self, text: str, has_result: bool, layout: DataLayout) -> None:
        self._layout = layout
        self.args: list[Any] = []
        """Constants, and a `Local` for each other operand."""
        self.labels: list[int] = []
        self._fields = syntax.split(text)
        opcode = re.match(r"(?:(?:must|no)?tail )?(\w+)", text)
        assert opcode, text
        self.node = self._understood(opcode[1]) or ir.Opaque(ir.UNKNOWN, [], opcode[1])
        """It has no arguments, labels or location."""
        self.node.type = self.node.type if has_result else ir.VOID
        self.node.spelling = syntax.template(_LOCAL.sub(self._left_over, ", ".join(self._fields)))

    def _understood(self, opcode: str) -> ir.Node | None:
        fields = self._fields
        count = sum(not field.startswith(("!", "align ")) for field in fields)
        if _BINARY.fullmatch(opcode):
            return self._binary(opcode)
        if _CAST.fullmatch(opcode):
            words = syntax.split(fields[0], " ")
            to = words.index("to")
            fields[0] = " ".join([self._operand(" ".join(words[:to])), *words[to:]])
            return ir.Cast(self._layout.type_in(" ".join(words[to:])), [], opcode)
        match opcode:
            case "select" | "freeze" | "fneg":
                return ir.Arithmetic(self._operands(*range(count)), [], opcode)
            case "load" | "store":
                return self._access(opcode)
            case "getelementptr":
                return self._address(count)
            case "phi":
                return self._phi(count)
            case "call" | "callbr" if "asm" in syntax.split(fields[0], " "):
                return self._assembly()
            case "call" | "invoke":
                return self._call(opcode)
            case "alloca" if "addrspace(" not in fields[-1]:
                size = self._layout.size(self._layout.type_in(fields[0]).name)
                fixed = re.fullmatch(r"i\d+ (\d+)", fields[count - 1])
                self._operands(*range(1, count - bool(fixed)))
                return ir.Alloca(
                    self._layout.pointer, [], size=size * int(fixed[1] if fixed else 1)
                )
            case "extractvalue" if count == 2:
                self._operands(0)
                return ir.Extract(ir.UNKNOWN, [], index=int(fields[1]))
            case "insertvalue" if count == 3:
                self._operands(0, 1)
                return ir.Insert(self._layout.type_in(fields[0]), [], index=int(fields[2]))
            case "br" if count == 1:
                return ir.Branch(ir.VOID, [], "jump")
            case "br" | "switch":
                self._operands(0)
                fields[1] = _CASE.sub(lambda case: self._operand(case[0]), fields[1])
                return ir.Branch(ir.VOID, [], "if" if opcode == "br" else opcode)
            case "ret":
                self._operands(*[0] * (fields[0] != "ret void"))
                return ir.Return(ir.VOID, [])
        return None

    def _binary(self, opcode: str) -> ir.Node:
        words = self._fields[0].split()
        type_ = self._operands(0)
        self._fields[1] = self._operand(self._fields[1], type_)
        if not opcode.endswith("cmp"):
            return ir.Arithmetic(type_, [], opcode, is_disjoint=words[1] == "disjoint")
        op = opcode if opcode == "fcmp" else next(filter(ir.COMPARISONS.__contains__, words))
        return ir.Arithmetic(ir.UNKNOWN if type_.name.startswith("<") else ir.I1, [], op)

    def _access(self, opcode: str) -> ir.Node:
        fields, type_ = self._fields, self._layout.type_in(self._fields[0])
        ordering = re.search(
            r"( syncscope\S+)? (unordered|monotonic|acquire|release|seq_cst)$", fields[1]
        )
        fields[1] = fields[1].removesuffix(suffix := ordering[0] if ordering else "")
        self._operands(*range(opcode == "load", 2))
        fields[1] += suffix
        return (ir.Load if opcode == "load" else ir.Store)(
            type_,
            [],
            alignment=next((int(f[6:]) for f in fields if f.startswith("align ")), 1),
            is_volatile=fields[0].split()[1] in ("volatile", "atomic"),
        )

    def _address(self, count: int) -> ir.Node | None:
        fields = self._fields[:count]
        if any(self._layout.type_in(field).kind == "other" for field in fields[1:]):
            return None
        indices = _indices(fields[2:])
        self._operands(1, *(2 + at for at, index in enumerate(indices) if index is None))
        strides, offset = self._layout.steps(self._layout.type_in(fields[0]).name, indices)
        return ir.Address(self._layout.pointer, [], strides=strides, offset=offset)

    def _phi(self, count: int) -> ir.Node:
        type_ = self._layout.type_in(self._fields[0])
        for at in range(count):
            before, pair = syntax.split_value(self._fields[at])
            value, label = syntax.split(pair[2:-2])
            self._fields[at] = f"{before}[ {self._operand(value, type_)}, {self._label(label)} ]"
        return ir.Phi(type_, [])

    def _call(self, opcode: str) -> ir.Node | None:
        words = syntax.split(self._fields[0], " ")
        at = next((at for at, word in enumerate(words) if re.match(r"[@%].*\)", word)), 0)
        if not (called := re.fullmatch(rf"([@%]{syntax.NAME})\((.*)\)(\n?)", words[at])):
            return None
        callee, arguments = called[1], syntax.split(called[2])
        type_ = self._layout.type_in(" ".join(words[:at]))
        name = _TYPE_SUFFIX.sub("", callee.removeprefix("@llvm."))
        node: ir.Node
        if not callee.startswith("@llvm.") or opcode != "call":
            callee = self._operand(callee, self._layout.pointer)
            kind = ir.Call if opcode == "call" else ir.Invoke
            node = kind(type_, [], must_be_last=words[0] == "musttail")
        elif INTEGER_INTRINSIC.fullmatch(name):
            node = ir.Arithmetic(type_, [], name)
        else:
            aligned = (re.search(r"\balign (\d+)", a) for a in arguments if a.startswith("ptr"))
            alignment = min((int(found[1]) if found else 1 for found in aligned), default=1)
            node = ir.Intrinsic(type_, [], name, alignment=alignment)
        taken = 1 if name in TAKES_A_POISON_FLAG and isinstance(node, ir.Arithmetic) else None
        arguments[:taken] = [
            text if text == "..." else self._operand(text) for text in arguments[:taken]
        ]
        words[at] = f"{callee}({', '.join(arguments)}){called[3]}"
        self._fields[0] = " ".join(words)
        return node

    def _assembly(self) -> ir.Node:
        """Its operands are taken as they come, since some may have to stay constants."""
        statement, constraints = self._fields[:2]
        return ir.Assembly(
            self._layout.type_in(statement),
            [],
            code=syntax.text_of_string(statement[statement.index(' "') + 1 :]),
            is_volatile=" sideeffect " in statement,
            touches_memory="~{memory}" in constraints,
            makes_call=bool(_LINKS.search(constraints)),
        )

    def _operands(self, *places: int) -> ir.Type:
        """Takes the value that ends each of these fields. Returns the type of the last."""
        for place in places:
            self._fields[place] = self._operand(self._fields[place])
        return ir.type_of(self.args[-1]) if places else ir.VOID

    def _operand(self, text: str, type_: ir.Type | None = None) -> str:
        """`text` with a placeholder for the value that ends it."""
        before, value = syntax.split_value(text)
        self.args.append(self._value(value, type_ or self._layout.type_in(before)))
        return before + syntax.placeholder(len(self.args) - 1)

    def _label(self, text: str) -> str:
        self.labels.append(int(text[1:]))
        return syntax.placeholder(f"labels[{len(self.labels) - 1}]")

    def _left_over(self, local: re.Match[str]) -> str:
        name = f"%{local[2]}"
        return f"label {self._label(name)}" if local[1] else self._operand(name, ir.UNKNOWN)

    def _value(self, text: str, type_: ir.Type) -> ir.Operand | Local:
        if text.startswith("%"):
            return Local(int(text[1:]), type_)
        if text in ("undef", "poison"):
            return ir.Undefined(type_, text == "poison")
        if type_.kind == "integer" and re.fullmatch(r"-?\d+|true|false", text):
            return build.constant(type_, int({"true": "1", "false": "0"}.get(text, text)))
        address = self._global_address(text) if type_.is_pointer else None
        return address or ir.Verbatim(type_, text.replace("\0", "%"))

    def _global_address(self, text: str) -> ir.GlobalAddress | None:
        if text.startswith("@"):
            return ir.GlobalAddress(syntax.text_of_string(text[1:]), 0, self._layout.pointer)
        # One with an `inrange`, which points into a vtable, is kept as it is.
        if not (indexed := re.fullmatch(r"getelementptr (?:[a-z]+ )*\((.*)\)", text)):
            return None
        element, pointer, *fields = syntax.split(indexed[1])
        base, indices = self._global_address(pointer.removeprefix("ptr ")), _indices(fields)
        if not base or None in indices:
            return None
        return base.at(base.offset + self._layout.steps(element, indices)[1])


def _indices(fields: list[str]) -> list[int | None]:
    """None for one that is no plain number."""
    numbers = (re.fullmatch(r"i\d+ (-?\d+)", field) for field in fields)
    return [int(number[1]) if number else None for number in numbers]
