"""An instruction's datapath as a Verilog-2001 module."""

import itertools
import textwrap
from collections import Counter
from collections.abc import Sequence

from autoise.hardware import trees
from autoise.hardware.arrangement import netlist_of
from autoise.hardware.netlist import (
    MULTIPLIERS,
    Factor,
    Netlist,
    NetlistNode,
    SharedMultiplier,
    Summand,
    multiplier_netlist,
)
from autoise.hardware.primitives import EXPRESSIONS, Operand, Primitive, primitives_of
from autoise.hardware.verilog_functions import called_functions, table_function, word
from autoise.ir.operations import OPPOSITE_COMPARISON, WIDTHS, at_width
from autoise.model.instruction import Instruction


def instruction_module(name: str, instruction: Instruction, clock: float) -> str:
    """Inputs `x0`.. and `imm` in cycle 0 give the outputs `y0`.. in cycle `latency - 1`.

    A pipeline takes new inputs in every cycle. A sequential module needs them held, and counts
    on `cycle`. Registers are on `clk`, and have no reset.
    """
    datapath, circuit, latency = instruction.datapath, instruction.circuit, instruction.latency
    logic, inputs = netlist_of(instruction, clock), word_ports("x", datapath.input_widths)
    inputs |= {"imm": datapath.immediate_bits, "cycle": cycle_bits(instruction)}
    inputs["multiplied"] = logic.multiplier.result_bits
    outputs = word_ports("y", datapath.output_widths)
    outputs["to_multiply"] = logic.multiplier.operand_bits
    writer = ModuleWriter(inputs, 1 if circuit else latency, instruction.shares_multiplier)
    if circuit:
        writer.write_circuit(logic, datapath.inputs, circuit.registers)
    else:
        writer.write(logic)
    tables = circuit.logic.tables if circuit else datapath.tables
    return module_text(name, inputs, outputs, writer, latency > 1, tables)


def multiplier_module(name: str, size: int, clock: float, can_wait: bool = False) -> str:
    """Gives `x0 * x1 + x2 + {.., x4, x3}`, in a pipeline. With one word it has no `x2`.

    If it can wait, its registers change only with `advance`.
    """
    (logic, latency), shape = multiplier_netlist(size, clock), MULTIPLIERS[size]
    inputs = word_ports("x", [shape.word_bits] * (3 + shape.words))
    whole, *parts = logic.nodes
    if shape.words > 1:
        inputs |= {"x0": shape.factor_bits, "x1": shape.factor_bits}
        factors = (Factor("x0", shape.factor_bits, True), Factor("x1", shape.factor_bits, True))
        terms = (Summand(factors, 0, False), *whole.terms[1:])
        whole = whole.model_copy(update={"terms": terms})
    inputs["advance"] = int(can_wait and latency > 1)
    writer = ModuleWriter(inputs, latency, is_held=False)
    writer.write(logic.model_copy(update={"nodes": (whole, *parts)}))
    outputs = word_ports("y", [shape.word_bits] * shape.words)
    return module_text(name, inputs, outputs, writer, latency > 1, ())


def cycle_bits(instruction: Instruction) -> int:
    """Of its input `cycle`, which only a sequential module has."""
    if instruction.circuit:
        return (instruction.circuit.head_start + instruction.latency - 1).bit_length()
    if instruction.is_sequenced:
        return (instruction.latency - 1).bit_length() or 1
    return (instruction.latency - 1).bit_length() if instruction.shares_multiplier else 0


def word_ports(letter: str, widths: Sequence[int]) -> dict[str, int]:
    return {f"{letter}{index}": width for index, width in enumerate(widths)}


def module_text(
    name: str,
    inputs: dict[str, int],
    outputs: dict[str, int],
    writer: "ModuleWriter",
    has_clock: bool,
    tables: Sequence[Sequence[int]],
) -> str:
    ports = ["input wire clk"] if has_clock else []
    for direction, wires in (("input", inputs), ("output", outputs)):
        ports += [f"{direction} wire [{bits - 1}:0] {wire}" for wire, bits in wires.items() if bits]
    body = writer.text(has_clock)
    contents = "\n\n".join([*called_functions(body, tables), body])
    header = textwrap.indent(",\n".join(ports), "    ")
    return f"module {name} (\n{header}\n);\n{textwrap.indent(contents, '    ')}\nendmodule\n"


def resized(wire: str, bits: int, width: int) -> str:
    """A wire of `bits`, cut or extended with zeros to `width`."""
    if bits > width:
        return f"{wire}[{width - 1}:0]"
    return wire if bits == width else f"{{{width - bits}'d0, {wire}}}"


def sign_extended(wire: str, bits: int, width: int) -> str:
    """The low `bits` of a wire, as `resized` gives them, cut or extended with their sign."""
    if width <= bits:
        return resized(wire, bits, width)
    return f"{{{{{width - bits}{{{wire.partition('[')[0]}[{bits - 1}]}}}}, {wire}}}"


class ModuleWriter:
    """A module's body: each stage's wires, and the registers that carry values between stages."""

    def __init__(self, inputs: dict[str, int], latency: int, is_held: bool) -> None:
        self._wires: list[list[str]] = [[] for _ in range(latency)]
        self._registers: list[dict[str, str]] = [{} for _ in range(latency)]
        self._width_of = {name: bits for name, bits in inputs.items() if bits}
        self._stage_of = dict.fromkeys(self._width_of, 0)
        self._is_held, self._held = is_held, {*self._width_of, "immediate"} if is_held else set()
        # The linter wants every bit read, so these end in the wire `unused`.
        self._unread = dict.fromkeys(self._width_of)
        self._passes: dict[int, str] = {}
        """What the shared multiplier gets in each cycle."""
        self._ending: list[str] = []
        if bits := inputs.get("imm"):
            self._define("immediate", 0, resized("imm", bits, 32), 32)
            del self._unread["imm"]

    def write(self, logic: Netlist) -> None:
        self._write_nodes(logic)
        self._assign(logic, len(logic.outputs))
        self._assign_passes()

    def write_circuit(self, logic: Netlist, inputs: int, registers: Sequence[int]) -> None:
        """The cycle's number and the registers are the further inputs of its logic."""
        self._define(f"x{inputs}", 0, self._read("cycle", 0, 32), 32)
        names = [f"x{inputs + 1 + number}" for number in range(len(registers))]
        for name, mask in zip(names, registers, strict=True):
            bits = 64 if mask >> 32 else 32
            self._wires[0].append(f"reg [{bits - 1}:0] {name};")
            self._stage_of[name], self._width_of[name], self._unread[name] = 0, bits, None
        self._write_nodes(logic)
        count = len(logic.outputs) - len(registers)
        for name, mask, value in zip(names, registers, logic.outputs[count:], strict=True):
            bits = self._width_of[name]
            kept = f"{self._read(value, 0, bits)} & {word(mask, bits)}"
            self._ending.append(f"always @(posedge clk) {name} <= {kept};")
        self._assign(logic, count)

    def text(self, has_clock: bool) -> str:
        stages = []
        for stage, (registers, wires) in enumerate(zip(self._registers, self._wires, strict=True)):
            lines = [f"// Cycle {stage}"] if len(self._wires) > 1 else []
            if registers:
                lines += [f"reg [{self._width_of[name] - 1}:0] {name};" for name in registers]
                enable = f"if ({when}) " if (when := self._enable(stage - 1)) else ""
                lines.append(f"always @(posedge clk) {enable}begin")
                lines += [f"    {name} <= {source};" for name, source in registers.items()]
                lines.append("end")
            stages.append("\n".join(lines + wires))
        is_clocked = any(self._registers) or any("posedge" in line for line in self._ending)
        unread = [*self._unread, *["clk"] * (has_clock and not is_clocked)]
        unused = [wrapped(f"wire unused = &{{1'b0, {', '.join(unread)}}};")] if unread else []
        return "\n\n".join([*stages, "\n".join(self._ending + unused)])

    def _write_nodes(self, logic: Netlist) -> None:
        for index, node in enumerate(logic.nodes):
            name = f"t{index}"
            match node.op, node.args:
                case "sum", _:
                    total = self._tree(name, node) if node.cuts else self._sum(name, node)
                    self._define(name, node.stage, total, node.bits)
                case "product", _:
                    self._passes[node.first_stage] = self._pass(node, logic.multiplier)
                    self._define(
                        name, node.stage, self._read("multiplied", 0, node.bits), node.bits
                    )
                case "word", (whole, int(place)):
                    low = node.bits * place
                    self._define(
                        name, node.stage, f"{whole}[{low + node.bits - 1}:{low}]", node.bits
                    )
                case op, args:
                    for primitive in primitives_of(name, op, args):
                        expression = self._expression(primitive, node.stage)
                        self._define(primitive.name, node.stage, expression, primitive.width)
        words = Counter(node.args[0] for node in logic.nodes if node.op == "word")
        for index, node in enumerate(logic.nodes):
            if node.word_bits * words[f"t{index}"] == node.bits:
                del self._unread[f"t{index}"]

    def _assign(self, logic: Netlist, count: int) -> None:
        """So many of its first outputs."""
        values = (self._whole(result, len(self._wires) - 1) for result in logic.outputs[:count])
        self._ending += [f"assign y{index} = {value};" for index, value in enumerate(values)]

    def _assign_passes(self) -> None:
        if self._passes:
            *earlier, (_, last) = sorted(self._passes.items())
            choices = "".join(
                f"{self._is_cycle(cycle)} ? {operands} : " for cycle, operands in earlier
            )
            self._ending.append(wrapped(f"assign to_multiply = {choices}{last};"))

    def _enable(self, stage: int) -> str:
        """Of the registers after a stage. After its cycle, a product's wires carry the next one."""
        if "advance" in self._width_of:
            return self._read("advance", 0, 1)
        return self._is_cycle(stage) if len(self._passes) > 1 else ""

    def _is_cycle(self, cycle: int) -> str:
        bits = self._width_of["cycle"]
        return f"{self._read('cycle', 0, bits)} == {bits}'d{cycle}"

    def _define(self, name: str, stage: int, expression: str, bits: int) -> None:
        self._wires[stage].append(wrapped(f"wire [{bits - 1}:0] {name} = {expression};"))
        self._stage_of[name], self._width_of[name] = stage, bits
        self._unread[name] = None

    def _whole(self, node: Operand, stage: int) -> str:
        return self._read(node, stage, self._width_of[str(node)])

    def _read(self, operand: Operand, stage: int, bits: int) -> str:
        """The low bits of a value as it is in `stage`, after the registers that carry it there."""
        if isinstance(operand, int):
            return word(operand, bits) if bits in WIDTHS else f"{bits}'d{operand % 2**bits}"
        name = "immediate" if operand == "imm" else operand
        current = self._carried(name, stage)
        if bits >= self._width_of[name]:
            self._unread.pop(current, None)
        return resized(current, self._width_of[name], bits)

    def _carried(self, name: str, stage: int) -> str:
        """The wire or register that has a value in `stage`."""
        current, ranks = name, range(self._stage_of[name] + 1, stage + 1)
        for rank in ranks[: name not in self._held] if self._is_held else ranks:
            self._unread.pop(current, None)
            register = f"{name}_c{rank}"
            if register not in self._registers[rank]:
                self._registers[rank][register] = current
                self._width_of[register], self._unread[register] = self._width_of[name], None
            current = register
        return current

    def _pass(self, node: NetlistNode, shape: SharedMultiplier) -> str:
        """A product's factors and addends, as the shared multiplier takes them."""
        (product, *addends), stage, bits = node.terms, node.first_stage, node.word_bits
        carry, words = f"{shape.word_bits}'d0", dict[int, str]()
        for ((operand, _, _),), shift, _ in addends:
            value = self._read(operand, stage, bits)
            if shift in words:
                carry = resized(value, bits, shape.word_bits)
            words.setdefault(shift, value)
        addend = [words.get(shift, f"{bits}'d0") for shift in range(0, node.bits, bits)]
        addend += ["32'd0"] * ((shape.result_bits - node.bits) // 32)
        factors = [
            self._converted(operand, stage, bits, shape.factor_bits, is_signed)
            for operand, _, is_signed in product.factors
        ]
        return f"{{{', '.join(reversed([*factors, carry, *addend]))}}}"

    def _tree(self, name: str, node: NetlistNode) -> str:
        """A sum with registers between the levels of its tree. The last stage adds what is left."""
        numbers = itertools.count()

        def named(rows: list[str], stage: int) -> list[str]:
            names = [f"{name}_row{next(numbers)}" for _ in rows]
            for row_name, row in zip(names, rows, strict=True):
                self._define(row_name, stage, row, node.bits)
            return names

        def read(names: list[str], stage: int) -> list[str]:
            return [self._read(row, stage, node.bits) for row in names]

        first = node.first_stage
        rows = named(trees.rows_of(node, lambda at, bits: self._read(at, first, bits)), first)
        for stage, (done, levels) in enumerate(itertools.pairwise([0, *node.cuts]), first):
            for _ in range(done, levels):
                rows = named(trees.compressed(read(rows, stage)), stage)
        return " + ".join(read(rows, node.stage))

    def _expression(self, primitive: Primitive, stage: int) -> str:
        _, op, width, args, widths = primitive
        if op in ("zext", "sext", "trunc"):
            return self._converted(args[0], stage, widths[0], width, signed=op == "sext")
        if op == "lookup":
            return f"{table_function(int(args[1]), width)}({self._read(args[0], stage, width)})"
        operands = (self._read(arg, stage, bits) for arg, bits in zip(args, widths, strict=True))
        a, b, c, *_ = *operands, "", ""
        signed = "$signed({})"
        if widths[0] not in WIDTHS and op in ("ult", "uge", "umin", "umax"):
            # `below` takes only words. A linter passes a constant comparison that is signed, too.
            op, signed = f"s{op[1:]}", "$signed({{1'b0, {}}})"
        signed_a, signed_b = map(signed.format, (a, b))
        fields = {"signed_a": signed_a, "signed_b": signed_b, "w": at_width("", widths[0])}
        text = _TEMPLATES[op].format(a=a, b=b, c=c, **fields)
        return resized(text, 1, width) if op in OPPOSITE_COMPARISON else text

    def _converted(self, operand: Operand, stage: int, bits: int, width: int, signed: bool) -> str:
        value = self._read(operand, stage, min(bits, width))
        if width <= bits or not signed or (operand == "imm" and bits > 32):
            return resized(value, min(bits, width), width)
        if isinstance(operand, int):
            return f"{{{{{width - bits}{{1'b{operand >> bits - 1}}}}}, {value}}}"
        return sign_extended(value, bits, width)

    def _sum(self, name: str, node: NetlistNode) -> str:
        """One expression of one width, which a synthesiser builds as one carry-save tree."""
        text = ""
        for index, term in enumerate(sorted(node.terms, key=lambda term: term.negative)):
            is_product = len(term.factors) > 1
            write = self._product if is_product else self._summand
            value = write(term, node)
            if is_product and "$signed" in value:
                # Among unsigned terms it would be unsigned too.
                self._define(f"{name}_product{index}", node.stage, value, node.bits)
                value = self._read(f"{name}_product{index}", node.stage, node.bits)
            text += f" {'-' if term.negative else '+'} {value}"
        return text.removeprefix(" + ").strip() or f"{node.bits}'d0"

    def _summand(self, term: Summand, node: NetlistNode) -> str:
        ((operand, _, signed),) = term.factors
        value = self._converted(operand, node.stage, node.word_bits, node.bits, signed)
        return f"({value} << {term.shift})" if term.shift else value

    def _product(self, term: Summand, node: NetlistNode) -> str:
        """Names only the bits that count, so that the multiplier has no more rows than it needs."""
        any_signed = any(factor.signed for factor in term.factors)

        def write(factor: Factor, shift: int) -> str:
            fields = [self._read(factor.operand, node.stage, factor.bits)]
            if any_signed and not factor.signed and factor.bits + shift < node.bits:
                fields.insert(0, "1'b0")
            if shift:
                fields.append(f"{shift}'d0")
            value = f"{{{', '.join(fields)}}}" if len(fields) > 1 else fields[0]
            return f"$signed({value})" if any_signed else value

        longer, shorter = sorted(term.factors, key=lambda factor: -factor.bits)
        return f"{write(longer, term.shift)} * {write(shorter, 0)}"


def wrapped(statement: str) -> str:
    return textwrap.fill(statement, 96, subsequent_indent="    ", break_on_hyphens=False)


# An export that has no record is recognised by its text, so the text of a primitive must stay.
# `w` ends the name of a function for 64-bit words.
_TEMPLATES = EXPRESSIONS | {
    "ashr": "{signed_a} >>> {b}",
    "select": "|{a} ? {b} : {c}",
    "ult": "below{w}({a}, {b})",
    "uge": "!below{w}({a}, {b})",
    "umin": "below{w}({a}, {b}) ? {a} : {b}",
    "umax": "below{w}({b}, {a}) ? {a} : {b}",
    "fshl": "funnel{w}({a}, {b}, {c})",
    "abs": "abs_of{w}({a})",
    "ctpop": "popcount_of{w}({a})",
    "ctlz": "clz_of{w}({a})",
    "cttz": "ctz_of{w}({a})",
    "bswap": "bswap_of{w}({a})",
    "bitreverse": "bitreverse_of{w}({a})",
}
