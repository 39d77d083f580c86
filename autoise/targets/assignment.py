"""Writes every machine word's encoding into a set, and checks those that a set brings."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from autoise.errors import AutoiseError, suggestion
from autoise.markup.text import count_of
from autoise.model.bindings import as_saved, bus_addresses, in_registers, members_of
from autoise.model.core import Core, ExtendedCore
from autoise.model.encodings import ContextEncoding, Encoding
from autoise.model.instruction import Instruction
from autoise.model.instruction_set import InstructionSet
from autoise.targets.context import accesses
from autoise.targets.encoding import encode, word_count
from autoise.targets.space import space_of
from autoise.targets.target import target_of_isa


class StoredWord(NamedTuple):
    """One encoding of a set's file."""

    user: str
    """For a message."""
    encoding: Encoding
    immediate_bits: int = 0

    @property
    def functions(self) -> range:
        return range(self.encoding.function, self.encoding.function + 2**self.immediate_bits)


def assigned(
    members: Sequence[Instruction], owner: Core | InstructionSet
) -> tuple[list[Instruction], tuple[ContextEncoding, ...]]:
    """Each with its encoding or address, and the words of their context. Nothing stored moves."""
    spell, space = target_of_isa(owner.isa).encoding, space_of(owner)
    issued = in_registers(members)
    changes: dict[str, dict[str, object]] = {
        member.name: {"encoding": tuple(spell(word.function) for word in words)}
        for member, words in zip(issued, encode(issued, space), strict=True)
    }
    changes |= {name: {"address": address} for name, address in bus_addresses(members).items()}
    context, words = dict(space.context), accesses(issued, space)
    for save, restore in zip(words[::2], words[1::2], strict=True):
        context[save.register.name] = ContextEncoding(
            name=save.register.name,
            save=spell(save.word.function),
            restore=spell(restore.word.function),
        )
    placed = [member.model_copy(update=changes[member.name]) for member in members]
    return placed, tuple(context.values())


def with_encodings(saved: InstructionSet) -> InstructionSet:
    """What it lacks is assigned, once what it has is found sound."""
    _check(saved)
    members, context = assigned(members_of(saved), saved)
    return saved.model_copy(update={**as_saved(members), "context": context})


def without_encodings(saved: InstructionSet) -> InstructionSet:
    instructions = tuple(m.model_copy(update={"encoding": ()}) for m in saved.instructions)
    cleared = dict.fromkeys(("context", "opcodes", "reserved"), ())
    return saved.model_copy(update={"instructions": instructions, **cleared})


def without(saved: InstructionSet, names: Collection[str]) -> InstructionSet:
    """Their encodings are reserved, since programs and silicon may still have them."""
    known = [member.name for member in members_of(saved)]
    for name in names:
        if name not in known:
            hint = suggestion(name, known) or f"; it has {', '.join(known) or 'none'}"
            raise AutoiseError(f"the set has no instruction '{name}' to drop{hint}")
    kept = [member for member in members_of(saved) if member.name not in names]
    smaller = saved.model_copy(update=as_saved(kept))
    freed = functions_of(saved).keys() - functions_of(smaller).keys()
    return smaller.model_copy(update={"reserved": tuple(sorted({*saved.reserved, *freed}))})


def core_with(saved: InstructionSet, core: Core) -> ExtendedCore:
    """The core that has this set, so that any of its words gets the encoding that is stored."""
    own = {"reserved": saved.reserved, "opcodes": saved.opcodes, "context": saved.context}
    return ExtendedCore.model_validate(dict(core) | own | {"installed": tuple(functions_of(saved))})


def functions_of(saved: InstructionSet) -> dict[int, str]:
    """The function numbers that are stored in it, each with its user."""
    return {function: word.user for word in _stored(saved) for function in word.functions}


def _stored(saved: InstructionSet) -> Iterator[StoredWord]:
    for member in saved.instructions:
        for place, encoding in enumerate(member.encoding):
            user = f"word {place + 1} of " * bool(member.encoding[1:]) + f"'{member.name}'"
            yield StoredWord(user, encoding, 0 if place else member.datapath.immediate_bits)
    for register in saved.context:
        yield StoredWord(f"saving {register.name}", register.save)
        yield StoredWord(f"restoring {register.name}", register.restore)


def _check(saved: InstructionSet) -> None:
    target, reserved = target_of_isa(saved.isa), set(saved.reserved)
    for member in saved.instructions:
        if len(member.encoding) not in (0, needed := word_count(member.ports)):
            raise AutoiseError(
                f"'{member.name}' is {count_of(needed, 'word')} at {member.ports} ports, but its "
                f"`encoding` has {len(member.encoding)}; remove that key to get free ones"
            )
    for opcode in saved.opcodes:
        if opcode not in target.OPCODES:
            raise AutoiseError(f"`opcodes` has {opcode}, which is no opcode of {target.NAME}")
    users: dict[int, str] = {}
    for word in _stored(saved):
        has = f"{word.user} has the encoding {word.encoding}"
        if word.encoding.opcode not in target.OPCODES:
            raise AutoiseError(f"{has}, but the set is for {target.NAME}")
        if word.functions.start % len(word.functions):
            bits = word.immediate_bits
            raise AutoiseError(f"{has}, whose low {bits} bits must be zero, to hold its immediate")
        for function in word.functions:
            if function in users or function in reserved:
                other = f"that of {users[function]}" if function in users else "in `reserved`"
                raise AutoiseError(
                    f"{word.user} takes the encoding {target.encoding(function)}, which is also "
                    f"{other}; change it, or remove it from the file to get a free one"
                )
            users[function] = word.user
