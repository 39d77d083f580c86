"""The instructions as a hardware unit, with wrappers for two cores and a testbench."""

import json
from collections.abc import Sequence

from autoise.compiler import riscv
from autoise.compiler.encoding import encode, functions_needed
from autoise.exporters.rendering import origin, render
from autoise.exporters.vectors import transfers, vectors
from autoise.exporters.words import MachineWord, Place, Register, runs_of, staging_of, state_of
from autoise.hardware.verilog import datapath_module
from autoise.model.instruction import (
    ACCELERATOR_OUTPUTS,
    Accelerator,
    Instruction,
    InstructionSet,
    accelerator_address,
)

TESTBENCH = "ise_testbench.v"


def files(ises: InstructionSet) -> dict[str, str]:
    runs = runs_of(ises.instructions)
    has_cfu = fits_cfu(ises.instructions)
    made = {
        f"{run.name}.v": datapath_module(run.name, each.datapath, each.latency)
        for run, each in zip(runs, ises.instructions, strict=True)
    }
    longest = max((each.latency for each in ises.instructions), default=1)
    made["ise_unit.v"] = render(
        "ise_unit.v",
        origin=origin(ises),
        runs=runs,
        state=state_of(runs),
        staging=staging_of(runs),
        counter_bits=max(1, (longest - 1).bit_length()),
        connections=_connections,
        assignments=_assignments,
        pattern=_pattern,
    )
    made["ise_pcpi.v"] = render("ise_pcpi.v")
    if has_cfu:
        made["Cfu.v"] = render("Cfu.v")
    buses = {}
    for number, each in enumerate(ises.accelerators):
        name, module = f"autoise_{each.name}", f"ise_bus_{each.name}"
        made[f"{name}.v"] = datapath_module(name, each.datapath, each.latency)
        made[f"{module}.v"] = _on_a_bus(module, each, accelerator_address(number))
        buses[module] = list(transfers(each))
    made[TESTBENCH] = render(TESTBENCH, has_cfu=has_cfu, vectors=vectors(runs), buses=buses)
    return made


def _on_a_bus(module: str, accelerator: Accelerator, address: int) -> str:
    inputs, outputs = accelerator.ports
    ports = ["clk"] * (accelerator.latency > 1)
    ports += [*(f"x{at}" for at in range(inputs)), *(f"y{at}" for at in range(outputs))]
    return render(
        "ise_accelerator.v",
        module=module,
        accelerator=accelerator,
        address=address,
        outputs_offset=ACCELERATOR_OUTPUTS,
        connections=[f".{port}({port})" for port in ports],
        words=[json.dumps(word) for word in accelerator.words],
    )


def fits_cfu(instructions: Sequence[Instruction]) -> bool:
    """VexRiscv passes only the first custom opcode to its CFU port."""
    return functions_needed(encode(instructions)) <= riscv.FUNCTIONS_PER_OPCODE


def _connections(word: MachineWord, number: int) -> list[str]:
    """Of the datapath that `word` starts."""
    datapath = word.instruction.datapath
    ports = [".clk(clk)"] if word.instruction.latency > 1 else []
    ports += [f".x{at}({_read(it, word)})" for at, it in enumerate(word.reads[: datapath.inputs])]
    if bits := datapath.immediate_bits:
        staged = word.reads[-1]
        ports.append(
            f".imm({staged.name if isinstance(staged, Register) else 'func'}[{bits - 1}:0])"
        )
    return ports + [f".y{at}(y{number}_{at})" for at in range(len(datapath.outputs))]


def _assignments(word: MachineWord, number: int) -> dict[str, str]:
    """The value for each place that the word writes."""
    if word.word.computes:
        values = [f"y{number}_{at}{_low_bits(it)}" for at, it in enumerate(word.writes)]
    else:
        values = [_read(place, word) for place in word.reads]
    names = (place.name if isinstance(place, Register) else place for place in word.writes)
    return dict(zip(names, values, strict=True))


def _low_bits(place: Place) -> str:
    return f"[{place.bits - 1}:0]" if isinstance(place, Register) and place.bits < 32 else ""


def _read(place: Place, word: MachineWord) -> str:
    """As 32 bits."""
    if place == "imm":
        text, bits = f"func[{word.word.immediate_bits - 1}:0]", word.word.immediate_bits
    else:
        text, bits = place if isinstance(place, Register) else (place, 32)
    return text if bits == 32 else f"{{{32 - bits}'d0, {text}}}"


def _pattern(word: MachineWord) -> str:
    bits = f"{word.word.function:012b}"[: 12 - word.word.immediate_bits].ljust(12, "?")
    return f"12'b{bits[:2]}_{bits[2:9]}_{bits[9:]}"
