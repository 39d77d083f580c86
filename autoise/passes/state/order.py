"""Puts a block's stateful uses and its calls in one order, which keeps chains together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from autoise.compiler import ir
from autoise.passes.state.uses import Contents, Use
from autoise.passes.words import Effect, Value, Word

Event = Use | Value
"""A value here is a call. The callee may use the state, so nothing is kept there across one."""

# How far ahead a chain is followed. Further would keep more values in registers.
_WINDOW = 24
_HARMLESS_CALL = re.compile(r"^call [^(]*(@llvm\.| asm )")
# Inline assembly that calls a function has to say that it overwrites the return address.
_LINKS = re.compile(r"~\{(x1|\$31|\$?ra)\}")


@dataclass
class Order:
    events: list[Event] = field(default_factory=list)
    _bits: dict[Event, int] = field(default_factory=dict)
    _ancestors: dict[Value, int] = field(default_factory=dict)

    def follows(self, word: Word, event: Event) -> bool:
        """Whether `word` is computed from `event`, or must come after it in memory order."""
        return isinstance(word, Value) and bool(self._ancestors.get(word, 0) & self._bits[event])


def order_block(values: Sequence[Value], uses: Sequence[Use]) -> Order:
    """`values` are in topological order. Uses that would form a cycle are left out."""
    calls = [value for value in values if _is_call(value)]
    if not uses:
        return Order([*calls], dict.fromkeys(calls, 0))
    pending: list[Event] = [*uses, *calls]
    pending.sort(key=lambda event: event.position)
    bits = {event: 1 << index for index, event in enumerate(pending)}
    own = {result: bits[use] for use in uses for result in use.results}
    own |= {call: bits[call] for call in calls}
    ancestors: dict[Value, int] = {}

    def before(words: Sequence[Word]) -> int:
        found = 0
        for word in words:
            found |= ancestors.get(word, 0) if isinstance(word, Value) else 0
        return found

    for value in values:
        if value.effect is not Effect.PHI:
            ancestors[value] = before(value.args + value.after) | own.get(value, 0)
    needs = {
        it: before(it.inputs) if isinstance(it, Use) else ancestors[it] ^ bits[it] for it in pending
    }
    order, done, held = Order([], bits, ancestors), 0, Contents()
    while pending:
        ready = [it for it in pending[:_WINDOW] if not needs[it] & ~done]
        ready = ready or [it for it in pending if not needs[it] & ~done]
        if not ready:
            stuck = next(event for event in pending if isinstance(event, Use))
            return order_block(values, [use for use in uses if use is not stuck])
        event = max(ready, key=lambda event: _carried_on(event, held))
        pending.remove(event)
        order.events.append(event)
        done |= bits[event]
        held = after(event, event.reads if isinstance(event, Use) else {})
    return order


def after(event: Event, contents: Contents) -> Contents:
    if not isinstance(event, Use):
        return {}
    return {number: word for number, word in (contents | event.writes).items() if word is not None}


def _carried_on(event: Event, held: Contents) -> int:
    wanted = event.reads.values() if isinstance(event, Use) else ()
    return sum(isinstance(word, Value) and word in held.values() for word in wanted)


def _is_call(value: Value) -> bool:
    kept = value.original
    if not kept or kept.opcode != "call":
        return False
    return not _HARMLESS_CALL.match(kept.body) or bool(_LINKS.search(kept.body))


def ends_in_a_call(block: ir.Block) -> bool:
    """No move can follow such a call in its block."""
    ending = block.instructions[-1]
    return ending.opcode == "invoke" or bool(_LINKS.search(ending.body))
