"""An instruction's datapath as expressions, under the names that a summary gives its ports."""

from typing import NamedTuple

from autoise.model.datapath import Step
from autoise.model.instruction import Instruction
from autoise.model.memory import AccessPorts
from autoise.proof.datapaths import outputs_of
from autoise.proof.primitives import Bits
from autoise.proof.prover import Claim
from autoise.summaries.expressions import Expr, Roots
from autoise.summaries.identities import TidyGraph
from autoise.summaries.vocabulary import Lane

_LETTERS = "abcdefgh"
_ONLY_CARRY_UP = ("add", "sub", "mul", "and", "or", "xor", "const")
"""The low half of their results depends on no high half."""


class LoadDetail(NamedTuple):
    """The detail of a `load`, whose arguments are its address and its condition."""

    number: int
    """Among the instruction's accesses."""
    term: Bits


def operand_names(instruction: Instruction) -> list[str]:
    """Of its general registers, and then of the state that it reads."""
    count = instruction.ports.inputs
    own = [*_LETTERS[:count]] if count <= len(_LETTERS) else [f"x{n}" for n in range(count)]
    return own + [f"s{register.number}" for register in instruction.state_reads]


def result_names(instruction: Instruction) -> list[str]:
    """Of its general registers, and then of the state that it writes."""
    count = instruction.ports.outputs
    own = ["rd"] if count == 1 else [f"rd{number}" for number in range(count)]
    return own + [f"s{register.number}" for register in instruction.state_writes]


class Translation:
    """`roots` are its outputs, step for step. On 64-bit words, a 32-bit step is a low half."""

    def __init__(self, instruction: Instruction) -> None:
        self.graph = graph = TidyGraph(instruction.width)
        path, make, width = instruction.datapath, graph.make, graph.width
        sizes = [width] * instruction.ports.inputs
        sizes += [register.bits for register in instruction.state_reads]
        sizes += [8 * access.size for access in instruction.accesses if not access.stores]
        unknowns = [make.unknown(f"x{index}", bits) for index, bits in enumerate(sizes)]
        inputs = [make.resized(unknown, width) for unknown in unknowns]
        immediate = make.resized(make.unknown("imm", path.immediate_bits or 1), width)
        outputs = outputs_of(make, path, inputs, immediate)
        self._expected = [make.resized(output, width, True) for output in outputs]
        self._kept = _kept_bits(instruction)

        self._tables = path.tables
        self._values = {"imm": graph.name("imm", immediate)}
        for index, name in enumerate(operand_names(instruction)):
            self._values[f"x{index}"] = graph.name(name, inputs[index])
        numbers = {ports: number for number, ports in enumerate(instruction.access_ports)}

        def output(port: int) -> Expr:
            word = self._values[f"t{path.outputs[port]}"]
            if self._kept[port] <= 32:
                return self._low_half(word)
            return self._extended(word, True) if outputs[port].width < width else word

        for item in instruction.in_order():
            if not isinstance(item, AccessPorts):
                self._values[f"t{item}"] = self._step(path.steps[item])
            elif not item.access.stores:
                load = LoadDetail(numbers[item], unknowns[item.data])
                args = output(item.address), output(item.condition)
                self._values[f"x{item.data}"] = graph("load", *args, detail=load)
        self.roots: Roots = [*map(output, range(len(outputs)))]

    def claims(self, roots: Roots, earlier: Roots | None = None) -> list[Claim]:
        """That the roots give what the datapath does, or what the earlier ones do."""
        expected = [root.term for root in earlier] if earlier else self._expected
        cut = self.graph.make.resized
        sides = zip(expected, roots, self._kept, strict=True)
        return [Claim(cut(term, bits), cut(root.term, bits)) for term, root, bits in sides]

    def _step(self, step: Step) -> Expr:
        graph, family = self.graph, step.family
        args = [self._values[a] if isinstance(a, str) else graph.constant(a) for a in step.args]
        is_narrow = step.width < graph.width
        if family in ("zext", "sext"):
            return self._extended(args[0], family == "sext")
        if family == "lookup":
            table = step.args[1], self._tables[int(step.args[1])]
            return graph(family, self._extended(args[0]) if is_narrow else args[0], detail=table)
        if is_narrow:
            return self._narrow(family, [*map(self._low_half, args)])
        return args[0] if family == "const" else graph(family, *args)

    def _narrow(self, family: str, args: list[Expr]) -> Expr:
        """A 32-bit operation on 64-bit words. Their high halves may hold anything."""
        graph = self.graph
        if family in _ONLY_CARRY_UP:
            return args[0] if family == "const" else graph(family, *args)
        is_signed = family in ("ashr", "mulhs", "slt", "sge", "smin", "smax", "abs")
        whole = [self._extended(arg, is_signed) for arg in args]
        match family:
            case "shl" | "lshr" | "ashr":
                word = args[0] if family == "shl" else whole[0]
                return graph(family, word, graph("and", args[1], 31))
            case "funnel" if args[0] is args[1]:
                return graph("rotl32", args[0], graph("and", args[2], 31))
            case "funnel":
                return graph(family, args[0], graph("shl", args[1], 32), graph("and", args[2], 31))
            case "mulhu" | "mulhs":
                return graph("lshr", graph("mul", *whole), 32)
            case "select":
                return graph(family, whole[0], *args[1:])
            case "clz":
                return graph("sub", graph(family, *whole), 32)
            case "ctz":
                return graph(family, graph("or", args[0], 1 << 32))
            case "bswap" | "bitreverse":
                return graph("lshr", graph(family, *args), 32)
        return graph(family, *whole)

    def _extended(self, word: Expr, is_signed: bool = False) -> Expr:
        """From its low half."""
        if word.term.copies >= 32 if is_signed else not word.term.ones >> 32:
            return word
        return self.graph("lane", word, 0, detail=Lane(32, is_signed))

    @staticmethod
    def _low_half(word: Expr) -> Expr:
        is_extension = word.op == "lane" and word.detail.bits == 32 and word.args[1].value == 0
        return word.args[0] if is_extension else word


def _kept_bits(instruction: Instruction) -> list[int]:
    """Of each output."""
    kept = [instruction.width] * len(instruction.datapath.outputs)
    for port, register in enumerate(instruction.state_writes, instruction.ports.outputs):
        kept[port] = register.bits
    for ports in instruction.access_ports:
        if ports.access.stores:
            kept[ports.data] = 8 * ports.access.size
    return kept
