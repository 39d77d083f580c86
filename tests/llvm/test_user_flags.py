"""Target flags that a user types either agree with the core or are refused."""

import json
import re
import shlex

import pytest

from autoise import AutoiseError, Options
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.llvm import user_flags

NONE = "no bundled core fits"


@pytest.mark.parametrize(
    ("core", "flags", "advice"),
    [
        *(
            ("rv32im", flags, NONE)
            for flags in [
                *("-march=rv64imc", "-march=rv32imac", "-march=rv32i", "-march=native"),
                *("-mabi=ilp32d", "-mabi=lp64", "-mcpu=sifive-e31", "-mcpu=cortex-m4"),
                "--target=x86_64-linux-gnu",
                *("-m16", "-mbig-endian", "-EB", "-mthumb", "-mhard-float", "-msse4.2"),
                "-Xclang -target-feature -Xclang +v",
                "-Xclang=-target-abi -Xclang=ilp32e",
                "-Xclang -triple -Xclang aarch64",
                "-Wp,-target-feature,+v",
            ]
        ),
        ("rv32im", "-m64", "use --core rv64gc$"),
        ("rv32im", "-march=rv64gc", "use --core rv64gc$"),
        ("rv32im", "--target=riscv64-unknown-elf", "use --core rv64gc$"),
        ("rv32im", "-Xclang -target-feature -Xclang +c", "use --core rv32imc or "),
        ("rv32im", "-march=rv32im_zbb", "use --core rv32im-zbb$"),
        ("rv32im", "--target=mipsel-linux-gnu", "use --core mips32-4km$"),
        ("rv32im", "-mips32", "use --core mips32-4km$"),
        ("vexriscv", "-mno-strict-align", "use --core .*rv64gc or vliw4$"),
        ("rv32im-zbb", "-march=rv32im", "use --core picorv32 or rv32im or "),
        ("mips32-4km", "-march=rv32im", "use --core picorv32 or rv32im or "),
        *(
            ("mips32-4km", flags, NONE)
            for flags in ["-mips32r2", "-mhard-float", "-mips16", "-mabi=64", "-mnan=2008"]
        ),
    ],
)
def test_a_flag_that_contradicts_the_core_is_named(core, flags, advice):
    with pytest.raises(AutoiseError, match=f"{re.escape(flags)} contradicts .* {core},.*{advice}"):
        user_flags.check(["-std=c99", *shlex.split(flags), "-fwrapv"], load_core(core))


@pytest.mark.parametrize(
    ("core", "flags"),
    [
        ("rv32im", "-march=rv32im -mabi=ilp32 --target=riscv32-unknown-elf -m32 -mlittle-endian"),
        ("rv32im", "-march=rv64gc -march=rv32im_zicsr_zifencei -mcpu=sifive-e31 -msoft-float"),
        ("rv32im", "-mcpu=generic-rv32 -mcmodel=medany -mno-relax -mstrict-align -target riscv32"),
        ("rv32im", "-D -m64 -I -march=rv64gc -mllvm -m64 -Xclang -fno-builtin -mtune=rocket-rv32"),
        ("rv32im-zbb", "-march=rv32im_zbb"),
        ("rv32imfc", "-march=rv32imfc_zicsr -mabi=ilp32f"),
        ("rv64gc", "-march=rv64gc -mabi=lp64d -mcmodel=medany -m64"),
        ("mips32-4km", "-march=4km -mips32 -mabi=32 -EL -msoft-float -mno-abicalls"),
        ("mips32-4km", "-mtune=4km -mno-odd-spreg -mbranch-likely"),
    ],
)
def test_flags_that_agree_are_accepted_until_one_does_not(core, flags):
    user_flags.check(flags.split(), load_core(core))
    with pytest.raises(AutoiseError, match="--cflags: -mabi=lp64 contradicts"):
        user_flags.check([*flags.split(), "-mabi=lp64"], load_core(core))


@pytest.mark.parametrize(
    "flags", ["@outer", "--config=./inner", "--config ./inner", "-Wa,-g,-march=rv64gc"]
)
def test_a_flag_is_found_wherever_it_is_passed(flags, core, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("outer", "-DA @inner @outer")
    write("inner", "\ufeff# It's for the board.\r\n'-march=rv64gc'\r\n")
    with pytest.raises(AutoiseError, match="-march=rv64gc contradicts"):
        user_flags.check(flags.split(), core)


def test_a_compilation_database_keeps_its_own_target_to_itself(core, write):
    write("a.c", "")
    command = {"directory": ".", "file": "a.c", "command": "cc -m64 -march=skylake -DA a.c"}
    database = write("compile_commands.json", json.dumps([command]))
    (source,) = load_program([database], Options(cflags=["-mabi=lp64"])).sources
    with pytest.raises(AutoiseError, match="--cflags: -mabi=lp64 contradicts"):
        user_flags.check(source.flags, core)
