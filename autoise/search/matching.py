"""Finds where given instructions fit, also where they differ from the code in redundant masks.

Both are stripped to skeletons, without masks, sign extensions or the values of constants. Where
those match, what is known of the inputs and wanted of the outputs decides.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from autoise import ir
from autoise.model.dataflow import Constant, Dataflow, DataflowNode, Selection, Site
from autoise.model.instruction import Datapath, Instruction
from autoise.model.prices import Prices
from autoise.passes.words import bits
from autoise.passes.words.facts import KnownBits, known_bits
from autoise.search.graph import Graph
from autoise.search.masks import ConditionalSite, MaskedForms
from autoise.search.select import Draft, every_site, match

# For each instruction, the hottest first.
_MAX_SKELETON_SITES = 2000
_MAX_VARIANTS = 16
# At each site.
_MAX_BOUNDARIES = 16
_MAX_ORDERS = 48
_WORTH_ANY_INSTRUCTION = 10**6
_ANY = Constant(0)


def drafts(graph: Graph, instructions: Sequence[Instruction]) -> Iterator[Draft]:
    """With the exact matches; and then, if there are others, with all."""
    dataflow = graph.dataflow
    yield match(dataflow, instructions, graph.prices)
    sites = {_key(site): site for site in conditional_sites(graph, instructions)}
    # The search takes datapaths, so it is given the code's own as variants of the instructions.
    owners, variants, uncovered = [*range(len(instructions))], [*instructions], dict(sites)
    while uncovered and len(variants) < (1 + _MAX_VARIANTS) * len(instructions):
        site = uncovered.pop(next(iter(uncovered)))
        owners.append(site.instruction)
        datapath = dataflow.datapath_of(site)
        variants.append(instructions[site.instruction].model_copy(update={"datapath": datapath}))
        for alike in _all_sites(dataflow, [datapath], graph.prices):
            uncovered.pop(_key(replace(alike, instruction=site.instruction)), None)
    if sites:
        yield _WithVariants(
            dataflow, match(dataflow, variants, graph.prices), instructions, owners, sites
        )


def exact_sites(graph: Graph, instructions: Sequence[Instruction]) -> list[Site]:
    """Whether or not they pay."""
    return _all_sites(graph.dataflow, [member.datapath for member in instructions], graph.prices)


def conditional_sites(graph: Graph, instructions: Sequence[Instruction]) -> list[ConditionalSite]:
    """Whether or not they pay. None does the work of an exact site."""
    finder = _Finder(graph)
    skeleton = finder.skeleton
    taken = {
        (site.instruction, frozenset(skeleton.sources[node] for node in site.outputs))
        for site in exact_sites(graph, instructions)
    }
    found = []
    for number, instruction in enumerate(instructions):
        bones = _skeleton_of(instruction.datapath)
        sites = _all_sites(skeleton.dataflow, [bones], graph.prices) if bones else []
        sites = [site for site in sites if (number, frozenset(site.outputs)) not in taken]
        sites.sort(key=lambda site: -graph.dataflow.weight_of(site))
        for site in sites[:_MAX_SKELETON_SITES]:
            if bones and (fitted := finder.fit(instruction.datapath, bones, site)):
                found.append(replace(fitted, instruction=number))
    return found


_Key = tuple[int, frozenset[int], frozenset[int]]


def _key(site: Site) -> _Key:
    return site.instruction, frozenset(site.inputs), frozenset(site.outputs)


def _all_sites(dataflow: Dataflow, datapaths: Sequence[Datapath], prices: Prices) -> list[Site]:
    nodes = [
        DataflowNode(node.op, node.args, node.block, _WORTH_ANY_INSTRUCTION * bool(node.op))
        for node in dataflow.nodes
    ]
    weights = [1] * len(dataflow.block_weights)
    return every_site(Dataflow(nodes, weights, tables=dataflow.tables), datapaths, prices)


@dataclass
class _WithVariants(Draft):
    """A variant counts only at the sites where its instruction was shown to fit."""

    dataflow: Dataflow
    draft: Draft
    instructions: Sequence[Instruction]
    owners: Sequence[int]
    sites: dict[_Key, ConditionalSite]

    def quick(self) -> Selection:
        return self._of_the_owners(self.draft.quick())

    def refined(self) -> Selection:
        return self._of_the_owners(self.draft.refined())

    def _of_the_owners(self, selection: Selection) -> Selection:
        sites: list[Site] = []
        chosen, kept = Counter[int](), Counter[int]()
        for site in selection.sites:
            weight = self.dataflow.weight_of(site)
            chosen[site.instruction] += weight
            owned = replace(site, instruction=self.owners[site.instruction])
            if fitted := site if owned == site else self.sites.get(_key(owned)):
                sites.append(fitted)
                kept[site.instruction] += weight
        savings = [0] * len(self.instructions)
        for variant, weight in kept.items():
            savings[self.owners[variant]] += selection.savings[variant] * weight // chosen[variant]
        return replace(
            selection if kept == chosen else selection.unproven(),
            instructions=tuple(self.instructions),
            sites=tuple(sites),
            savings=tuple(savings),
        )


class _Skeleton:
    """Its nodes keep their numbers."""

    def __init__(self, whole: Dataflow) -> None:
        self._whole = whole
        self.dataflow = Dataflow([], whole.block_weights, tables=whole.tables)
        self.sources: list[int] = []
        """For a mask or an extension, what it starts from; for another node, itself."""
        for index, node in enumerate(whole.nodes):
            op, args = self._stripped(node)
            bare = tuple(self.sources[arg] if isinstance(arg, int) else _ANY for arg in args)
            bare = (bare[0], args[1]) if op == "lookup" else bare
            is_wire = node.op and not op and isinstance(bare[0], int)
            self.sources.append(int(bare[0]) if is_wire else index)  # type: ignore[arg-type]
            self.dataflow.nodes.append(DataflowNode(op, bare, node.block))

    def _stripped(self, node: DataflowNode) -> tuple[str | None, Sequence[int | Constant]]:
        match node.op, [self._constant(arg) for arg in node.args]:
            case "and", [int(word), Constant()] | [Constant(), int(word)]:
                return None, [word]
            case "ashr", [int(word), Constant(down)]:
                inner = self._whole.nodes[word]
                match inner.op, inner.args:
                    case "shl", (int(source), Constant(up)) if up == down:
                        return None, [source]
                    case "shl", (int(source), Constant(up)):
                        return "shl" if up > down else "lshr", [source, _ANY]
        return "lshr" if node.op == "ashr" else node.op, node.args

    def _constant(self, arg: int | Constant) -> int | Constant:
        is_constant = isinstance(arg, int) and self._whole.nodes[arg].op == "const"
        return self._whole.nodes[arg].args[0] if isinstance(arg, int) and is_constant else arg


@cache
def _skeleton_of(datapath: Datapath) -> Datapath | None:
    """None unless each output keeps an operation of its own."""
    named: dict[str, int | Constant] = {f"x{index}": index for index in range(datapath.inputs)}
    named["imm"] = Constant(1)
    nodes = [DataflowNode(None, (), 0)] * datapath.inputs
    for index, (op, names) in enumerate(datapath.steps):
        named[f"t{index}"] = len(nodes)
        args = (named[name] if isinstance(name, str) else Constant(name) for name in names)
        nodes.append(DataflowNode(op, tuple(args), 0))
    skeleton = _Skeleton(Dataflow(nodes, [1], tables=[*datapath.tables]))
    outputs = tuple(skeleton.sources[datapath.inputs + step] for step in datapath.outputs)
    if len({node for node in outputs if nodes[node].op not in (None, "const")}) < len(outputs):
        return None
    return skeleton.dataflow.datapath_of(Site(0, tuple(range(datapath.inputs)), outputs))


class _Finder:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._dataflow = graph, graph.dataflow
        self.skeleton = _Skeleton(graph.dataflow)
        self._forms = MaskedForms()
        self._known: dict[ir.Node, KnownBits] = {}
        self._wanted: dict[ir.Node, int] = {}
        self._functions = {b: f for f in graph.functions for b in f.function.blocks}
        self._masked: dict[int, list[int]] = defaultdict(list)
        """The masks and extensions of each node."""
        for node, source in enumerate(self.skeleton.sources):
            self._masked[source] += [node] * (node != source)

    def fit(self, datapath: Datapath, bones: Datapath, bare: Site) -> ConditionalSite | None:
        """`bare` is a site of `bones`, which is the skeleton of `datapath`."""
        for boundary in itertools.islice(self._boundaries(bare), _MAX_BOUNDARIES):
            orders = itertools.product(*_alike_ports(bones))
            for inputs, outputs in itertools.islice(orders, _MAX_ORDERS):
                site = self._with_conditions(
                    [boundary.inputs[at] for at in inputs], [boundary.outputs[at] for at in outputs]
                )
                code = self._dataflow.datapath_of(site)
                needed = self._forms.of(code, 0, site.known, site.wanted)
                for immediate in _immediates(datapath, code):
                    if self._forms.of(datapath, immediate, site.known, site.wanted) == needed:
                        return replace(site, immediate=immediate)
        return None

    def _boundaries(self, bare: Site) -> Iterator[Site]:
        """Those that take in the most masks come first."""
        nodes = self._dataflow.nodes
        members = self._dataflow.members(bare)
        block = nodes[bare.outputs[0]].block
        inputs = [[node, *(m for m in self._masked[node] if m in members)] for node in bare.inputs]
        outputs = [
            [*(m for m in self._masked[node][::-1] if nodes[m].block == block), node]
            for node in bare.outputs
        ]
        widest, narrowest = ([ports[end] for ports in inputs + outputs] for end in (0, -1))
        for ports in itertools.chain([widest, narrowest], itertools.product(*inputs, *outputs)):
            site = Site(0, tuple(ports[: len(inputs)]), tuple(ports[len(inputs) :]))
            if self._is_closed(site, bare):
                yield site

    def _is_closed(self, site: Site, bare: Site) -> bool:
        """Whether it reads nothing from before a mask that it takes as its input."""
        bypassed = set(bare.inputs) - set(site.inputs)
        stopping = replace(site, inputs=(*site.inputs, *bypassed))
        members = self._dataflow.members(stopping)
        read = {operand for node in members for operand in self._dataflow.nodes[node].operands}
        return read.isdisjoint(bypassed)

    def _with_conditions(self, inputs: list[int], outputs: list[int]) -> ConditionalSite:
        words = self._graph.words
        results = [word for node in outputs if isinstance(word := words[node], ir.Node)]
        if results[0] not in self._wanted:
            nodes = self._functions[results[0].block].nodes
            self._known |= known_bits(nodes)
            self._wanted |= bits.wanted_bits(nodes)
        known = (
            self._known[word] if isinstance(word := words[node], ir.Node) else KnownBits.of(word)
            for node in inputs
        )
        wanted = (self._wanted[result] for result in results)
        return ConditionalSite(0, tuple(inputs), tuple(outputs), 0, tuple(known), tuple(wanted))


@cache
def _alike_ports(bones: Datapath) -> tuple[list[list[int]], list[list[int]]]:
    """Orders of the inputs, and of the outputs, that the skeleton may not tell apart."""
    inputs = [
        sorted(op for op, args in bones.steps for arg in args if arg == f"x{index}")
        for index in range(bones.inputs)
    ]
    return _orders(inputs), _orders([bones.steps[output].op for output in bones.outputs])


def _orders(kinds: Sequence[object]) -> list[list[int]]:
    orders: list[list[int]] = [[]]
    for place, kind in enumerate(kinds):
        alike = [at for at, other in enumerate(kinds) if other == kind]
        alike.sort(key=lambda at: at != place)
        longer = ([*order, at] for order in orders for at in alike if at not in order)
        orders = list(itertools.islice(longer, _MAX_ORDERS))
    return orders


def _immediates(datapath: Datapath, code: Datapath) -> Iterable[int]:
    constants = {arg for _, args in code.steps for arg in args if isinstance(arg, int)}
    return sorted(value for value in constants | {0} if not value >> datapath.immediate_bits)
