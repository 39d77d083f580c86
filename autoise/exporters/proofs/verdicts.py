"""The proof of a whole export."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from autoise import cache
from autoise.errors import AutoiseError, VerificationError
from autoise.exporters.formats import verilog
from autoise.exporters.proofs.accelerators import accelerator_evidence
from autoise.exporters.proofs.instructions import instruction_evidence
from autoise.exporters.proofs.netlist import FlatModule
from autoise.exporters.proofs.unit import unit_evidence
from autoise.exporters.unit import FunctionalUnit
from autoise.hardware import yosys
from autoise.model.instruction_set import InstructionSet
from autoise.proof.prover import Evidence, weakest

MAX_LATENCY = 10_000
"""Each cycle is run, so the work grows with them."""


def prove_verilog(ises: InstructionSet, files: Mapping[str, str]) -> dict[str, Evidence]:
    """For each instruction and accelerator, by its name. A difference is a `VerificationError`."""
    version = yosys.version("a proof of the Verilog")
    for member in (*ises.instructions, *ises.accelerators):
        if member.latency > MAX_LATENCY:
            raise AutoiseError(
                f"'{member.name}' takes up to {member.latency:,} cycles, and a proof of the "
                f"Verilog follows at most {MAX_LATENCY:,}"
            )
    sources = {name: text for name, text in files.items() if name != verilog.TESTBENCH}
    unit = FunctionalUnit(ises)
    sources["ise_proof.v"] = unit.render("ise_proof.v", multiplier=verilog.multiplier_sharing(unit))
    key = ["verilog proof", cache.release(), version, ises.model_dump_json(), json.dumps(sources)]
    stored = cache.cached(key, lambda: json.dumps(dict(_verdicts(unit, sources))).encode())
    return {name: Evidence(*fields) for name, fields in json.loads(stored).items()}


def as_json(verdicts: Mapping[str, Evidence]) -> str:
    """As they are saved beside the Verilog."""
    entries = [
        {"name": name, "proof": "proved" if own.is_proved else "tested", "cases": own.cases}
        for name, own in verdicts.items()
    ]
    return json.dumps({"instructions": entries}, indent=1) + "\n"


def _verdicts(unit: FunctionalUnit, sources: Mapping[str, str]) -> Iterator[tuple[str, Evidence]]:
    if (ises := unit.ises).instructions:
        with _about("the unit"):
            design = FlatModule(sources, "ise_proof")
            common = unit_evidence(design, unit)
        for number, instruction in enumerate(ises.instructions):
            with _about(f"'{instruction.name}'"):
                own = instruction_evidence(design, unit, number)
            yield instruction.name, weakest([common, own])
    for accelerator in ises.accelerators:
        with _about(f"'{accelerator.name}'"):
            design = FlatModule(sources, f"ise_bus_{accelerator.name}")
            own = accelerator_evidence(design, accelerator)
        yield accelerator.name, own


@contextmanager
def _about(part: str) -> Iterator[None]:
    try:
        yield
    except VerificationError as error:
        raise VerificationError(f"the Verilog of {part} fails its proof: {error}") from None
