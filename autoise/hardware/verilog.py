"""An instruction's datapath as a pipelined Verilog-2001 module."""

import textwrap
from collections import Counter

from autoise.hardware.netlist import Factor, NetlistNode, Summand, netlist
from autoise.hardware.primitives import EXPRESSIONS, Operand, Primitive, primitives_of
from autoise.hardware.verilog_functions import called_functions, word
from autoise.ir.operations import OPPOSITE_COMPARISON
from autoise.model.instruction import Datapath


def datapath_module(name: str, datapath: Datapath, latency: int) -> str:
    """Inputs `x0`.. and `imm` in cycle 0 give the outputs `y0`.. in cycle `latency - 1`.

    There are `latency - 1` ranks of registers, on `clk`, without reset or enable.
    """
    ports = ["input wire clk"] if latency > 1 else []
    ports += [f"input wire [31:0] x{index}" for index in range(datapath.inputs)]
    if datapath.immediate_bits:
        ports.append(f"input wire [{datapath.immediate_bits - 1}:0] imm")
    ports += [f"output wire [31:0] y{index}" for index in range(len(datapath.outputs))]
    body = _PipelineWriter(datapath, latency).text()
    contents = "\n\n".join([*called_functions(body, datapath.tables), body])
    header = textwrap.indent(",\n".join(ports), "    ")
    return f"module {name} (\n{header}\n);\n{textwrap.indent(contents, '    ')}\nendmodule\n"


def resized(wire: str, bits: int, width: int) -> str:
    """A wire of `bits`, cut or extended with zeros to `width`."""
    if bits > width:
        return f"{wire}[{width - 1}:0]"
    return wire if bits == width else f"{{{width - bits}'d0, {wire}}}"


class _PipelineWriter:
    """A module's body: each stage's wires, and the registers that carry values between stages."""

    def __init__(self, datapath: Datapath, latency: int) -> None:
        self._wires: list[list[str]] = [[] for _ in range(latency)]
        self._registers: list[dict[str, str]] = [{} for _ in range(latency)]
        self._stage_of = {f"x{index}": 0 for index in range(datapath.inputs)}
        self._width_of = dict.fromkeys(self._stage_of, 32)
        # The linter wants every bit read, so these end in the wire `unused`.
        self._unread = dict.fromkeys(self._stage_of)
        if bits := datapath.immediate_bits:
            self._define("immediate", 0, resized("imm", bits, 32))
        logic = netlist(datapath, latency)
        for index, node in enumerate(logic.nodes):
            name = f"t{index}"
            match node.op, node.args:
                case "sum", _:
                    self._define(name, node.stage, self._sum(name, node), node.bits)
                case "word", (whole, int(place)):
                    self._define(name, node.stage, f"{whole}[{32 * place + 31}:{32 * place}]")
                case op, args:
                    for primitive in primitives_of(name, op, args):
                        expression = self._expression(primitive, node.stage)
                        self._define(primitive.name, node.stage, expression, primitive.width)
        words = Counter(node.args[0] for node in logic.nodes if node.op == "word")
        for index, node in enumerate(logic.nodes):
            if 32 * words[f"t{index}"] == node.bits:
                del self._unread[f"t{index}"]
        self._results = [self._read(output, latency - 1) for output in logic.outputs]
        if latency > 1 and not any(self._registers):
            self._unread["clk"] = None

    def text(self) -> str:
        stages = []
        for stage, (registers, wires) in enumerate(zip(self._registers, self._wires, strict=True)):
            lines = [f"// Cycle {stage}"] if len(self._wires) > 1 else []
            if registers:
                lines += [f"reg [31:0] {name};" for name in registers]
                lines.append("always @(posedge clk) begin")
                lines += [f"    {name} <= {source};" for name, source in registers.items()]
                lines.append("end")
            stages.append("\n".join(lines + wires))
        ending = [f"assign y{index} = {result};" for index, result in enumerate(self._results)]
        if self._unread:
            ending.append(_wrapped(f"wire unused = &{{1'b0, {', '.join(self._unread)}}};"))
        return "\n\n".join([*stages, "\n".join(ending)])

    def _define(self, name: str, stage: int, expression: str, bits: int = 32) -> None:
        self._wires[stage].append(_wrapped(f"wire [{bits - 1}:0] {name} = {expression};"))
        self._stage_of[name], self._width_of[name] = stage, bits
        self._unread[name] = None

    def _read(self, operand: Operand, stage: int, bits: int = 32) -> str:
        """The low bits of a value as it is in `stage`, after the registers that carry it there."""
        if isinstance(operand, int):
            return word(operand) if bits == 32 else f"{bits}'d{operand % 2**bits}"
        name = current = "immediate" if operand == "imm" else operand
        for rank in range(self._stage_of[name] + 1, stage + 1):
            self._unread.pop(current, None)
            register = f"{name}_c{rank}"
            if register not in self._registers[rank]:
                self._registers[rank][register] = current
                self._unread[register] = None
            current = register
        if bits == self._width_of[name]:
            self._unread.pop(current, None)
        return resized(current, self._width_of[name], bits)

    def _expression(self, primitive: Primitive, stage: int) -> str:
        _, op, width, args, widths = primitive
        if op in ("zext", "sext", "trunc"):
            return self._converted(args[0], stage, widths[0], width, signed=op == "sext")
        if op == "lookup":
            return f"table{args[1]}({self._read(args[0], stage)})"
        operands = (self._read(arg, stage, bits) for arg, bits in zip(args, widths, strict=True))
        a, b, c, *_ = *operands, "", ""
        signed = "$signed({})"
        if widths[0] != 32 and op in ("ult", "uge", "umin", "umax"):
            # `below` takes only words. A linter passes a constant comparison that is signed, too.
            op, signed = f"s{op[1:]}", "$signed({{1'b0, {}}})"
        signed_a, signed_b = map(signed.format, (a, b))
        text = _TEMPLATES[op].format(a=a, b=b, c=c, signed_a=signed_a, signed_b=signed_b)
        return resized(text, 1, width) if op in OPPOSITE_COMPARISON else text

    def _converted(self, operand: Operand, stage: int, bits: int, width: int, signed: bool) -> str:
        value = self._read(operand, stage, min(bits, width))
        if width <= bits or not signed:
            return resized(value, min(bits, width), width)
        sign = f"1'b{operand >> bits - 1}" if isinstance(operand, int) else f"{value}[{bits - 1}]"
        return f"{{{{{width - bits}{{{sign}}}}}, {value}}}"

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
        value = self._converted(operand, node.stage, 32, node.bits, signed)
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


def _wrapped(statement: str) -> str:
    return textwrap.fill(statement, 96, subsequent_indent="    ", break_on_hyphens=False)


# An export that has no record is recognised by its text, so the text of a primitive must stay.
_TEMPLATES = EXPRESSIONS | {
    "ashr": "{signed_a} >>> {b}",
    "select": "|{a} ? {b} : {c}",
    "ult": "below({a}, {b})",
    "uge": "!below({a}, {b})",
    "umin": "below({a}, {b}) ? {a} : {b}",
    "umax": "below({b}, {a}) ? {a} : {b}",
    "fshl": "funnel({a}, {b}, {c})",
    "abs": "abs_of({a})",
    "ctpop": "popcount_of({a})",
    "ctlz": "clz_of({a})",
    "cttz": "ctz_of({a})",
    "bswap": "bswap_of({a})",
    "bitreverse": "bitreverse_of({a})",
}
