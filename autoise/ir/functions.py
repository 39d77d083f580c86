"""Functions, variables and modules. A pass makes new ones, and shares those it does not change."""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import networkx as nx

from autoise.ir.nodes import Block, Call, Node, Operand
from autoise.ir.values import VOID, GlobalAddress, Parameter, Type, integer, pointer

MEASURED = "autoise.measured"
"""What the measured function is called in every build, lest its name clash with libc's."""
STATICS_USER = "autoise.reader"
"""A function that nothing calls, and that keeps static variables from being optimised away."""

_LIBRARY_CALL = re.compile(
    r"_[_U]\w+|mem\w+|b(cmp|zero)|strn?(len|cmp|cpy)|(a?(sin|cos|tan)h?|atan2|sincos|sqrt|cbrt|pow"
    r"|(exp|log)(2|10)?|floor|ceil|trunc|l*r(int|ound)|roundeven|nearbyint|f(mod|ma|min\w*|max\w*)"
    r"|ldexp|frexp|modf|copysign)[fl]?"
)
_reading = threading.Lock()


class Definition(NamedTuple):
    """A function as LLVM wrote it, which is read only once a pass looks at its blocks."""

    text: str
    size: int
    read: Callable[[], list[Block]]


@dataclass(eq=False, repr=False)
class Function:
    """A function in SSA form, with the usual analyses of it."""

    name: str
    parameters: Sequence[Parameter]
    body: list[Block] | Definition
    result: Type = VOID
    is_local: bool = False
    is_optnone: bool = False
    """Whether no optimiser may change it."""
    is_interrupt_handler: bool = False
    has_locations: bool = False
    has_label_values: bool = False
    """Whether the address of one of its blocks is taken."""
    word_bits: int = 32
    """The width of its core's registers, and of its pointers."""
    spelling: str = ""

    @property
    def word_type(self) -> Type:
        return integer(self.word_bits)

    @property
    def pointer_type(self) -> Type:
        return pointer(self.word_bits)

    def with_blocks(self, blocks: list[Block]) -> "Function":
        return replace(self, body=blocks)

    @cached_property
    def blocks(self) -> list[Block]:
        """The entry comes first."""
        # Nodes are told apart by identity, so two threads must not each read their own.
        with _reading:
            if "blocks" not in vars(self):
                body = self.body
                vars(self)["blocks"] = body.read() if isinstance(body, Definition) else body
        return self.blocks

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for block in self.blocks for node in block.nodes]

    @property
    def size(self) -> int:
        """Roughly, in instructions."""
        return self.body.size if isinstance(self.body, Definition) else len(self.nodes)

    @property
    def may_be_called_unseen(self) -> bool:
        """Whether the back end may call it where the IR has no call, as it does `memcpy`."""
        return bool(_LIBRARY_CALL.fullmatch(self.name)) and not self.is_local

    @property
    def has_asm_goto_outputs(self) -> bool:
        """No code can be placed after such a terminator, to read its values."""
        ends = (block.terminator for block in self.blocks)
        return any(end.type != VOID and not isinstance(end, Call) for end in ends)

    @property
    def has_run(self) -> bool:
        """While measuring, if the module is weighed."""
        return not isinstance(self.body, Definition) and any(block.weight for block in self.body)

    @cached_property
    def callees(self) -> list[str]:
        """One for each direct call."""
        calls = (node for node in self.nodes if isinstance(node, Call))
        return [call.args[0].name for call in calls if isinstance(call.args[0], GlobalAddress)]

    @cached_property
    def users(self) -> Mapping[Operand, list[Node]]:
        """Of each node and parameter. The list is empty for one that is not used."""
        users: dict[Operand, list[Node]] = defaultdict(list)
        for node in self.nodes:
            for arg in node.args:
                if isinstance(arg, Node | Parameter):
                    users[arg].append(node)
        return users

    def depending_on(
        self, sources: Iterable[Node], passes: Callable[[Node], bool] = lambda _: True
    ) -> set[Node]:
        """The sources, and all that use their values through nodes that `passes` accepts."""
        found = set(sources)
        pending = list(found)
        while pending:
            for user in self.users[pending.pop()]:
                if user not in found and passes(user):
                    found.add(user)
                    pending.append(user)
        return found

    @cached_property
    def labelled(self) -> dict[str, Block]:
        return {block.label: block for block in self.blocks}

    @cached_property
    def control_flow(self) -> "nx.DiGraph[Block]":
        graph: nx.DiGraph[Block] = nx.DiGraph()
        graph.add_nodes_from(self.blocks)
        for block in self.blocks:
            graph.add_edges_from((block, self.labelled[to]) for to in block.terminator.labels)
        return graph

    @cached_property
    def dominance_order(self) -> list[Block]:
        """The reachable blocks, each after all that dominate it."""
        return list(nx.dfs_postorder_nodes(self.control_flow, self.blocks[0]))[::-1]

    @cached_property
    def dominators(self) -> dict[Block, Block]:
        """Each reachable block's immediate one."""
        return dict(nx.immediate_dominators(self.control_flow, self.blocks[0]))

    @cached_property
    def looping_blocks(self) -> set[Block]:
        components = nx.strongly_connected_components(self.control_flow)
        looping = {block for component in components if len(component) > 1 for block in component}
        return looping | set(nx.nodes_with_selfloops(self.control_flow))


Contents = Sequence[int | None]
"""Bytes, with None for one that is not known before linking."""


@dataclass(eq=False, repr=False)
class Variable:
    """A global variable or constant."""

    name: str
    size: int = 0
    """In bytes, or 0 if it is defined elsewhere."""
    is_constant: bool = False
    is_local: bool = False
    is_thread_local: bool = False
    holds_registers: bool = False
    """Whether it has a `jmp_buf`, which differs from build to build."""
    is_new: bool = True
    """Whether a pass has added it, so that the module's spelling lacks it."""
    read: Callable[[], Contents] = tuple

    @cached_property
    def contents(self) -> Contents:
        """Empty unless it is a constant whose value is final."""
        return self.read()


@dataclass(eq=False, repr=False)
class Module:
    """A whole program, but for the C library."""

    functions: dict[str, Function]
    variables: dict[str, Variable] = field(default_factory=dict)
    spelling: str = ""
    """All of LLVM's text that is outside the functions."""

    def changed(
        self, functions: Iterable[Function], variables: Iterable[Variable] = ()
    ) -> "Module":
        """With these in place of their namesakes, or added; the same module if none is new."""
        new = {f.name: f for f in functions if self.functions.get(f.name) is not f}
        added = {variable.name: variable for variable in variables}
        if not new and not added:
            return self
        return Module(self.functions | new, self.variables | added, self.spelling)

    def mapped(self, transform: Callable[[Function], Function]) -> "Module":
        return self.changed(map(transform, self.functions.values()))

    @cached_property
    def size(self) -> int:
        return sum(function.size for function in self.functions.values())

    @cached_property
    def work(self) -> int:
        """The IR instructions that run while measuring, if it is weighed."""
        ran = (function for function in self.functions.values() if function.has_run)
        return sum(block.weight * len(block.nodes) for function in ran for block in function.blocks)

    @cached_property
    def call_graph(self) -> "nx.DiGraph[str]":
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.functions)
        graph.add_edges_from((f.name, to) for f in self.functions.values() for to in f.callees)
        return graph

    @cached_property
    def inlined_size(self) -> int:
        """Of the largest function, with every call inlined but recursive and measured ones."""
        sizes: dict[str, int] = {}
        for name in nx.dfs_postorder_nodes(self.call_graph):
            if function := self.functions.get(name):
                inlined = (sizes.get(to, 0) for to in function.callees if to != MEASURED)
                sizes[name] = function.size + sum(inlined)
        return max(sizes.values())
