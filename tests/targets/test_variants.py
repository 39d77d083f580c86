"""The variants of RISC-V that a profile may name, against what clang makes of their names."""

import itertools
import re
from pathlib import Path

import pytest
from environment import ROOT

from autoise.errors import AutoiseError
from autoise.inputs.cores import load_core
from autoise.llvm import libc, zig
from autoise.targets.riscv.isa import Variant
from autoise.targets.target import target_of_isa

KNOWN = {*"imafdc", "zba", "zbb", "zbs"}


def as_clang_reads(*flags):
    """Its extensions, data layout and ABI."""
    text = zig.clang("c", b"int f(void) { return 0; }", *flags, "-S", "-emit-llvm").decode()
    layout, abi = re.findall(r'(?:target datalayout = |"target-abi", !)"(.*?)"', text)
    return KNOWN & set(re.findall(r"\+(\w+)", text)), layout, abi


@pytest.mark.parametrize(
    "isa",
    [
        *("rv32i", "rv32ic", "rv32imac_zicsr_zifencei", "rv32if", "rv32gc", "rv32im_zbs_zba"),
        *("rv32imzbb", "rv64i", "rv64imfc", "rv64g", "rv64gcb", "rv64imafdc_zba_zbb_zbs"),
    ],
)
def test_a_name_means_what_it_does_to_clang(isa):
    target = target_of_isa(isa)
    ours = (target.EXTENSIONS, target.DATA_LAYOUT, target.ABI)
    assert ours == as_clang_reads(f"--target=riscv{target.WORD_BITS}", f"-march={isa}")
    assert ours == as_clang_reads(*target.FLAGS)


def test_every_valid_mix_has_a_name_that_reads_back():
    for bits, count in itertools.product((32, 64), range(len(KNOWN))):
        for others in itertools.combinations(sorted(KNOWN - {"i"}), count):
            if "f" in others or "d" not in others:
                variant = Variant(bits, frozenset({"i", *others}))
                assert Variant.parse(str(variant)) == variant


@pytest.mark.parametrize(
    ("isa", "march", "abi", "library"),
    [
        ("rv32im", None, None, "rv32im"),
        ("rv32im", "rv32i", None, "rv32i"),
        ("rv32im", "rv32gc", None, "rv32imac"),
        ("rv32im", "rv32i2p1_m2p0_c2p0_zicsr2p0_xcvmac", None, "rv32imc"),
        ("rv32im", "rv32imafdc_zicond", "ilp32f", "rv32imafc"),
        ("rv32imfc", "rv32imc", None, "rv32imc"),
        ("rv32imfc", None, "ilp32", "rv32imc"),
        ("rv64gc", "rv64gcv_zba", None, "rv64imafdc"),
        ("rv64gc", "rv64imfzicsr", None, "rv64imf"),
    ],
)
def test_a_build_gets_the_library_that_its_flags_can_run(isa, march, abi, library):
    assert target_of_isa(isa).library_isa(march, abi) == library


@pytest.mark.parametrize(
    ("isa", "cause"),
    [
        ("rv32imd", "isa: D needs F"),
        ("rv64gcv", "isa: the extension V is not supported"),
        ("rv32emc", "isa: the extension E is not supported"),
        ("rv32im_zicond", "isa: the extension Zicond is not supported"),
        ("rv32mc", "isa: rv32 must be followed by i or g"),
        ("rv128i", "isa: it is not rv32 or rv64"),
        ("rv32i2p1_m2p0", "isa: .* without versions"),
        ("RV32IMC", "isa: .*did you mean 'rv32imc'"),
        ("rv32ic", "`lends_multiplier` needs a multiplier, and rv32ic lacks M"),
    ],
)
def test_a_profile_with_another_is_refused(isa, cause, write):
    text = (ROOT / "profiles/rv32im.toml").read_text().replace('"rv32im"', f'"{isa}"')
    with pytest.raises(AutoiseError, match=rf"core.toml.*{cause}"):
        load_core(write("core.toml", text))


def test_zig_gets_a_setjmp_that_assembles_without_d(tmp_path):
    """From one folder each time, or it would build its libraries again for every link."""
    target = target_of_isa("rv32imfc")
    env = libc.zig_environment(target, tmp_path)
    for name in ("setjmp.S", "longjmp.S"):
        source = Path(env["ZIG_LIB_DIR"], "libc/musl/src/setjmp/riscv32", name)
        assert zig.clang("assembler-with-cpp", source.read_bytes(), *target.FLAGS, "-c")
    assert libc.zig_environment(target, tmp_path) == env
