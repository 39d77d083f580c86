"""An execution becomes machine words, or accesses to the bus."""

import pytest
from printed_ir import assert_is, verified
from sample_datapaths import WIDE_MULTIPLY, datapath, priced

from autoise import ir
from autoise.ir.text import read_module
from autoise.llvm.writer import write
from autoise.model.instruction import Accelerator
from autoise.passes.legalize import legalize

SUM = datapath(2, ("add", "x0", "x1"))
HEAD = """function @f(%p:ptr, %q:ptr) -> i32
    start:
      %a:i32 = load %p
      %b:i32 = load %q
"""
ONE_RESULT = f"{HEAD} %r:i32 = custom ise %a, %b\n return %r"
SECOND_RESULT = f"""{HEAD} %both:2xi32 = custom ise %a, %b
    %r:i32 = output %both index=1
    return %r"""


def legal(text, instruction, core, **options):
    module = legalize(read_module(text), [instruction], core, **options)
    verified(module)
    return module.functions["f"]


def test_an_instruction_is_one_custom_word(core):
    word = '%r:i32 = assembly %a, %b code=".insn r 11, 0, 0, {0}, {1}, {2}" always_returns=true'
    assert_is(legal(ONE_RESULT, priced(SUM), core), f"{HEAD} {word}\n return %r")


def test_a_second_result_takes_a_second_word(core):
    *_, words, result, _ = legal(SECOND_RESULT, priced(WIDE_MULTIPLY), core).nodes
    assert [line.split(", ")[3] for line in words.code.split("\n")] == ["{0}", "{1}"]
    assert (type(result), result.args, result.index) == (ir.Extract, [words], 1)


@pytest.mark.parametrize(("field", "pinned"), [(" is_pinned=true", False), ("", True)])
def test_a_pinned_execution_is_volatile(field, pinned, core):
    text = ONE_RESULT.replace("%a, %b", f"%a, %b{field}")
    assert legal(text, priced(SUM), core, pinned=pinned).nodes[2].is_volatile


def test_an_accelerator_is_written_and_read_over_the_bus(core):
    accelerator = Accelerator(**dict(priced(WIDE_MULTIPLY)), words=("a", "b", "low", "high"))
    assert_is(
        legal(SECOND_RESULT, accelerator, core),
        f"""{HEAD} %first:ptr = cast inttoptr 0x80000000
        store %a, %first alignment=4 is_volatile=true
        %second:ptr = cast inttoptr 0x80000004
        store %b, %second alignment=4 is_volatile=true
        %high:ptr = cast inttoptr 0x80000804
        %r:i32 = load %high alignment=4 is_volatile=true
        return %r""",
    )


@pytest.mark.parametrize(
    ("fields", "touch", "attribute"),
    [("loads=true", ir.Touch.READS, " memory(read)"), ("stores=true", ir.Touch.WRITES, "")],
)
def test_an_execution_with_accesses_touches_memory(fields, touch, attribute, core):
    module = read_module(ONE_RESULT.replace("%a, %b", f"%a, %b {fields}"))
    assert module.functions["f"].nodes[2].effects.memory is touch
    line = next(x for x in write(legalize(module, [priced(SUM)], core)).split("\n") if "asm" in x)
    assert "~{memory}" in line
    assert line.endswith(f"willreturn{attribute}")
