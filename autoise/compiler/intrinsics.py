"""Programs that call new instructions themselves, through the exported header."""

import re
from collections.abc import Collection, Iterator, Sequence

from autoise.compiler import ir
from autoise.compiler.rewrite import inline_assembly, result_type
from autoise.errors import AutoiseError
from autoise.model.instruction import Instruction
from autoise.targets.context import Access, accesses
from autoise.targets.encoding import MachineWord, encode
from autoise.targets.target import Target


def called_intrinsics(module: ir.Module, instructions: Sequence[Instruction]) -> list[Instruction]:
    return [each for each in instructions if _copies(module, f"autoise_{each.name}")]


def with_intrinsics(
    module: ir.Module,
    instructions: Sequence[Instruction],
    target: Target,
    place: str,
    reserved: Collection[int] = (),
) -> str:
    """The unoptimised `module`, with the instruction in place of each portable function's body."""
    bodies = {}
    for instruction, words in zip(instructions, encode(instructions, reserved), strict=True):
        inputs, outputs = instruction.ports
        expected = inputs + bool(instruction.datapath.immediate_bits) + outputs * (outputs > 1)
        for function in _copies(module, f"autoise_{instruction.name}"):
            if len(function.parameters) != expected:
                raise AutoiseError(
                    f"{place}: 'autoise_{instruction.name}' has other operands than the set's "
                    f"{instruction.name}; export the header again"
                )
            bodies[function.name] = "".join(_body(function, instruction, words, target))
    for access in accesses(instructions, reserved):
        for function in _copies(module, access.c_name):
            bodies[function.name] = _access_body(function, access, target)
    # The state is now in the unit. Under new names, the portable C's is not compared with it.
    return re.sub(r"@(AUTOISE_state\d)\b", r"@\1.unused", module.with_bodies(bodies))


def _copies(module: ir.Module, c_name: str) -> list[ir.Function]:
    """Each file that calls an intrinsic has its own, and the linker numbers them."""
    name = re.compile(rf"{c_name}(\.\d+)?")
    return [each for each in module.functions.values() if name.fullmatch(each.name)]


def _access_body(function: ir.Function, access: Access, target: Target) -> str:
    """A staging register is read, but saved as zero, as it is by the portable C.

    No run of words is interrupted in a simulation, so it holds only what an earlier one left.
    """
    effects = "nounwind willreturn memory(inaccessiblemem: readwrite)"
    if access.saves:
        code = target.custom_word(access.word.function, "$0", [])
        call = f'%saved = call i32 asm sideeffect "{code}", "=r"()'
        result = "i32 %saved" if access.instruction.state else "i32 0"
    else:
        code = target.custom_word(access.word.function, None, ["$0"])
        call = f'call void asm sideeffect "{code}", "r"(i32 {function.parameters[0]})'
        result = "void"
    return f"start:\n  {call} {effects}\n  ret {result}\n"


def _body(
    function: ir.Function, instruction: Instruction, words: Sequence[MachineWord], target: Target
) -> Iterator[str]:
    """A case for each immediate. It is a constant at every call, so inlining leaves just one.

    The words are volatile, as they are in the header, so that the cycles are those that it gives.
    """
    (inputs, outputs), parameters = instruction.ports, function.parameters
    immediates = range(2**instruction.datapath.immediate_bits)
    cases = " ".join(f"i32 {value}, label %case.{value}" for value in immediates)
    chosen = parameters[inputs] if len(immediates) > 1 else "0"
    yield f"start:\n  switch i32 {chosen}, label %case.0 [ {cases} ]\n"
    for value in immediates:
        result = f"%result.{value}"
        template = inline_assembly(instruction, words, value, target, is_volatile=True)
        call = template.format(*parameters, r=result)
        yield f"case.{value}:\n  {call}\n"
        for index, pointer in enumerate(parameters[-outputs:] if outputs > 1 else ()):
            results = result_type(outputs).format()
            yield f"  {result}.{index} = extractvalue {results} {result}, {index}\n"
            yield f"  store i32 {result}.{index}, ptr {pointer}\n"
        yield f"  ret i32 {result}\n" if outputs == 1 else "  ret void\n"
