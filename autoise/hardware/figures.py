"""Sets Yosys's figures beside the model's."""

import math
from pathlib import Path

from autoise.hardware.netlist import modelled_delay
from autoise.hardware.state import input_register_area, state_area
from autoise.hardware.synthesis import Synthesiser
from autoise.model.core import Core
from autoise.model.result import InstructionUse, Result, Run, Synthesis
from autoise.options import Options
from autoise.parallel import parallel_map


def synthesiser_for(options: Options) -> Synthesiser | None:
    """Called before the long work too, so that a missing tool or library is reported at once."""
    if options.liberty:
        return Synthesiser(Path(options.liberty))
    return Synthesiser() if options.synthesize else None


def synthesised(result: Result, core: Core, options: Options) -> Result:
    if not (synthesiser := synthesiser_for(options)):
        return result
    options.progress("Synthesising the instructions")
    return _with_synthesis(result, synthesiser, core)


def _with_synthesis(result: Result, synthesiser: Synthesiser, core: Core) -> Result:
    datapaths = list({use.datapath: 0 for run in result.runs for use in run.instructions})
    figures = dict(zip(datapaths, parallel_map(synthesiser.instruction, datapaths), strict=True))

    def described(use: InstructionUse) -> InstructionUse:
        area, delay = figures[use.datapath]
        synthesis = Synthesis(
            area=area,
            delay=round(delay, 2),
            modelled_delay=round(modelled_delay(use.datapath), 2),
            latency=max(1, math.ceil(delay / core.cycle_delay)),
        )
        return use.model_copy(update={"synthesis": synthesis})

    def whole(run: Run) -> Run:
        ises = run.instruction_set()
        area = synthesiser.set_area([member.datapath for member in ises.instructions])
        area += state_area(ises.instructions) + sum(
            figures[member.datapath].area + input_register_area(member.datapath.inputs)
            for member in ises.accelerators
        )
        instructions = tuple(map(described, run.instructions))
        return run.model_copy(update={"instructions": instructions, "synthesised_area": area})

    runs = tuple(parallel_map(whole, result.runs))
    warnings = tuple(
        f"{run.variant} at {run.ports}: as synthesised, {use.name} needs {use.synthesis.latency} "
        f"cycles, not the {use.latency} that it was simulated with, so this speedup is too high"
        for run in runs
        for use in run.instructions
        if use.synthesis and use.synthesis.latency > use.latency and use.uses
    )
    return result.model_copy(
        update={
            "runs": runs,
            "synthesiser": synthesiser.description,
            "warnings": result.warnings + warnings,
        }
    )
