"""C intrinsics for stock GCC and Clang, with a fallback for other machines."""

from collections.abc import Sequence
from typing import NamedTuple

from autoise.exporters.rendering import origin, render
from autoise.exporters.words import DecodedWord, Run, context_words, runs_of
from autoise.hardware.c_source import c_definition, c_signature
from autoise.model.instruction import Instruction, InstructionSet
from autoise.model.ports import Ports
from autoise.targets.context import Access, accesses, state_of

HEADER = "autoise.h"

# Of every name but the intrinsics', which may be `autoise_` and anything.
_PRIVATE = "AUTOISE_"


class ContextNames(NamedTuple):
    """The header's type and its two functions."""

    context: str
    save: str
    restore: str


def files(ises: InstructionSet) -> dict[str, str]:
    text = render(
        HEADER,
        origin=origin(ises),
        runs=runs_of(ises),
        state=[_PRIVATE + register.name for register in state_of(ises.instructions)],
        accesses=accesses(ises.instructions, ises.reserved),
        context_words=context_words(ises),
        names=context_names(ises.instructions),
        signature=_signature,
        function=_function,
        c_macro=_c_macro,
        cxx_template=_cxx_template,
        cxx_macro=_cxx_macro,
        fallback=_fallback,
        access=_access,
        access_fallback=_access_fallback,
    )
    return {HEADER: text}


def context_names(instructions: Sequence[Instruction]) -> ContextNames:
    """An instruction keeps its name, and one of these that it has gets an underscore more."""
    taken = {each.name for each in instructions}

    def free(name: str) -> str:
        return free(f"{name}_") if name in taken else f"autoise_{name}"

    return ContextNames(*map(free, ContextNames._fields))


def _signature(run: Run) -> str:
    instruction = run.instruction
    return c_signature(run.name, instruction.ports, instruction.datapath.immediate_bits > 0)


def _fallback(run: Run) -> str:
    function = c_definition(run.name, run.instruction, _PRIVATE)
    if not run.instruction.datapath.immediate_bits:
        return function
    arguments = [_checked_immediate(run) if it == "imm" else it for it in _parameters(run)]
    return f"{function}\n{_macro(run)} \\\n    {run.name}({', '.join(arguments)})"


def _function(run: Run) -> str:
    """For an instruction without an immediate."""
    return _definition(_signature(run), _body(run, "imm"))


def _cxx_template(run: Run) -> str:
    """Unlike a statement expression, a call of this may stand outside a function."""
    signature = c_signature(_template_name(run), run.instruction.ports, has_immediate=False)
    return f"template <uint32_t imm> {_definition(signature, _body(run, 'imm'))}"


def _cxx_macro(run: Run) -> str:
    arguments = (
        f"(uint32_t)({name})" if name.startswith("x") else name
        for name in _parameters(run)
        if name != "imm"
    )
    call = f"{_template_name(run)}<{_checked_immediate(run)}>({', '.join(arguments)})"
    return f"{_macro(run)} \\\n    {call}"


def _template_name(run: Run) -> str:
    return f"{_PRIVATE}fixed_{run.instruction.name}"


def _c_macro(run: Run) -> str:
    """In C, a function's parameter is no constant at -O0."""
    lines = [f"    {line}" for line in _body(run, _checked_immediate(run), is_macro=True)]
    return " \\\n".join([f"{_macro(run)} __extension__({{", *lines, "})"])


def _body(run: Run, immediate: str, is_macro: bool = False) -> list[str]:
    ports = run.instruction.ports
    inputs = [f"(uint32_t)(x{at})" if is_macro else f"x{at}" for at in range(ports.inputs)]
    results = [f"{_PRIVATE if is_macro else ''}r{index}" for index in range(ports.outputs)]
    body = [f"uint32_t {', '.join(results)};"] if results else []
    body += _asm_statement(run, results, inputs, immediate)
    if len(results) == 1:
        body.append(f"{results[0]};" if is_macro else f"return {results[0]};")
    else:
        pointer = "*(y{})" if is_macro else "*y{}"
        body += [f"{pointer.format(index)} = {result};" for index, result in enumerate(results)]
        body += ["(void)0;"] if is_macro and results else []
    return body


def _definition(signature: str, body: Sequence[str]) -> str:
    return "\n".join([f"static inline {signature}", "{", *(f"    {line}" for line in body), "}"])


def _access(access: Access, word: DecodedWord) -> str:
    opcode, funct3, funct7 = word.fields
    start = f'__asm__ __volatile__(".insn r {opcode:#04x}, {funct3}, {funct7}'
    if access.saves:
        body = ["uint32_t r0;", f'{start}, %0, zero, zero" : "=r"(r0));', "return r0;"]
    else:
        body = [f'{start}, zero, %0, zero" : : "r"(x0));']
    return _definition(_access_signature(access), body)


def _access_fallback(access: Access) -> str:
    if access.instruction.state:
        return c_definition(access.c_name, access.instruction, _PRIVATE)
    return _definition(_access_signature(access), ["return 0;" if access.saves else "(void)x0;"])


def _access_signature(access: Access) -> str:
    ports = Ports(0, 1) if access.saves else Ports(1, 0)
    return c_signature(access.c_name, ports, has_immediate=False)


def _asm_statement(run: Run, results: list[str], inputs: list[str], immediate: str) -> list[str]:
    """One statement, so that nothing comes between the words.

    It is volatile, or the compiler could run it ahead of a test that the core has the unit.
    No output needs an early clobber, because the words read every input before they write.
    """
    operands = [f'"r"({value})' for value in inputs]
    operands += [f'"i"({value})' for value in _function_fields(run, immediate)]
    words = [f'    "{_insn(word)}\\n\\t"' for word in run.words[:-1]]
    return [
        "__asm__ __volatile__(",
        *words,
        f'    "{_insn(run.words[-1])}"',
        *_operand_lines([f'"=r"({result})' for result in results]),
        *_operand_lines(operands),
        ");",
    ]


def _function_fields(run: Run, immediate: str) -> list[str]:
    """The first word's funct3 and funct7, if they hold an immediate."""
    bits = run.instruction.datapath.immediate_bits
    _, funct3, funct7 = run.words[0].fields
    if bits > 3:
        return [f"{immediate} % 8", f"{funct7} + (int)(imm) / 8"]
    return [f"{funct3} + {immediate}", str(funct7)] if bits else []


def _operand_lines(operands: list[str]) -> list[str]:
    rows = [", ".join(operands[start : start + 3]) for start in range(0, len(operands), 3)] or [""]
    rows = [f"{row}," for row in rows[:-1]] + rows[-1:]
    return [f"    {' ' if index else ':'} {row}".rstrip() for index, row in enumerate(rows)]


def _insn(machine_word: DecodedWord) -> str:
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
