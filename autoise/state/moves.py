"""The instructions that only move words into, out of and along the state, and how to use them."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeVar

from autoise import _native
from autoise.ir.operations import OPERATIONS, at_width
from autoise.model.datapath import Datapath, Step
from autoise.model.instruction import Instruction, StateRegister
from autoise.model.ports import Ports
from autoise.model.prices import Prices

Item = TypeVar("Item")

ZERO = 0
"""The token for the constant. Any other is one value."""

Tokens = tuple[int | None, ...]
"""One for each state register."""


class MoveSource(NamedTuple):
    """Where a move takes a word from."""

    kind: Literal["input", "state", "constant"]
    number: int


class Move(NamedTuple):
    """What an instruction does with one value of its immediate."""

    outputs: tuple[MoveSource, ...]
    writes: tuple[tuple[int, MoveSource], ...]
    inputs: int
    name: str = ""
    immediate: int = 0
    width: int = 32
    """Of the words that it moves."""


class Transfer(NamedTuple):
    """A transition, with its values numbered so that like ones are equal."""

    before: Tokens
    after: Tokens
    reads: frozenset[int]
    too_wide: frozenset[tuple[int, int]] = frozenset()
    """Tokens, with the registers that they do not fit."""
    width: int = 32
    """A move must carry words of so many bits."""


class MoveStep(NamedTuple):
    """One execution of a move, with the tokens that pass through its registers."""

    move: Move
    inputs: tuple[int, ...]
    outputs: Tokens


def moves_of(instruction: Instruction) -> list[Move]:
    """Empty unless it touches the state and computes nothing."""
    datapath, (inputs, outputs) = instruction.datapath, instruction.ports
    sources = [MoveSource("input", index) for index in range(inputs)]
    sources += [MoveSource("state", register.number) for register in instruction.state_reads]
    found = []
    for immediate in range(2**datapath.immediate_bits):
        named = {f"x{index}": source for index, source in enumerate(sources)}
        named["imm"] = MoveSource("constant", immediate)
        for index, (op, names) in enumerate(datapath.steps):
            args = [named[n] if isinstance(n, str) else MoveSource("constant", n) for n in names]
            family = OPERATIONS[op].family
            if family == "const":
                named[f"t{index}"] = args[0]
            elif family == "select" and args[0].kind == "constant":
                named[f"t{index}"] = args[1 if args[0].number else 2]
            elif family != "lookup" and all(arg.kind == "constant" for arg in args):
                value = _native.apply(op, [arg.number for arg in args])
                named[f"t{index}"] = MoveSource("constant", value)
            else:
                return []
        results = [named[f"t{step}"] for step in datapath.outputs]
        numbers = (register.number for register in instruction.state_writes)
        writes = tuple(zip(numbers, results[outputs:], strict=True))
        move = Move(tuple(results[:outputs]), writes, inputs, instruction.name, immediate)
        found.append(move._replace(width=min(datapath.output_widths)))
    return found if instruction.state else []


def all_moves(instructions: Iterable[Instruction]) -> tuple[Move, ...]:
    return tuple(move for member in instructions for move in moves_of(member))


def tailored(task: Transfer, ports: Ports) -> list[Move]:
    """Moves made for `task`: its reads, then one that also shuffles, then its other loads."""
    reads = [MoveSource("state", task.before.index(token)) for token in sorted(task.reads)]
    changed = {n: new for n, new in enumerate(task.after) if new not in (None, task.before[n])}
    loads = [n for n, token in changed.items() if token != ZERO and token not in task.before]
    held = {token: MoveSource("state", task.before.index(token)) for token in task.before}
    held[ZERO] = MoveSource("constant", 0)
    shuffle = [(n, held[token]) for n, token in changed.items() if n not in loads]
    *early, last = _batches(reads, ports.outputs) or [[]]
    made = [Move(tuple(batch), (), 0) for batch in early]
    for batch in _batches(loads, ports.inputs) or [[]]:
        writes = [*shuffle, *((n, MoveSource("input", index)) for index, n in enumerate(batch))]
        made += [Move(tuple(last), tuple(sorted(writes)), len(batch))] if last or writes else []
        last, shuffle = [], []
    return [move._replace(width=task.width) for move in made]


def instruction_for(
    move: Move, name: str, state: Sequence[StateRegister], prices: Prices
) -> Instruction:
    numbered = {register.number: register for register in state}
    sources = [*move.outputs, *(source for _, source in move.writes)]
    read = sorted({source.number for source in sources if source.kind == "state"})

    def operand(source: MoveSource) -> int | str:
        if source.kind == "constant":
            return source.number
        if source.kind == "input":
            return f"x{source.number}"
        return f"x{move.inputs + read.index(source.number)}"

    steps = tuple(Step(at_width("const", move.width), (operand(source),)) for source in sources)
    outputs, written = tuple(range(len(steps))), [numbered[n] for n, _ in move.writes]
    datapath = Datapath(inputs=move.inputs + len(read), steps=steps, outputs=outputs)
    return _priced(name, datapath, [numbered[n] for n in read], written, prices)


def general_moves(state: Sequence[StateRegister], width: int, prices: Prices) -> list[Instruction]:
    """One reads and one writes the register that the immediate names. They can do any task."""
    count, bits = len(state), (len(state) - 1).bit_length()
    const, eq, select = (at_width(family, width) for family in ("const", "eq", "select"))
    if count == 1:
        wire = Datapath(inputs=1, steps=(Step(const, ("x0",)),), outputs=(0,))
        return [
            _priced("state_get", wire, state, [], prices),
            _priced("state_put", wire, [], state, prices),
        ]
    reading: list[Step] = []
    writing: list[Step] = []
    for number in range(count):
        if number:
            other = f"t{len(reading) - 1}" if reading else "x0"
            reading.append(Step(eq, ("imm", number)))
            reading.append(Step(select, (f"t{len(reading) - 1}", f"x{number}", other)))
        writing.append(Step(eq, ("imm", number)))
        writing.append(Step(select, (f"t{2 * number}", "x0", f"x{number + 1}")))
    last, selects = (len(reading) - 1,), tuple(range(1, 2 * count, 2))
    get = Datapath(inputs=count, immediate_bits=bits, steps=tuple(reading), outputs=last)
    put = Datapath(inputs=count + 1, immediate_bits=bits, steps=tuple(writing), outputs=selects)
    return [
        _priced("state_get", get, state, [], prices),
        _priced("state_put", put, state, state, prices),
    ]


@lru_cache(maxsize=4096)
def shortest_way(task: Transfer, moves: tuple[Move, ...]) -> tuple[MoveStep, ...] | None:
    """By breadth-first search. None if `moves` cannot do it."""
    wanted = {token for token in task.after if token is not None}
    in_registers = {ZERO} | wanted - set(task.before)
    useful = wanted | task.reads

    def actions(held: Tokens, copied: frozenset[int]) -> Iterator[tuple[MoveStep, Tokens]]:
        loadable = sorted(wanted & (in_registers | copied) | {ZERO})
        for move in (move for move in moves if move.width >= task.width):
            for inputs in itertools.product(loadable, repeat=move.inputs):
                now = list(held)
                for number, source in move.writes:
                    token = _token(source, inputs, held)
                    fits = token in useful and (token, number) not in task.too_wide
                    now[number] = token if fits else None
                outputs = tuple(_token(source, inputs, held) for source in move.outputs)
                yield MoveStep(move, inputs, outputs), tuple(now)

    start = (tuple(token if token in useful else None for token in task.before), frozenset[int]())
    ways: dict[tuple[Tokens, frozenset[int]], tuple[MoveStep, ...]] = {start: ()}
    pending = deque([start])
    while pending:
        held, copied = state = pending.popleft()
        is_in_place = all(wish in (now, None) for now, wish in zip(held, task.after, strict=True))
        if is_in_place and task.reads <= copied:
            return ways[state]
        for action, now in actions(held, copied):
            reached = (now, copied | useful.intersection(action.outputs))
            if reached not in ways and useful <= {*now, *reached[1], *in_registers}:
                ways[reached] = (*ways[state], action)
                pending.append(reached)
    return None


def _token(source: MoveSource, inputs: Sequence[int], held: Tokens) -> int | None:
    if source.kind == "constant":
        return None if source.number else ZERO
    return inputs[source.number] if source.kind == "input" else held[source.number]


def _batches(items: Sequence[Item], size: int) -> list[list[Item]]:
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def _priced(
    name: str,
    datapath: Datapath,
    reads: Sequence[StateRegister],
    writes: Sequence[StateRegister],
    prices: Prices,
) -> Instruction:
    latency, area = _native.price(datapath, prices.host.cycle_delay)
    return Instruction(
        name=name,
        latency=latency,
        area=area,
        datapath=datapath,
        state_reads=tuple(reads),
        state_writes=tuple(writes),
    )
