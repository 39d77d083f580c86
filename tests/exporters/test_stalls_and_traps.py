"""The exported unit on both RTL cores, among stalls, flushes, exceptions and interrupts."""

import re
from importlib import resources
from typing import NamedTuple

import pytest
from elftools.elf.elffile import ELFFile
from environment import ROOT, tool
from export_tools import check, installed, riscv_gcc, save
from mutations import seeds
from stall_generator import NAMES, SET, WORDS, Generator, handler_result, program

from autoise.exporters.formats import header, verilog
from autoise.simulator import verilator

RTL = ROOT / "tests/support/rtl"
CORES = {"vexriscv": "VexRiscv_FullCfu.v", "picorv32": "picorv32.v"}
FLAGS = (
    *("--binary", "--x-assign", "0", "--x-initial", "0", "--timescale", "1ns/1ps"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("-MAKEFLAGS", "OPT_FAST=-O1 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0"),
)


class Outcome(NamedTuple):
    printed: list[int]
    exceptions: int
    interrupted: set[int]
    """The words that an interrupt came straight before, counted from the label `run`."""
    handler_results: set[int]


class Board:
    def __init__(self, core, folder):
        installed(core)
        self.core, self._folder = core, save(header.files(SET), folder)
        package = resources.files(f"pythondata_cpu_{core}")
        sources = {
            "core.v": (package / "verilog" / CORES[core]).read_text(),
            **{name: (RTL / name).read_text() for name in ("devices.v", f"{core}.v")},
            **verilog.files(SET),
        }
        del sources[verilog.TESTBENCH]
        self._simulator = verilator.build(sources, "soc", FLAGS, folder)

    def run(self, assembly, *switches, repeats=False, forgets=False):
        source, elf, image = (self._folder / name for name in ("program.s", "elf", "image"))
        source.write_text(assembly)
        riscv_gcc(
            *("-march=rv32im_zicsr_zifencei", "-O1", "-I", self._folder, f"-D{self.core.upper()}"),
            *(f"-DREPEATS={repeats:d}", *["-DFORGETS"] * forgets),
            "-Wl,--section-start=.start=0,-Ttext=0x100,--no-relax",
            *(RTL / "handler.c", source, "-o", elf),
        )
        objcopy = tool("riscv64-unknown-elf-objcopy")
        check(objcopy, "-O", "verilog", "--verilog-data-width=4", elf, image)
        with elf.open("rb") as file:
            labels = ELFFile(file).get_section_by_name(".symtab").get_symbol_by_name("run")
        start = labels[0]["st_value"] if labels else 0
        log = check(self._simulator, f"+image={image}", *switches).stdout
        printed, traps = (
            [int(value) for value in re.findall(rf"^{port} (\d+)", log, re.MULTILINE)]
            for port in ("result", "trap")
        )
        interrupts = (pc for pc, own in zip(traps[::3], traps[1::3], strict=False) if not own)
        places = {(pc - start) // 4 for pc in interrupts}
        return Outcome(printed, sum(traps[1::3]), places, set(traps[2::3]))


@pytest.fixture(scope="module", params=CORES)
def board(request, tmp_path_factory):
    return Board(request.param, tmp_path_factory.mktemp(request.param))


@pytest.mark.parametrize("seed", seeds(3))
def test_every_instruction_meets_every_stall_and_trap(board, seed):
    """Each passage runs twice, first from a cold cache."""
    is_interrupted, is_slow = seed % 3 > 0, seed % 3 > 1
    passages = Generator(board.core, seed).mixed_passages()
    assembly, expected = program(passages, repeats=2, timer=50 * is_interrupted)
    outcome = board.run(assembly, *["+waits"] * is_slow, repeats=True)
    assert outcome.printed == expected.printed
    assert outcome.exceptions == expected.exceptions
    assert outcome.handler_results == {handler_result()}
    assert (len(outcome.interrupted) > 100) == is_interrupted


@pytest.mark.parametrize("board", ["vexriscv"], indirect=True)
def test_a_cfu_that_is_ready_only_with_a_command_goes_wrong(board):
    assembly, expected = program(Generator(board.core, 0).mixed_passages(), repeats=2)
    assert board.run(assembly, "+ready_only_when_valid").printed != expected.printed


@pytest.mark.parametrize("name", NAMES[2:])
def test_an_interrupt_may_come_between_any_two_words_if_it_saves_the_context(board, name):
    generator = Generator(board.core, 0)
    passage = generator.interrupted_passage(name)
    # It has no result of its own to print.
    passage += generator.run("exchange") if name == "accumulate" else []
    assembly, expected = program([passage], repeats=100)
    outcome = board.run(assembly)
    assert outcome.interrupted >= set(range(len(WORDS[name]) + 1))
    assert outcome.printed == expected.printed
    assert outcome.handler_results == {handler_result()}
    assert board.run(assembly, forgets=True).printed != expected.printed
