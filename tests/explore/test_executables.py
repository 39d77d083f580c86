"""Choosing among the executables of a compilation database."""

import json
import subprocess

import pytest
from builds import harness_of
from environment import tool

from autoise import AutoiseError

PRINT = 'int printf(const char *, ...), scale(int); int main(void) { printf("%s %%d", scale(1)); }'
FILES = {
    "app/main.c": PRINT % "app",
    "tool/tool.c": "int only_here(int x) { return x; }" + PRINT % "tool",
    "lib/scale.c": "int offset(void); int scale(int x) { return x * K + offset(); }",
    "lib/offset.c": "int offset(void) { return 10; }",
    "lib/mock.c": "int offset(void) { return 90; }",
    "lib/broken.c": "#include <sys/reent.h>\nint _write(void) { return 0; }",
}

PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(board C ASM)
add_compile_options(-march=rv32imac -mabi=ilp32 -ffreestanding -fno-tree-loop-distribute-patterns)
add_library(offset lib/offset.c)
foreach(k 2 3)
    add_library(scale${k} lib/scale.c)
    target_compile_definitions(scale${k} PRIVATE K=${k})
    add_executable(app${k}.elf start.S app/main.c lib/broken.c)
    target_link_libraries(app${k}.elf scale${k} offset)
endforeach()
add_executable(tool tool/tool.c lib/mock.c)
target_link_libraries(tool scale2)
"""


@pytest.fixture
def database(write):
    def made(*commands):
        for name, text in FILES.items():
            write(name, text)
        entries = [
            {"directory": ".", "file": line.split()[0], "arguments": ["gcc", *line.split()]}
            for line in commands
        ]
        return write("compile_commands.json", json.dumps(entries))

    return made


@pytest.fixture
def output(core):
    def of(path, executable=None, **options):
        harness = harness_of(path, core, executable=executable, **options)
        return harness.reference.execution.outcome.stdout.decode()

    return of


def test_cmakes_targets_get_the_libraries_that_they_link(database, write, output, tmp_path):
    database(), write("start.S", "_start: j main"), write("CMakeLists.txt", PROJECT)
    settings = {
        "SYSTEM_NAME": "Generic",
        "C_COMPILER": tool("riscv64-unknown-elf-gcc"),
        "TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "EXPORT_COMPILE_COMMANDS": "ON",
    }
    flags = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    command = [tool("cmake"), "-G", "Unix Makefiles", "-B", "build", *flags]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    path = tmp_path / "build/compile_commands.json"
    assert [output(path, name) for name in ("app2.elf", "app3", "tool.c")] == [
        "app 12",
        "app 13",
        "tool 92",
    ]
    with pytest.raises(
        AutoiseError, match=r"app2\.elf \(main\.c\), app3\.elf .*, tool \(tool\.c\)"
    ):
        output(path)
    with pytest.raises(AutoiseError, match=r"'main\.c' stands for several"):
        output(path, "main.c")
    with pytest.raises(AutoiseError, match=r"no target.* 'tol' .*did you mean 'tool'"):
        output(path, "tol")
    # Other generators keep no record of the link.
    (tmp_path / "build/CMakeFiles/app3.elf.dir/link.txt").unlink()
    with pytest.raises(AutoiseError, match=r"needs 'scale'.* app3,scale2 or app3,scale3"):
        output(path, "app3")
    assert output(path, "app3,scale3") == "app 13"


LIBRARY = ("lib/scale.c -DK=2 -c", "lib/offset.c -c")


def test_mains_in_one_folder_are_told_apart_by_their_files(database, output):
    path = database("app/main.c -c", "tool/tool.c -c", *LIBRARY, "lib/broken.c -c")
    assert (output(path, "app/main.c"), output(path, "tool.c")) == ("app 12", "tool 12")
    with pytest.raises(AutoiseError, match=r"--executable: main\.c .*, tool\.c"):
        output(path, function="scale")


def test_a_function_that_one_executable_has_chooses_it(database, output):
    path = database("app/main.c -c", "tool/tool.c -c", *LIBRARY)
    assert output(path, function="only_here", drive=True).startswith("result ")


def builds(**factors):
    return [
        f"{file} -DK={factor} -c -o build/{folder}/{file[:-2]}.o"
        for folder, factor in factors.items()
        for file in ("app/main.c", "lib/scale.c", "lib/offset.c")
    ]


def test_builds_of_the_same_files_are_told_apart_by_their_folders(database, output):
    path = database(*builds(small=2, large=3))
    assert (output(path, "small"), output(path, "build/large")) == ("app 12", "app 13")
    with pytest.raises(AutoiseError, match=r"small/app \(main\.c\), large/app"):
        output(path)


def test_builds_that_do_not_differ_need_no_choice(database, output):
    assert output(database(*builds(debug=2, release=2))) == "app 12"
    assert output(database("app/main.c -c", *LIBRARY, "lib/scale.c -DK=3 -c")) == "app 12"


def test_a_library_without_a_main_is_chosen_by_its_folder(database, output):
    path = database(*(line for line in builds(small=2, large=3) if "main" not in line))
    with pytest.raises(AutoiseError, match=r"several builds have 'scale'"):
        output(path, function="scale")
    assert output(path, "small", function="scale") != output(path, "large", function="scale")


def test_only_a_bare_metal_build_may_lose_a_file_that_does_not_compile(database, core):
    with pytest.raises(AutoiseError, match=r"broken\.c:1: 'sys/reent\.h' file not found"):
        harness_of(database("app/main.c -c", *LIBRARY, "lib/broken.c -c"), core)
    path = database("app/main.c -c", *LIBRARY, "lib/broken.c -c --specs=nano.specs")
    (warning,) = harness_of(path, core).warnings
    assert "broken.c:1: " in warning
    with pytest.raises(AutoiseError, match=r"broken\.c:1: "):
        harness_of(path, core, function="_write")


def test_an_executable_is_chosen_only_from_a_database(write, core):
    with pytest.raises(AutoiseError, match="--executable names a part of a compile_commands"):
        harness_of(write("a.c", "int main(void) {}"), core, executable="a")
