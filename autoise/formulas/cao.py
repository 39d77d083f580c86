"""CAO, a typed notation for field formulas. Calls are expanded in place."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import lark

from autoise.errors import AutoiseError, suggestion
from autoise.formulas.graph import Formula, FormulaBuilder, Kind, Operand, check_chains, compute
from autoise.inputs.files import MAX_TYPED_BYTES, read_text
from autoise.model.record import legible

_TYPES = ("gfp", "gf2n")
_MAX_STEPS = 200_000
# Every function is expanded, to check it, and so is each call.
_MAX_WORK_IN_FILE = 1_000_000
_MAX_CONSTANT_BITS = 8192
_TOO_LARGE = "with its calls expanded, the {} has over {:,} terms"

# A lark tree or token; which one follows from the grammar.
_Node = Any


class _Expr(NamedTuple):
    type: str | None
    """None for an integer, which fits either field."""
    operand: Operand | None = None
    number: int = 0
    """The value, if there is no operand."""


class _CaoError(Exception):
    def __init__(self, node: _Node, cause: str) -> None:
        place = node if isinstance(node, lark.Token) else node.meta
        super().__init__(f"{place.line}:{place.column}: {cause}")


def read_cao(path: Path, function: str | None = None) -> Formula:
    """Reads one function: by default, the last that no other calls."""
    try:
        tree = _parser().parse("\n".join(read_text(path, MAX_TYPED_BYTES).splitlines()))
        functions: dict[str, _Node] = {}
        for node in tree.children:
            if functions.setdefault(node.children[0], node) is not node:
                raise _CaoError(node, f"'{node.children[0]}' is defined twice")
        work, stem = itertools.count(), legible(path.stem)
        formulas = {str(name): _Inliner(functions, work).formula(name, stem) for name in functions}
    except lark.UnexpectedInput as error:
        raise AutoiseError(f"{path}:{_syntax_fault(error)}") from None
    except _CaoError as fault:
        raise AutoiseError(f"{path}:{fault}") from None
    except RecursionError:
        raise AutoiseError(f"{path}: its expressions or calls nest too deeply") from None
    called = {call.children[0] for call in tree.find_data("call")}
    function = function or [name for name in formulas if name not in called][-1]
    if function not in formulas:
        raise AutoiseError(f"{path}: no function is '{function}'{suggestion(function, formulas)}")
    check_chains(formulas[function].operations, path)
    return formulas[function]


@functools.cache
def _parser() -> Any:
    return lark.Lark.open("cao.lark", rel_to=__file__, parser="lalr", propagate_positions=True)


def _syntax_fault(error: lark.UnexpectedInput) -> str:
    place = f"{max(error.line, 1)}:{max(error.column, 1)}"
    if not isinstance(error, lark.UnexpectedToken):
        character = getattr(error, "char", "")
        hint = {"^": "; a power is written **", "/": "; there is no division"}.get(character, "")
        return f"{place}: unexpected {character!r}{hint}"
    words = {"NAME": "a name", "NUMBER": "a number", "$END": "the end of the file"}
    expected = sorted(
        words.get(token) or repr(_parser().get_terminal(token).pattern.value)
        for token in error.accepts or error.expected
    )
    found = words["$END"] if error.token.type == "$END" else repr(error.token[:40])
    return f"{place}: expected {' or '.join(expected)}, not {found}"


class _Inliner:
    """Lowers one function to a formula, with its calls inlined."""

    def __init__(self, functions: dict[str, _Node], work: Iterator[int]) -> None:
        self._functions, self._builder, self._work = functions, FormulaBuilder(), work
        self._callers: list[str] = []
        self._steps = 0

    def formula(self, function: str, name: str) -> Formula:
        definition = self._functions[function]
        parameters = [_Expr(kind, str(param)) for param, kind in _parameters(definition).items()]
        results = self._expanded(definition, parameters, definition)
        returned = definition.children[-1].children[0].children
        names = [str(node.children[0]) if node.data == "variable" else "" for node in returned]
        if len({*names} - {""}) < len(results):
            names = [f"result{number}" for number in range(1, len(results) + 1)]
        outputs = dict(zip(names, map(self._operand, results), strict=True))
        inputs = tuple(str(param.operand) for param in parameters)
        homes = {output: f"{output[:-1]}1" for output in names if output.endswith("3")}
        homes = {output: home for output, home in homes.items() if home in inputs}
        types = frozenset(value.type for value in (*parameters, *results) if value.type)
        return Formula(name, tuple(self._builder.operations), outputs, homes, inputs, types)

    def _expanded(self, definition: _Node, arguments: list[_Expr], call: _Node) -> list[_Expr]:
        name, _, result_types, *statements, returned = definition.children
        if name in self._callers:
            raise _CaoError(call, f"'{name}' calls itself, so it would never end")
        self._count(call)
        types = _parameters(definition)
        typed = _typed(arguments, [*types.values()], call, f"'{name}' takes")
        scope = dict(zip(types, typed, strict=True))
        self._callers.append(name)
        for statement in statements:
            self._assign(statement, types, scope)
        results = self._list(returned.children[0], scope)
        self._callers.pop()
        return _typed(results, [*map(_type, result_types.children)], returned, f"'{name}' returns")

    def _assign(self, statement: _Node, types: dict[str, str], scope: dict[str, _Expr]) -> None:
        has_values = statement.data == "statement"
        targets = [target.children for target in statement.children[: -1 if has_values else None]]
        for name, kind in targets:
            self._count(name)
            if kind and name in types:
                raise _CaoError(name, f"'{name}' is already declared")
            if not kind and name not in types:
                raise _CaoError(name, f"'{name}' needs a type, as in '{name} : gfp := ...'")
            types[name] = _type(kind) if kind else types[name]
        if not has_values:
            return
        earlier = len(self._builder.operations)
        values = self._list(statement.children[-1], scope)
        declared = [types[name] for name, _ in targets]
        values = _typed(values, declared, statement, "the left side takes")
        for (name, _), value in zip(targets, values, strict=True):
            scope[name] = value
            if isinstance(at := value.operand, int) and at >= earlier:
                self._builder.operations[at] = self._builder.operations[at]._replace(name=str(name))

    def _list(self, expressions: _Node, scope: dict[str, _Expr]) -> list[_Expr]:
        """A call stands for all of its results."""
        values = []
        for node in expressions.children if expressions else []:
            values += self._call(node, scope) if node.data == "call" else [self._value(node, scope)]
        return values

    def _call(self, call: _Node, scope: dict[str, _Expr]) -> list[_Expr]:
        name, arguments = call.children
        if name not in self._functions:
            raise _CaoError(name, f"no function is '{name}'{suggestion(name, self._functions)}")
        return self._expanded(self._functions[name], self._list(arguments, scope), call)

    def _count(self, node: _Node) -> None:
        if next(self._work) > _MAX_WORK_IN_FILE:
            raise _CaoError(node, _TOO_LARGE.format("file", _MAX_WORK_IN_FILE))

    def _value(self, node: _Node, scope: dict[str, _Expr]) -> _Expr:
        self._count(node)
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _CaoError(node, _TOO_LARGE.format("formula", _MAX_STEPS))
        first = node.children[0]
        match node.data:
            case "number":
                return _Expr(None, number=int(first, 16 if first[:2] in ("0x", "0X") else 10))
            case "variable" if first in scope:
                return scope[first]
            case "variable":
                raise _CaoError(node, f"'{first}' has no value here{suggestion(first, scope)}")
            case "call":
                if len(results := self._call(node, scope)) != 1:
                    cause = f"'{first}' has {len(results)} results, where one is needed"
                    raise _CaoError(node, cause)
                return results[0]
            case "negation":
                return self._apply("sub", _Expr(None), self._value(first, scope), node)
            case "power":
                return self._power(node, *(self._value(child, scope) for child in node.children))
            case "product":
                return self._product(node, [self._value(child, scope) for child in node.children])
        total = self._value(first, scope)
        for sign, term in zip(node.children[1::2], node.children[2::2], strict=True):
            kind: Kind = "add" if sign == "+" else "sub"
            total = self._apply(kind, total, self._value(term, scope), sign)
        return total

    def _power(self, node: _Node, base: _Expr, exponent: _Expr) -> _Expr:
        if exponent.type or exponent.number < 0:
            raise _CaoError(node.children[1], "an exponent must be an integer, and not negative")
        return self._apply("power", base, exponent, node)

    def _product(self, node: _Node, factors: Sequence[_Expr]) -> _Expr:
        """Constants go last, where their additions can share the product's reduction."""
        constant, rest = _Expr(None, number=1), None
        for factor in factors:
            if factor.operand is None:
                constant = self._apply("mul", constant, factor, node)
            else:
                rest = self._apply("mul", rest, factor, node) if rest else factor
        if not rest or (constant.number == 1 and constant.type in (None, rest.type)):
            return rest or constant
        scaled = self._apply("scale", rest, _Expr(constant.type, None, abs(constant.number)), node)
        return self._apply("sub", _Expr(None), scaled, node) if constant.number < 0 else scaled

    def _apply(self, kind: Kind, left: _Expr, right: _Expr, node: _Node) -> _Expr:
        if left.type and right.type and left.type != right.type:
            raise _CaoError(node, f"this mixes {left.type} and {right.type}")
        result_type, a, b = left.type or right.type, left.number, right.number
        if left.operand is not None or right.operand is not None:
            operands = self._operand(left), self._operand(right)
            name = f"v{len(self._builder.operations) + 1}"
            return _Expr(result_type, self._builder.add(name, kind, *operands))
        bits = (a.bit_length() - 1) * b if kind == "power" else a.bit_length() + b.bit_length()
        if bits > _MAX_CONSTANT_BITS:
            raise _CaoError(node, f"a constant may have at most {_MAX_CONSTANT_BITS:,} bits")
        return _Expr(result_type, number=a**b if kind == "power" else compute(kind, a, b))

    def _operand(self, value: _Expr) -> Operand:
        if value.operand is not None:
            return value.operand
        digits = str(abs(value.number))
        return self._builder.add("negative", "sub", "0", digits) if value.number < 0 else digits


def _parameters(definition: _Node) -> dict[str, str]:
    """The type of each, by name."""
    declared = definition.children[1]
    parameters: dict[str, str] = {}
    for name, kind in (pair.children for pair in declared.children) if declared else ():
        if name in parameters:
            raise _CaoError(name, f"'{name}' is already declared")
        parameters[name] = _type(kind)
    return parameters


def _type(name: lark.Token) -> str:
    if name not in _TYPES:
        raise _CaoError(name, f"the types are gfp and gf2n, not '{name}'")
    return str(name)


def _typed(values: list[_Expr], types: list[str], node: _Node, subject: str) -> list[_Expr]:
    if len(values) != len(types):
        count = "one value" if len(types) == 1 else f"{len(types)} values"
        raise _CaoError(node, f"{subject} {count}, not {len(values)}")
    for value, kind in zip(values, types, strict=True):
        if value.type not in (None, kind):
            raise _CaoError(node, f"{subject} {kind}, not {value.type}")
    return [value._replace(type=kind) for value, kind in zip(values, types, strict=True)]
