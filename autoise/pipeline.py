"""The one way from a program to a measured result:

    compile ─► weigh ─► lower ─► propose ─► select ─► apply ─► measure

Every command comes through here. They differ only in the source and in who proposes.
"""

from autoise.parallel import parallel_map
from autoise.passes.apply import apply
from autoise.stages import baseline
from autoise.stages.contest import Contest, Entry
from autoise.stages.harness import Harness
from autoise.stages.proposers import Proposer


def run(harness: Harness, proposer: Proposer | None = None) -> Contest:
    """The first three stages run once for a harness. With no proposer, they are all that runs."""
    with harness.lock:
        while not harness.baseline:
            harness.options.progress(f"Finding the fastest build of {harness.program.name}")
            compiled = baseline.compile_all(harness)
            weighed = parallel_map(lambda b: (b, harness.weigh(b.module)), compiled.promising)
            lowered = parallel_map(lambda pair: baseline.lower(harness, *pair), weighed)
            harness.baseline = baseline.settle(harness, compiled, lowered)

    contest = Contest(harness, harness.baseline, proposer)
    for code, proposal in contest.rounds():
        selection = proposal.select()
        applied = apply(code.build.module, proposal.graph.replacements(selection))
        measured = harness.measure(code.original, applied, selection.instructions)
        contest.enter(Entry(code, proposal, measured))
    return contest
