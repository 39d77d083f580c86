"""The registers that a set adds, and the words that save and restore them."""

from collections.abc import Sequence
from typing import NamedTuple

from autoise.ir.operations import at_width
from autoise.model.datapath import Datapath, Step
from autoise.model.instruction import Instruction, StateRegister, loops_among, state_registers
from autoise.model.ports import Ports, PortWidths
from autoise.targets.encoding import ALL_FREE, MachineWord, OpcodeSpace, free_functions, state_name


class UnitRegister(NamedTuple):
    """A new register: state, or a staging register, which all instructions share."""

    name: str
    bits: int

    @property
    def width(self) -> int:
        """Of the word that saves or restores it. RV64 gets a 32-bit one sign-extended."""
        return 64 if self.bits > 32 else 32


class ContextAccess(NamedTuple):
    """A word that copies one register to `rd`, or from `rs1`."""

    register: UnitRegister
    word: MachineWord
    instruction: Instruction
    """What it does where a run of words is one step. Nothing is staged there, so a staging
    register reads as zero and ignores a write."""

    @property
    def saves(self) -> bool:
        return self.word.output is not None

    @property
    def ports(self) -> Ports:
        return Ports(len(self.word.inputs), int(self.saves))

    @property
    def port_widths(self) -> PortWidths:
        return PortWidths(*((self.register.width,) * count for count in self.ports))

    @property
    def c_name(self) -> str:
        """In the header, where a name that starts `autoise_` could be an instruction's."""
        return f"AUTOISE_{self.instruction.name}"


class MoveNames(NamedTuple):
    """The `c_name`s of the two words of one register."""

    save: str
    restore: str


def move_names(register: StateRegister) -> MoveNames:
    return MoveNames(*(f"AUTOISE_{verb}_{state(register).name}" for verb in MoveNames._fields))


def state(register: StateRegister) -> UnitRegister:
    return UnitRegister(state_name(register), register.bits)


def staged(instructions: Sequence[Instruction], index: int) -> UnitRegister:
    """Holds an input until the word that computes. It is as wide as any input of its users."""
    users = (member for member in instructions if index < _staged_inputs(member))
    return UnitRegister(f"staged_x{index}", max(max(user.port_widths.inputs) for user in users))


def pending(instructions: Sequence[Instruction], index: int) -> UnitRegister:
    """Holds an output until the word that fetches it. It is as wide as any output of its users."""
    users = (member for member in instructions if index < member.ports.outputs)
    return UnitRegister(f"pending_y{index}", max(max(user.port_widths.outputs) for user in users))


def staged_immediate(instructions: Sequence[Instruction]) -> UnitRegister:
    """It has no bits if every immediate comes with the word that computes."""
    widths = [wide.datapath.immediate_bits for wide in filter(_staged_inputs, instructions)]
    return UnitRegister("staged_imm", max(widths, default=0))


def state_of(instructions: Sequence[Instruction]) -> list[UnitRegister]:
    return [state(register) for register in state_registers(instructions)]


def staging_of(instructions: Sequence[Instruction]) -> list[UnitRegister]:
    inputs = max(map(_staged_inputs, instructions), default=0)
    outputs = max((instruction.ports.outputs for instruction in instructions), default=0)
    registers = [staged(instructions, index) for index in range(inputs)]
    registers.append(staged_immediate(instructions))
    registers += (pending(instructions, index) for index in range(1, outputs))
    return [register for register in registers if register.bits]


def accesses(
    instructions: Sequence[Instruction], space: OpcodeSpace = ALL_FREE
) -> list[ContextAccess]:
    """Each register's save and then its restore: as stored, or else on numbers left free."""
    functions = free_functions(instructions, space)
    kept = {state(register): (register,) for register in state_registers(instructions)}
    registers, found = [*kept, *staging_of(instructions)], []
    # Those of loops take the numbers that `encode` has kept for them.
    in_turn = dict.fromkeys([*state_of(loops_among(instructions)), *registers])
    numbers = {
        register: (stored.save.function, stored.restore.function)
        if (stored := space.context.get(register.name))
        else (next(functions), next(functions))
        for register in in_turn
    }
    for register in registers:
        held = kept.get(register, ())
        save = MachineWord(function=numbers[register][0], inputs=range(0), output=0)
        restore = MachineWord(function=numbers[register][1], inputs=range(1), output=None)
        found += [
            ContextAccess(register, save, _copy("save", register, len(held), reads=held)),
            ContextAccess(register, restore, _copy("restore", register, 1, writes=held)),
        ]
    return found


def _staged_inputs(instruction: Instruction) -> int:
    """All but those of the word that computes."""
    return max(instruction.ports.inputs - 1, 0) // 2 * 2


def _copy(
    verb: str,
    register: UnitRegister,
    inputs: int,
    reads: tuple[StateRegister, ...] = (),
    writes: tuple[StateRegister, ...] = (),
) -> Instruction:
    name = f"{verb}_{register.name}"
    step = Step(at_width("const", register.width), ("x0" if inputs else 0,))
    datapath = Datapath(inputs=inputs, steps=(step,), outputs=(0,))
    return Instruction(
        name=name, latency=1, area=0, datapath=datapath, state_reads=reads, state_writes=writes
    )
