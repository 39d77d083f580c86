"""A program's measured code as one profiled graph, and a choice of instructions within it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from autoise.ir.operations import OPERATIONS
from autoise.model.datapath import Datapath, Step
from autoise.model.instruction import Instruction
from autoise.model.loop import RolledLoop
from autoise.model.memory import Access
from autoise.model.schedule_model import ScheduleModel

COST_PER_CYCLE = 20
"""Costs are integers, fine enough for averages such as half-taken branches."""


class Constant(NamedTuple):
    """An argument that is a number, where a plain one would be a node's index."""

    value: int


@dataclass(frozen=True, slots=True)
class DataflowNode:
    """What the search knows of one node of the IR."""

    op: str | None
    """None for what cannot join an instruction on registers, such as a load."""
    args: tuple[int | Constant, ...]
    """Earlier nodes, or constants. Memory order is among a load's or store's arguments."""
    block: int
    cost: int = 0
    """Of computing it in software, over the whole run."""

    @property
    def family(self) -> str | None:
        """Its operation, without the width."""
        return self.op and OPERATIONS[self.op].family

    @property
    def is_kept(self) -> bool:
        """Whether it always stays. An access or an address has a cost if it may be held."""
        return self.op is None and not self.cost

    @property
    def operands(self) -> list[int]:
        return [arg for arg in self.args if isinstance(arg, int)]


class AddressNode(NamedTuple):
    """The address `base + subscript * stride + offset`, whose base and subscript are nodes."""

    base: int
    offset: int = 0
    subscript: int | None = None
    stride: int = 0
    width: int = 32
    extends_subscript: bool = False
    """Whether that has only 32 bits of a 64-bit address, with a sign."""

    @property
    def operands(self) -> tuple[int, ...]:
        return (self.base,) if self.subscript is None else (self.base, self.subscript)


class AccessNode(NamedTuple):
    """A load or a store that an instruction may hold."""

    access: Access
    turn: int
    """A node that waits for all that it must follow. A site that holds it has this as an input."""
    address: AddressNode
    stored: int | Constant | None = None
    is_signed: bool = False
    base_share: float = 0
    """Its share of an instruction that makes the base, which software does without."""


class LoopPlace(NamedTuple):
    """Where a loop was, before it was unrolled."""

    function: str
    label: str


class UnrolledLoop(NamedTuple):
    """The nodes of a loop that is unrolled for the search. An instruction takes it only whole."""

    place: LoopPlace
    rolled: RolledLoop
    operands: tuple[int | Constant, ...]
    results: tuple[int | None, ...]
    """None for one that no member computes for the code after it."""
    members: tuple[int, ...]


@dataclass(eq=False)
class Dataflow:
    """The graph that is searched. Its nodes are known by their indices."""

    nodes: list[DataflowNode] = field(default_factory=list)
    """In topological order, block by block."""
    block_weights: list[int] = field(default_factory=list)
    """The cost of one cycle in each block over the whole run; with schedules, of an operation."""
    block_names: list[str] = field(default_factory=list)
    tables: list[tuple[int, ...]] = field(default_factory=list)
    schedule_model: ScheduleModel | None = None
    """For a multi-issue core. Costs are then only a guide, and schedules decide."""
    loops: list[UnrolledLoop] = field(default_factory=list)
    accesses: dict[int, AccessNode] = field(default_factory=dict)
    """By their nodes, if instructions may hold them."""
    turns: dict[int, int] = field(default_factory=dict)
    """For each node that only keeps an order, the node that it holds back."""
    addresses: dict[int, AddressNode] = field(default_factory=dict)
    """The nodes that index or advance a pointer, which only such an instruction may hold."""

    wide: set[int] = field(default_factory=set)
    """The nodes whose words have 64 bits."""

    def held_by(self, site: "Site", instruction: Instruction) -> list[int]:
        """The node of each of its accesses. Their turns follow the site's register inputs."""
        return [self.turns[turn] for turn in site.inputs[instruction.ports.inputs :]]

    def table(self, entries: tuple[int, ...]) -> Constant:
        """The argument by which a lookup names these entries."""
        if entries not in self.tables:
            self.tables.append(entries)
        return Constant(self.tables.index(entries))

    def members(self, site: "Site") -> set[int]:
        """The nodes that the instruction computes at `site`."""
        members, pending = set(), list(site.outputs)
        while pending:
            node = pending.pop()
            if node not in members and node not in site.inputs:
                members.add(node)
                pending += self.nodes[node].operands
        return members

    def weight_of(self, site: "Site") -> int:
        return self.block_weights[self.nodes[site.outputs[0]].block]

    def datapath_of(self, site: "Site") -> Datapath:
        """What the code at `site` computes."""
        names: dict[int, int | str] = {node: f"x{index}" for index, node in enumerate(site.inputs)}
        steps: list[Step] = []
        tables: dict[tuple[int, ...], int] = {}
        for index in sorted(self.members(site)):
            node = self.nodes[index]
            args = tuple(a.value if isinstance(a, Constant) else names[a] for a in node.args)
            if node.family == "lookup":
                args = args[0], tables.setdefault(self.tables[int(args[1])], len(tables))
            if node.family == "const":
                names[index] = args[0]
            else:
                names[index] = f"t{len(steps)}"
                steps.append(Step(node.op or "", args))
        outputs = tuple(int(str(names[output])[1:]) for output in site.outputs)
        return Datapath(
            inputs=len(site.inputs), steps=tuple(steps), outputs=outputs, tables=tuple(tables)
        )


@dataclass(frozen=True)
class Site:
    """One use of an instruction, which computes the nodes `outputs` from the nodes `inputs`.

    The accesses that it holds are among its outputs, after its results.
    """

    instruction: int
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    immediate: int = 0


@dataclass(frozen=True)
class Selection:
    """A set of instructions, and where they are used."""

    instructions: tuple[Instruction, ...] = ()
    sites: tuple[Site, ...] = ()
    savings: tuple[int, ...] = ()
    """Each instruction's part in the modelled saving, as a cost."""
    optimal: bool = False
    gap: float | None = None
    """How much of the best possible saving this selection may miss, from 0 to 1."""
    cut_short: tuple[str, ...] = ()
    """The blocks whose candidates were not all enumerated."""
    lost_to_default_budget: int = 0
    """How much more it would save with no budget, as a cost, if none was given."""

    def unproven(self) -> "Selection":
        """The same selection, for a problem that its proof was not about."""
        return replace(self, optimal=False, gap=None)

    def among(self, instructions: Sequence[Instruction], savings: Mapping[str, int]) -> "Selection":
        """The same sites, in a set that has further instructions, with these `savings`."""
        names, own = (
            [member.name for member in group] for group in (instructions, self.instructions)
        )
        saved = {**dict(zip(own, self.savings, strict=True)), **savings}
        sites = (replace(at, instruction=names.index(own[at.instruction])) for at in self.sites)
        return replace(
            self,
            instructions=tuple(instructions),
            sites=tuple(sites),
            savings=tuple(saved.get(name, 0) for name in names),
        )
