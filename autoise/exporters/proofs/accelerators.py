"""What an accelerator's module on the bus must do."""

from autoise.exporters.proofs.bench import Bench
from autoise.exporters.proofs.cycles import Cycle, Drive
from autoise.exporters.proofs.netlist import FlatModule
from autoise.model.instruction import ACCELERATOR_OUTPUTS, Accelerator
from autoise.proof.datapaths import inputs_of, outputs_of
from autoise.proof.prover import Evidence


def accelerator_evidence(design: FlatModule, accelerator: Accelerator) -> Evidence:
    """Its inputs are written in order and its outputs read: back to back, and a cycle apart."""
    bench = Bench(design)
    operands = inputs_of(bench.make, accelerator.datapath)
    results = outputs_of(bench.make, accelerator.datapath, operands)
    inputs, outputs = (
        [bench.make.part(port, low, 32) for port in ports for low in range(0, port.width, 32)]
        for ports in (operands, results)
    )
    idle: Drive = {"reset": 0, "valid": 0}

    def transfer(cycle: Cycle, drive: Drive, waits: int, what: str) -> Cycle:
        for waited in range(waits + 1):
            cycle = cycle.then({"reset": 0, "valid": 1, **drive})
            bench.require(f"`ready` in cycle {waited} of {what}", waited == waits, cycle["ready"])
        return cycle

    for has_gaps in (False, True):
        cycle = bench.start({**idle, **bench.at_reset})
        for word, data in enumerate(inputs):
            waits = accelerator.latency * (word + 1 == len(inputs))
            drive: Drive = {"write": 1, "address": word, "wdata": data}
            cycle = transfer(cycle, drive, waits, f"writing word {word}")
            cycle = cycle.then(idle) if has_gaps else cycle
        for number, expected in enumerate(outputs):
            drive = {"write": 0, "address": ACCELERATOR_OUTPUTS // 4 + number}
            cycle = transfer(cycle, drive, 0, f"reading word {number}")
            bench.require(f"word {number} of the outputs", expected, cycle["rdata"])
            cycle = cycle.then(idle) if has_gaps else cycle
        after = cycle.then({})
        for register, value in bench.at_reset.items():
            bench.require(f"`{design.name_of(register)}` at the end", value, after[register])
    return bench.evidence()
