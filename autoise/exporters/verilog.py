"""The instructions as a hardware unit, with wrappers for two cores and a testbench."""

import json

from autoise.exporters.cores import context_fits_cfu, fits_cfu, meets_picorv32_interrupts
from autoise.exporters.rendering import origin, render
from autoise.exporters.vectors import transfers, vectors
from autoise.exporters.words import DecodedWord, Place, context_of, context_words, runs_of
from autoise.hardware.verilog import datapath_module
from autoise.model.instruction import (
    ACCELERATOR_OUTPUTS,
    Accelerator,
    InstructionSet,
    accelerator_address,
)
from autoise.targets.context import Register, staging_of, state_of

TESTBENCH = "ise_testbench.v"


def files(ises: InstructionSet) -> dict[str, str]:
    runs = runs_of(ises)
    has_cfu = fits_cfu(ises)
    made = {
        f"{run.name}.v": datapath_module(run.name, each.datapath, each.latency)
        for run, each in zip(runs, ises.instructions, strict=True)
    }
    longest = max((each.latency for each in ises.instructions), default=1)
    made["ise_unit.v"] = render(
        "ise_unit.v",
        origin=origin(ises),
        runs=runs,
        state=state_of(ises.instructions),
        staging=staging_of(ises.instructions),
        context_words=context_words(ises),
        counter_bits=max(1, (longest - 1).bit_length()),
        connections=_connections,
        assignments=_assignments,
        pattern=_pattern,
    )
    made["ise_pcpi.v"] = render("ise_pcpi.v", meets_interrupts=meets_picorv32_interrupts(ises))
    if has_cfu:
        made["Cfu.v"] = render("Cfu.v", saves=context_fits_cfu(ises))
    buses = {}
    for number, each in enumerate(ises.accelerators):
        name, module = f"autoise_{each.name}", f"ise_bus_{each.name}"
        made[f"{name}.v"] = datapath_module(name, each.datapath, each.latency)
        made[f"{module}.v"] = _on_a_bus(module, each, accelerator_address(number))
        buses[module] = list(transfers(each))
    # Both wrappers take the same words.
    context = [] if has_cfu and not context_fits_cfu(ises) else context_of(ises)
    made[TESTBENCH] = render(
        TESTBENCH, has_cfu=has_cfu, vectors=vectors(runs, context), buses=buses
    )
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


def _connections(word: DecodedWord, number: int) -> list[str]:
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


def _assignments(word: DecodedWord, number: int | None = None) -> dict[str, str]:
    """The value for each place that the word writes. One that computes uses datapath `number`."""
    if word.word.computes:
        values = [f"y{number}_{at}{_low_bits(it)}" for at, it in enumerate(word.writes)]
    else:
        widths = (place.bits if isinstance(place, Register) else 32 for place in word.writes)
        values = [_read(place, word, bits) for place, bits in zip(word.reads, widths, strict=True)]
    names = (place.name if isinstance(place, Register) else place for place in word.writes)
    return dict(zip(names, values, strict=True))


def _low_bits(place: Place) -> str:
    return f"[{place.bits - 1}:0]" if isinstance(place, Register) and place.bits < 32 else ""


def _read(place: Place, word: DecodedWord, width: int = 32) -> str:
    if place == "imm":
        text, bits = f"func[{word.word.immediate_bits - 1}:0]", word.word.immediate_bits
    else:
        text, bits = place if isinstance(place, Register) else (place, 32)
    if bits > width:
        return f"{text}[{width - 1}:0]"
    return text if bits == width else f"{{{width - bits}'d0, {text}}}"


def _pattern(word: DecodedWord) -> str:
    bits = f"{word.word.function:012b}"[: 12 - word.word.immediate_bits].ljust(12, "?")
    return f"12'b{bits[:2]}_{bits[2:9]}_{bits[9:]}"
