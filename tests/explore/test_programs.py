"""Whole analyses of the kinds of C that users bring."""

import json
from dataclasses import replace

import pytest
from builds import harness_of
from environment import DEFAULT_TARGET, FAULTS
from sample_programs import EVERYTHING, KERNEL, MAIN, MIX

import autoise
from autoise import AutoiseError, Options, VerificationError, ir
from autoise.ir.loops import LoopNest
from autoise.llvm import libc, recipes, zig
from autoise.model.datapath import Step
from autoise.search import select
from autoise.stages.lost_work import work_keeper
from autoise.stages.optimising import MAX_SIZE_TO_FLATTEN
from autoise.targets.encoding import encode
from autoise.targets.space import space_of


def test_what_cannot_join_an_instruction_still_works(write, on_host):
    source = write("everything.c", EVERYTHING)
    result = autoise.analyze(source, Options(ports=["3/2"], effort=0.2))
    (run,) = result.runs
    assert (run.stdout, run.exit_code) == (on_host(source).stdout, 42)
    assert not result.warnings
    assert run.speedup > 1.1


def test_files_are_linked_and_inlined_before_the_search(write):
    together = autoise.analyze(write("all.c", MIX + MAIN), KERNEL).runs[0]
    helper, rest = MIX.replace("static ", "").split("uint32_t kernel")
    declared = "#include <stdint.h>\nuint32_t mix(uint32_t, uint32_t);\nuint32_t kernel" + rest
    files = [write("main.c", MAIN), write("mix.c", helper), write("kernel.c", declared)]
    apart = autoise.analyze(files, KERNEL).runs[0]
    assert (apart.base_cycles, apart.measured_cycles) == (
        together.base_cycles,
        together.measured_cycles,
    )
    assert apart.speedup > 2
    assert apart.instructions[0].lines == ("mix.c:3",)
    assert (
        sum(use.cycles_saved for use in apart.instructions)
        == apart.base_cycles - apart.measured_cycles
    )


@pytest.mark.parametrize("qualifiers", ["static", "static inline __attribute__((always_inline))"])
def test_a_function_that_would_be_inlined_can_be_measured(qualifiers, write):
    source = write("all.c", MIX.replace("static", qualifiers) + MAIN)
    (run,) = autoise.analyze(source, Options(function="mix")).runs
    assert [use.uses for use in run.instructions] == [200]
    assert run.measured_retired == 2 * 200


def test_a_call_is_measured_even_if_its_arguments_are_constant_and_its_result_unused(write):
    table = "static const uint32_t table[4] = {1, 2, 3, 4};"
    source = write("unused.c", f"{MIX}{table} int main(void) {{ kernel(table, 4); }}")
    assert autoise.analyze(source, KERNEL).runs[0].base_retired > 4 * 6


def test_a_static_function_may_share_a_name_with_the_c_library(write, on_host):
    source = write(
        "clash.c", MIX.replace("mix", "strnlen") + MAIN.replace('"%08x\\n",', '"%s %x\\n", "s",')
    )
    (run,) = autoise.analyze(source, Options(function="strnlen")).runs
    assert run.stdout == on_host(source).stdout


def test_a_file_name_tells_static_functions_apart(write):
    other = "static int mix(int x) { return x * x; } int other(int x) { return mix(x); }"
    files = [write("a.c", other), write("b.c", MIX + MAIN)]
    with pytest.raises(AutoiseError, match="name one as FILE:mix"):
        autoise.analyze(files, Options(function="mix"))
    assert autoise.analyze(files, Options(function="b.c:mix")).runs[0].instructions[0].uses == 200


def test_addresses_and_uninitialised_bytes_in_globals_raise_no_alarm(write):
    globals_ = "struct record { char name[40]; uint32_t hash; } best; const char *parity;"
    ending = """
        struct record found; found.hash = kernel(data, 200);
        sprintf(found.name, "%u", found.hash % 10); best = found;
        parity = found.hash & 1 ? "odd" : "even";
        printf("%p", (void *)data);"""
    main = MAIN.replace("uint32_t data[200];", f"uint32_t data[200]; {globals_}")
    result = autoise.analyze(write("all.c", MIX + main.replace("return 0;", ending)), KERNEL)
    assert result.runs[0].instructions


def test_a_second_pass_that_the_baseline_is_too_large_for_counts_for_nobody(write, monkeypatch):
    def size(module):
        nodes = (node for function in module.functions.values() for node in function.nodes)
        is_rewritten = any(".insn" in getattr(node, "code", "") for node in nodes)
        return 0 if is_rewritten else MAX_SIZE_TO_FLATTEN + 1

    for name in ("size", "inlined_size"):
        monkeypatch.setattr(ir.Module, name, property(size))
    (run,) = autoise.analyze(write("all.c", MIX + MAIN), KERNEL).runs
    assert run.instructions
    assert not run.build.second_pass


def test_a_copying_loop_is_no_slower_than_written(write):
    source = write(
        "copy.c", "void copy(int *restrict a, int *b, int n) { while (n--) *a++ = *b++; }"
    )
    (run,) = autoise.simulate(source, Options(function="copy", args={"n": "800"})).runs
    assert run.base_cycles < 3.5 * 800


def test_the_memory_functions_are_right_at_every_alignment(write, on_host):
    source = write(
        "memory.c",
        """
        #include <stdio.h>
        #include <string.h>
        unsigned char a[128], b[128];
        int main(void) {
            unsigned sum = 0;
            for (volatile int size = 0; size < 80; size++)
                for (int to = 0; to < 10; to++)
                    for (int from = 0; from < 10; from++) {
                        for (int i = 0; i < 96; i++) a[i] = i, b[i] = ~i;
                        memmove(a + to, a + from, size);
                        memcpy(b + to, a + from, size);
                        memset(a + from, 0x180 + to, size / 2);
                        for (int i = 0; i < 96; i++) sum = (sum * 31 + a[i]) * 31 + b[i];
                    }
            printf("%u", sum);
        }""",
    )
    assert autoise.simulate(source).runs[0].stdout == on_host(source).stdout


def test_a_long_chain_still_gets_long_instructions(write):
    rounds = "a ^= b << 7 | b >> 25; b ^= a & a >> 1; " * 400
    source = write("long.c", f"unsigned kernel(unsigned a, unsigned b) {{ {rounds} return b; }}")
    (run,) = autoise.analyze(source, KERNEL).runs
    assert run.cut_short == ("long.c:1",)
    assert not run.optimal
    assert run.speedup > 6


def test_a_compilation_database_supplies_files_and_flags(write, on_host):
    write("project/include/size.h", "#define SIZE (100 * FACTOR)")
    main = write("project/src/main.c", '#include "size.h"\n' + MAIN.replace("200", "SIZE"))
    kernel = write("project/src/kernel.c", MIX)
    commands = [
        {
            "directory": str(main.parent),
            "file": "main.c",
            "command": "gcc -I ../include -DFACTOR=2 -march=native -o m.o -c main.c",
        },
        {
            "directory": str(main.parent),
            "file": str(kernel),
            "arguments": ["cc", "-O0", "-c", "kernel.c"],
        },
    ]
    database = write("project/compile_commands.json", json.dumps(commands))
    (run,) = autoise.analyze(database, KERNEL).runs
    assert run.stdout == on_host(write("all.c", MIX + MAIN)).stdout


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("kernel.ll", ["-S", "-O0", "-g", "-march=rv32gc", "-mabi=ilp32d"]),
        ("kernel.bc", ["-c", "-O2", "-march=rv32imac", "-fPIC"]),
    ],
)
def test_llvm_files_are_accepted(name, flags, write, on_host, tmp_path):
    flags = [
        *flags,
        *libc.include_flags(DEFAULT_TARGET),
        f"--target={DEFAULT_TARGET.TRIPLE}",
        "-emit-llvm",
    ]
    zig.run("clang", *flags, write("kernel.c", MIX), "-o", tmp_path / name)
    (run,) = autoise.analyze([write("main.c", MAIN), tmp_path / name], KERNEL).runs
    assert run.stdout == on_host(write("all.c", MIX + MAIN)).stdout
    assert run.speedup > 2


def test_a_program_gets_its_arguments_and_input_but_no_host_file(write, tmp_path):
    secret = write("secret.txt", "secret")
    source = write(
        "echo.c",
        """
        #include <stdio.h>
        int main(int count, char **words) {
            int number = 0; scanf("%d", &number);
            int refused = !fopen(words[2], "r") + !fopen(words[3], "w");
            printf("%d %s %d %d", count, words[1], number, refused);
            return remove(words[2]) ? 7 : 0;
        }""",
    )
    options = Options(argv=["two words", str(secret), str(tmp_path / "new")], stdin=b" 41\n")
    (run,) = autoise.analyze(source, options).runs
    assert (run.stdout, run.exit_code) == ("4 two words 41 2", 7)
    assert secret.exists()
    assert not (tmp_path / "new").exists()


def test_timing_and_randomness_are_the_same_in_every_build(write):
    main = MAIN.replace("return 0;", 'printf("%ld %ld", (long)clock(), (long)time(0)); return 0;')
    (run,) = autoise.analyze(write("timed.c", f"#include <time.h>{MIX}{main}"), KERNEL).runs
    assert run.instructions


def test_a_bare_kernel_gets_a_driver(write):
    source = write("bare.c", MIX.replace("uint32_t kernel", "static uint32_t kernel"))
    short, long = (
        autoise.analyze(source, Options(function="kernel", args=args)).runs[0]
        for args in ({}, {"n": "6400"})
    )
    assert short.generated_inputs == ("data = 4096 seeded random elements", "n = 64")
    assert long.instructions[0].uses == 100 * short.instructions[0].uses == 6400


def test_a_kernel_of_scalars_gets_random_arguments(write):
    (run,) = autoise.analyze(write("bare.c", MIX), Options(function="mix")).runs
    assert run.generated_inputs == ("h = seeded random", "x = seeded random", "64 calls")
    assert run.instructions[0].uses == 64


def test_a_program_of_loads_and_branches_gains_nothing(write):
    source = write(
        "chase.c",
        """
        struct link { struct link *next, *other; } links[500];
        struct link *kernel(struct link *at) {
            while (at->next) at = at->other ? at->other : at->next;
            return at;
        }
        int main(void) {
            for (int i = 0; i < 499; i++) links[i].next = &links[i + 1];
            return !kernel(links);
        }
        """,
    )
    (run,) = autoise.analyze(source, Options(function="kernel", ports=["4/2"])).runs
    assert (run.speedup, run.instructions, run.area) == (1, (), 0)
    assert run.profile.categories["arithmetic"] < run.base_cycles / 4


def test_constant_time_code_stays_so(write):
    source = write(
        "constant.c",
        """
        #include <stdint.h>
        #include <stdlib.h>
        uint32_t x[32], y[32];
        void kernel(uint32_t key) {
            for (int i = 0; i < 32; i++) {
                uint32_t swap = -(key >> i & 1) & (x[i] ^ y[i]);
                uint64_t wide = (uint64_t)(x[i] ^ swap) * key + y[i];
                x[i] = wide, y[i] ^= swap + (wide >> 32);
            }
        }
        int main(int count, char **words) { kernel(strtoul(words[1], 0, 0)); }
        """,
    )
    runs = [
        autoise.analyze(source, Options(function="kernel", ports=["3/1"], argv=[key])).runs[0]
        for key in ("0", "0xffffffff", "0x5a5a1234")
    ]
    assert runs[0].instructions
    assert len({run.measured_cycles for run in runs}) == 1


def test_limits_on_area_latency_and_code_size_hold(write):
    source = write("all.c", MIX.replace("* 5", "* h * x") + MAIN)
    options = Options(function="kernel", area=[0, 300, 20_000], max_latency=1, max_code_size=400)
    runs = autoise.analyze(source, options).runs
    assert [run.area_budget for run in runs] == [0, 300, 20_000]
    assert runs[0].measured_cycles > runs[1].measured_cycles > runs[2].measured_cycles
    for run in runs:
        assert run.area <= run.area_budget
        assert all(use.latency == 1 for use in run.instructions)
        assert max(run.build.code_size, run.base_build.code_size) <= 400


@pytest.mark.parametrize("value", ['""', '"a"', '"finished"', "table + 40"])
def test_a_pointer_to_where_two_constants_meet_rules_out_no_build(value, write):
    # Unrolling removes the table, so a string follows it in some builds only.
    source = f"""const void *last;
    const int table[40] = {{3, 1, 4, 1, 5, 9, 2, 6, [39] = 7}};
    volatile unsigned seed = 5;
    int main(void) {{
        unsigned x = seed;
        for (int i = 0; i < 40; i++) x = (x << 3 ^ x >> 5) + table[i] + seed;
        last = {value};
        return x & 1;
    }}"""
    assert not autoise.simulate(write("a.c", source)).warnings


@pytest.mark.parametrize("factor", [0xFFFFFF80_12345678, 0x12345678_FFFFFF80])
def test_a_wide_product_with_a_hoisted_constant_is_right(factor, write):
    source = f"""#include <stdio.h>
    volatile unsigned long long a = 0x123456789, b = 77;
    int main(void) {{ printf("%llu", a * {factor}ull + (b ^ {factor}ull)); return 0; }}"""
    result = autoise.simulate(write("a.c", source))
    assert int(result.runs[0].stdout) == (0x123456789 * factor + (77 ^ factor)) % 2**64
    assert not result.warnings


def test_the_zbb_core_has_a_faster_baseline(write):
    source = write("all.c", MIX + MAIN)
    plain = autoise.simulate(source, KERNEL).runs[0]
    zbb = autoise.simulate(source, Options(function="kernel", core="rv32im-zbb")).runs[0]
    assert zbb.base_retired == pytest.approx(plain.base_retired - 2 * 200, abs=20)
    assert zbb.stdout == plain.stdout


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ('printf("%x", kernel(data, 200));', "its output differs"),
        ("return kernel(data, 200) % 251;", "its exit status is"),
        ("data[0] = kernel(data, 200);", "call 1 of the measured function returns another value"),
    ],
)
@pytest.mark.usefixtures("empty_cache")
def test_a_wrong_instruction_is_an_error(ending, cause, write, monkeypatch):
    def spoiled(draft):
        selection = honest(draft)
        first, *others = selection.instructions
        steps = (*first.datapath.steps, Step("add", (f"t{first.datapath.outputs[0]}", 1)))
        datapath = first.datapath.model_copy(update={"steps": steps, "outputs": (len(steps) - 1,)})
        wrong = first.model_copy(update={"datapath": datapath})
        return replace(selection, instructions=(wrong, *others))

    honest = select._SummedDraft.quick
    monkeypatch.setattr(select._SummedDraft, "quick", spoiled)
    main = MAIN.replace('printf("%08x\\n", kernel(data, 200));', ending)
    with pytest.raises(VerificationError, match=cause):
        autoise.analyze(write("all.c", MIX + main), KERNEL)


@pytest.mark.usefixtures("empty_cache")
def test_an_instruction_that_is_wrong_only_on_other_inputs_is_an_error(write, monkeypatch):
    def spoiled(*arguments):
        instruction = honest(*arguments)
        steps, count = instruction.datapath.steps, len(instruction.datapath.steps)
        result = f"t{instruction.datapath.outputs[0]}"
        steps += (Step("eq", ("x0", 2**31)), Step("add", (result, f"t{count}")))
        datapath = instruction.datapath.model_copy(update={"steps": steps, "outputs": (count + 1,)})
        return instruction.model_copy(update={"datapath": datapath})

    honest = select._describe
    monkeypatch.setattr(select, "_describe", spoiled)
    with pytest.raises(VerificationError, match=r"all\.c:3: the new code differs from the IR"):
        autoise.analyze(write("all.c", MIX + MAIN), KERNEL)


def test_one_string_is_not_taken_for_a_list():
    with pytest.raises(TypeError, match="ports is a list"):
        Options(ports="2/1")
    with pytest.raises(AutoiseError, match="at most 12/6"):
        Options(ports=["20/1"])


def test_a_function_that_is_not_to_be_optimised_is_left_alone():
    (run,) = autoise.analyze(FAULTS / "optnone.c", Options(function="top")).runs
    assert {line for use in run.instructions for line in use.lines} == {"optnone.c:2"}
    assert run.build.mix["multiply"] == run.base_build.mix["multiply"]


@pytest.mark.parametrize(
    ("core", "assembly", "taken"),
    [
        ("rv32im", ".insn r 0x0b,0,0,zero,zero,zero", range(8)),
        ("rv32im", ".insn i 0x0b,0,zero,zero,5", range(1024)),
        ("mips32-4km", ".word 0x70000010", range(1)),
    ],
)
def test_new_instructions_avoid_the_programs_own_encodings(core, assembly, taken, write):
    text = (FAULTS / "own_encoding.c").read_text()
    source = write("own.c", text.replace(".insn r 0x0b,0,0,zero,zero,zero", assembly))
    (run,) = autoise.analyze(source, Options(function="kernel", core=core)).runs
    saved = run.instruction_set()
    functions = [
        word.function for words in encode(saved.instructions, space_of(saved)) for word in words
    ]
    assert saved.reserved == tuple(taken)
    assert min(functions) >= len(taken)
    assert all(use.uses for use in run.instructions)


def test_a_loop_is_not_unrolled_into_hundreds_of_inner_loops(core):
    harness = harness_of(FAULTS / "endless_unrolling.c", core)
    work_keeper(harness)
    assert len(LoopNest(harness.optimise(recipes.FLAT).functions["main"]).loops) < 50


@pytest.mark.usefixtures("empty_cache")
def test_a_recipe_that_llvm_does_not_finish_is_left_out(monkeypatch):
    monkeypatch.setattr("autoise.stages.lost_work.loops_to_keep_rolled", lambda _: frozenset())
    monkeypatch.setattr(recipes, "FLAT", replace(recipes.FLAT, seconds=1))
    result = autoise.analyze(FAULTS / "endless_unrolling.c", Options(max_ises=0))
    assert "flat" not in result.runs[0].base_recipes
    assert "LLVM does not finish it" in result.warnings[0]


def test_assembly_that_the_core_lacks_is_refused_with_its_line(write):
    source = write("a.c", 'int main(void) {\n__asm__ volatile("andn t0, t0, t1");\n}\n')
    with pytest.raises(AutoiseError, match=r"a\.c:2: .*Zbb"):
        autoise.analyze(source)


def test_a_loop_up_to_an_end_pointer_has_as_fast_a_baseline_as_one_with_an_index(write):
    def baseline(loop):
        text = f"""unsigned words[400];
unsigned kernel(const unsigned *begin, const unsigned *end) {{
    unsigned sum = 0;
    {loop}
    return sum;
}}
volatile int count = 400;
int main(void) {{ return kernel(words, words + count); }}
"""
        options = Options(function="kernel", max_ises=0)
        return autoise.analyze(write("k.c", text), options).runs[0].base_cycles

    by_index = baseline("for (int i = 0; i < end - begin; i++) sum = (sum << 1) ^ begin[i];")
    for test in ("!=", "<"):
        by_pointer = baseline(f"for (; begin {test} end; begin++) sum = (sum << 1) ^ *begin;")
        assert by_pointer <= 1.03 * by_index
