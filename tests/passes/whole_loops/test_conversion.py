"""Loops as instructions. `ways_of` runs each one against the loop that it replaces."""

import pytest
from held_loops import boldest, compared_cases, counted, only_loop, rewritings, rolled, ways_of
from loop_generator import generate
from mutations import seeds_by_core
from printed_ir import assert_is

from autoise.errors import VerificationError
from autoise.inputs.cores import load_core
from autoise.ir.text import read_module
from autoise.llvm import recipes
from autoise.model.datapath import Step
from autoise.passes.whole_loops import issuing
from autoise.passes.whole_loops.inner_loops import inner_loops
from autoise.passes.whole_loops.issuing import LoopSite, Way

SUM = {"phis": "%sum:i32 = phi 0, %more -> start, loop", "result": "%more"}
PLAIN = Way()


def dot(a="%a", b="%b", type_="i16", size=2, index="%i", flags="", factors="%x, %y"):
    body = f"""%back:i32 = sub 40, %i
        %p:ptr = address {a}, %i strides=[{size}]
        %q:ptr = address {b}, {index} strides=[{size}]
        %u:{type_} = load %p alignment={size} {flags}
        %v:{type_} = load %q alignment={size}
        %x:i32 = cast sext %u
        %y:i32 = cast sext %v
        %product:i32 = mul {factors}
        %more:i32 = add %sum, %product"""
    return counted(body, **SUM)


def copy(source="%b", target="%a", offset=0, stride=1, before=""):
    return counted(
        f"""%p:ptr = address {source}, %i strides=[{stride}]
        %element:ptr = address {target}, %i strides=[1]
        %q:ptr = address %element offset={offset}
        %byte:i8 = load %p
        %changed:i8 = xor %byte, 90:i8
        store %changed, %q""",
        before=before,
    )


def test_a_loop_becomes_its_moves_and_one_instruction_that_is_issued_again():
    module = counted(
        """%p:ptr = address %a, %i strides=[4]
        %word:i32 = load %p alignment=4
        %more:i32 = xor %sum, %word""",
        "%a:ptr",
        **SUM,
    )
    site = LoopSite("f", "loop", PLAIN, boldest(ways_of(module)[PLAIN]))
    assert_is(
        issuing.with_loops_issued(module, [site]).functions["f"],
        """function @f(%a:ptr, %n:i32) -> i32
        start:
          branch jump -> setting.loop
        setting.loop:
          %1:i32 = cast ptrtoint %a
          %2:i32 = mul %n, 4
          %3:i32 = add %1, %2
          %last:i32 = add %3, 0xfffffffc
          %operand:i32 = or %last, 0
          %first:i32 = cast ptrtoint %a
          custom AUTOISE_restore_state8 %first is_pinned=true
          custom AUTOISE_restore_state9 0 is_pinned=true
          branch jump -> issuing.loop
        issuing.loop:
          %more:i32 = custom loop %operand is_pinned=true loads=true
          %again:i1 = ne %more, 0
          branch if %again -> issuing.loop, leaving.loop loop="issuing.loop" unrolling="never"
        leaving.loop:
          %word:i32 = custom AUTOISE_save_state9 is_pinned=true
          branch jump -> end
        end:
          %sum:i32 = phi %word -> leaving.loop
          return %sum""",
    )


@pytest.mark.parametrize(
    "body",
    [
        "%x:i32 = load %a alignment=4 is_volatile=true",
        "store %i, %a alignment=4 is_volatile=true",
        "%x:i32 = load %a alignment=2",
        "call @g, %i",
        "%x:i32 = udiv %i, %n",
        "%x:float = cast sitofp %i",
        '%x:i32 = assembly %i code="" is_volatile=true',
    ],
)
def test_a_loop_is_left_alone_if_it_has(body):
    assert [*inner_loops(counted("%x:i32 = load %a alignment=4").functions["f"])]
    assert not [*inner_loops(counted(body).functions["f"])]


def test_a_value_that_is_only_hidden_from_the_optimiser_is_held():
    body = """%x:i32 = assembly %i is_tied=true
        %more:i32 = xor %sum, %x"""
    assert PLAIN in ways_of(counted(body, **SUM))


def test_equal_loops_give_one_instruction():
    modules = (dot(), dot("@first", "%a"), dot(factors="%y, %x"))
    assert len({ways_of(module)[PLAIN].body.instruction for module in modules}) == 1


@pytest.mark.parametrize("index", ["%i", "%back"])
@pytest.mark.parametrize(("type_", "size"), [("i8", 1), ("i16", 2)])
def test_narrow_loads_become_words_in_either_direction(type_, size, index):
    made = ways_of(dot(type_=type_, size=size, index=index))[Way(lanes=4 // size)]
    assert made.body.instruction.accesses == ((False, 4), (False, 4))
    assert not made.tests


def test_a_count_does_not_wait_for_the_data_that_a_branch_tests():
    module = read_module("""function @f(%a:ptr, %b:ptr, %n:i32) -> void
        start:
          branch jump -> loop
        loop:
          %i:i32 = phi 0, %next -> start, latch
          %p:ptr = address %a, %i strides=[4]
          %x:i32 = load %p alignment=4
          %is_small:i1 = ult %x, 9
          branch if %is_small -> scatter, latch
        scatter:
          %q:ptr = address %b, %x strides=[4]
          store %i, %q alignment=4
          branch jump -> latch
        latch:
          %next:i32 = add %i, 1
          %done:i1 = eq %next, %n
          branch if %done -> end, loop
        end:
          return""")
    path = ways_of(module)[PLAIN].body.instruction.datapath
    read = {arg for step in path.cone({}, path.outputs[:1]).steps for arg in step.args}
    assert f"x{path.inputs - 1}" not in read


def test_each_exit_brings_its_own_values():
    module = read_module("""function @f(%a:ptr, %key:i8, %n:i32) -> i64
        start:
          branch jump -> loop
        loop:
          %i:i32 = phi 0, %next -> start, latch
          %sum:i64 = phi 4294967295:i64, %more -> start, latch
          %p:ptr = address %a, %i strides=[1]
          %x:i8 = load %p
          branch switch %x, 0:i8, 3:i8 -> compare, stopped, stopped
        compare:
          %is_key:i1 = eq %x, %key
          branch if %is_key -> found, latch
        latch:
          %wide:i64 = cast sext %x
          %more:i64 = add %sum, %wide
          %next:i32 = add %i, 1
          %done:i1 = eq %next, %n
          branch if %done -> stopped, loop
        found:
          %at:ptr = phi %p -> compare
          return 0:i64
        stopped:
          %total:i64 = phi %sum, %sum, %more -> loop, loop, latch
          return %total""")
    assert ways_of(module)[PLAIN].way_out


def overtaking(module):
    """The tests under which its load may overtake its store, or None."""
    return issuing.separable_pairs(ways_of(module)[PLAIN], reach=3).get((1, 0))


def test_accesses_are_apart_by_their_variables_their_offsets_or_a_test():
    assert overtaking(copy("@first", "@second")) == []
    assert overtaking(copy("%a", "%a")) == []
    assert overtaking(copy("%a", "%a", offset=4)) == []
    assert overtaking(copy("%a", "%a", offset=3)) is None
    assert overtaking(copy())
    assert overtaking(copy(stride=3))


def test_the_check_knows_which_variable_a_row_is_in():
    rows = """%from:ptr = address @first, %n strides=[2]
        %to:ptr = address @second, %n strides=[1]"""
    assert overtaking(copy("%from", "%to", before=rows)) == []


def test_the_output_of_a_filter_can_be_kept_apart():
    module = counted(
        """%p:ptr = address %b, %i strides=[1]
        %byte:i8 = load %p
        %q:ptr = address %a, %sum strides=[1]
        store %byte, %q
        %is_kept:i1 = ugt %byte, 2:i8
        %step:i32 = cast zext %is_kept
        %more:i32 = add %sum, %step""",
        **SUM,
    )
    assert overtaking(module)


def test_the_check_sees_a_missing_overlap_test(monkeypatch):
    monkeypatch.setattr(issuing, "tests_for", lambda *_: [])
    with pytest.raises(VerificationError, match="may reorder overlap"):
        ways_of(copy())


@pytest.mark.parametrize(
    ("way", "old", "new", "difference"),
    [
        (PLAIN, "mul", "add", "ends with other values"),
        (Way(lanes=2), "select", "const", "touches other words"),
    ],
)
def test_the_check_sees_a_wrong_datapath(way, old, new, difference, monkeypatch):
    module = dot()
    made = ways_of(module)[way]
    path = made.body.instruction.datapath
    at = max(index for index, step in enumerate(path.steps) if step.op == old)
    wrong = Step(new, path.steps[at].args if new == "add" else (1,))
    path = path.model_copy(update={"steps": (*path.steps[:at], wrong, *path.steps[at + 1 :])})
    site = LoopSite("f", "loop", way, boldest(made).model_copy(update={"datapath": path}))
    monkeypatch.setattr(issuing, "tests_for", lambda *_: [])
    with pytest.raises(VerificationError, match=difference):
        compared_cases(only_loop(module), site, issuing.with_loops_issued(module, [site]))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "seed"), seeds_by_core({"rv32im": 12, "rv64gc": 3}))
def test_every_way_to_hold_a_generated_loop_does_what_it_does(name, seed, write):
    source, core = write("loop.c", generate(seed, name == "rv64gc")), load_core(name)
    module = rolled(source, recipes.FOR_WHOLE_LOOPS[seed % 2], core)
    assert all(compared_cases(*rewriting, core) for rewriting in rewritings(module))
