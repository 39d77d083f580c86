"""LLVM IR as editable text. llvmlite checks and prints it, so the layout here is always LLVM's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

import llvmlite.binding as llvm
import networkx as nx

from autoise.model.dataflow import SourceLine

NAME = r'(?:[-\w$.]+|"[^"]*")'
CONSTANT_EXPRESSION = (
    r"(?:getelementptr(?: [a-z]+)*|[a-z]+) \((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
)
LOCAL_OR_STRING = re.compile(rf'(%{NAME})|"[^"]*"')
_INSTRUCTION = re.compile(
    rf"(?:(%{NAME}) = )?(?:(?:tail|musttail|notail) )?((\w+).*?)((?:, ![\w.]+ !\d+)*)", re.DOTALL
)
_CALLEE = re.compile(rf'[^@"]*@({NAME})\(')
_FUNCTION = re.compile(r"^(define .*) \{\n((?:.*\n)*?)\}$", re.MULTILINE)
_GLOBAL = re.compile(rf"^@({NAME}) = ((?:\S+ )*?)(global|constant) (.*)$", re.MULTILINE)


@dataclass(eq=False, slots=True)
class Instruction:
    text: str
    name: str | None
    opcode: str
    body: str
    """From the opcode up to the metadata."""
    location: str | None
    """The number of its debug location."""
    uses: list[str]
    """Every local name in its body: values, but also labels and types."""

    @classmethod
    def parse(cls, text: str) -> "Instruction":
        match = _INSTRUCTION.fullmatch(text)
        assert match, text
        name, body, opcode, metadata = match.groups()
        location = re.search(r"!dbg !(\d+)", metadata)
        uses = [use for use in LOCAL_OR_STRING.findall(body) if use]
        return cls(text, name, opcode, body, location[1] if location else None, uses)

    @property
    def callee(self) -> str | None:
        """Of a direct call."""
        called = self.opcode == "call" and _CALLEE.match(self.body)
        return called[1] if called else None


@dataclass(eq=False)
class Block:
    label: str
    instructions: list[Instruction] = field(default_factory=list)

    @property
    def successors(self) -> list[str]:
        return re.findall(rf"label %({NAME})", self.instructions[-1].body)


@dataclass(eq=False)
class Function:
    name: str
    header: str
    body: str

    @property
    def is_local(self) -> bool:
        return self.header.startswith(("define internal ", "define private "))

    @property
    def has_locations(self) -> bool:
        return " !dbg !" in self.header

    @property
    def parameters(self) -> list[str]:
        return re.findall(rf" (%{NAME})(?=[,)])", self.header)

    @property
    def size(self) -> int:
        """Roughly, in instructions."""
        return self.body.count("\n  ")

    @cached_property
    def callees(self) -> list[str]:
        """One for each direct call."""
        return re.findall(rf"@({NAME})\(", self.body)

    @cached_property
    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        # A switch or a callbr goes on over further lines.
        for line in re.split(r"\n(?!    [^#]|  \])", self.body):
            if label := re.match(rf"({NAME}):", line):
                blocks.append(Block(label[1]))
            elif line.strip() and not line.lstrip().startswith(("#dbg_", ";")):
                blocks[-1].instructions.append(Instruction.parse(line.strip()))
        return blocks

    @property
    def is_parsed(self) -> bool:
        return "blocks" in vars(self)

    @cached_property
    def block_of(self) -> dict[Instruction, Block]:
        return {each: block for block in self.blocks for each in block.instructions}

    @property
    def instructions(self) -> Iterable[Instruction]:
        return self.block_of.keys()

    @cached_property
    def definitions(self) -> dict[str, Instruction]:
        return {each.name: each for each in self.instructions if each.name}

    @cached_property
    def users(self) -> dict[str, list[Instruction]]:
        """Of each name that is used."""
        users: dict[str, list[Instruction]] = {}
        for each in self.instructions:
            for name in each.uses:
                users.setdefault(name, []).append(each)
        return users

    def operands_of(self, instruction: Instruction) -> list[Instruction]:
        """Those that an instruction defines, so neither constants nor parameters."""
        return [self.definitions[use] for use in instruction.uses if use in self.definitions]

    def condition_of(self, instruction: Instruction) -> Instruction | None:
        """What a branch or a select decides by."""
        condition = re.match(rf"(?:br|select)(?: [a-z]+)* i1 (%{NAME})", instruction.body)
        return self.definitions.get(condition[1]) if condition else None

    @cached_property
    def control_flow(self) -> "nx.DiGraph[Block]":
        labelled = {block.label: block for block in self.blocks}
        graph: nx.DiGraph[Block] = nx.DiGraph()
        graph.add_nodes_from(self.blocks)
        graph.add_edges_from((b, labelled[to]) for b in self.blocks for to in b.successors)
        return graph

    @cached_property
    def dominance_order(self) -> list[Block]:
        """The reachable blocks, each after all that dominate it."""
        return list(nx.dfs_postorder_nodes(self.control_flow, self.blocks[0]))[::-1]

    @cached_property
    def looping_blocks(self) -> set[Block]:
        components = nx.strongly_connected_components(self.control_flow)
        looping = {block for component in components if len(component) > 1 for block in component}
        return looping | set(nx.nodes_with_selfloops(self.control_flow))


@dataclass(frozen=True)
class Global:
    name: str
    qualifiers: tuple[str, ...]
    is_constant: bool
    definition: str
    """Its type, its initial value and what follows them."""

    @property
    def is_local(self) -> bool:
        return "internal" in self.qualifiers or "private" in self.qualifiers

    @property
    def is_defined(self) -> bool:
        return "external" not in self.qualifiers and "extern_weak" not in self.qualifiers


class Module:
    def __init__(self, text: str) -> None:
        self.text = text
        self.functions: dict[str, Function] = {}
        for header, body in _FUNCTION.findall(text):
            self.functions[_function_name(header)] = Function(_function_name(header), header, body)
        self.globals = {
            name: Global(name, tuple(qualifiers.split()), kind == "constant", definition)
            for name, qualifiers, kind, definition in _GLOBAL.findall(text)
        }

    @classmethod
    def from_llvm(cls, module: llvm.ModuleRef) -> "Module":
        """Verifies it and names every value, since numbered ones cannot be moved."""
        module.verify()
        text = _after_pass(module, "instruction_namer")
        if " optnone " in text:
            # No pass touches such a function, not even this one.
            text = _after_pass_without(text, "instruction_namer", "optnone")
        return cls(text)

    def in_ssa_form(self) -> "Module":
        """Unoptimised IR keeps its locals in memory. This changes no branch or call."""
        # The pass runs as for this machine, which knows nothing of the target's features.
        promoted = _after_pass_without(self.text, "sroa", '"target-cpu"', '"target-features"')
        return self.from_llvm(parse(promoted))

    def value_types(self, function: Function) -> dict[str | None, str]:
        """Of its parameters and instructions, by name."""
        parsed = self._parsed.get_function(symbol(function.name))
        values = [*parsed.arguments, *(each for b in parsed.blocks for each in b.instructions)]
        return {f"%{value.name}": str(value.type) for value in values if value.name}

    def is_optnone(self, function: Function) -> bool:
        """Whether the user has asked that it be left as it is."""
        group = re.search(r" #(\d+)(?= |$)", function.header)
        return group is not None and group[1] in self._optnone_groups

    @cached_property
    def _optnone_groups(self) -> list[str]:
        return re.findall(r"^attributes #(\d+) = .* optnone ", self.text, re.MULTILINE)

    @cached_property
    def _parsed(self) -> llvm.ModuleRef:
        return parse(self.text)

    def with_edge_blocks(self) -> "Module":
        """With an empty block on each edge from a branch to a join."""
        return self.from_llvm(parse(_after_pass(parse(self.text), "break_critical_edges")))

    @cached_property
    def inline_assembly(self) -> str:
        """All of it, inside functions and outside, as LLVM quotes it."""
        return " ".join(re.findall(r'\basm (?:\w+ )*("[^"]*")', self.text))

    @cached_property
    def size(self) -> int:
        return sum(function.size for function in self.functions.values())

    def inlined_size(self, never_inlined: str) -> int:
        """Of the largest function, if all other calls but recursive ones were inlined."""
        sizes: dict[str, int] = {}
        for name in nx.dfs_postorder_nodes(self.call_graph):
            if function := self.functions.get(name):
                sizes[name] = function.size + sum(
                    sizes.get(it, 0) for it in function.callees if it != never_inlined
                )
        return max(sizes.values())

    @cached_property
    def call_graph(self) -> "nx.DiGraph[str]":
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.functions)
        graph.add_edges_from((f.name, to) for f in self.functions.values() for to in f.callees)
        return graph

    def with_bodies(self, bodies: dict[str, str]) -> str:
        """The module's text, with the bodies of some functions replaced."""

        def replace(match: re.Match[str]) -> str:
            return f"{match[1]} {{\n{bodies.get(_function_name(match[1]), match[2])}}}"

        return _FUNCTION.sub(replace, self.text)

    def source_line(self, location: str | None) -> SourceLine | None:
        record = self.metadata.get(location or "", "")
        line = re.search(r"\bline: (\d+)", record)
        scope = self.follow(record, "scope")
        file = re.search(r'filename: "([^"]*)"', self.follow(scope, "file"))
        if not line or not file or line[1] == "0":
            return None
        return SourceLine(PurePath(unescape(file[1]).decode(errors="replace")).name, int(line[1]))

    def follow(self, record: str, key: str) -> str:
        """The metadata record that a field of another names."""
        reference = re.search(rf"\b{key}: !(\d+)", record)
        return self.metadata[reference[1]] if reference else ""

    @cached_property
    def metadata(self) -> dict[str, str]:
        return dict(re.findall(r"^!(\d+) = (.*)$", self.text, re.MULTILINE))

    @property
    def next_metadata_number(self) -> int:
        return 1 + max(map(int, self.metadata), default=0)


def parse(source: str | bytes) -> llvm.ModuleRef:
    """Reads text or bitcode into a context of its own, so that no run renames another's types."""
    context = llvm.create_context()
    if isinstance(source, bytes):
        return llvm.parse_bitcode(source, context)
    return llvm.parse_assembly(source, context)


def _after_pass_without(text: str, name: str, *attributes: str) -> str:
    """The pass does not see these attributes of functions, and they are back afterwards."""

    def replaced(text: str, old: str, new: str) -> str:
        return re.sub(rf"^(attributes #.* ){old}(?=[ =])", rf"\1{new}", text, flags=re.MULTILINE)

    disguises = {attribute: f'"hidden.{number}"' for number, attribute in enumerate(attributes)}
    for attribute, disguise in disguises.items():
        text = replaced(text, attribute, disguise)
    text = _after_pass(parse(text), name)
    for attribute, disguise in disguises.items():
        text = replaced(text, disguise, attribute)
    return text


def _after_pass(module: llvm.ModuleRef, name: str) -> str:
    machine = host_machine()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options())
    passes = llvm.create_new_module_pass_manager()
    getattr(passes, f"add_{name}_pass")()
    passes.run(module, builder)
    return str(module)


def unescape(string: str) -> bytes:
    """The bytes of an LLVM string or quoted name."""

    def byte(match: re.Match[bytes]) -> bytes:
        return b"\\" if match[1] == b"\\" else bytes.fromhex(match[1].decode())

    return re.sub(rb"\\(\\|[0-9A-Fa-f]{2})", byte, string.encode())


def symbol(name: str) -> str:
    """The linker's name for a global."""
    return unescape(name.strip('"')).decode(errors="replace")


def render(blocks: Iterator[tuple[Block, list[str]]]) -> str:
    """A function's body, from the lines of each block."""
    return "".join(
        f"{block.label}:\n" + "".join(f"  {line}\n" for line in lines) for block, lines in blocks
    )


def _function_name(header: str) -> str:
    match = re.search(rf"@({NAME})\(", header)
    assert match, header
    return match[1]


def host_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine()
