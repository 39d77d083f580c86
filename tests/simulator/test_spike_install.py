"""Finding the user's Spike."""

import pytest

from autoise.errors import AutoiseError
from autoise.simulator.external.spike_install import find_spike


@pytest.fixture
def mock_spike(write, tmp_path, monkeypatch):
    """An installation that is only looked at, alone on PATH with a dtc and a g++."""

    def install(prefix=".", abi_tag="B5cxx11"):
        symbol = f"\x7fELF\0_ZNK14disassembler_t11disassemble{abi_tag}E6insn_t\0"
        write(f"{prefix}/include/riscv/extension.h", "")
        programs = {"bin/dtc": "", "bin/g++": "", "bin/spike": "#!/usr/bin/python3"}
        for name, contents in (programs | {f"{prefix}/bin/spike": symbol}).items():
            write(name, contents).chmod(0o755)
        return tmp_path / prefix / "bin" / "spike"

    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("AUTOISE_SPIKE", raising=False)
    return install


@pytest.mark.parametrize("prefix", [".", "lib/python3.12/site-packages/riscv/data"])
@pytest.mark.parametrize(("tag", "abi"), [("", 0), ("B5cxx11", 1)])
def test_the_string_abi_is_read_from_the_real_executable(mock_spike, prefix, tag, abi):
    program = mock_spike(prefix, tag)
    found = find_spike()
    assert found.program == program
    assert f"-D_GLIBCXX_USE_CXX11_ABI={abi}" in found.compile_flags
    assert str(program.parent.parent / "include") in found.compile_flags


def test_the_environment_can_name_another_spike(mock_spike, monkeypatch):
    program = mock_spike("elsewhere")
    with pytest.raises(AutoiseError, match="is a script; set AUTOISE_SPIKE"):
        find_spike()
    monkeypatch.setenv("AUTOISE_SPIKE", str(program))
    assert find_spike().program == program
    program.write_text("something else")
    with pytest.raises(AutoiseError, match="cannot tell which"):
        find_spike()
    program.unlink()
    with pytest.raises(AutoiseError, match=r"AUTOISE_SPIKE is .* not an executable"):
        find_spike()


@pytest.mark.parametrize(
    ("missing", "advice"),
    [
        ("bin/spike", "not installed.*pip install spike"),
        ("include/riscv/extension.h", "extension.h is not in.*make install"),
        ("bin/dtc", "apt install device-tree-compiler"),
        ("bin/g++", r"apt install g\+\+"),
    ],
)
def test_a_missing_part_of_spike_is_named_with_its_remedy(mock_spike, tmp_path, missing, advice):
    mock_spike()
    (tmp_path / missing).unlink()
    with pytest.raises(AutoiseError, match=advice):
        find_spike()
