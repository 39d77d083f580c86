"""The registers that a set adds, and the words that save and restore them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from autoise.model.instruction import Datapath, Instruction, StateRegister, Step, state_registers
from autoise.targets.encoding import MachineWord, encode, free_functions


class Register(NamedTuple):
    """A new register: state, or a staging register, which all instructions share."""

    name: str
    bits: int = 32


class Access(NamedTuple):
    """A word that copies one register to `rd`, or from `rs1`."""

    register: Register
    word: MachineWord
    instruction: Instruction
    """What it does where a run of words is one step. Nothing is staged there, so a staging
    register reads as zero and ignores a write."""

    @property
    def saves(self) -> bool:
        return self.word.output is not None

    @property
    def c_name(self) -> str:
        """In the header, where a name that starts `autoise_` could be an instruction's."""
        return f"AUTOISE_{self.instruction.name}"


def state(register: StateRegister) -> Register:
    return Register(f"state{register.number}", register.bits)


def staged(index: int) -> Register:
    return Register(f"staged_x{index}")


def pending(index: int) -> Register:
    return Register(f"pending_y{index}")


def staged_immediate(instructions: Sequence[Instruction]) -> Register:
    """It has no bits if every immediate comes with the word that computes."""
    widths = [each.datapath.immediate_bits for each in instructions if _staged_inputs(each)]
    return Register("staged_imm", max(widths, default=0))


def state_of(instructions: Sequence[Instruction]) -> list[Register]:
    return [state(register) for register in state_registers(instructions)]


def staging_of(instructions: Sequence[Instruction]) -> list[Register]:
    inputs = max(map(_staged_inputs, instructions), default=0)
    outputs = max((each.ports.outputs for each in instructions), default=0)
    registers = [*map(staged, range(inputs)), staged_immediate(instructions)]
    return [each for each in (*registers, *map(pending, range(1, outputs))) if each.bits]


def accesses(instructions: Sequence[Instruction], reserved: Collection[int] = ()) -> list[Access]:
    """Each register's save and then its restore, on function numbers that the set leaves free."""
    functions = free_functions(encode(instructions, reserved), reserved)
    kept = {state(register): (register,) for register in state_registers(instructions)}
    found = []
    for register in (*kept, *staging_of(instructions)):
        held = kept.get(register, ())
        save = _copy(f"save_{register.name}", inputs=len(held), reads=held)
        restore = _copy(f"restore_{register.name}", inputs=1, writes=held)
        found += [
            Access(
                register, MachineWord(next(functions), 0, range(0), output=0, computes=False), save
            ),
            Access(
                register, MachineWord(next(functions), 0, range(1), None, computes=False), restore
            ),
        ]
    return found


def _staged_inputs(instruction: Instruction) -> int:
    """All but those of the word that computes."""
    return max(instruction.ports.inputs - 1, 0) // 2 * 2


def _copy(
    name: str,
    inputs: int,
    reads: tuple[StateRegister, ...] = (),
    writes: tuple[StateRegister, ...] = (),
) -> Instruction:
    step = Step("const", ("x0" if inputs else 0,))
    datapath = Datapath(inputs=inputs, steps=(step,), outputs=(0,))
    return Instruction(
        name=name, latency=1, area=0, datapath=datapath, state_reads=reads, state_writes=writes
    )
