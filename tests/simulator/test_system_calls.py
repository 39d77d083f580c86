"""A system call does what it does under QEMU, or is refused, and then the reports say so."""

import pytest
from builds import harness_of
from environment import FAULTS

import autoise
from autoise import AutoiseError, Options
from autoise.inputs.cores import load_core

pytestmark = pytest.mark.slow

each_isa = pytest.mark.parametrize("core_name", ["rv32im", "rv64gc", "mips32-4km"])


def first_run(source, core_name="rv32im", **options):
    return harness_of(source, load_core(core_name), **options).reference.execution


@each_isa
def test_every_call_that_is_served_does_what_it_does_on_qemu(core_name, on_qemu):
    execution = first_run(FAULTS / "every_system_call.c", core_name)
    expected, outcome = on_qemu(execution.elf), execution.outcome
    assert b"getpgrp" in expected.stdout
    assert outcome.stdout.decode().splitlines() == expected.stdout.decode().splitlines()
    assert (outcome.stderr, outcome.exit_code) == (expected.stderr, expected.returncode)
    assert not outcome.refusals


@each_isa
def test_any_other_call_fails_as_unsupported_and_is_named(core_name, write):
    text = """
        #include <errno.h>
        #include <stdio.h>
        #include <sys/mman.h>
        #include <sys/socket.h>
        #include <unistd.h>
        int main(void) {
            int wrong = socket(AF_UNIX, SOCK_STREAM, 0) != -1 || errno != ENOSYS;
            wrong |= mmap(0, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
            wrong |= syscall(7777) != -1 || errno != ENOSYS;
            for (int i = 0; i < 200; i++) {
                char name[20];
                sprintf(name, "in%d.txt", i / 2);
                wrong |= fopen(name, "r") || errno != ENOENT;
            }
            return wrong;
        }"""
    outcome = first_run(write("a.c", text), core_name).outcome
    assert outcome.exit_code == 0
    mapping = "mmap" if core_name == "rv64gc" else "mmap2"
    calls = [f"the system call {name}" for name in ("socket", mapping, "7777")]
    assert outcome.refusals == [*calls, *(f"the file 'in{n}.txt'" for n in range(17)), "more"]


def test_a_signal_without_a_handler_ends_the_program_at_its_line(write):
    source = write("a.c", "#include <signal.h>\nint main(void) {\n raise(SIGTERM);\n return 0; }")
    with pytest.raises(AutoiseError, match=r"a\.c:3: the program crashed: it raised signal 15"):
        first_run(source)


SIGNING = """
#include <stdio.h>
unsigned nonces[2];
int sign(void) {
    FILE *device = fopen("%s", "rb");
    return device && fread(nonces, 4, 2, device) == 2 && nonces[0] != nonces[1];
}
int main(void) { int is_signed = sign(); printf("%%d %%08x", is_signed, nonces[0]); }
"""


def test_random_bytes_are_the_same_in_every_run_and_build(write):
    source = write("a.c", SIGNING % "/dev/urandom")
    result = autoise.simulate(source, Options(function="sign"))
    (run,) = result.runs
    assert run.stdout.startswith("1 ")
    assert run.stdout == first_run(source).outcome.stdout.decode()
    assert not run.refused_calls
    assert not result.warnings


def test_a_file_that_could_not_be_opened_is_in_the_result(write):
    (run,) = autoise.simulate(write("a.c", SIGNING % "key.bin"), Options(function="sign")).runs
    assert (run.stdout, run.refused_calls) == ("0 00000000", ("the file 'key.bin'",))
