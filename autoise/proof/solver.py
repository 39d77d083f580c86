"""Bitwuzla, run so that every answer is reproducible and the search can be stopped."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from autoise import parallel
from autoise.proof.primitives import Bits, cone

_KINDS = {"lshr": "BV_SHR", "eq": "BV_COMP", "select": "ITE"}


class Answer(NamedTuple):
    """Whether a condition can be 1."""

    verdict: Literal["never", "sometimes", "undecided"]
    work: int = 0
    """How often the solver asked whether to go on. Unlike its time, that follows from the input."""
    values: tuple[int, ...] = ()
    """Of the terms that were asked for, in a case where it is."""


def solve(condition: Bits, work: int, shown: Sequence[Bits] = ()) -> Answer:
    # Most claims never get this far, and `autoise cc` has no time to spare.
    import bitwuzla

    translation, options, done = _Translation(bitwuzla), bitwuzla.Options(), 0
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    solver = bitwuzla.Bitwuzla(translation.manager, options)
    terms = translation.of([condition, *shown])
    solver.assert_formula(translation.is_set(terms[condition]))

    def is_over() -> bool:
        nonlocal done
        done += 1
        return done > work or parallel.is_stopped()

    solver.configure_terminator(is_over)
    result = solver.check_sat()
    parallel.check()
    if result == bitwuzla.Result.SAT:
        values = (int(solver.get_value(terms[term]).value(16), 16) for term in shown)
        return Answer("sometimes", done, tuple(values))
    return Answer("never" if result == bitwuzla.Result.UNSAT else "undecided", min(done, work))


class _Translation:
    def __init__(self, bitwuzla: Any) -> None:
        self.manager, self._kinds = bitwuzla.TermManager(), bitwuzla.Kind
        self._functions: dict[tuple[object, ...], Any] = {}

    def of(self, roots: Sequence[Bits]) -> dict[Bits, Any]:
        made: dict[Bits, Any] = {}
        for term in cone(roots):
            made[term] = self._translated(term, [made[arg] for arg in term.args])
        return made

    def is_set(self, bit: Any) -> Any:
        return self._term("EQUAL", [bit, self._constant(1, 1)])

    def _translated(self, term: Bits, args: list[Any]) -> Any:
        match term.op:
            case "constant":
                return self._constant(term.width, term.detail)
            case "unknown":
                return self._unknown(term, args)
            case "lookup":
                return self._lookup(term, args[0])
            case "trunc":
                return self._term("BV_EXTRACT", args, term.width - 1, 0)
            case "zext" | "sext":
                kind = "BV_ZERO_EXTEND" if term.op == "zext" else "BV_SIGN_EXTEND"
                return self._term(kind, args, term.width - term.args[0].width)
            case "select":
                args[0] = self.is_set(args[0])
        made = self._term(_KINDS.get(term.op, f"BV_{term.op.upper()}"), args)
        if term.op in ("ult", "slt"):
            return self._term("ITE", [made, self._constant(1, 1), self._constant(1, 0)])
        return made

    def _unknown(self, term: Bits, args: list[Any]) -> Any:
        manager, widths = self.manager, [own.width for own in (*term.args, term)]
        *operands, result = map(manager.mk_bv_sort, widths)
        if (key := (term.detail, *widths)) not in self._functions:
            sort = manager.mk_fun_sort(operands, result) if args else result
            self._functions[key] = manager.mk_const(sort)
        return self._term("APPLY", [self._functions[key], *args]) if args else self._functions[key]

    def _lookup(self, term: Bits, index: Any) -> Any:
        """A tree of choices, on one bit of the index at each level."""
        zero = self._constant(term.width, 0)
        level = [self._constant(term.width, entry) for entry in term.detail]
        for bit in range(term.args[0].width):
            test = self.is_set(self._term("BV_EXTRACT", [index], bit, bit))
            pairs = zip([*level[1::2], zero], level[::2], strict=False)
            level = [self._term("ITE", [test, *pair]) for pair in pairs]
        return level[0]

    def _constant(self, width: int, value: int) -> Any:
        return self.manager.mk_bv_value(self.manager.mk_bv_sort(width), f"{value:x}", 16)

    def _term(self, kind: str, args: list[Any], *indices: int) -> Any:
        return self.manager.mk_term(getattr(self._kinds, kind), args, list(indices))
