"""Says what the state registers must hold at each point of a function.

Before each use or call, and at the end of each block, is a transition: it copies out the values
that other code needs, and brings in what comes next. A value's range in the state ends where a
transition no longer keeps it, so ranges cannot collide. A join may claim a value, even a phi, and
every edge into it then delivers that value; that is how an accumulator goes round a loop.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from autoise import ir
from autoise.ir import Word
from autoise.passes.words import LoweredFunction
from autoise.state.order import Event, after, ends_in_a_call, order_block
from autoise.state.uses import PricedGraph, StateContents, Use


@dataclass(eq=False)
class Transition:
    """The moves that are needed between two events of a block."""

    block: ir.Block
    before: StateContents
    after: StateContents
    """What must be there afterwards. The other registers may hold anything."""
    previous: Event | None
    next: Event | None
    reads: list[ir.WordNode] = field(default_factory=list)
    """To be copied to general registers."""
    loads_last: bool = False
    """Whether what it loads may be computed from what it reads."""

    @property
    def loads(self) -> list[Word]:
        """What must come from general registers."""
        return [word for word in self.after.values() if word not in self.before.values()]


class FunctionLayout:
    """What allocation needs to know of a function, whichever uses it is given."""

    def __init__(self, code: PricedGraph, lowered: LoweredFunction) -> None:
        self.code, self.lowered = code, lowered
        self.flow, self.blocks = lowered.function.control_flow, lowered.function.dominance_order
        self.users, self.weights = lowered.function.users, code.graph.weights

    def block_of(self, node: ir.Node) -> ir.Block:
        """Words are joined where they are defined, but that can wait for a colder user."""
        if not isinstance(node, ir.Join):
            return node.block
        blocks = {node.block if isinstance(u, ir.Phi) else u.block for u in self.users[node]}
        return (
            node.block
            if len(blocks) != 1
            else min(node.block, *blocks, key=self.weights.__getitem__)
        )

    def edges_into(self, phi: ir.WordPhi) -> Iterator[tuple[ir.Block, Word]]:
        blocks = (self.lowered.function.labelled[label] for label in phi.labels)
        return zip(blocks, phi.args, strict=True)

    def on_edge(self, contents: StateContents, source: ir.Block, target: ir.Block) -> StateContents:
        """`contents` at the start of `target`, in terms of the values at the end of `source`."""

        def incoming(word: Word) -> Word:
            if isinstance(word, ir.WordPhi) and word.block is target:
                return dict(self.edges_into(word))[source]
            return word

        return {number: incoming(word) for number, word in contents.items()}


class Allocation:
    """The order of a function's uses, and the transitions between them."""

    def __init__(self, function: FunctionLayout, uses: Sequence[Use]) -> None:
        self.function = function
        by_block = defaultdict(list)
        for use in uses:
            by_block[use.block].append(use)
        self._orders = {b: order_block(b, by_block[b]) for b in function.blocks}
        events = (event for order in self._orders.values() for event in order.events)
        self.uses = [event for event in events if isinstance(event, Use)]
        self._read_as_state = {word for use in self.uses for word in use.reads.values()}
        self._claims = self._wanted_at_joins()
        self.transitions: dict[ir.Block, list[Transition]] = {}
        self._follow_contents()
        while self._drop_unsupported_claims():
            self._follow_contents()
        self._homes = dict(self._only_in_state())
        self._request_reads()

    @property
    def all_transitions(self) -> list[Transition]:
        return [transition for group in self.transitions.values() for transition in group]

    def source_of(self, word: ir.Operand, block: ir.Block) -> Transition | None:
        """Where `word` is copied out for code in `block`, if it is born in the state."""
        if not isinstance(word, ir.WordNode) or word not in self._homes:
            return None
        options = []
        while block is not word.block:
            if word in self.transitions[block][0].before.values():
                options.append(self.transitions[block][0])
            block = self.function.lowered.function.dominators[block]
        weights = self.function.weights
        return min([self._homes[word], *options[::-1]], key=lambda option: weights[option.block])

    def _wanted_at_joins(self) -> dict[ir.Block, StateContents]:
        function, flow = self.function, self.function.flow
        wanted: dict[ir.Block, StateContents] = defaultdict(dict)
        # Each round carries the wishes back over one more level of loops.
        for block in function.blocks[::-1] * 3:
            events = self._orders[block].events
            likeliest = max(flow.successors(block), key=function.weights.__getitem__, default=None)
            if events:
                needed = events[0].reads if isinstance(events[0], Use) else {}
            elif likeliest and not ends_in_a_call(block):
                needed = function.on_edge(wanted[likeliest], block, likeliest)
            else:
                needed = {}
            wanted[block] = {n: word for n, word in needed.items() if _exists_on_entry(word, block)}
        return {
            block: wanted[block] if all(flow.out_degree(source) == 1 for source in sources) else {}
            for block in function.blocks
            if len(sources := list(flow.predecessors(block))) > 1
        }

    def _follow_contents(self) -> None:
        flow = self.function.flow
        for block in self.function.blocks:
            source = next(flow.predecessors(block), None)
            if block in self._claims or not source:
                contents = self._claims.get(block, {})
            else:
                contents = self.transitions[source][-1].after
            made, previous = [], None
            for event in self._orders[block].events:
                needed = StateContents()
                if isinstance(event, Use):
                    kept = self._worth_keeping(contents).items()
                    needed = {n: word for n, word in kept if n not in event.writes} | event.reads
                made.append(Transition(block, contents, needed, previous, event))
                contents, previous = after(event, needed), event
            match [] if ends_in_a_call(block) else list(flow.successors(block)):
                case []:
                    needed = {}
                case [join] if join in self._claims:
                    needed = self.function.on_edge(self._claims[join], block, join)
                case _:
                    needed = self._worth_keeping(contents)
            self.transitions[block] = [*made, Transition(block, contents, needed, previous, None)]

    def _worth_keeping(self, contents: StateContents) -> StateContents:
        function = self.function

        def has_a_future(word: ir.WordNode) -> bool:
            return word in self._read_as_state or any(
                isinstance(user, ir.Phi) or function.block_of(user) is not word.block
                for user in function.users[word]
            )

        return {n: w for n, w in contents.items() if isinstance(w, ir.WordNode) and has_a_future(w)}

    def _drop_unsupported_claims(self) -> bool:
        """A claim pays only if enough of the edges have the value in the state already."""
        dropped = False
        for join, claimed in self._claims.items():
            gains = {number: self._gain(join, number) for number in claimed}
            # Constants, which gain nothing, stay beside a value that does.
            pays = max(gains.values(), default=0) > 0
            self._claims[join] = {n: word for n, word in claimed.items() if pays and gains[n] >= 0}
            dropped |= len(self._claims[join]) < len(claimed)
        return dropped

    def _gain(self, join: ir.Block, number: int) -> int:
        """An edge that has the value saves moving it out and back. Another may move it in vain."""
        function, gain = self.function, 0
        for source in function.flow.predecessors(join):
            word = function.on_edge(self._claims[join], source, join)[number]
            if not isinstance(word, int):
                is_held = word in self.transitions[source][-1].before.values()
                gain += function.weights[source] * (2 if is_held else -1)
        return gain

    def _only_in_state(self) -> Iterator[tuple[ir.WordNode, Transition]]:
        """Each value that no general register gets at its birth, and the transition after that."""
        for block, transitions in self.transitions.items():
            for word in self._claims.get(block, {}).values():
                if isinstance(word, ir.WordNode) and word.block is block:
                    yield word, transitions[0]
            for transition in transitions:
                if isinstance(use := transition.previous, Use):
                    in_registers = use.outputs[: use.instruction.ports.outputs]
                    yield from ((w, transition) for w in use.results if w not in in_registers)

    def _request_reads(self) -> None:
        function, words = self.function, self.function.code.graph.words
        removed = {words[node] for use in self.uses for node in use.removed}
        needs: list[tuple[Word, ir.Block]] = []
        for value in self._homes:
            for user in function.users[value]:
                if user in removed or user in self._homes:
                    continue
                if isinstance(user, ir.WordPhi):
                    needs += [(value, at) for at, arg in function.edges_into(user) if arg is value]
                else:
                    needs.append((value, function.block_of(user)))
        for use in self.uses:
            needs += [(word, use.block) for word in use.inputs[: use.instruction.ports.inputs]]
        transitions = self.all_transitions
        needs += [(word, at.block) for at in transitions for word in at.loads]
        for word, block in needs:
            source = self.source_of(word, block)
            if source and isinstance(word, ir.WordNode) and word not in source.reads:
                source.reads.append(word)
        for transition in transitions:
            order, previous = self._orders[transition.block], transition.previous
            transition.loads_last = bool(transition.reads) and any(
                order.follows(word, previous)
                if previous
                else not _exists_on_entry(word, transition.block)
                for word in transition.loads
            )


def _exists_on_entry(word: Word, block: ir.Block) -> bool:
    return isinstance(word, int) or word.block is not block or isinstance(word, ir.Phi)
