"""C intrinsics for stock GCC and Clang, with a fallback for other machines."""

from autoise.exporters.rendering import origin, render
from autoise.exporters.words import MachineWord, Run, runs_of, state_of
from autoise.hardware.c_source import c_definition, c_helpers, c_signature
from autoise.model.instruction import InstructionSet

HEADER = "autoise.h"

# Of every name but the intrinsics', which may be `autoise_` and anything.
_PRIVATE = "AUTOISE_"


def files(ises: InstructionSet) -> dict[str, str]:
    runs = runs_of(ises.instructions)
    text = render(
        HEADER,
        origin=origin(ises),
        runs=runs,
        state=[_PRIVATE + register.name for register in state_of(runs)],
        helpers=c_helpers((each.datapath for each in ises.instructions), _PRIVATE),
        signature=_signature,
        intrinsic=_intrinsic,
        fallback=_fallback,
    )
    return {HEADER: text}


def _signature(run: Run) -> str:
    instruction = run.instruction
    return c_signature(run.name, instruction.ports, instruction.datapath.immediate_bits > 0)


def _fallback(run: Run) -> str:
    function = c_definition(run.name, run.instruction, _PRIVATE)
    if not run.instruction.datapath.immediate_bits:
        return function
    arguments = [_checked_immediate(run) if it == "imm" else it for it in _parameters(run)]
    return f"{function}\n{_macro(run)} \\\n    {run.name}({', '.join(arguments)})"


def _intrinsic(run: Run) -> str:
    """A macro if there is an immediate: a function's parameter is no constant at -O0."""
    is_macro = run.instruction.datapath.immediate_bits > 0
    ports = run.instruction.ports
    inputs = [f"(uint32_t)(x{it})" if is_macro else f"x{it}" for it in range(ports.inputs)]
    results = [f"{_PRIVATE if is_macro else ''}r{index}" for index in range(ports.outputs)]
    body = [f"uint32_t {', '.join(results)};"] if results else []
    body += _asm_statement(run, results, inputs)
    if len(results) == 1:
        body.append(f"{results[0]};" if is_macro else f"return {results[0]};")
    else:
        pointer = "*(y{})" if is_macro else "*y{}"
        body += [f"{pointer.format(index)} = {result};" for index, result in enumerate(results)]
        body += ["(void)0;"] if is_macro and results else []
    lines = [f"    {line}" for line in body]
    if is_macro:
        return " \\\n".join([f"{_macro(run)} __extension__({{", *lines, "})"])
    return "\n".join([f"static inline {_signature(run)}", "{", *lines, "}"])


def _asm_statement(run: Run, results: list[str], inputs: list[str]) -> list[str]:
    """One statement, so that nothing comes between the words.

    No output needs an early clobber, because the words read every input before they write.
    """
    operands = [f'"r"({value})' for value in inputs]
    operands += [f'"i"({value})' for value in _function_fields(run)]
    words = [f'    "{_insn(word)}\\n\\t"' for word in run.words[:-1]]
    return [
        "__asm__ __volatile__(" if run.instruction.state else "__asm__(",
        *words,
        f'    "{_insn(run.words[-1])}"',
        *_operand_lines([f'"=r"({result})' for result in results]),
        *_operand_lines(operands),
        ");",
    ]


def _function_fields(run: Run) -> list[str]:
    """The first word's funct3 and funct7, if they hold an immediate."""
    bits = run.instruction.datapath.immediate_bits
    _, funct3, funct7 = run.words[0].fields
    if bits > 3:
        return [f"{_checked_immediate(run)} % 8", f"{funct7} + (int)(imm) / 8"]
    return [f"{funct3} + {_checked_immediate(run)}", str(funct7)] if bits else []


def _operand_lines(operands: list[str]) -> list[str]:
    rows = [", ".join(operands[start : start + 3]) for start in range(0, len(operands), 3)] or [""]
    rows = [f"{row}," for row in rows[:-1]] + rows[-1:]
    return [f"    {' ' if index else ':'} {row}".rstrip() for index, row in enumerate(rows)]


def _insn(machine_word: MachineWord) -> str:
    """The statement's operands are the outputs, the inputs, and then funct3 and funct7."""
    word, ports = machine_word.word, machine_word.instruction.ports
    opcode, funct3, funct7 = machine_word.fields
    function = f"%{sum(ports)}, %{sum(ports) + 1}" if word.immediate_bits else f"{funct3}, {funct7}"
    rd = "zero" if word.output is None else f"%{word.output}"
    rs1, rs2, *_ = [f"%{ports.outputs + index}" for index in word.inputs] + ["zero", "zero"]
    return f".insn r {opcode:#04x}, {function}, {rd}, {rs1}, {rs2}"


def _macro(run: Run) -> str:
    return f"#define {run.name}({', '.join(_parameters(run))})"


def _parameters(run: Run) -> list[str]:
    ports = run.instruction.ports
    pointers = [f"y{index}" for index in range(ports.outputs)] if ports.outputs > 1 else []
    return [*(f"x{index}" for index in range(ports.inputs)), "imm", *pointers]


def _checked_immediate(run: Run) -> str:
    return f"AUTOISE_IMMEDIATE(imm, {run.instruction.datapath.immediate_bits})"
