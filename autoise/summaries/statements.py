"""A summary's line: its statements in a safe order, with a name for each value that is shared."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from autoise.model.instruction import Instruction
from autoise.summaries.expressions import Expr, Roots, cone, is_rotation, sum_of, uses_in
from autoise.summaries.spelling import STEP, Precedence, Speller, Style, Text
from autoise.summaries.translation import result_names

SHORT = 100
"""A longer line does without the brackets that C does not need."""

_TEMPORARIES = "tuvpqr"


def line_of(instruction: Instruction, roots: Roots) -> str:
    style = Style.of(roots, instruction.width)
    line = _Line(instruction, roots, style).text()
    if len(line) > SHORT:
        return _Line(instruction, roots, style._replace(is_tight=True)).text()
    return line


def wide_sum_key(node: Expr) -> tuple[object, ...]:
    """The same for all the words of one wide sum."""
    return node.args, node.detail.products


class _Line:
    """Results come before the stores if they can, and state is written last."""

    def __init__(self, instruction: Instruction, roots: Roots, style: Style) -> None:
        self._instruction, self._roots, self._width = instruction, roots, style.width
        names, count = result_names(instruction), instruction.ports.outputs
        targets = [*zip(names, roots, strict=False)]
        self._results, self._state = targets[:count], targets[count:]
        self._stores = {
            number: [roots[port] for port in (ports.address, ports.data, ports.condition)]
            for number, ports in enumerate(instruction.access_ports)
            if ports.access.stores
        }
        self._read = [root for _, root in targets] + [*itertools.chain(*self._stores.values())]
        self._nodes = cone(self._read)
        first_store = min(self._stores, default=len(instruction.accesses))
        later = [n for n in self._nodes if n.op == "load" and n.detail.number > first_store]
        self._are_results_early = not any(r.holds(n) for _, r in self._results for n in later)
        self._limbs: dict[tuple[object, ...], dict[int, Expr]] = {}
        for node in self._nodes:
            if node.op == "limb":
                self._limbs.setdefault(wide_sum_key(node), {})[node.detail.place] = node
        self._uses = self._counted_uses()
        self._named = {*self._shared(), *self._early_loads()}
        self._names: dict[Expr, str] = {}
        self._wanted = {root: name for name, root in reversed(self._results)}
        self._fresh = itertools.chain(_TEMPORARIES, (f"t{n}" for n in itertools.count(1)))
        self._speller = Speller(style, self._named.__contains__, self._name_of)
        self._statements: list[str] = []

    def text(self) -> str:
        if self._are_results_early:
            self._write_results()
        for number, (address, value, condition) in self._stores.items():
            for load in self._nodes:
                if load.op == "load" and load.detail.number < number and load in self._named:
                    self._name_of(load)
            bits = 8 * self._instruction.accesses[number].size
            test = "" if condition.value else f"if ({self._text(condition)}) "
            self._statements.append(f"{test}mem{bits}[{self._text(address)}] = {self._text(value)}")
        if not self._are_results_early:
            self._write_results()
        self._write_state()
        line = "; ".join(self._statements)
        if loop := self._instruction.repetition:
            line = f"do {{ {line}; }} while (rd && ++n < {loop.iterations})"
        if step := next((node.detail for node in self._nodes if node.op == "repeat"), None):
            line = f"{STEP}(x) = {self._speller.body(step, [Text('x')])}; {line}"
        return f"w64: {line}" if self._width == 64 and line else line

    def _counted_uses(self) -> Counter[Expr]:
        """As often as each would be written out."""
        uses = Counter(self._read)
        for node in self._nodes:
            if node.op in ("sum", "pack"):
                inner = uses_in([node.detail.expression])
                counts = {n.detail: inner[n] for n in inner if n.op == "name"}
                uses.update({arg: counts.get(f"${at}", 0) for at, arg in enumerate(node.args)})
            elif node.op != "limb":
                uses.update(node.args[is_rotation(node) :])
        for limbs in self._limbs.values():
            products = sum_of(next(iter(limbs.values())))
            uses.update(word for _, factors in products for own in factors for word in own.words)
        return uses

    def _shared(self) -> Iterator[Expr]:
        yield from (node for node in self._nodes if node.args and self._uses[node] > 1)
        for limbs in self._limbs.values():
            yield from limbs.values() if set(limbs) != {1} else ()
            # Outside braces, a word's own operators would be taken as part of the wide sum.
            factors = (own for _, both in sum_of(next(iter(limbs.values()))) for own in both)
            words = (own.words[0] for own in factors if len(own.words) == 1)
            yield from (word for word in words if word.args and word.op not in ("limb", "lookup"))

    def _early_loads(self) -> Iterator[Expr]:
        """Those whose words are still needed after a store that comes later."""
        for load in (node for node in self._nodes if node.op == "load"):
            after = [own for number, own in self._stores.items() if number > load.detail.number]
            readers = [*itertools.chain(*after[1:]), *(root for _, root in self._state)]
            readers += [root for _, root in self._results if not self._are_results_early]
            if after and any(reader.holds(load) for reader in readers):
                yield load

    def _text(self, node: Expr) -> str:
        return self._speller.text(node).within(Precedence.CHOICE)

    def _name_of(self, node: Expr) -> str:
        """It is defined just before the first statement that needs it."""
        if node not in self._names:
            words, text = self._definition(node)
            names = [self._wanted.get(word or node) if word else None for word in words]
            names = [name or next(self._fresh) for name in names]
            self._names |= {w: name for w, name in zip(words, names, strict=True) if w and name}
            self._statements.append(_assignment([*filter(None, names)], text))
        return self._names[node]

    def _definition(self, node: Expr) -> tuple[list[Expr | None], str]:
        """The words that its statement gives, the highest first, and the statement's right side."""
        if node.op == "limb" and set(limbs := self._limbs[wide_sum_key(node)]) != {1}:
            places = range(max(1, *limbs), -1, -1)
            return [limbs.get(place) for place in places], self._speller.wide_sum(node)
        return [node], self._speller.definition(node).text

    def _write_results(self) -> None:
        for name, root in self._results:
            if (text := self._text(root)) != name:
                self._statements.append(f"{name} = {text}")

    def _write_state(self) -> None:
        """No statement reads a state register after one has written it."""
        pending: list[tuple[list[str], str]] = []
        left = dict(self._state)
        while left:
            name, root = next(iter(left.items()))
            own = self._limbs[wide_sum_key(root)].values() if root.op == "limb" else [root]
            names = {word: other for other, word in left.items()}
            is_whole = (
                len(own) == 1 + max(w.detail.place for w in own) if root.op == "limb" else False
            )
            if is_whole and len(own) > 1 and all(w in names and self._uses[w] == 1 for w in own):
                words, text = self._definition(root)
                pending.append(([names[word] for word in words if word], text))
            else:
                pending.append(([name], self._text(root)))
            for written in pending[-1][0]:
                del left[written]
        while pending:
            free = (
                own for own in pending if not _is_read(own[0], [o for o in pending if o is not own])
            )
            if ready := next(free, None):
                self._statements.append(_assignment(*ready))
                pending.remove(ready)
            else:
                targets, text = pending.pop(0)
                copies = [next(self._fresh) for _ in targets]
                self._statements.append(_assignment(copies, text))
                pending += [([target], copy) for target, copy in zip(targets, copies, strict=True)]


def _is_read(names: Sequence[str], statements: Sequence[tuple[Sequence[str], str]]) -> bool:
    return any(name in re.findall(r"\w+", text) for _, text in statements for name in names)


def _assignment(names: Sequence[str], text: str) -> str:
    return f"{{{', '.join(names)}}} = {text}" if names[1:] else f"{names[0]} = {text}"
