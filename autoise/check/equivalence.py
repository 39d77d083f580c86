"""Tests each instruction against the IR that it replaces, on inputs that the program never had.

LLVM compiles that IR for this machine, so nothing is shared with the simulator's evaluation.
"""

from collections import defaultdict
from collections.abc import Iterator

from autoise import _native
from autoise.check import host
from autoise.check.validation import Fused, validate, validate_rules
from autoise.errors import VerificationError
from autoise.ir.operations import WORD_MASK
from autoise.model.dataflow import Constant, Dataflow, Selection, Site
from autoise.model.instruction import Instruction
from autoise.passes.words import LoweredFunction, Value, Word
from autoise.passes.words.facts import Known, known_bits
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

    originals = []
    for function, sites in _by_function(graph, selection):
        original = function.origin or function
        fused = [
            Fused(
                selection.instructions[site.instruction].datapath,
                site.immediate,
                _words(graph, function, site.inputs),
                _words(graph, function, site.outputs),
            )
            for site in sites
        ]
        relies = any(isinstance(site, ConditionalSite) for site in sites)
        validate(
            graph.module, original, fused, place, known_bits(original.values) if relies else {}
        )
        originals.append(original)
    validate_rules(graph.module, originals, place)


def _by_function(
    graph: Graph, selection: Selection
) -> Iterator[tuple[LoweredFunction, list[Site]]]:
    by_block = defaultdict(list)
    for site in selection.sites:
        word = graph.words[site.outputs[0]]
        by_block[word.block if isinstance(word, Value) else None].append(site)
    for function in graph.functions:
        if sites := [site for block in function.source.blocks for site in by_block[block]]:
            yield function, sites


def _words(graph: Graph, function: LoweredFunction, nodes: tuple[int, ...]) -> list[Word]:
    """As they were before any stateful instruction was placed."""
    return [function.stands_for.get(word, word) for word in map(graph.words.__getitem__, nodes)]


def _check_simulation(dataflow: Dataflow, site: Site, instruction: Instruction, place: str) -> None:
    known, wanted = (Known(),) * len(site.inputs), (WORD_MASK,) * len(site.outputs)
    if isinstance(site, ConditionalSite):
        known, wanted = site.known, site.wanted
    # A site may read one value through two ports.
    ports = [site.inputs.index(node) for node in site.inputs]
    cases = [[known[at].nearest(case[at]) for at in ports] for case in host.cases(len(ports))]
    computed = _native.evaluate(instruction.datapath, cases, site.immediate)
    replaced = _members(dataflow, site).run(cases)
    for case, steps, expected in zip(cases, computed, replaced, strict=True):
        results = zip(instruction.datapath.outputs, expected, wanted, strict=True)
        if any((steps[output] ^ word) & mask for output, word, mask in results):
            raise VerificationError(
                f"{place}: {instruction.name} differs from the code that it replaces on the "
                f"inputs {', '.join(map(hex, case))}; this is a fault in autoise"
            )


def _members(dataflow: Dataflow, site: Site) -> host.HostProgram:
    program = host.HostProgram()
    names = {node: program.read(index) for index, node in enumerate(site.inputs)}
    for index in sorted(dataflow.members(site)):
        node = dataflow.nodes[index]
        args: list[str | int] = [
            arg.value if isinstance(arg, Constant) else names[arg] for arg in node.args
        ]
        table = dataflow.tables[int(args[1])] if node.op == "lookup" else ()
        names[index] = program.operation(node.op or "", args, table)
    for output in site.outputs:
        program.write(names[output])
    return program
