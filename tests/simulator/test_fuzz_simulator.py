"""Any code ends in an exit or a fault, with counts that add up. `mutations.py` has the seeds."""

import random
import struct

import pytest
from mutations import mutated_bytes, seeds
from sample_sets import sample_set

from autoise import _native
from autoise.inputs.cores import bundled_cores, load_core
from autoise.simulator.builtin import Setup
from autoise.targets import riscv
from autoise.targets.encoding import encode

CODE, DATA, HEAP, STACK_TOP = 0x10000, 0x20000, 0x20000000, 0x40000000
LIMIT = 2000
ARGUMENTS = [0, 1, 2, 0x22, 0x802, 4096, 1 << 20, CODE, DATA, DATA + 4093, HEAP, HEAP + 1]
ARGUMENTS += [0x38000000, STACK_TOP - 8, 2**31, 2**31 + 0x800, 2**32 - 4096, 2**32 - 4, 2**32 - 1]
RISCV_CALLS = [29, 56, 57, 62, 63, 64, 65, 66, 96, 123, 130, 134, 215, 222, 222, 278, 403, 999]
RISCV_CALLS += [23, 24, 25, 48, 129, 135, 136, 153, 216, 226, 291, 406, 407, 79, 80, 101, 113, 169]
MIPS_CALLS = [4003, 4004, 4005, 4091, 4140, 4145, 4146, 4210, 4210, 4240, 4283, 4353, 4403, 0]
MIPS_CALLS += [4006, 4037, 4063, 4125, 4166, 4167, 4194, 4195, 4236, 4265, 4366]


def elf_of(words, is_mips, is_wide=False):
    code = struct.pack(f"<{len(words)}I", *words)
    long, header, entry = ("Q", 64, 56) if is_wide else ("I", 52, 32)
    fields = 2, 8 if is_mips else 243, 1, CODE, header, 0, 0, header, entry, 2, 40, 0, 0
    parts = [
        b"\x7fELF",
        bytes([1 + is_wide, 1, 1]),
        bytes(9),
        struct.pack(f"<HHI3{long}I6H", *fields),
    ]
    for address, size, flags in ((CODE, len(code), 5), (DATA, 4096, 6)):
        places = header + 2 * entry, address, address, len(code), size
        ordered = (1, flags, *places) if is_wide else (1, *places, flags)
        parts.append(struct.pack(f"<II6{long}", *ordered, 4096))
    return b"".join([*parts, code])


def riscv_piece(source, functions):
    def load(register, value):
        upper = (value + 0x800) & 0xFFFFF000
        return [upper | register << 7 | 0x37, (value & 0xFFF) << 20 | register * 0x8080 | 0x13]

    def custom(function):
        opcode, funct3, funct7 = riscv.fields(function)
        return source.getrandbits(25) & 0x1FF8F80 | funct7 << 25 | funct3 << 12 | opcode

    bits = source.getrandbits(32)
    call = [word for register in range(10, 14) for word in load(register, source.choice(ARGUMENTS))]
    access = bits & 0x01F03F80 | 5 << 15 | source.choice([0x03, 0x23, 0x2F, 0x07, 0x27])
    near = source.choice([0x00000400, 0x00000600, 0xFE000C80])
    return [
        [bits & ~0x7F | source.choice([0x13, 0x17, 0x37, 0x0F, 0x67, 0x6F, 0x73, bits & 0x7F])],
        [bits & 0x01FFFF80 | source.choice([0, 1, 1, 4, 5, 0x20, 0x30]) << 25 | 0x33],
        [bits & 0xFBFFFF80 | source.choice([0x1B, 0x3B, 0x43, 0x4F, 0x53, 0x53])],
        [bits & 0xFFFCFFFC | source.randrange(3) << 16 | source.randrange(3)],
        [bits & 0x01FFD000 | near | 0x63],
        [*load(5, source.choice([DATA] * 20 + ARGUMENTS)), access],
        [*call, *load(17, source.choice(RISCV_CALLS)), 0x73],
        [*map(custom, functions)],
    ]


def mips_piece(source, functions):
    def load(register, value):
        return [
            0x3C000000 | register << 16 | value >> 16,
            0x34000000 | register * 0x210000 | value & 0xFFFF,
        ]

    def custom(function):
        return 0x70000010 | source.getrandbits(15) << 11 | function >> 4 << 6 | function & 15

    bits = source.getrandbits(32)
    call = [word for register in range(4, 8) for word in load(register, source.choice(ARGUMENTS))]
    access = source.choice([*range(0x20, 0x2F), 0x30, 0x38]) << 26 | 8 << 21 | bits & 0x1F00FF
    branch = source.choice([1, 4, 5, 6, 7, 20, 21, 22, 23]) << 26 | bits & 0x03F30000
    return [
        [source.choice([bits, 0x20000000 | bits >> 3, 0x08000000 | CODE // 4 + bits % 64])],
        [source.choice([0, 0, 0x70000000]) | bits & source.choice([0x03FFF83F, 0x03FF003F])],
        [branch | source.randint(-8, 8) & 0xFFFF],
        [*load(8, source.choice([DATA] * 20 + ARGUMENTS)), access],
        [*call, *load(2, source.choice(MIPS_CALLS)), 0x0C],
        [*map(custom, functions)],
    ]


def random_words(source, is_mips, extensions):
    piece, words = mips_piece if is_mips else riscv_piece, []
    for _ in range(40):
        functions = source.choice(extensions)[1] if extensions else []
        words += source.choice(piece(source, functions[: source.choice([1, 99, 99, 99])]))
    return words


def checked_run(elf, setup):
    outcome = _native.Program(elf).run(setup)
    assert (outcome.fault is None) != (outcome.exit_code is None)
    assert outcome.total_retired <= LIMIT + len(elf)
    assert outcome.total_cycles < 10_000 * (outcome.total_retired + 1)
    assert sum(tally[-1] for tally in outcome.tallies()) <= outcome.total_cycles
    return outcome


@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.parametrize("core_name", [*bundled_cores(), "vliw4 rv64gc", "vexriscv rv32gc"])
def test_arbitrary_code(core_name, seed):
    source, (name, *isa) = random.Random(f"{core_name} {seed}"), core_name.split()
    core = load_core(name).model_copy(update={"isa": isa[0]} if isa else {})
    is_mips = core.isa == "mips32"
    every = sample_set().instructions
    stateless = [ise for ise in every if not ise.state and ise.datapath.inputs]
    retired = 0
    for number in range(20):
        chosen = source.sample(every, 3 * (number % 2))
        numbers = ([word.function for word in words] for words in encode(chosen))
        extensions = list(zip(chosen, numbers, strict=True))
        words = random_words(source, is_mips, extensions)
        setup = Setup(
            core,
            extensions,
            accelerators=source.sample(stateless, 1),
            stdin=b"input",
            measured=source.choice([None, CODE + 4 * source.randrange(len(words))]),
            own_code=(CODE, CODE + 2 * len(words)),
            instruction_limit=LIMIT,
            keeps_journal=True,
        )
        # Most random words are illegal, so the one that stops a run gives way to another.
        for _ in range(8):
            outcome = checked_run(elf_of(words, is_mips, "rv64" in core.isa), setup)
            retired += outcome.total_retired
            at = ((outcome.last_own_address or CODE) - CODE) // 4
            words[at] = 0 if is_mips else 0x13
    assert retired > 500


@pytest.mark.parametrize("seed", seeds(3))
def test_damaged_executables(seed):
    source, cores = random.Random(seed), [load_core(name) for name in bundled_cores()]
    refused = 0
    for _ in range(200):
        is_mips = source.random() < 0.5
        elf = elf_of(random_words(source, is_mips, [])[:8], is_mips, source.random() < 0.3)
        setup = Setup(source.choice(cores), instruction_limit=LIMIT)
        try:
            checked_run(mutated_bytes(elf, source), setup)
        except ValueError:
            refused += 1
    assert 0 < refused < 200
