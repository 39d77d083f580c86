"""Compressed, floating-point and 64-bit RISC-V: against QEMU, and against the profiles' rules."""

import pytest
from builds import assembled
from instruction_generator import Sequence, float_table
from mutations import seeds

from autoise import _native
from autoise.inputs.cores import load_core
from autoise.simulator.builtin import Setup
from autoise.targets.riscv.isa import Variant

EVERYTHING = "imafdc_zba_zbb_zbs"


def core_of(isa, name="rv32im", **cycles):
    core = load_core(name)
    return core.model_copy(update={"isa": isa, "cycles": core.cycles.model_copy(update=cycles)})


@pytest.fixture
def assemble(tmp_path):
    def assemble(text, isa):
        variant = Variant.parse(isa)
        flags = f"--target=riscv{variant.word_bits}", f"-march={variant}"
        start = "" if "_start" in text else ".option norelax\n.globl _start\n_start:\n"
        return assembled(f"{start}{text}\n", flags, tmp_path)

    return assemble


def first_difference(ours, theirs):
    """As the number of a record of 16 bytes, and both versions of it."""
    pairs = ((ours[at : at + 16], theirs[at : at + 16]) for at in range(0, len(theirs), 16))
    return next(((n, a.hex(), b.hex()) for n, (a, b) in enumerate(pairs) if a != b), None)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(
    "isa", ["rv32imc", "rv32imfc", "rv64gc", "rv64im", f"rv32{EVERYTHING}", f"rv64{EVERYTHING}"]
)
def test_every_instruction_does_what_it_does_on_qemu(isa, seed, assemble, on_qemu):
    elf = assemble(Sequence(isa, seed).text(rounds=8), isa)
    outcome = _native.Program(elf).run(Setup(core_of(isa)))
    traced = on_qemu(elf, "-singlestep", "-d", "exec,nochain")
    assert (outcome.fault, traced.returncode) == (None, 0)
    assert len(outcome.stdout) == len(traced.stdout) > 5000
    assert first_difference(outcome.stdout, traced.stdout) is None
    assert outcome.total_retired == traced.stderr.count(b"Trace ")


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(("isa", "letter"), [("rv32imfc", "s"), ("rv64gc", "s"), ("rv64gc", "d")])
def test_results_and_flags_equal_qemus_in_every_rounding_mode(isa, letter, seed, assemble, on_qemu):
    elf = assemble(float_table(isa, letter, seed, count=2000), isa)
    ours, theirs = _native.Program(elf).run(Setup(core_of(isa))).stdout, on_qemu(elf).stdout
    assert len(ours) == len(theirs) > 1_000_000
    assert ours == theirs or first_difference(ours, theirs) is None
