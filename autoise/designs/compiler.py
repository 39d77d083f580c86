"""Compiles a C function to a datapath, and proves that equal to the function's IR."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from autoise import _native, ir
from autoise.check import equivalence
from autoise.designs.design import RETURNED, Design, Obstacle, OutputWord, Part, Place
from autoise.designs.memory_free import READS_MEMORY, MemoryFree
from autoise.designs.trace import Trace
from autoise.errors import AutoiseError
from autoise.hardware.area import input_register_area
from autoise.ir import build
from autoise.llvm import clang, frontend, recipes
from autoise.llvm.transforms import in_ssa_form
from autoise.model.bindings import Binding
from autoise.model.core import Core
from autoise.model.dataflow import COST_PER_CYCLE, Selection, Site
from autoise.model.datapath import Datapath, Step
from autoise.model.instruction import Instruction
from autoise.model.ports import Ports
from autoise.model.prices import Prices
from autoise.model.program import Program
from autoise.model.symbols import demangled, identifier_for
from autoise.passes.words import LoweredFunction, lower
from autoise.proof.prover import PROVED, Evidence
from autoise.search.graph import Graph


def compile_design(program: Program, core: Core, name: str, binding: Binding) -> Design:
    recipe = recipes.ONE_BLOCK if binding.copies_memory else recipes.BRANCH_FREE
    alone = frontend.function_alone(program, core, name)
    module = clang.optimise(alone, recipe, core, program.place)
    try:
        module, free = _without_memory(alone, module, binding)
        module = module.changed([free.function()])
        if free.has_loads or isinstance(free, Trace):
            module = clang.optimise(module, recipe, core, program.place)
        lowered = lowered_to_words(module, free.word_bits)
        graph = Graph([lowered], Prices.in_cycles(core), lambda *_: 1)
        design = _Ports(graph, free, binding).design(demangled(name), program.place)
        return replace(design, symbol=frontend.symbol_of(program, core, name))
    except Obstacle as obstacle:
        place = obstacle.line or program.place
        raise AutoiseError(f"{place}: '{name}' cannot be {binding.noun}: it {obstacle}") from None


def _without_memory(
    source: ir.Module, optimised: ir.Module, binding: Binding
) -> tuple[ir.Module, MemoryFree]:
    """An accelerator's source is followed where LLVM has left an obstacle, such as a branch."""
    try:
        return optimised, MemoryFree(optimised.functions[ir.MEASURED], optimised.variables, binding)
    except Obstacle:
        if binding.copies_memory:
            with suppress(Obstacle):
                return (module := in_ssa_form(source)), Trace(module)
        raise


def lowered_to_words(module: ir.Module, word_bits: int = 32) -> LoweredFunction:
    """Of a function of one block that only stores its results. Raises `Obstacle`."""
    editor = ir.Editor(function := module.functions[ir.MEASURED])
    for store in function.nodes:
        if isinstance(store, ir.Store):
            # So that a constant or a parameter is put together from words too.
            editor.change(store, args=[build.op("or", store.args[0], 0), store.pointer])
    lowered = lower(replace(editor.finished(), word_bits=word_bits), module.variables)
    assert lowered, "it is one block"
    for node in lowered.nodes:
        if isinstance(node, ir.Load):
            raise Obstacle(READS_MEMORY, node)
        if not isinstance(node, ir.WordNode | ir.Join | ir.Store | ir.Return | ir.Address):
            raise Obstacle(f"needs LLVM's '{node.op}'", node)
    for split in lowered.nodes:
        if isinstance(split, ir.Split) and not isinstance(split.args[0], ir.Parameter):
            raise Obstacle("computes with an address", split)
    return lowered


class _Ports:
    """Which words of a lowered function are the operands of its instruction."""

    def __init__(self, graph: Graph, free: MemoryFree, binding: Binding) -> None:
        self._graph, self._free, self._binding = graph, free, binding
        places, function = list(free.inputs), graph.functions[0].function
        self._parts: dict[ir.Word, Part] = {
            split: Part(places[whole.index], split.op, split.type)
            for split in function.nodes
            if isinstance(split, ir.Split) and isinstance(whole := split.args[0], ir.Parameter)
        }
        stored = (node.args[0] for node in function.nodes if isinstance(node, ir.Store))
        self._stored = [join.args for join in stored if isinstance(join, ir.Join)]
        words = [word for own in self._stored for word in own]
        self._computed = list(dict.fromkeys(w for w in words if isinstance(w, ir.WordOp)))
        self._inputs = [part for place in places for part in _parts_of(place)]
        self._results: Sequence[ir.Word] = words
        if not binding.copies_memory:
            read = {a for n in function.nodes if isinstance(n, ir.WordOp) for a in n.args}
            used = {part for split, part in self._parts.items() if split in read}
            self._inputs = sorted(used, key=lambda p: (places.index(p.place), p.op == "high"))
            self._results = self._computed

    def design(self, function: str, place: str) -> Design:
        graph, ports = self._graph, Ports(len(self._inputs), len(self._results))
        if not self._computed and not (self._binding.copies_memory and all(ports)):
            raise Obstacle("has no inputs" if ports.outputs else "computes nothing")
        if not ports.fits(most := self._binding.max_ports):
            raise Obstacle(f"needs {ports} ports, and the most is {most}")
        indices = {word: index for index, word in graph.words.items()}
        splits = {part: indices[split] for split, part in self._parts.items()}
        # An input that nothing reads has no node, and stands as a number that none has.
        inputs = tuple(splits.get(part, ~port) for port, part in enumerate(self._inputs))
        site = Site(0, inputs, tuple(indices[word] for word in self._computed))
        members = graph.dataflow.members(site)
        lines = {graph.code[member].source_line for member in members & graph.code.keys()}
        datapath, evidence = self._datapath(site, place)
        return Design(
            function=function,
            instruction=self._instruction(function, datapath),
            inputs=tuple(self._inputs),
            outputs=tuple(self._outputs()),
            constant_fields=self._free.constant_fields,
            reads_after_writing=self._free.reads_after_writing,
            software_cycles=sum(graph.dataflow.nodes[n].cost for n in members) / COST_PER_CYCLE,
            lines=tuple(sorted(filter(None, lines))),
            evidence=evidence,
        )

    def _datapath(self, site: Site, place: str) -> tuple[Datapath, Evidence]:
        graph, steps, tables, names = self._graph, list[Step](), tuple[tuple[int, ...], ...](), {}
        evidence = PROVED
        if site.outputs:
            computing = graph.dataflow.datapath_of(site)
            steps, tables = list(computing.steps), computing.tables
            names = dict(zip(self._computed, computing.outputs, strict=True))
            graph.words |= {node: 0 for node in site.inputs if node < 0}
            alone = Instruction(name="design", latency=1, area=0, datapath=computing)
            evidence = equivalence.check(graph, Selection((alone,), (site,)), place)[alone.name]
        outputs = []
        for word in self._results:
            if isinstance(word, int):
                steps.append(Step("const", (word,)))
            elif not isinstance(word, ir.WordOp):
                steps.append(Step("const", (f"x{self._inputs.index(self._parts[word])}",)))
            outputs.append(names[word] if isinstance(word, ir.WordOp) else len(steps) - 1)
        whole = Datapath(
            inputs=len(site.inputs), steps=(*steps,), outputs=(*outputs,), tables=tables
        )
        return whole, evidence

    def _instruction(self, function: str, datapath: Datapath) -> Instruction:
        latency, area = _native.price(datapath, self._graph.prices.host.cycle_delay)
        area += input_register_area(datapath.inputs) if self._binding.copies_memory else 0
        places = (*self._free.inputs, *(place for place, _ in self._free.outputs))
        words = tuple(word for place in places for word in _described(place))
        name = identifier_for(function)
        fields = {"name": name, "latency": latency, "area": area, "datapath": datapath}
        return self._binding.instruction({**fields, "words": words})

    def _outputs(self) -> Iterator[tuple[Place, tuple[OutputWord, ...]]]:
        numbers = iter(range(len(self._results)))

        def source(word: ir.Word) -> OutputWord:
            if self._binding.copies_memory:
                return f"y{next(numbers)}"
            if isinstance(word, ir.WordOp):
                return f"y{self._results.index(word)}"
            return word if isinstance(word, int) else self._parts[word]

        for (place, _), words in zip(self._free.outputs, self._stored, strict=True):
            yield place, tuple(map(source, words))


def _parts_of(place: Place) -> list[Part]:
    return [Part(place), Part(place, "high")][: place.type.word_count]


def _described(place: Place) -> list[str]:
    """Each of its words, for a reader."""
    whole = place.base if isinstance(place.base, str) else f"argument {place.base + 1}"
    if place.offset is None:
        whole = "the result" if place.base == RETURNED else whole
        whole += "" if place.field is None else f", word {place.field}"
        return [whole] if place.type.word_count == 1 else [f"{whole}, low", f"{whole}, high"]
    size = min(place.type.width // 8, 4)
    starts = range(place.offset, place.offset + place.type.width // 8, size)
    return [f"{whole}, bytes {start} to {start + size - 1}" for start in starts]
