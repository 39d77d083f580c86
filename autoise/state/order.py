"""Puts a block's stateful uses and its calls in one order, which keeps chains together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from autoise import ir
from autoise.ir import Word
from autoise.state.uses import StateContents, Use

Event = Use | ir.Node
"""A node here is a call. The callee may use the state, so nothing is kept there across one."""

# How far ahead a chain is followed. Further would keep more values in registers.
_WINDOW = 24


@dataclass
class EventOrder:
    """The events of one block in their order, and which of them each node depends on."""

    events: list[Event] = field(default_factory=list)
    _bits: dict[Event, int] = field(default_factory=dict)
    _ancestors: dict[ir.Node, int] = field(default_factory=dict)

    def follows(self, word: Word, event: Event) -> bool:
        """Whether `word` is computed from `event`, or must come after event in memory order."""
        return isinstance(word, ir.Node) and bool(self._ancestors.get(word, 0) & self._bits[event])


def order_block(block: ir.Block, uses: Sequence[Use]) -> EventOrder:
    """Uses that would form a cycle are left out."""
    calls = [node for node in block.nodes[:-1] if _is_call(node)]
    if not uses:
        return EventOrder([*calls], dict.fromkeys(calls, 0))
    pending: list[Event] = [*uses, *calls]
    pending.sort(key=lambda event: event.position)
    bits = {event: 1 << index for index, event in enumerate(pending)}
    own: dict[ir.Node, int] = {result: bits[use] for use in uses for result in use.results}
    own |= {call: bits[call] for call in calls}
    ancestors: dict[ir.Node, int] = {}

    def before(words: Sequence[ir.Operand]) -> int:
        found = 0
        for word in words:
            found |= ancestors.get(word, 0) if isinstance(word, ir.Node) else 0
        return found

    follows = ir.effect_order(block.nodes)
    for node in block.nodes:
        if not isinstance(node, ir.Phi):
            ancestors[node] = before([*node.args, *follows.get(node, ())]) | own.get(node, 0)
    needs = {
        event: before(event.inputs) if isinstance(event, Use) else ancestors[event] ^ bits[event]
        for event in pending
    }
    order, done, held = EventOrder([], bits, ancestors), 0, StateContents()
    while pending:
        ready = [event for event in pending[:_WINDOW] if not needs[event] & ~done]
        ready = ready or [event for event in pending if not needs[event] & ~done]
        if not ready:
            stuck = next(event for event in pending if isinstance(event, Use))
            return order_block(block, [use for use in uses if use is not stuck])
        event = max(ready, key=lambda event: _carried_on(event, held))
        pending.remove(event)
        order.events.append(event)
        done |= bits[event]
        held = after(event, event.reads if isinstance(event, Use) else {})
    return order


def after(event: Event, contents: StateContents) -> StateContents:
    if not isinstance(event, Use):
        return {}
    return {number: word for number, word in (contents | event.writes).items() if word is not None}


def _carried_on(event: Event, held: StateContents) -> int:
    wanted = event.reads.values() if isinstance(event, Use) else ()
    return sum(isinstance(word, ir.Node) and word in held.values() for word in wanted)


def _is_call(node: ir.Node) -> bool:
    is_assembly_call = isinstance(node, ir.Assembly) and node.makes_call
    return isinstance(node, ir.Call) or is_assembly_call


def ends_in_a_call(block: ir.Block) -> bool:
    """Such a call is no event: the block just leaves nothing in the state."""
    return _is_call(block.terminator)
