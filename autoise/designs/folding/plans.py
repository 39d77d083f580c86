"""What a partition keeps in registers, and which signals reach each operand of its units."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from autoise.designs.folding import rewriting, staging
from autoise.designs.folding.logic import DELAY, LEAF, Signal, Wire, cone, ones
from autoise.designs.folding.units import Invocation, Partition, Unit

# An operand's multiplexer first decodes the cycle, so glue that takes no longer costs nothing.
_DECODING_DELAY = 0.5
# The outputs have yet to pass the bus's multiplexer.
_READING_DELAY = 0.4


class Contribution(NamedTuple):
    """One result of one invocation, by their numbers."""

    invocation: int
    result: int


@dataclass
class Plan:
    """A partition whose glue reads only inputs and held values, and meets the clock."""

    inputs: list[Wire]
    units: list[Unit]
    """One for each invocation."""
    operands: list[list[list[Signal]]]
    """For each invocation and port, the signals of which the operand is the XOR."""
    held: dict[Wire, list[Contribution]]
    """Leaves of the glue. Each is the XOR of results of one unit, and takes a register."""
    outputs: list[Signal]
    reads: list[dict[Wire, int]]
    """For each invocation and then for the outputs: each leaf that they depend on, and the cycles
    that it takes to come through the glue."""

    @property
    def shares_xors(self) -> bool:
        ports = (port for own in self.operands for port in own)
        return any(port[1:] for port in ports) or any(own[1:] for own in self.held.values())


def prepared(partition: Partition, period: float) -> Partition:
    """With the logic of its units and its glue in the form in which it is to be built."""
    logic = partition.logic

    def rewritten(roots: Sequence[Signal]) -> list[Signal]:
        roots = rewriting.with_selects_factored(logic, roots)
        roots = rewriting.with_products_spelt_out(logic, roots, period)
        return rewriting.with_balanced_trees(logic, roots)

    old = dict.fromkeys(invocation.unit for invocation in partition.invocations)
    units = {unit: replace(unit, results=rewritten(unit.results)) for unit in old}
    operands = (operand for own in partition.invocations for operand in own.operands)
    glue = iter(rewritten([*operands, *partition.outputs]))
    invocations = [
        Invocation(units[own.unit], [next(glue) for _ in own.operands], own.results)
        for own in partition.invocations
    ]
    return partition._replace(invocations=invocations, outputs=list(glue))


def planned(partition: Partition, period: float, shares_xors: bool) -> Plan:
    """With `shares_xors`, the glue's XORs are done by the hardware around the units.

    Those of results become accumulators, and those of inputs part of the operands' multiplexers.
    """
    logic, invocations, inputs = partition.logic, partition.invocations, set(partition.inputs)
    results = {
        leaf: Contribution(number, index)
        for number, invocation in enumerate(invocations)
        for index, leaf in enumerate(invocation.results)
    }
    terms, accumulators = rewriting.XorTerms(), dict[frozenset[Wire], Wire]()
    rests: dict[Signal, Signal] = {}
    """Of each XOR, without its terms that are results."""

    def accumulated(wire: Wire, args: list[Signal]) -> Signal:
        if not shares_xors or not rewriting.is_xor(wire):
            return logic.like(wire, args)
        others = zip(wire.args, args, strict=True)
        rests[wire] = logic.joined("xor", (rests.get(a, b) for a, b in others if a not in results))
        by_unit: dict[Unit, list[Wire]] = defaultdict(list)
        for leaf in _in_order(term for term in terms.of(wire) if term in results):
            by_unit[invocations[results[leaf].invocation].unit].append(leaf)
        for own in by_unit.values():
            if len(own) > 1 and frozenset(own) not in accumulators:
                accumulators[frozenset(own)] = logic.leaf(ones(*own))
        totals = (accumulators.get(frozenset(own), own[0]) for own in by_unit.values())
        return logic.joined("xor", [rests[wire], *totals])

    def parts(operand: Signal) -> list[Signal]:
        is_of_inputs = shares_xors and terms.of(operand) <= inputs
        return [*_in_order(terms.of(operand))] if is_of_inputs else [operand]

    split = [list(map(parts, invocation.operands)) for invocation in invocations]
    roots = [part for own in split for port in own for part in port]
    limits = [_DECODING_DELAY] * len(roots) + [max(0, period - _READING_DELAY)] * len(
        partition.outputs
    )
    roots = logic.rewritten([*roots, *partition.outputs], accumulated)
    roots = staging.settling(logic, rewriting.with_balanced_trees(logic, roots), limits, period)
    glue = iter(roots)
    operands = [[[next(glue) for _ in port] for port in own] for own in split]
    outputs, read = list(glue), set(cone(roots))
    held = {leaf: [term] for leaf, term in results.items() if leaf in read}
    for own, leaf in accumulators.items():
        held |= {leaf: sorted(map(results.__getitem__, own))} if leaf in read else {}
    readers = [*([part for port in own for part in port] for own in operands), outputs]
    units = [invocation.unit for invocation in invocations]
    return Plan(partition.inputs, units, operands, held, outputs, list(map(_reads, readers)))


def _in_order(signals: Iterable[Signal]) -> list[Wire]:
    return sorted((wire for wire in signals if isinstance(wire, Wire)), key=lambda w: w.number)


def _reads(roots: Sequence[Signal]) -> dict[Wire, int]:
    cycles = dict.fromkeys(wires := cone(roots), 0)
    for wire in reversed(wires):
        for operand in wire.operands:
            cycles[operand] = max(cycles[operand], cycles[wire] + (wire.op == DELAY))
    return {wire: cycles[wire] for wire in wires if wire.op == LEAF}
