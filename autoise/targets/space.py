"""Which function numbers a word may be given, if it has no encoding yet."""

from autoise.model.core import Core, ExtendedCore
from autoise.model.instruction_set import InstructionSet
from autoise.targets.encoding import OpcodeSpace
from autoise.targets.target import target_of_isa


def space_of(owner: Core | InstructionSet) -> OpcodeSpace:
    taken = set(owner.reserved)
    if not isinstance(owner, ExtendedCore | InstructionSet):
        return OpcodeSpace(frozenset(taken))
    for opcode, functions in target_of_isa(owner.isa).OPCODES.items():
        taken.update(functions if owner.opcodes and opcode not in owner.opcodes else ())
    taken.update(word.function for own in owner.context for word in (own.save, own.restore))
    taken.update(owner.installed if isinstance(owner, ExtendedCore) else ())
    return OpcodeSpace(frozenset(taken), {own.name: own for own in owner.context})
