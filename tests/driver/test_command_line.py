import pytest

from autoise.driver.command_line import InputFile, parse
from autoise.errors import AutoiseError


def parsed(words, is_cxx=False):
    return parse(words.split(), is_cxx)


def test_each_flag_goes_to_its_step():
    line = parsed("--ises s.json -O2 -I inc -MD -MF a.d -MTa.o -T l.ld a.c b.o -l m -Wl,-x -o a")
    assert (line.own, line.output, line.stage) == ({"ises": "s.json"}, "a", "")
    assert line.flags == ["-O2", "-I", "inc"]
    assert line.dependency_flags == ["-MD", "-MF", "a.d", "-MT", "a.o"]
    assert line.linked == ["-T", "l.ld", InputFile("a.c", "c"), "b.o", "-lm", "-Wl,-x"]


def test_a_language_comes_from_the_suffix_unless_it_is_given():
    languages = [each.language for each in parsed("a.S -x c b.txt -x none c.cpp d.a").inputs]
    assert languages == ["assembler-with-cpp", "c", "c++"]
    assert parsed("a.c", is_cxx=True).inputs == [InputFile("a.c", "c++")]


def test_what_only_tunes_gcc_is_left_out():
    line = parsed("-flto=auto -fno-tree-pre --param a=1 -misa-spec=2.2 -fno-tree-vectorize a.c")
    assert line.flags == ["-fno-tree-vectorize"]
    assert parsed("-Wa,-a,-ad,-alms=a.lst -Wa,-I,inc a.c").flags == ["-Wa,-I,inc"]


@pytest.mark.parametrize("words", ["-E a.c", "-MM a.c", "--version", "-print-prog-name=ld", "-v"])
def test_some_commands_make_no_code(words):
    assert parsed(words).makes_no_code
    assert not parsed("-v -MD -c a.c").makes_no_code


def test_response_files_nest_and_may_be_saved_on_windows(write):
    inner = write("inner.rsp", b'\xef\xbb\xbf-c\r\n"my file.c"\r\n')
    line = parse([f"@{write('outer.rsp', f'-DA=1 @{inner}')}"], is_cxx=False)
    assert (line.flags, line.stage, line.inputs) == (["-DA=1"], "-c", [InputFile("my file.c", "c")])


def test_a_response_file_that_includes_itself_is_refused(write, tmp_path):
    with pytest.raises(AutoiseError, match="without end"):
        parse([f"@{write('a.rsp', f'@{tmp_path}/a.rsp')}"], is_cxx=False)


@pytest.mark.parametrize(
    ("words", "cause"), [("a.c -o", "-o needs a value"), ("-c a.c b.c -o a.o", "names one file")]
)
def test_a_wrong_command_names_its_cause(words, cause):
    with pytest.raises(AutoiseError, match=cause):
        parsed(words)
