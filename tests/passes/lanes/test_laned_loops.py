"""Each loop is run beside its laned form, at every alignment and at short lengths."""

from itertools import product

import pytest
from interpreter import Run
from printed_ir import DECISION, function_of, module_of, verified

from autoise import ir
from autoise.ir.loops import LoopNest
from autoise.passes import lanes, secrets

A, B = 0x1000, 0x2000
LENGTHS = [*range(12), 19, 40]


def counted(body, result="%n", phis=""):
    return function_of(f"""function @f(%a:ptr, %b:ptr, %n:i32) -> i32
start:
  %any:i1 = sgt %n, 0
  branch if %any -> before, none
before:
  branch jump -> loop
loop:
  %i:i32 = phi 0, %j -> before, loop
  {phis}
  {body}
  %j:i32 = add %i, 1
  %more:i1 = slt %j, %n
  branch if %more -> loop, done {DECISION}
done:
  return {result}
none:
  return 0""")


def load(name, pointer, width=8, stride=None, offset=0):
    return f"""%{name}_index:i32 = mul %i, {(stride or width // 8) % 2**32}
  %{name}_base:ptr = address %{pointer}, %{name}_index strides=[1]
  %{name}_at:ptr = address %{name}_base offset={offset}
  %{name}:i{width} = load %{name}_at alignment={width // 8}
  %{name}_wide:i32 = cast sext %{name}
  """


def dot(width, **second):
    body = load("x", "a", width) + load("y", "b", width, **second)
    body += "%product:i32 = mul %x_wide, %y_wide\n  %total:i32 = add %sum, %product"
    return counted(body, "%total", "%sum:i32 = phi 7, %total -> before, loop")


def mapped(value="add %x, 1:i8", flags="", **source):
    return counted(f"""{load("x", "a", **source)}%y:i8 = {value}
  %to:ptr = address %b, %i strides=[1]
  store %y, %to{flags}""")


SEARCH = function_of("""function @f(%a:ptr, %b:ptr, %n:i32) -> ptr
start:
  branch jump -> loop
loop:
  %p:ptr = phi %a, %next -> start, loop
  %x:i8 = load %p
  %next:ptr = address %p offset=1
  branch switch %x, 0:i8, 10:i8 -> loop, done, done
done:
  return %p""")

COMPARE = function_of("""function @f(%a:ptr, %b:ptr, %n:i32) -> i32
start:
  %first:i8 = load %a
  %empty:i1 = eq %first, 0:i8
  branch if %empty -> done, before
before:
  branch jump -> loop
loop:
  %i:i32 = phi 0, %j -> before, on
  %x:i8 = phi %first, %next -> before, on
  %y_at:ptr = address %b, %i strides=[1]
  %y:i8 = load %y_at
  %same:i1 = eq %x, %y
  branch if %same -> on, done
on:
  %j:i32 = add %i, 1
  %x_at:ptr = address %a, %j strides=[1]
  %next:i8 = load %x_at
  %ends:i1 = eq %next, 0:i8
  branch if %ends -> done, loop
done:
  %length:i32 = phi 0, %i, %j -> start, loop, on
  return %length""")

WORDS = function_of("""function @f(%a:ptr, %b:ptr, %n:i32) -> i32
start:
  branch jump -> loop
loop:
  %p:ptr = phi %a, %next -> start, latch
  %count:i32 = phi 0, %counted -> start, latch
  %x:i8 = load %p
  branch switch %x, 0:i8, 113:i8, 186:i8 -> other, done, latch, latch
other:
  %wide:i32 = cast zext %x
  %more:i32 = add %count, %wide
  branch jump -> latch
latch:
  %counted:i32 = phi %count, %count, %more -> loop, loop, other
  %next:ptr = address %p offset=1
  branch jump -> loop
done:
  return %count""")


def laned(function, max_unrolling=1):
    (result,) = lanes.with_lanes(module_of(function), None, max_unrolling).functions.values()
    verified(result)
    return result


def compared(function, other, *arguments, memory=()):
    """The other's run, which must give and write the same, and touch no further word."""
    __tracebackhide__ = True
    old, new = (Run(f, *arguments, memory=memory) for f in (function, other))
    assert (new.result, new.memory) == (old.result, old.memory), arguments
    assert new.words <= old.words, arguments
    return new


def word_share(accesses):
    return sum(size for _, size in accesses if size == 4) / sum(size for _, size in accesses)


@pytest.mark.parametrize("max_unrolling", [1, 4])
@pytest.mark.parametrize(
    ("function", "size"),
    [
        (dot(8), 1),
        (dot(16), 2),
        (dot(16, stride=-2), 2),
        (dot(8, stride=-1), 1),
        (dot(8, stride=3), 1),
        (mapped(), 1),
        (mapped(stride=2), 1),
    ],
)
def test_any_alignment_and_length_gives_the_same(function, size, max_unrolling):
    other = laned(function, max_unrolling)
    for a, b in product(range(0, 4, size), repeat=2):
        for n in LENGTHS:
            run = compared(function, other, A + a, B + b, n)
        assert word_share(run.reads + run.writes) > 0.75


def test_half_words_at_odd_addresses_are_left_to_the_original():
    function = dot(16)
    other = laned(function)
    for a, b in [(1, 0), (0, 1), (3, 2), (2, 3)]:
        assert word_share(compared(function, other, A + a, B + b, 20).reads) == 0


@pytest.mark.parametrize("stride", [1, -1, 2])
def test_any_overlap_gives_the_same(stride):
    function = mapped(stride=stride)
    other = laned(function)
    for a, distance in product(range(4), range(-24, 25)):
        compared(function, other, A + a, A + a + distance, 13)


def test_a_loop_that_works_in_place_has_lanes():
    assert compared(mapped(), laned(mapped()), A, A, 8).writes == [(A, 4), (A + 4, 4)]


def test_a_stencil_reads_each_word_once():
    body = load("x", "a") + load("y", "a", offset=2) + "%z:i32 = xor %x_wide, %y_wide\n"
    function = counted(body + "%t:i32 = add %s, %z", "%t", "%s:i32 = phi 0, %t -> before, loop")
    other = laned(function)
    for a, n in product(range(4), LENGTHS):
        compared(function, other, A + a, B, n)
    assert compared(function, other, A, B, 12).reads == [(A + at, 4) for at in range(0, 16, 4)]


@pytest.mark.parametrize("sample", [-32768, 32767, -1])
def test_a_long_sum_of_products_keeps_its_carries(sample):
    body = load("x", "a", 16) + "%p:i32 = mul %x_wide, %x_wide\n%long:i64 = cast sext %p\n"
    body += "%total:i64 = add %sum, %long"
    function = counted(body, "%total", "%sum:i64 = phi 0:i64, %total -> before, loop")
    function.result, function.blocks[-1].terminator.args = ir.I64, [ir.Integer(ir.I64, 0)]
    other = laned(function)
    memory = dict(enumerate(sample.to_bytes(2, "little", signed=True) * 8, A))
    assert compared(function, other, A, B, 8, memory=memory).result == 8 * sample**2


@pytest.mark.parametrize("max_unrolling", [1, 4])
@pytest.mark.parametrize("function", [SEARCH, WORDS], ids=["search", "branches"])
def test_a_scanner_reads_no_word_past_its_end(function, max_unrolling):
    other = laned(function, max_unrolling)
    for a, n in product(range(4), LENGTHS):
        run = compared(function, other, A + a, B, 0, memory={A + a + n: 0})
    assert len(run.reads) < n / 2


def test_a_comparison_reads_the_second_string_no_further_than_the_first_ends():
    other = laned(COMPARE)
    for a, b, n, last in product(range(4), range(4), LENGTHS, [(0, 5), (5, 0), (5, 6)]):
        texts = (
            enumerate([*range(1, n + 1), end], at)
            for at, end in zip((A + a, B + b), last, strict=True)
        )
        run = compared(COMPARE, other, A + a, B + b, 0, memory=[pair for t in texts for pair in t])
        assert n < 40 or word_share(run.reads) > 0.75


def test_a_reloaded_value_is_hoisted_unless_a_store_reaches_it():
    function = counted(f"""%gain:i8 = load %a
  {load("x", "b")}%y:i8 = add %x, %gain
  store %y, %x_at""")
    other = laned(function)
    for distance in range(-2, 14):
        compared(function, other, A + distance, A, 12)
    assert len(compared(function, other, B, A, 12).reads) == 4


def test_a_branch_that_shares_the_last_test_is_still_taken():
    function = function_of(f"""function @f(%a:ptr, %b:ptr, %n:i32) -> i32
start: weight=1
  branch jump -> loop
loop: weight=40
  %i:i32 = phi 0, %j -> start, latch
  %sum:i32 = phi 0, %total -> start, latch
  {load("x", "a")}%total:i32 = add %sum, %x_wide
  %j:i32 = add %i, 1
  %more:i1 = slt %j, %n
  branch if %more -> latch, last
last: weight=1
  store %x, %b
  branch jump -> latch
latch: weight=40
  branch if %more -> loop, done
done: weight=1
  return %total""")
    other = laned(function)
    for n in LENGTHS:
        run = compared(function, other, A, B, n)
    assert word_share(run.reads) > 0.75


def branching(when_set, when_clear, rare=100):
    """The first arm runs for `rare` of 400 iterations, by the weights."""
    return function_of(f"""function @f(%a:ptr, %b:ptr, %n:i32) -> i32
start: weight=1
  branch jump -> loop
loop: weight=400
  %i:i32 = phi 0, %j -> start, latch
  %count:i32 = phi 0, %counted -> start, latch
  {load("x", "a")}%to:ptr = address %b, %i strides=[1]
  %low:i1 = slt %x, 0:i8
  branch if %low -> test, high
high: weight=200
  {when_clear}
  branch jump -> latch
test: weight=200
  %lowest:i1 = slt %x, 144:i8
  branch if %lowest -> set, clear
set: weight={rare}
  {when_set}
  %more:i32 = add %count, 1
  branch jump -> latch
clear: weight={200 - rare}
  {when_clear}
  branch jump -> latch
latch: weight=400
  %counted:i32 = phi %count, %more, %i -> high, set, clear
  %j:i32 = add %i, 1
  %again:i1 = slt %j, %n
  branch if %again -> loop, done
done: weight=1
  return %counted""")


def test_a_store_that_every_arm_makes_has_lanes():
    function = branching("store 255:i8, %to", "store %x, %to")
    other = laned(function)
    for a, b, n in product(range(4), range(4), LENGTHS):
        run = compared(function, other, A + a, B + b, n)
    assert word_share(run.writes) > 0.75


def test_a_store_that_one_arm_lacks_is_never_widened():
    function = branching("", "store %x, %to")
    assert word_share(compared(function, laned(function), A, B, 40).writes) == 0


def test_a_rare_store_is_a_detour_from_the_other_arms():
    function = branching("store 255:i8, %to", "", rare=10)
    other = laned(function)
    for a, n in product(range(4), LENGTHS):
        compared(function, other, A + a, B, n)
    usual = dict(enumerate([5, 200, 200, 7, 250] * 8, A))
    assert word_share(compared(function, other, A, B, 40, memory=usual).reads) == 1


def test_a_label_may_need_quotes():
    function = dot(8)
    function.labelled["loop"].label = quoted = '"a b"'
    for node in function.nodes:
        node.labels = tuple(quoted if label == "loop" else label for label in node.labels)
    assert len(laned(function.with_blocks(function.blocks)).blocks) > len(function.blocks)


def test_the_main_loop_is_one_rolled_block():
    other = laned(dot(8))
    mains = [loop for loop in LoopNest(other).loops if loop.header.label != "loop"]
    assert len(mains) == 2
    for loop in mains:
        assert (loop.blocks, loop.header.terminator.unrolling) == ({loop.header}, "never")
        assert [n.type for n in loop.header.nodes if isinstance(n, ir.Load)] == [ir.I32] * 2


def test_alignments_that_a_trial_never_met_are_left_to_the_original():
    module = module_of(dot(8))
    trial = lanes.with_lanes(module)
    visits = Run(trial.functions["f"], A, B, 40).visits
    unused = {block.label for block in trial.functions["f"].blocks if not visits[block.label]}
    other = lanes.with_lanes(module, unused={"f": unused}).functions["f"]
    for a, b in product(range(4), repeat=2):
        assert word_share(compared(dot(8), other, A + a, B + b, 40).reads) == (a == b == 0)


def test_a_mask_does_not_become_a_written_choice():
    function = mapped("umin %x, 9:i8")
    other = laned(function)
    other.has_locations = True
    minima = [node for node in other.nodes if node.op == "umin"]
    assert len(minima) > 4
    assert all(map(secrets.Decisions(other).could_leak, minima))


@pytest.mark.parametrize(
    "function",
    [
        mapped(flags=" is_volatile=true"),
        counted(load("x", "a").replace("alignment=1", "is_volatile=true")),
        counted(load("x", "a", stride=5)),
        counted(load("x", "a") + "call %b"),
        counted(load("x", "a") + "%y_at:ptr = address %x_at offset=1\nstore %x, %y_at"),
    ],
    ids=["volatile store", "volatile load", "skips words", "call", "recurrence"],
)
def test_what_cannot_be_merged_is_left_alone(function):
    assert laned(function) is function


def test_a_loop_that_the_user_keeps_rolled_is_left_alone():
    function = dot(8)
    function.labelled["loop"].terminator.is_kept_rolled = True
    assert laned(function) is function


def test_stores_with_gaps_stay_as_they_are():
    function = counted(load("x", "a") + "%to:ptr = address %b, %i strides=[2]\nstore %x, %to")
    run = compared(function, laned(function), A, B, 16)
    assert (word_share(run.reads), word_share(run.writes)) == (1, 0)


@pytest.mark.parametrize("function", [SEARCH, COMPARE, WORDS])
def test_unrolling_makes_the_same_accesses_with_fewer_rounds(function):
    module = module_of(function)
    other = lanes.with_unrolling(module, lanes.sites_of(module)).functions["f"]
    verified(other)
    for n in LENGTHS:
        memory = {at + i: 1 + i % 9 if i < n else 0 for at in (A, B) for i in range(n + 1)}
        old, new = (Run(f, A, B, 0, memory=memory) for f in (function, other))
        assert (new.result, new.reads) == (old.result, old.reads)
    assert max(new.visits.values()) <= 1 + n // 8
