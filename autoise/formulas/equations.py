"""The database's equations, such as `y^2 = x^3 + a x + b`, over a prime field."""

import ast
import re
from collections import Counter
from dataclasses import dataclass
from random import Random

_TOKEN = re.compile(r"\w+|\S")
# Expressions are evaluated by recursion, and a sum is as deep as it is long.
_MAX_DEPTH = 500

Values = dict[str, int]
"""Field elements, by name."""


@dataclass(frozen=True)
class Expression:
    """A parsed expression, and the names in it."""

    tree: ast.expr
    names: frozenset[str]

    @classmethod
    def parse(cls, text: str) -> "Expression":
        """An equation stands for the difference of its sides. Raises `ValueError`."""
        left, equals, right = text.replace("==", "=").partition("=")
        tokens = _TOKEN.findall(f"({left})-({right})" if equals else text)
        python = []
        for previous, token in zip(["(", *tokens], tokens, strict=False):
            if not re.fullmatch(r"[A-Za-z0-9_]+|[-+*/^()]", token):
                raise ValueError(f"cannot read {text[:200]!r}")
            # Two values side by side are multiplied, and a name may start with a digit.
            python += ["*"] if re.match(r"\w|\)", previous) and re.match(r"\w|\(", token) else []
            python.append(f"_{token}" if _is_name(token) else token.replace("^", "**"))
        try:
            tree = ast.parse(" ".join(python), mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            raise ValueError(f"cannot read {text[:200]!r}") from None
        if _depth(tree) > _MAX_DEPTH:
            raise ValueError(f"an equation may nest or chain at most {_MAX_DEPTH} operations")
        return cls(tree, frozenset(filter(_is_name, tokens)))

    def value(self, known: Values, prime: int) -> int:
        """Raises `ZeroDivisionError`."""

        def of(node: ast.expr) -> int:
            match node:
                case ast.Constant(int(number)):
                    return number
                case ast.Name(name):
                    return known[name[1:]]
                case ast.UnaryOp(op, operand):
                    return -of(operand) if isinstance(op, ast.USub) else of(operand)
                case ast.BinOp(left, ast.Add(), right):
                    return of(left) + of(right)
                case ast.BinOp(left, ast.Sub(), right):
                    return of(left) - of(right)
                case ast.BinOp(left, ast.Mult(), right):
                    return of(left) * of(right) % prime
                case ast.BinOp(left, ast.Div(), right) if divisor := of(right) % prime:
                    return of(left) * pow(divisor, -1, prime) % prime
                case ast.BinOp(left, ast.Pow(), right):
                    return pow(of(left), of(right) % (prime - 1), prime)
            raise ZeroDivisionError

        return of(self.tree) % prime

    def definition(self) -> tuple[str, Counter[str]] | None:
        """For an equation such as `x = X/Z^2`: the name, and the exponent of each factor."""
        match self.tree:
            case ast.BinOp(ast.Name(name), ast.Sub(), right) if factors := _factors(right):
                return name[1:], factors
        return None


def solve(laws: list[Expression], known: Values, prime: int, rng: Random) -> Values | None:
    """Values that satisfy them all, random where there is a choice. May fail by chance."""
    values = dict(known)
    while unknown := sorted({name for law in laws for name in law.names} - values.keys()):
        single = next((law for law in laws if len(law.names - values.keys()) == 1), None)
        if not single:
            values[rng.choice(unknown)] = rng.randrange(2, prime)
            continue
        (name,) = single.names - values.keys()
        if (root := _root(single, name, values, prime)) is None:
            return None
        values[name] = root
    try:
        return None if any(law.value(values, prime) for law in laws) else values
    except ZeroDivisionError:
        return None


def _root(equation: Expression, name: str, known: Values, prime: int) -> int | None:
    """Right only if the equation is at most quadratic in `name`."""
    try:
        below, c, above = (equation.value({**known, name: at}, prime) for at in (-1, 0, 1))
    except ZeroDivisionError:
        return None
    half = (prime + 1) // 2
    a, b = ((above + below) * half - c) % prime, (above - below) * half % prime
    if not a:
        return -c * pow(b, -1, prime) % prime if b else None
    return (_square_root(b * b - 4 * a * c, prime) - b) * pow(2 * a, -1, prime) % prime


def _square_root(square: int, prime: int) -> int:
    """For a prime that is not 1 modulo 8."""
    if prime % 4 == 3:
        return pow(square, (prime + 1) // 4, prime)
    root = pow(square, (prime + 3) // 8, prime)
    return root * (1 if (root * root - square) % prime == 0 else pow(2, (prime - 1) // 4, prime))


def _depth(tree: ast.AST) -> int:
    depth, level = 0, [tree]
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        depth += 1
    return depth


def _is_name(token: str) -> bool:
    return bool(re.match(r"\w", token)) and not token.isdigit()


def _factors(node: ast.expr, power: int = 1) -> Counter[str] | None:
    match node:
        case ast.Name(name):
            return Counter({name[1:]: power})
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(exponent))):
            return _factors(left, power * exponent)
        case ast.BinOp(left, ast.Mult() | ast.Div() as op, right):
            first = _factors(left, power)
            second = _factors(right, -power if isinstance(op, ast.Div) else power)
            if first and second:
                first.update(second)
                return first
    return None
