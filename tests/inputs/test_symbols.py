"""The names by which users know C++ functions. The host's compiler makes the symbols."""

import shlex
import subprocess

import pytest
from environment import tool

from autoise import AutoiseError
from autoise.model import symbols

SOURCE = """
    #include <stddef.h>
    #include <stdint.h>
    namespace std { inline namespace __1 {
        template <class T> struct allocator {};
        template <class T, class A = allocator<T>> struct vector {};
        void fill() {}
    } }
    extern "C" void plain() {}
    void crc() {}
    namespace dsp {
        void crc() {}
        template <class T, unsigned N> T fir(const std::vector<T>&) { return N; }
        template int fir<int, 16>(const std::vector<int>&);
        template short fir<short, 8>(const std::vector<short>&);
    }
    void scale(int, int) {}
    void scale(const uint8_t*, size_t) {}
    struct Filter {
        Filter();
        virtual ~Filter();
        int run(), run() const, operator()(int), operator<(int), operator<<(int);
        operator bool();
    };
    Filter::Filter() {}
    Filter::~Filter() {}
    int Filter::run() { return 0; }
    int Filter::run() const { return 1; }
    int Filter::operator()(int) { return [](long x) { return x; }(1); }
    int Filter::operator<(int) { return 0; }
    int Filter::operator<<(int) { return 0; }
    Filter::operator bool() { return true; }
    namespace { void hidden(void (*)(int)) {} }
    void use() { hidden(0); }"""
FIR = "dsp::fir<int, 16u>(std::vector<int> const&)"


@pytest.fixture(scope="module")
def defined(tmp_path_factory):
    built = tmp_path_factory.mktemp("symbols") / "a.o"
    command = [tool("g++"), "-w", "-fno-rtti", "-xc++", "-c", "-", "-o", built]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    rows = subprocess.check_output([tool("nm"), built], text=True).splitlines()
    named = (row.split()[-2:] for row in rows)
    return [name for kind, name in named if kind in "TtW" and not name.startswith("_ZTV")]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("plain", "plain"),
        ("crc", "crc()"),
        ("::crc", "crc()"),
        ("dsp::crc", "dsp::crc()"),
        ("_ZN3dsp3crcEv", "dsp::crc()"),
        ("fir<int,16>", FIR),
        ("int dsp::fir<int, 16>(const std::vector<int32_t> &)", FIR),
        ("fir_int_16u", FIR),
        ("scale(int,int)", "scale(int, int)"),
        ("scale(const uint8_t *, size_t)", "scale(unsigned char const*, unsigned long)"),
        ("Filter::run()", "Filter::run()"),
        ("run() const", "Filter::run() const"),
        ("Filter::operator()", "Filter::operator()(int)"),
        ("operator <", "Filter::operator<(int)"),
        ("operator<<", "Filter::operator<<(int)"),
        ("operator bool", "Filter::operator bool()"),
        ("Filter::Filter", "Filter::Filter()"),
        ("~Filter", "Filter::~Filter()"),
        ("hidden", "hidden(void (*)(int))"),
        ("(anonymous namespace)::hidden", "hidden(void (*)(int))"),
        ("std::fill", "std::fill()"),
    ],
)
def test_a_function_is_found_as_it_is_written(written, meant, defined):
    symbol = symbols.chosen(written, defined, "a.cpp")
    assert symbol in defined
    assert symbols.demangled(symbol) == meant


@pytest.mark.parametrize("name", ["fir", "scale", "run", "operator()"])
def test_each_choice_for_an_ambiguous_name_can_be_pasted(name, defined):
    with pytest.raises(AutoiseError, match="may be any of these") as error:
        symbols.chosen(name, defined, "a.cpp")
    choices = shlex.split(str(error.value).partition("\n")[2])
    found = {symbols.chosen(choice, defined, "a.cpp") for choice in choices}
    assert len(found.intersection(defined)) == len(choices) == 2


@pytest.mark.parametrize(
    ("name", "hint"), [("dsp::fri", "'dsp::fir'"), ("fir<int, 3>", f"'{FIR}'")]
)
def test_a_wrong_name_gets_a_suggestion(name, hint, defined):
    assert symbols.chosen(name, defined, "a.cpp") == name
    assert hint in symbols.hint(name, defined)


def test_the_standard_library_is_found_only_by_its_namespace(defined):
    assert symbols.matching("fill", defined) == []
