"""Tests each instruction against the IR that it replaces, on inputs that the program never had.

LLVM compiles that IR for this machine, so nothing is shared with the simulator's evaluation.
"""

from collections import defaultdict

from autoise import _native
from autoise.check import host
from autoise.check.validation import validate, validate_rules
from autoise.errors import VerificationError
from autoise.ir.operations import WORD_MASK
from autoise.model.dataflow import Dataflow, Selection, Site
from autoise.model.instruction import Instruction
from autoise.passes.words.facts import KnownBits, known_bits
from autoise.search.graph import Graph
from autoise.search.masks import ConditionalSite

_SITES_PER_FORM = 2


def check(graph: Graph, selection: Selection, place: str) -> None:
    """First the simulator's instructions against the words; then each site against the original."""
    forms = defaultdict(list)
    for site in selection.sites:
        forms[site.instruction, site.immediate, type(site)].append(site)
    for site in (site for same in forms.values() for site in same[:_SITES_PER_FORM]):
        _check_simulation(graph.dataflow, site, selection.instructions[site.instruction], place)

    relies_on_facts = any(isinstance(site, ConditionalSite) for site in selection.sites)
    replacements, originals = graph.replacements(selection), []
    for lowered in graph.functions:
        if own := replacements[lowered.function]:
            originals.append(original := lowered.before_state or lowered)
            earlier = lowered.stands_for.get
            own = [
                r._replace(
                    inputs=[*map(earlier, r.inputs, r.inputs)],
                    outputs=[*map(earlier, r.outputs, r.outputs)],
                )
                for r in own
            ]
            validate(original, own, place, known_bits(original.nodes) if relies_on_facts else {})
    validate_rules(originals, place)


def _check_simulation(dataflow: Dataflow, site: Site, instruction: Instruction, place: str) -> None:
    known, wanted = (KnownBits(),) * len(site.inputs), (WORD_MASK,) * len(site.outputs)
    if isinstance(site, ConditionalSite):
        known, wanted = site.known, site.wanted
    # A site may read one value through two ports.
    ports = [site.inputs.index(node) for node in site.inputs]
    cases = [[known[at].nearest(case[at]) for at in ports] for case in host.cases(len(ports))]
    computed = _native.evaluate(instruction.datapath, cases, site.immediate)
    replaced = host.HostProgram()
    inputs = [replaced.read(port) for port in ports]
    for output in replaced.datapath(dataflow.datapath_of(site), inputs, 0):
        replaced.write(output)
    for case, steps, expected in zip(cases, computed, replaced.run(cases), strict=True):
        results = zip(instruction.datapath.outputs, expected, wanted, strict=True)
        if any((steps[output] ^ word) & mask for output, word, mask in results):
            raise VerificationError(
                f"{place}: {instruction.name} differs from the code that it replaces on the "
                f"inputs {', '.join(map(hex, case))}; this is a fault in autoise"
            )
