"""Where the options let a search put its instructions."""

from autoise.errors import AutoiseError
from autoise.inputs.sets import reserved_by
from autoise.model.core import Core, ExtendedCore
from autoise.model.instruction_set import InstructionSet
from autoise.options import Options
from autoise.targets.assignment import core_with, functions_of
from autoise.targets.space import space_of
from autoise.targets.target import target_of


def chosen(core: Core, options: Options, existing: InstructionSet | None = None) -> Core:
    """The core with `--opcodes` and `--reserve`, and with the encodings of an existing set."""
    target, reserved = target_of(core), set(core.reserved)
    for opcode in options.opcodes:
        if opcode not in target.OPCODES:
            known = ", ".join(target.OPCODES)
            raise AutoiseError(f"--opcodes {opcode}: {core.name} is {target.NAME}, and has {known}")
    users = functions_of(existing) if existing else {}
    for given in options.reserve:
        reserved |= (functions := reserved_by(given, target))
        for function in sorted(functions & users.keys()):
            raise AutoiseError(
                f"--reserve {given}: {options.ises} takes {target.encoding(function)} for "
                f"{users[function]}, and a set's encodings never move"
            )
    extended = core_with(existing, core) if existing else ExtendedCore(**dict(core))
    opcodes = tuple(sorted(set(options.opcodes))) or extended.opcodes
    allowed = keeping_clear(extended.model_copy(update={"opcodes": opcodes}), reserved)
    taken = space_of(allowed).taken
    if not users and all(map(taken.issuperset, target.OPCODES.values())):
        raise AutoiseError("--opcodes and --reserve leave no encoding for a new instruction")
    return allowed


def keeping_clear(core: Core, functions: set[int]) -> Core:
    """It reserves these too, but for those that its own set has."""
    installed = core.installed if isinstance(core, ExtendedCore) else ()
    reserved = functions.difference(installed).union(core.reserved)
    return core.model_copy(update={"reserved": tuple(sorted(reserved))})
