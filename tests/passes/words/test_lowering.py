"""The shape of lowered code. `../test_lowering.py` checks the meaning of each operation."""

from printed_ir import LINE_1, assert_is, function_of, named

from autoise import ir
from autoise.passes.words import lower


def lowered(text):
    return lower(function_of(text), {}).function


def test_words_are_split_from_what_is_kept_and_joined_for_it():
    assert_is(
        lowered("""function @f(%p:ptr, %a:i32:defined) -> void
        start: weight=3
          %x:i32 = load %p
          %y:i32 = xor %x, %a
          store %y, %p
          return"""),
        """function @f(%p:ptr, %a:i32:defined) -> void
        start: weight=3
          %a0:i32 = split unsigned %a
          %x:i32 = load %p
          %x0:i32 = split unsigned %x
          %y0:i32 = word xor %x0, %a0
          %y:i32 = join %y0
          store %y, %p
          return""",
    )


def test_a_64_bit_sum_is_two_words_and_a_carry():
    assert_is(
        lowered("""function @f(%a:i64:defined) -> i64
        start:
          %sum:i64 = add %a, 5:i64
          return %sum"""),
        """function @f(%a:i64:defined) -> i64
        start:
          %low:i32 = split unsigned %a
          %high:i32 = split high %a
          %sum0:i32 = word add %low, 5
          %carry:i32 = word ult %sum0, %low
          %sum1:i32 = word add %high, %carry
          %sum:i64 = join %sum0, %sum1
          return %sum""",
    )


def test_a_narrow_value_is_masked_only_where_its_high_bits_matter():
    assert_is(
        lowered("""function @f(%a:i8:unsigned:defined) -> i8
        start:
          %x:i8 = add %a, 1:i8
          %y:i8 = lshr %x, 2:i8
          %z:i8 = add %y, %a
          return %z"""),
        """function @f(%a:i8:unsigned:defined) -> i8
        start:
          %a0:i32 = split unsigned %a
          %x:i32 = word add %a0, 1
          %masked:i32 = word and %x, 255
          %y:i32 = word lshr %masked, 2
          %z0:i32 = word add %y, %a0
          %z:i8 = join %z0
          return %z""",
    )


def test_a_loops_counter_is_kept_and_its_data_is_lowered():
    assert_is(
        lowered("""function @f() -> i32
        start:
          branch jump -> loop
        loop:
          %i:i32 = phi 0, %next -> start, loop
          %h:i32 = phi 1, %square -> start, loop
          %square:i32 = mul %h, %h
          %next:i32 = add %i, 1
          %more:i1 = ult %next, 9
          branch if %more -> loop, end
        end:
          return %square"""),
        """function @f() -> i32
        start:
          branch jump -> loop
        loop:
          %i:i32 = phi 0, %next -> start, loop
          %h:i32 = word_phi 1, %word -> start, loop
          %word:i32 = word mul %h, %h
          %whole:i32 = join %word
          %next:i32 = add %i, 1
          %more:i1 = ult %next, 9
          branch if %more -> loop, end
        end:
          return %whole""",
    )


def test_each_word_knows_its_source():
    function = function_of(f"""function @f(%a:i32) -> i32
        start:
          %x:i32 = lshr %a, 24 {LINE_1}
          return %x""")
    made = lower(function, {})
    (word,) = made.words[named(function, "lshr")]
    assert word is named(made.function, "lshr")
    assert (word.ones, str(word.source_line)) == (0xFF, "f.c:1")


def test_a_function_whose_terminator_gives_a_value_stays_as_it_is():
    function = function_of("""function @f() -> i32
        start:
          %x:i32 = opaque callbr -> end, end
        end:
          return %x""")
    assert lower(function, {}) is None


def test_the_result_of_a_call_that_may_throw_is_split_where_the_call_goes_on():
    function = function_of("""function @f() -> i32
        start:
          %x:i32 = invoke @g -> fine, thrown
        fine:
          %y:i32 = lshr %x, 3
          return %y
        thrown:
          return 0""")
    start, fine, _ = lower(function, {}).function.blocks
    assert [type(node) for node in start.nodes] == [ir.Invoke]
    assert [type(node) for node in fine.nodes] == [ir.Split, ir.WordOp, ir.Join, ir.Return]
