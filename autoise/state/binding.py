"""Gives a wide instruction's excess operands to state registers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from autoise.model.datapath import Datapath, as_inputs
from autoise.model.instruction import Instruction, StateRegister
from autoise.model.ports import Ports
from autoise.passes.words.bits import ones
from autoise.state.uses import PricedGraph, Use


class _Link(NamedTuple):
    """One state register's part in an instruction."""

    input: int | None
    output: int | None
    register: int | None = None
    """Which, if it is to meet another instruction's value there."""


class BoundInstruction(NamedTuple):
    """An instruction with state registers for its excess operands."""

    instruction: Instruction
    saving: float
    """Roughly, as a cost."""
    weight: int
    """Of the uses that this counts."""


def bind(
    code: PricedGraph,
    uses: Sequence[Use],
    placed: Sequence[Use],
    ports: Ports,
    state: Sequence[StateRegister],
) -> BoundInstruction | None:
    """`uses` are of one instruction, and `placed` are those that already have state."""
    if not uses:
        return None
    instruction, votes = uses[0].instruction, _votes(code, uses, placed)
    weight = sum(code.dataflow.weight_of(use.site) for use in uses)
    excess_inputs, excess_outputs = (a - b for a, b in zip(instruction.ports, ports, strict=True))
    # A link from an output to an input frees two ports.
    links = sorted(votes, key=lambda link: -votes[link] * (1 if None in link[:2] else 1.5))
    links += [_Link(None, index) for index in range(instruction.ports.outputs)]
    reads: dict[int, StateRegister] = {}
    writes: dict[int, StateRegister] = {}
    chosen = []
    for link in links:
        helps = link.input is not None and len(reads) < excess_inputs
        helps |= link.output is not None and len(writes) < excess_outputs
        # Where another instruction has or wants the value, a free port would still cost a move.
        helps |= link.register is not None and 2 * votes[link] > weight
        if not helps or link.input in reads or link.output in writes:
            continue
        taken = [*reads.values()] * (link.input is not None)
        taken += [*writes.values()] * (link.output is not None)
        free = [r for r in state if r not in taken and _fits(link, uses, r)]
        if not free:
            continue
        # Sharing a register is the last resort, since a write would displace a value that is held.
        shared = [*reads.values(), *writes.values()]
        register = min(free, key=lambda r: (r.number != link.register, r in shared, r.bits))
        reads |= {} if link.input is None else {link.input: register}
        writes |= {} if link.output is None else {link.output: register}
        chosen.append(link)
    if len(reads) < excess_inputs or len(writes) < excess_outputs:
        return None
    bound = _with_state(instruction, reads, writes)
    saving = sum(code.cost(use.removed) for use in uses) - weight * code.cycles(bound)
    moves = sum(weight - min(weight, votes[link]) for link in chosen) * code.prices.cycles.custom
    # A chain's ends, which are matched later, share their moves.
    return BoundInstruction(bound, saving - moves / 2, weight)


def _fits(link: _Link, uses: Sequence[Use], register: StateRegister) -> bool:
    """At most of the uses."""
    words = [use.inputs[link.input] for use in uses] if link.input is not None else []
    words += [use.outputs[link.output] or 0 for use in uses] if link.output is not None else []
    return 2 * sum(ones(word) <= register.mask for word in words) > len(words)


def _votes(
    code: PricedGraph, uses: Sequence[Use], placed: Sequence[Use]
) -> defaultdict[_Link, float]:
    """How often an operand would be in a state register already, or be wanted there next."""
    nodes = code.dataflow.nodes
    uses = sorted(uses, key=lambda use: (nodes[use.site.outputs[0]].block, use.position))
    produced = {word: (use, at) for use in uses for at, word in enumerate(use.outputs)}
    written = {word: number for use in placed for number, word in use.writes.items()}
    wanted = {at: n for use in placed for n, word in use.reads.items() for at in code.origins(word)}
    weights, votes = code.graph.weights, defaultdict[_Link, float](float)
    for previous, use in zip([uses[-1], *uses], uses, strict=False):
        shares: dict[_Link, float] = {}
        for index, word in enumerate(use.inputs):
            for origin in sorted(code.origins(word), key=lambda n: (n.block.label, n.position)):
                if origin in produced:
                    source, output = produced[origin]
                    # Other uses in between would overwrite it, unless they can be put elsewhere.
                    is_next = source is previous or origin is not word
                    shares[_Link(index, output)] = 1 if is_next else 0.4
                if origin in written:
                    shares[_Link(index, None, written[origin])] = 1
            is_invariant = isinstance(word, int) or weights[word.block] < weights[use.block]
            if is_invariant or (previous is not use and word is previous.inputs[index]):
                shares[_Link(index, None)] = 1
        for at, result in enumerate(use.outputs):
            shares |= {_Link(None, at, wanted[result]): 1} if result in wanted else {}
        for link, share in shares.items():
            votes[link] += share * code.dataflow.weight_of(use.site)
    return votes


def _with_state(
    plain: Instruction, reads: dict[int, StateRegister], writes: dict[int, StateRegister]
) -> Instruction:
    """`reads` and `writes` give the state register of some inputs and outputs."""
    datapath = plain.datapath
    inputs = sorted(range(datapath.inputs), key=lambda index: reads.get(index, (-1,)))
    outputs = sorted(range(len(datapath.outputs)), key=lambda index: writes.get(index, (-1,)))

    def reordered(logic: Datapath) -> Datapath:
        """A circuit's logic has further inputs and outputs, which stay last."""
        names = (f"x{index}" for index in (*inputs, *range(len(inputs), logic.inputs)))
        steps = [*(logic.outputs[index] for index in outputs), *logic.outputs[len(outputs) :]]
        return logic.cone(as_inputs(names), steps)

    circuit = plain.circuit
    changes = {
        "datapath": reordered(datapath),
        "circuit": circuit and circuit.model_copy(update={"logic": reordered(circuit.logic)}),
        "state_reads": tuple(sorted(reads.values())),
        "state_writes": tuple(sorted(writes.values())),
    }
    return plain.model_copy(update=changes)
