"""Runs the compilers and other tools that the exports are for."""

import subprocess
from importlib.util import find_spec

from environment import tool, unavailable

from autoise.exporters.formats import verilog
from autoise.llvm import zig

STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")
LANGUAGES = {"c": ("-xc", "-std=c99"), "c++": ("-xc++", "-std=c++11")}


def installed(simulator):
    tool("spike" if simulator == "spike" else "verilator")
    if simulator != "spike" and not find_spec(f"pythondata_cpu_{simulator}"):
        unavailable("the extra `rtl` is not installed")


def check(*command, cwd=None, stdin=""):
    done = subprocess.run(
        command, cwd=cwd, input=stdin, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def save(files, folder):
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def printed(program):
    return [int(line) for line in check(program).stdout.split()]


def riscv_gcc(*arguments):
    flags = ["-march=rv32im", "-mabi=ilp32", "-ffreestanding", "-nostdlib"]
    return check(tool("riscv64-unknown-elf-gcc"), *flags, *arguments)


def clang(*arguments):
    include = ("-ffreestanding", "-isystem", zig.HOME / "lib" / "include")
    return check(zig.HOME / "zig", "clang", *include, *arguments)


def riscv_clang(*arguments):
    return clang("--target=riscv32", "-march=rv32im", "-mabi=ilp32", *arguments)


def mips_clang(*arguments):
    return clang("--target=mipsel-unknown-elf", "-march=mips32", *arguments)


def host_gcc(*arguments):
    return check(tool("gcc"), *arguments)


QUICK_BUILD = ("-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0")


def verilator(folder, *flags):
    files = sorted(path.name for path in folder.glob("*.v"))
    return check(tool("verilator"), *flags, *files, cwd=folder)


def passes_its_testbench(ises, folder):
    save(verilog.files(ises), folder)
    assert not verilator(folder, "--lint-only", "-Wall", "--timing").stderr
    verilator(folder, "--binary", "--top-module", "ise_testbench", *QUICK_BUILD)
    return check(folder / "obj_dir/Vise_testbench").stdout.startswith("PASS")


def right_and_wrong_testbench(file, result):
    """What the testbench beside `file` gives, and what it gives with a wrong bit in `result`."""
    faulty = f'{result} ^ {{31\'d0, $test$plusargs("wrong") != 0}};'
    file.write_text(file.read_text().replace(f"{result};", faulty))
    verilator(file.parent, "--binary", "--top-module", "ise_testbench", *QUICK_BUILD)
    program = file.parent / "obj_dir/Vise_testbench"
    return check(program), subprocess.run([program, "+wrong"], capture_output=True, text=True)
