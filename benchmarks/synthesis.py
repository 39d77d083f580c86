"""The datapath model against Yosys, over the instructions that the search chooses."""

import math
import statistics
from pathlib import Path

import pandas as pd

import autoise
from autoise.hardware.netlist import modelled_delay, modelled_set_area
from autoise.hardware.synthesis import Synthesiser
from autoise.inputs.cores import load_core
from autoise.parallel import parallel_map

CLOCK = load_core("rv32im").cycle_delay


def analyse(kernel):
    return autoise.analyze(kernel, autoise.Options(function="kernel", ports=["2/1", "4/2"]))


def sets_of(results):
    return [run.instruction_set() for result in results for run in result.runs]


def errors(modelled, synthesised):
    sizes = [abs(ours / theirs - 1) for ours, theirs in zip(modelled, synthesised, strict=True)]
    return f"{statistics.median(sizes):.0%}, {statistics.quantiles(sizes, n=10)[-1]:.0%}"


def instruction_figures(sets, synthesiser):
    distinct = list({ise.datapath: ise for chosen in sets for ise in chosen.instructions}.values())
    found = parallel_map(lambda ise: synthesiser.instruction(ise.datapath), distinct)
    pairs = list(zip(distinct, found, strict=True))
    spare = [ise.latency - max(1, math.ceil(real.delay / CLOCK)) for ise, real in pairs]
    ratios = [modelled_delay(ise.datapath) / real.delay for ise, real in pairs if real.delay]
    # Longer pipelines hold many multipliers, and take minutes each.
    pipelined = [ise for ise in distinct if ise.latency == 2]
    stages = parallel_map(lambda ise: synthesiser.instruction(ise.datapath, ise.latency), pipelined)
    return {
        "Distinct instructions": len(distinct),
        "Area error: median, 90th percentile": errors(
            [ise.area for ise in distinct], [real.area for real in found]
        ),
        "Modelled over synthesised delay, median": f"{statistics.median(ratios):.2f}",
        "Need more cycles than claimed": sum(cycles < 0 for cycles in spare),
        "Need fewer, if registers could go anywhere": sum(cycles > 0 for cycles in spare),
        "Of two cycles": len(pipelined),
        "Of those, with a stage longer than the clock": sum(real.delay > CLOCK for real in stages),
    }


def set_figures(sets, synthesiser):
    """At 2/1 only: wider sets hold many multipliers, and take minutes each."""
    narrow = [chosen.instructions for chosen in sets if chosen.ports == "2/1"]
    distinct = {tuple(ise.datapath for ise in chosen): chosen for chosen in narrow if chosen}
    areas = parallel_map(synthesiser.set_area, distinct)
    return {
        "Distinct sets at 2/1": len(distinct),
        "Set area error: median, 90th percentile": errors(
            map(modelled_set_area, distinct.values()), areas
        ),
    }


def main():
    synthesiser = Synthesiser()
    kernels = sorted(Path(__file__).with_name("kernels").glob("*.c"))
    groups = {
        "Studies": sets_of(map(autoise.compare, autoise.list_studies())),
        "Kernels": sets_of(parallel_map(analyse, kernels)),
    }
    table = {
        name: instruction_figures(sets, synthesiser) | set_figures(sets, synthesiser)
        for name, sets in groups.items()
    }
    print(synthesiser.description)
    print(pd.DataFrame(table).to_markdown(disable_numparse=True))


if __name__ == "__main__":
    main()
