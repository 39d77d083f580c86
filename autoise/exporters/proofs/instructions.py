"""What `ise_unit` must do for the words of one instruction, from any contents of its registers."""

from autoise.exporters.proofs.meaning import Meaning, meaning_of
from autoise.exporters.proofs.netlist import FlatModule
from autoise.exporters.proofs.sequenced import SequencedIssue
from autoise.exporters.proofs.unit import UNIT, Context, UnitBench
from autoise.exporters.unit import FunctionalUnit
from autoise.proof.prover import Evidence


def instruction_evidence(design: FlatModule, unit: FunctionalUnit, number: int) -> Evidence:
    """The operands go in, and the results come out, word by word as a program moves them."""
    bench, (instruction, words) = UnitBench(design, unit), unit.sequences[number]
    operands = [bench.unknown(f"x{n}", bench.xlen) for n in range(instruction.ports.inputs)]
    bits = instruction.datapath.immediate_bits
    immediate = bench.unknown("imm", bits) if bits else None
    state = {name: bench.context[name] for name, _ in unit.state}
    context: Context = bench.context
    meant: Meaning
    for word in words:
        sources = (operands[index] for index in word.inputs)
        inputs, what = bench.inputs(word, *sources, immediate=immediate), word.mnemonic
        if not word.computes:
            cycle, context = bench.single_cycle(what, inputs, context)
        elif instruction.is_sequenced:
            issue = SequencedIssue(bench, number, operands, immediate, inputs, context)
            meant, cycle, context = issue.longest_run()
        else:
            meant = meaning_of(bench, instruction, operands, immediate, state)
            cycle = bench.at_rest(inputs, context)
            for time in range(instruction.latency):
                cycle = cycle.then(inputs) if time else cycle
                ports = {"known": 1, "done": time + 1 == instruction.latency, "mem_valid": 0}
                bench.require_ports(f"cycle {time}", cycle, **ports)
            context = bench.context_after(what, cycle.then({}))
        if word.output is not None:
            bench.require(f"result {word.output}", meant.results[word.output], cycle[UNIT + "rd"])
    bench.require_context("its last word", meant.state, context)
    if instruction.repetition:
        bench.drop_repeats()
    return bench.evidence()
