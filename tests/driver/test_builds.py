"""`autoise cc` in the place of a compiler, beside GCC and GNU's tools."""

import re
import subprocess

import pytest
from driving import cc, executed, ran, saved_set, uses_of
from environment import AUTOISE, DEFAULT_TARGET, tool
from firmware import IN_DRAM, PICOLIBC, RV32IM

from autoise.llvm import libc, zig

pytestmark = pytest.mark.slow

MIX = """#include <stdint.h>
uint32_t kernel(uint32_t first, uint32_t second)
{
    return (first << 5 ^ first >> 3) + second;
}
"""
MAIN = r"""#include <stdint.h>
#include <stdio.h>
uint32_t kernel(uint32_t, uint32_t);
int main(void)
{
    uint32_t sum = 1;
    for (uint32_t i = 0; i < 100; i++)
        sum = kernel(sum, i);
    printf("%lu\n", (unsigned long)sum);
    return 0;
}
"""


def expected():
    total = 1
    for i in range(100):
        total = ((total << 5 ^ total >> 3) + i) % 2**32
    return f"{total}\n"


@pytest.fixture(scope="module")
def ises(tmp_path_factory):
    (source := (folder := tmp_path_factory.mktemp("set")) / "mix.c").write_text(MIX)
    return saved_set(source, folder)[1]


@pytest.fixture(autouse=True)
def _sources(write, tmp_path, monkeypatch):
    write("mix.c", MIX)
    write("main.c", MAIN)
    monkeypatch.chdir(tmp_path)


def gnu(name, *arguments):
    return ran(tool(f"riscv64-unknown-elf-{name}"), *arguments).stdout


def assert_works(ises, uses=100, elf="a.out"):
    run = executed(elf, ises)
    assert (run.stdout, run.exit_code, uses_of(run)) == (expected(), 0, uses)


@pytest.mark.parametrize(("level", "uses"), [("-O0", 0), ("-O1", 100), ("-O3", 100), ("-Os", 100)])
def test_it_compiles_and_links_in_one_step(ises, level, uses):
    cc(ises, level, "main.c", "mix.c", "-lm")
    assert_works(ises, uses)


def test_its_objects_link_with_those_of_gcc_and_keep_their_debug_information(ises):
    cc(ises, *RV32IM, "-O2", "-g", "-ffunction-sections", "-c", "mix.c")
    gnu("gcc", *RV32IM, *PICOLIBC, *IN_DRAM, "-O2", "main.c", "mix.o", "-Wl,--fatal-warnings")
    assert_works(ises)
    (address,) = re.findall(r"(\w+) T kernel", gnu("nm", "a.out"))
    assert gnu("addr2line", "-e", "a.out", address).endswith("mix.c:4\n")
    assert {"first", "second"} <= set(gnu("readelf", "--debug-dump=info", "a.out").split())


@pytest.mark.parametrize("flags", [(), ("-g",)])
def test_the_gnu_assembler_takes_its_assembly(ises, flags):
    cc(ises, *RV32IM, *PICOLIBC, "-O2", *flags, "-S", "mix.c", "main.c")
    gnu("gcc", *RV32IM, *PICOLIBC, *IN_DRAM, "main.s", "mix.s")
    assert_works(ises)


def test_specs_bring_the_headers_and_the_linker_of_gcc(ises):
    tool("riscv64-unknown-elf-gcc")
    cc(ises, *RV32IM, *PICOLIBC, *IN_DRAM, "-O2", "main.c", "mix.c")
    assert_works(ises)
    assert "sys_semihost" in gnu("nm", "a.out")


def test_a_template_in_cxx_uses_the_set(ises, write):
    write(
        "mix.cpp",
        """#include <array>
        #include <cstdint>
        template <int N> class Mixer {
        public:
            std::array<std::uint32_t, N> words;
            std::uint32_t mixed() { return (words[0] << 5 ^ words[0] >> 3) + words[1]; }
        };
        Mixer<2> mixers[8];
        extern "C" std::uint32_t kernel(std::uint32_t a, std::uint32_t b) {
            return (mixers[b & 7] = {a, b}).mixed(); }""",
    )
    cc(ises, "-O2", "-std=c++17", "-c", "mix.cpp", driver="c++")
    cc(ises, "main.c", "mix.o")
    assert_works(ises)


@pytest.mark.parametrize("flags", [["-O2"], ["-Os", "-g"]])
def test_code_that_uses_nothing_is_what_clang_makes(ises, flags, tmp_path):
    machine = [*DEFAULT_TARGET.FLAGS, *libc.include_flags(DEFAULT_TARGET), "-fno-addrsig"]
    ran(zig.HOME / "zig", "clang", *machine, *flags, "-c", "main.c", "-o", "theirs.o")
    cc(ises, *flags, "-c", "main.c")
    theirs, ours = (
        gnu("objdump", "-dr", name).split("\n", 2)[2] for name in ("theirs.o", "main.o")
    )
    assert "<main>" in ours
    assert ours == theirs


def test_an_object_depends_on_its_headers_and_on_the_set(ises, write, tmp_path):
    write("own.h", "#define TWICE(x) 2 * x\n")
    write("out/user.c", f'#include "../own.h"\n{MIX}TWICE(7)')
    assert "2 * 7" in cc(ises, "-E", "out/user.c").stdout
    write("out/user.c", f'#include "../own.h"\n{MIX}')
    cc(ises, "-O2", "-MMD", "-MP", "-c", "out/user.c", "-o", "out/user.o")
    rule = (tmp_path / "out/user.d").read_text().replace("\\\n", "").splitlines()
    assert set(rule[0].split()) == {"out/user.o:", str(ises), "out/user.c", "out/../own.h"}
    assert {"out/../own.h:", f"{ises}:"} <= set(rule)


def test_a_remark_names_each_use(ises):
    said = cc(ises, "-O2", "-Rpass=autoise", "-c", "mix.c").stderr
    assert re.fullmatch(r"mix.c:4:\d+: remark: uses '\w+' in 'kernel' \[-Rpass=autoise\]\n", said)
    assert not cc(ises, "-O2", "-c", "mix.c").stderr


@pytest.mark.parametrize(
    ("old", "new", "level", "reason"),
    [
        ("first >> 3", "first >> 4", "-O2", "the code has the constant 4 where it has 3"),
        ("+ second", "- second", "-O2", "the code has `sub` where it has `add`"),
        ("", "", "-O0", "the function is not optimised"),
    ],
)
def test_a_remark_says_why_a_near_match_was_not_taken(ises, write, old, new, level, reason):
    write("near.c", MIX.replace(old, new))
    said = cc(ises, level, "-Rpass-missed=autoise", "-c", "near.c").stderr
    assert re.search(rf"near.c:4:\d+: remark: '\w+' is not used in 'kernel': {reason}", said)


STATICS = r"""#include <stdint.h>
#include <stdio.h>
static uint32_t only_read[4], only_written[4], also_given[4], total;
__attribute__((noinline)) void kernel(uint32_t *out, int n)
{
    for (int i = 0; i < n; i++) {
        uint32_t before = also_given[0];
        *out = (before << 5 ^ before >> 3) + only_read[i & 3];
        only_written[i & 3] = total += also_given[0];
    }
}
int main(int count, char **words)
{
    for (int i = 0; i < 4; i++)
        only_read[i] = count + i;
    kernel(also_given, 99 + count);
    for (int i = 0; i < 4; i++)
        printf("%u ", (unsigned)(only_written[i] ^ total));
}
"""


@pytest.mark.parametrize("flags", [(), ("-g", "-fdata-sections")])
def test_a_recompiled_function_shares_its_statics_with_the_file(ises, write, on_host, flags):
    source = write("statics.c", STATICS)
    cc(ises, "-O2", *flags, source)
    run = executed("a.out", ises)
    assert (run.stdout, uses_of(run)) == (on_host(source).stdout, 100)
    assert "autoise" not in gnu("objdump", "-ht", "a.out")


def test_a_function_can_be_left_alone(ises, write):
    write(
        "mix.c", MIX.replace("uint32_t k", '__attribute__((annotate("autoise_skip"))) uint32_t k')
    )
    cc(ises, "-O2", "main.c", "mix.c")
    assert_works(ises, uses=0)


def test_a_set_that_names_no_functions_is_used(ises, write):
    older = write("older.json", re.sub(r'"found_in":\[.*?\}\]', '"found_in":[]', ises.read_text()))
    assert '"function"' not in older.read_text()
    cc(older, "-O2", "main.c", "mix.c")
    assert_works(older)


def test_a_warning_is_shown_once(ises, write):
    write("mix.c", MIX.replace("{", "{ int idle;"))
    assert cc(ises, "-O2", "-Wall", "-c", "mix.c").stderr.count("unused variable") == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-c broken.c", "broken.c:1:1: error: unknown type name"),
        ("-march=rv64gc -c mix.c", "contradicts the set"),
        ("--ises absent.json -c mix.c", "absent.json"),
        ("--gcc absent-gcc -c mix.c", "no program 'absent-gcc'"),
        ("main.c", "undefined symbol: kernel"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_no_output(ises, write, tmp_path, words, cause):
    write("broken.c", "nonsense here;")
    command = [AUTOISE, "cc", "--ises", ises, "-O2", *words.split(), "-o", "made"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "made").exists()
