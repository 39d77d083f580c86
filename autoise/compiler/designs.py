"""A user's own instruction, written as a C function."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from autoise import _native
from autoise.compiler import ir
from autoise.compiler.rewrite import rewrite
from autoise.errors import AutoiseError
from autoise.llvm import clang, frontend, recipes
from autoise.model.core import Core
from autoise.model.dataflow import COST_PER_CYCLE, Constant, Dataflow, Selection, Site
from autoise.model.instruction import Datapath, Instruction, Step
from autoise.model.ports import MAX_PORTS, Ports
from autoise.model.program import Program
from autoise.passes.words import Value
from autoise.passes.words.overflow import with_plain_carries
from autoise.search.graph import Graph, build_graph

_OBSTACLES = {
    "br": "has a branch or a loop that cannot be removed",
    "switch": "has a branch or a loop that cannot be removed",
    "load": "reads memory other than a small constant table; pass its inputs by value",
    "call": "calls a function, or uses an operation that no instruction may hold",
}


@dataclass(frozen=True)
class Design:
    instruction: Instruction
    graph: Graph
    """Of the function alone."""
    site: Site

    @property
    def software_cycles(self) -> float:
        """Modelled, for one call."""
        nodes = self.graph.dataflow.nodes
        return (
            sum(nodes[node].cost for node in self.graph.dataflow.members(self.site))
            / COST_PER_CYCLE
        )


def read_design(program: Program, core: Core, name: str) -> Design:
    linked = frontend.link_sources(program, core, ("-femit-all-decls",))
    isolated = frontend.isolate(linked, frontend.find_function(linked, name, program.place))
    module = clang.optimise(isolated.text, recipes.BRANCH_FREE, core, program.place)
    module = with_plain_carries(module)
    function = module.functions[frontend.MEASURED]
    graph = build_graph(module, Counter(function.blocks), core)

    def refuse(cause: str, location: str | None = None) -> AutoiseError:
        place = module.source_line(location) or program.place
        return AutoiseError(f"{place}: '{name}' cannot be an instruction: it {cause}")

    results = []
    for value in (value for lowered in graph.functions for value in lowered.values):
        kept = value.original
        if kept and kept.opcode == "store" and "@" in kept.body:
            raise refuse("writes a global", kept.location)
        if kept and kept.opcode not in ("ret", "store", "insertvalue", "getelementptr", "freeze"):
            raise refuse(
                _OBSTACLES.get(kept.opcode, f"needs LLVM's '{kept.opcode}'"), kept.location
            )
        if value.op is None:
            results += [operand for operand in value.operands if operand.op]
    nodes = {word: node for node, word in graph.words.items() if isinstance(word, Value)}
    outputs = tuple(dict.fromkeys(nodes[result] for result in results))
    if not outputs:
        raise refuse("computes nothing")
    dataflow = graph.dataflow
    read = {operand for node in dataflow.nodes if node.op for operand in node.operands}
    parameters = function.parameters
    inputs = sorted(
        (node for node in read if dataflow.nodes[node].op is None),
        key=lambda node: _parameter_order(graph.words[node], parameters),
    )
    if not Ports(len(inputs), len(outputs)).fits(MAX_PORTS):
        raise refuse(f"needs {len(inputs)}/{len(outputs)} ports, and the most is {MAX_PORTS}")
    site = Site(0, tuple(inputs), outputs)
    datapath = datapath_of(dataflow, site)
    latency, area = _native.price(datapath, core.cycle_delay)
    identifier = re.sub(r"\W", "_", name, flags=re.ASCII)
    return Design(
        Instruction(name=identifier, latency=latency, area=area, datapath=datapath), graph, site
    )


def with_designs(module: ir.Module, designs: dict[str, Design], reserved: tuple[int, ...]) -> str:
    """The unoptimised `module`, with each design's function doing its work by its instruction."""
    instructions = tuple(design.instruction for design in designs.values())
    bodies = {}
    for number, (name, design) in enumerate(designs.items()):
        if name not in module.functions:
            continue
        site = Site(number, design.site.inputs, design.site.outputs)
        graph = replace(design.graph, reserved=reserved)
        fused = ir.Module(rewrite(graph, Selection(instructions, (site,))))
        function = fused.functions[frontend.MEASURED]
        names = dict(zip(function.parameters, module.functions[name].parameters, strict=True))
        # Its metadata belongs to the other module.
        body = re.sub(r", ![\w.]+ !\d+", "", function.body)
        bodies[name] = _renamed(body, names)
    return module.with_bodies(bodies)


def _renamed(body: str, parameters: dict[str, str]) -> str:
    """Any other name gets a suffix, so that it cannot clash with a parameter's new name."""
    return re.sub(r"%[-\w$.]+", lambda name: parameters.get(name[0], f"{name[0]}.d"), body)


def _parameter_order(word: object, parameters: list[str]) -> int:
    name = word.imports.name if isinstance(word, Value) and word.imports else ""
    return parameters.index(name) if name in parameters else len(parameters)


def datapath_of(dataflow: Dataflow, site: Site) -> Datapath:
    """What the code at `site` computes."""
    names: dict[int, int | str] = {node: f"x{index}" for index, node in enumerate(site.inputs)}
    steps: list[Step] = []
    tables: dict[tuple[int, ...], int] = {}
    for index in sorted(dataflow.members(site)):
        node = dataflow.nodes[index]
        args = tuple(arg.value if isinstance(arg, Constant) else names[arg] for arg in node.args)
        if node.op == "lookup":
            args = args[0], tables.setdefault(dataflow.tables[int(args[1])], len(tables))
        if node.op == "const":
            names[index] = args[0]
        else:
            names[index] = f"t{len(steps)}"
            steps.append(Step(node.op or "", args))
    outputs = tuple(int(str(names[output])[1:]) for output in site.outputs)
    return Datapath(
        inputs=len(site.inputs), steps=tuple(steps), outputs=outputs, tables=tuple(tables)
    )
