"""Rewrites code into the shape of given instructions, where the two have one normal form.

The normal form of a sum, an XOR or an OR is the set of its terms, however they are associated. An
`add`, an `or` and an `xor` of disjoint bits are one operation, and a port can take a constant. Each
rewritten word keeps its value, so matching the result exactly needs no further proof.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from autoise import _native, ir
from autoise.ir import Word
from autoise.ir.operations import OPERATIONS, WORD_MASK
from autoise.model.instruction import Datapath
from autoise.passes.words import LoweredFunction, bits, lower

_CHAINS = {"add": "add", "sub": "add", "xor": "xor", "or": "or"}
_MAX_TERMS, _MAX_STEPS = 32, 120
# Attempts to match one operand: at one word, and in one function for each instruction.
_WORK_AT_A_ROOT, _WORK = 1000, 60_000
_LEFT_OVER = "left over"


class _Chain(NamedTuple):
    op: str
    terms: tuple[tuple[int, Word], ...]
    """Each with its sign, the latest first."""


_Match = dict[str, Word | _Chain]
"""What stands for each port and step of a datapath."""


def in_shape_of(lowered: LoweredFunction, datapaths: Sequence[Datapath]) -> LoweredFunction:
    """The largest datapath has the first choice. The function itself, if none of them fits."""
    editor = ir.Editor(lowered.source)
    for node in lowered.source.nodes:
        if isinstance(node, ir.Arithmetic) and node.is_disjoint:
            editor.change(node, op="add", is_disjoint=False, spelling="")
    # This one is ours alone, so its words can be changed in place.
    own = lower(editor.finished(), lowered.variables)
    assert own, "its control flow is the same"
    wanted, claimed = own.wanted, set[ir.Node]()
    for datapath in sorted(datapaths, key=lambda datapath: -len(datapath.steps)):
        if 1 < len(datapath.steps) <= _MAX_STEPS:
            own = _Reshaper(own, datapath, claimed).reshaped()
    own.wanted = {node: mask & wanted.get(node, mask) for node, mask in own.wanted.items()}
    return own if claimed else lowered


class _Reshaper:
    def __init__(self, lowered: LoweredFunction, datapath: Datapath, claimed: set[ir.Node]) -> None:
        self._lowered, self._datapath, self._claimed = lowered, datapath, claimed
        self._steps = {f"t{number}": step for number, step in enumerate(datapath.steps)}
        self._reads = Counter(arg for step in datapath.steps for arg in step.args)
        self._outputs = [f"t{output}" for output in datapath.outputs]
        self._uses = Counter(arg for node in lowered.nodes for arg in node.args)
        self._disjoint = _disjoint_operands(lowered)
        self._sites: dict[tuple[Word, str], _Match] = {}
        """For each word that is now a step, the match that made it one."""
        self._work = self._allowance = _WORK

    def reshaped(self) -> LoweredFunction:
        function = self._lowered.function
        for block in sorted(function.blocks, key=lambda block: -block.weight):
            for output in self._outputs if block.weight else ():
                self._pending = [] if self._reads[output] else list(block.nodes)
                while self._pending and self._work > 0:
                    if isinstance(root := self._pending.pop(), ir.WordOp):
                        self._try(output, root)
        live = bits.wanted_bits(function.with_blocks(function.blocks).nodes)
        for block in function.blocks:
            nodes = [node for node in block.nodes if node in live]
            nodes.sort(key=lambda node: (not ir.is_heading(node), node.position))
            block.fill(ir.scheduled(nodes, ir.effect_order(nodes)))
        return replace(self._lowered, function=function.with_blocks(function.blocks))

    def _try(self, output: str, root: ir.WordOp) -> None:
        if root in self._claimed or not self._uses[root]:
            return
        self._root, self._allowance = root, self._work - _WORK_AT_A_ROOT
        if not (found := next(self._match(output, root, {}), None)):
            return
        if isinstance(left := found.get(_LEFT_OVER), _Chain):
            del found[output]
            result = self._built(output, found)
            chain = self._chained(left._replace(terms=(*left.terms, (1, result))))
            assert isinstance(chain, ir.WordOp)
            self._reshape(root, chain.op, chain.args)
            self._pending[-1] = root
        else:
            self._built(output, found)

    def _match(self, name: int | str, word: Word, found: _Match) -> Iterator[_Match]:
        self._work -= 1
        if isinstance(name, int) or name in found:
            yield from [found] * (word == (name if isinstance(name, int) else found[name]))
        elif name == "imm":
            fits = isinstance(word, int) and not word >> self._datapath.immediate_bits
            yield from [found | {name: word}] * fits
        elif name not in self._steps:
            yield found | {name: word}
        elif earlier := self._sites.get((word, name)):
            yield from [found | earlier] * all(found.get(k, v) == v for k, v in earlier.items())
        elif self._work > self._allowance and (isinstance(word, int) or self._is_free(word)):
            yield from self._match_step(name, word, found | {name: word})

    def _match_step(self, name: str, word: Word, found: _Match) -> Iterator[_Match]:
        op, names = self._steps[name]
        if chain := _CHAINS.get(op):
            # Steps come first, since they fit the fewest terms, and ports that fit any come last.
            wanted = sorted(
                self._step_terms(name, 1),
                key=lambda term: (term[1] not in self._steps, self._is_open(term[1])),
            )
            forms = (self._terms(word, chain, dissolves) for dissolves in (False, True))
            for terms in dict.fromkeys(forms):
                yield from self._assign(wanted, _Chain(chain, terms), found, word is self._root)
            return
        if not isinstance(word, ir.WordOp):
            return
        own, args = word.op, word.args
        if isinstance(word, ir.Lookup) and op == own:
            names, own = names[:1], own * (word.table == self._datapath.tables[int(names[1])])
        elif (op, own) == ("mul", "shl") and isinstance(args[1], int):
            own, args = op, [args[0], 1 << args[1]]
        for order in [args, args[::-1]][: (own == op) * (1 + OPERATIONS[op].commutes)]:
            yield from self._match_all(list(zip(names, order, strict=True)), found)

    def _match_all(self, pairs: list[tuple[int | str, Word]], found: _Match) -> Iterator[_Match]:
        for further in self._match(*pairs[0], found):
            yield from self._match_all(pairs[1:], further) if pairs[1:] else [further]

    def _assign(
        self, wanted: list[tuple[int, int | str]], chain: _Chain, found: _Match, is_root: bool
    ) -> Iterator[_Match]:
        """Gives each wanted term one of the chain's. The last open port takes all that are left."""
        if not wanted:
            yield from [found | {_LEFT_OVER: chain}] * is_root if chain.terms else [found]
            return
        (sign, name), *others = wanted
        if not others and self._is_open(name) and len(chain.terms) > 1:
            rest = tuple((sign * own, word) for own, word in chain.terms)
            yield from [found | {str(name): chain._replace(terms=rest)}] * (max(dict(rest)) > 0)
            return
        for at, (own, word) in enumerate(chain.terms):
            if own != sign and isinstance(word, int):
                own, word = sign, -word & WORD_MASK
            left = chain._replace(terms=chain.terms[:at] + chain.terms[at + 1 :])
            for further in self._match(name, word, found) if own == sign else ():
                yield from self._assign(others, left, further, is_root)
            if own == sign and self._is_open(name):
                return

    def _is_open(self, name: int | str) -> bool:
        """Whether it is a port that the datapath reads once, and that so fits any word."""
        return isinstance(name, str) and name.startswith("x") and self._reads[name] == 1

    def _is_free(self, word: Word) -> bool:
        is_here = isinstance(word, ir.WordOp) and word.block is self._root.block
        return is_here and word not in self._claimed

    def _step_terms(self, name: str, sign: int) -> Iterator[tuple[int, int | str]]:
        op, args = self._steps[name]
        for own, arg in zip((sign, -sign if op == "sub" else sign), args, strict=True):
            is_inner = arg in self._steps and self._reads[arg] == 1 and arg not in self._outputs
            if (
                is_inner
                and isinstance(arg, str)
                and _CHAINS.get(self._steps[arg].op) == _CHAINS[op]
            ):
                yield from self._step_terms(arg, own)
            elif arg != 0:
                yield own, arg

    def _terms(self, root: Word, chain: str, dissolves: bool) -> tuple[tuple[int, Word], ...]:
        """With one constant at most. A disjoint operation is opened only if it `dissolves`."""
        terms, constant, pending = list[tuple[int, ir.WordNode]](), 0, [(1, root)]
        while pending:
            sign, word = pending.pop()
            if isinstance(word, int):
                constant = _native.apply(chain, [constant, sign * word & WORD_MASK])
                continue
            is_link = _CHAINS.get(word.op) == chain
            if word in self._disjoint:
                is_link = dissolves or word is root
            is_own = word is root or (self._uses[word] == 1 and self._is_free(word))
            if (
                is_link
                and is_own
                and isinstance(word, ir.WordOp)
                and len(terms + pending) < _MAX_TERMS
            ):
                pending += zip((sign, -sign if word.op == "sub" else sign), word.args, strict=True)
            else:
                terms.append((sign, word))
        if terms == [(1, root)]:
            return ()
        terms.sort(key=lambda term: (term[1].block is not self._root.block, -term[1].position))
        return (*terms, *[(1, constant)] * bool(constant))

    def _built(self, name: int | str, found: _Match) -> Word:
        """The word for an operand of the datapath, in the datapath's shape."""
        if isinstance(name, int):
            return name
        word = found.get(name)
        if name not in self._steps:
            if isinstance(word, _Chain):
                word = self._chained(word)
            elif isinstance(word, int) and name != "imm":
                word = self._new("const", [word])
            assert word is not None
            found[name] = word
            return word
        if isinstance(word, ir.WordOp) and (word, name) in self._sites:
            return word
        op, names = self._steps[name]
        args = [self._built(arg, found) for arg in (names[:1] if op == "lookup" else names)]
        node = found[name] = word if isinstance(word, ir.WordOp) else self._new(op, [])
        self._reshape(node, op, args)
        self._claimed.add(node)
        self._sites[node, name] = found
        return node

    def _chained(self, chain: _Chain) -> Word:
        """It is tried next, since more of the datapath may fit it."""
        earliest_first = reversed(chain.terms)
        (_, total), *terms = sorted(
            earliest_first, key=lambda term: (-term[0], isinstance(term[1], int))
        )
        for sign, word in terms:
            total = self._new(chain.op if sign > 0 else "sub", [total, word])
        self._pending += [total] if isinstance(total, ir.Node) else []
        return total

    def _new(self, op: str, args: list[Word]) -> ir.WordOp:
        root = self._root
        node = ir.WordOp(ir.I32, args, op, location=root.location)
        # Just after its last operand, so that no more values are live than before.
        local = (a.position for a in args if isinstance(a, ir.Node) and a.block is root.block)
        node.block, node.position = root.block, max(local, default=root.position)
        root.block.nodes.append(node)
        self._uses.update(args)
        return node

    def _reshape(self, node: ir.WordOp, op: str, args: list[Word]) -> None:
        self._uses.update(args)
        released = list(node.args)
        node.op, node.args = op, args
        while released:
            self._uses[word := released.pop()] -= 1
            released += word.args if isinstance(word, ir.WordOp) and not self._uses[word] else ()


def _disjoint_operands(lowered: LoweredFunction) -> set[ir.Node]:
    """The words of two operands that have no bit in common, up to the highest that is wanted.

    A bit that nothing wants may be anything, and the phis' facts are not used.
    """
    known: dict[ir.Operand, ir.Word] = {}
    found: set[ir.Node] = set()
    for node in (node for node in lowered.nodes if isinstance(node, ir.WordNode)):
        wanted, ones = lowered.wanted[node], node.ones
        if type(node) is ir.WordOp:
            args = [arg if isinstance(arg, int) else known[arg] for arg in node.args]
            ones = bits.possible_ones(node.op, args)
            shared = bits.ones(args[0]) & bits.ones(args[-1]) & bits.low_bits(wanted.bit_length())
            if node.op in ("add", "or", "xor") and not shared:
                found.add(node)
                ones = bits.ones(args[0]) | bits.ones(args[1])
        free = 0 if isinstance(node, ir.Split) else WORD_MASK ^ wanted
        known[node] = ir.WordNode(ir.I32, [], ones=ones | free)
    return found
