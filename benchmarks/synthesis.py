"""The area and delay models against Yosys, over the sets that the search chooses.

Arguments name the columns to make: Studies, Kernels or Loops. By default it makes all.
"""

import statistics
import sys
from pathlib import Path

import pandas as pd
from studies import options_for

import autoise
from autoise.explore.synthesis import set_area
from autoise.hardware.area import area_parts, inside_the_core
from autoise.hardware.arrangement import stage_delay
from autoise.hardware.synthesis import Synthesiser
from autoise.inputs.cores import load_core
from autoise.parallel import parallel_map

HOST = load_core("rv32im").host


def analysed(folder, **options):
    kernels = sorted(Path(__file__).with_name(folder).glob("*.c"))
    settings = autoise.Options(function="kernel", **options)
    return parallel_map(lambda kernel: autoise.analyze(kernel, settings), kernels)


GROUPS = {
    "Studies": lambda: [autoise.compare(s, options_for(s)) for s in autoise.list_studies()],
    "Kernels": lambda: analysed("kernels", ports=["2/1", "4/2"]),
    "Loops": lambda: analysed("loops", ports=["3/1"], area=[15_000], allow=["memory", "loops"]),
}


def sets_of(results):
    sets = (run.instruction_set() for result in results for run in result.runs)
    return list({chosen.instructions: chosen for chosen in sets if chosen.instructions}.values())


def errors(modelled, synthesised):
    sizes = [abs(ours / theirs - 1) for ours, theirs in zip(modelled, synthesised, strict=True)]
    return f"{statistics.median(sizes):.0%}, {statistics.quantiles(sizes, n=10)[-1]:.0%}"


def unit_figures(sets, synthesiser):
    """What lies inside the core is modelled on both sides, so it is left out of both."""
    synthesised = parallel_map(lambda chosen: set_area(chosen, synthesiser), sets)
    members = [chosen.instructions for chosen in sets]
    modelled = [area_parts(own, HOST).total - inside_the_core(own, HOST) for own in members]
    ratios = [ours / theirs for ours, theirs in zip(modelled, synthesised, strict=True)]
    return {
        "Distinct units": len(sets),
        "Unit's area error: median, 90th percentile": errors(modelled, synthesised),
        "Modelled over synthesised area, median": f"{statistics.median(ratios):.2f}",
    }


def instruction_figures(sets, synthesiser):
    unnamed = (ise.model_copy(update={"name": "ise"}) for own in sets for ise in own.instructions)
    distinct, clock = list(dict.fromkeys(unnamed)), HOST.cycle_delay
    found = parallel_map(lambda ise: synthesiser.instruction(ise, clock), distinct)
    pairs = list(zip(distinct, found, strict=True))
    ratios = [stage_delay(ise, clock) / real.delay for ise, real in pairs if real.delay]
    return {
        "Distinct instructions": len(distinct),
        "Of several cycles": sum(ise.latency > 1 for ise in distinct),
        "With a stage longer than the clock": sum(real.delay > clock for real in found),
        "Modelled over synthesised delay, median": f"{statistics.median(ratios):.2f}",
        "Instruction's area error: median, 90th percentile": errors(
            [ise.area for ise in distinct], [real.area for real in found]
        ),
    }


def main():
    synthesiser = Synthesiser()
    groups = {name: sets_of(GROUPS[name]()) for name in sys.argv[1:] or GROUPS}
    table = {
        name: unit_figures(sets, synthesiser) | instruction_figures(sets, synthesiser)
        for name, sets in groups.items()
    }
    print(synthesiser.description)
    print(pd.DataFrame(table).to_markdown(disable_numparse=True))


if __name__ == "__main__":
    main()
