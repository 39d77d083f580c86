"""C++ programs, against the host's compiler and against their twins in C."""

import json
import subprocess

import pytest
from builds import harness_of
from environment import tool

import autoise
from autoise import AutoiseError, Options
from autoise.stages.lost_work import work_keeper

INPUT = "for (int i = 0; i < 512; i++) v[i] = (s = s * 1664525u + 1013904223u) >> 20;"
TEMPLATE = f"""#include <algorithm>
    #include <array>
    #include <cstdio>
    #include <stdexcept>
    #include <vector>
    [[gnu::noinline]] int checked(int x) {{ if (x < 0) throw std::range_error("sign"); return x; }}
    namespace dsp {{ template <class T, int Limit>
    int gain(std::vector<T>& v, const std::array<int, 2>& k) try {{
        int by = checked(k[0]), shift = k[1];
        for (auto& x : v) x = std::clamp(x * by >> shift, -Limit, Limit);
        return v.back();
    }} catch (const std::range_error&) {{ return 0; }} }}
    int main() {{ std::vector<int> v(512); unsigned s = 1; {INPUT}
        std::printf("%d\\n", dsp::gain<int, 999>(v, {{41, 7}}));
        try {{ checked(-1); }} catch (const std::exception& e) {{ std::puts(e.what()); }} }}"""
TWIN = f"""#include <stdio.h>
    __attribute__((noinline)) int checked(int x) {{ return x < 0 ? 0 : x; }}
    int gain(int *v, unsigned n, const int *k) {{
        int by = checked(k[0]), shift = k[1];
        for (unsigned i = 0; i < n; i++) {{
            int x = v[i] * by >> shift;
            v[i] = x < -999 ? -999 : x > 999 ? 999 : x; }}
        return v[n - 1]; }}
    int main(void) {{ static int v[512]; unsigned s = 1; {INPUT}
        printf("%d\\n", gain(v, 512, (int[]){{41, 7}})); }}"""

OBJECTS = """#include <iostream>
    #include <map>
    #include <memory>
    struct Noisy { Noisy() { std::cout << "made "; } ~Noisy() { std::cout << "gone\\n"; } } noisy;
    struct Shape { virtual ~Shape() = default; virtual int area() const = 0; };
    struct Square : Shape { int side = 3; int area() const override { return side * side; } };
    std::map<std::string, std::unique_ptr<Shape>> shapes;
    int add(const std::string& name) {
        static Noisy first;
        return (shapes[name] = std::make_unique<Square>())->area(); }
    int main() { std::cout << add("b") + add("a") << ' ';
        for (auto& [name, s] : shapes) std::cout << name << !!dynamic_cast<Square*>(s.get()); }"""

THROWING = """struct Fault { int code; };
    volatile int sink;
    void fail(int code) { throw Fault{code}; }
    int main(int count, char**) {
        try { fail(count); } catch (const Fault&) { for (int i = 0; i < AFTER; i++) sink = i; } }"""

KERNELS = """#include <array>
    #include <vector>
    namespace dsp { template <int N> int sum(const std::array<short, N>& a, const int& by) {
        int total = 0; for (auto x : a) total += x * by; return total; }
    struct Mixer { unsigned key = 5; unsigned run(const std::vector<unsigned char>& v) {
        for (auto x : v) key = key * 33 + x; return key; } };
    inline void grow(std::vector<Mixer>& all) { all.emplace_back(); } }"""


@pytest.fixture
def on_host_cxx(tmp_path):
    def run(*sources):
        subprocess.run([tool("g++"), "-std=c++17", *sources, "-o", tmp_path / "host"], check=True)
        return subprocess.check_output(tmp_path / "host", text=True)

    return run


def test_a_template_gains_what_its_twin_in_c_does(write, on_host_cxx, tmp_path):
    source, options = write("gain.cpp", TEMPLATE), Options(function="gain", effort=0.2)
    result = autoise.analyze(source, options)
    (run,), (twin,) = result.runs, autoise.analyze(write("gain.c", TWIN), options).runs
    assert run.stdout == on_host_cxx(source) == twin.stdout + "sign\n"
    assert twin.speedup > 1.5
    assert run.base_cycles == pytest.approx(twin.base_cycles, rel=0.05)
    assert run.speedup == pytest.approx(twin.speedup, rel=0.05)

    name = "dsp::gain<int, 999>(std::vector<int>&, std::array<int, 2u> const&)"
    assert [finding.function for finding in run.found_in] == [name]
    assert {line for use in run.instructions for line in use.lines} == {"gain.cpp:10"}
    autoise.save_reports(result, tmp_path / "out")
    pages = [(tmp_path / "out" / page).read_text() for page in ("report.html", "report.md")]
    assert "dsp::gain&lt;int, 999&gt;(std::vector&lt;int&gt;&amp;" in pages[0]
    assert r"dsp::gain\<int, 999\>" in pages[1]


def test_constructors_streams_and_virtual_calls_work_as_on_the_host(write, core, on_host_cxx):
    harness = harness_of(source := write("shapes.cc", OBJECTS), core, function="add")
    assert harness.reference.execution.outcome.stdout.decode() == on_host_cxx(source)


def test_the_meter_stops_when_an_exception_leaves_the_function(write, core):
    source = write("a.cpp", THROWING)
    few, many = (
        harness_of(source, core, function="fail", defines=[f"AFTER={n}"]) for n in (9, 99999)
    )
    assert many.reference.cycles == pytest.approx(few.reference.cycles, rel=0.1)
    assert "go to throwing exceptions" in many.warnings[0]


def test_an_uncaught_exception_is_named_with_its_line(write, core):
    source = write("a.cpp", THROWING.replace("const Fault&", "int").replace("AFTER", "1"))
    with pytest.raises(AutoiseError, match=r"a.cpp:3: .* exception of type Fault that nothing"):
        harness_of(source, core)


def test_a_containers_own_bookkeeping_gets_no_barrier(write, core):
    text = """#include <vector>
        std::vector<int> squares(int n) {
            std::vector<int> v; for (int i = 0; i < n; i++) v.push_back(i * i); return v; }"""
    harness = harness_of(write("a.cpp", text), core, function="squares", args={"n": "9"})
    work_keeper(harness)
    assert not harness.opaque


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        ("sum<16>", ("a = seeded random", "by = 7")),
        ("run", ("this = a default-constructed dsp::Mixer", "v = 64 seeded random elements")),
    ],
)
def test_a_header_gets_a_generated_main(function, inputs, write, core):
    harness = harness_of(write("dsp.hpp", KERNELS), core, function=function)
    assert harness.program.generated_inputs == inputs
    assert b"result 00000000" not in harness.reference.execution.outcome.stdout


def test_a_parameter_that_cannot_be_made_up_is_named(write, core):
    with pytest.raises(AutoiseError, match=r"cannot make up a value for 'all'.*calls 'dsp::grow'"):
        harness_of(write("dsp.hpp", KERNELS), core, function="grow")


def test_a_database_mixes_the_languages_and_shares_inline_functions(write, core):
    write("count.h", "inline int count() { static int calls; return ++calls; }")
    write("step.c", "int step(void) { int class = 10; return class; }")
    write("other.c", '#include "count.h"\nnamespace ns { int other() { return count(); } }')
    write(
        "main.cxx",
        """#include "count.h"
        #if defined __cpp_exceptions || defined __cpp_rtti || __cplusplus != 201402
        #error
        #endif
        extern "C" int step();
        namespace ns { int other(); }
        int main() { count(); return ns::other() + step(); }""",
    )
    commands = (
        "gcc -std=c99 step.c",
        "g++ other.c",
        "c++ -std=c++14 -fno-exceptions -fno-rtti main.cxx",
    )
    entries = [{"directory": ".", "file": c.split()[-1], "command": f"{c} -c"} for c in commands]
    harness = harness_of(
        write("compile_commands.json", json.dumps(entries)), core, function="other"
    )
    assert harness.reference.execution.outcome.exit_code == 12
