"""Loads and stores that a loop need not repeat."""

from held_loops import counted, only_loop, ways_of
from printed_ir import assert_is

from autoise.passes.whole_loops.issuing import Way
from autoise.passes.whole_loops.reuse import with_reuse

REUSING = Way(reuses=True)


def accesses_left(module, way=REUSING):
    accesses = ways_of(module)[way].body.instruction.accesses
    return "".join("S" if access.stores else "L" for access in accesses)


def test_a_value_that_the_iteration_before_has_stored_is_carried():
    module = counted(
        """%p:ptr = address %a, %i strides=[4]
        %q:ptr = address %p offset=4
        %before:i32 = load %p alignment=4
        %value:i32 = add %before, %i
        store %value, %q alignment=4""",
        "%a:ptr",
    )
    assert_is(
        with_reuse(only_loop(module), {}).loop.function,
        """function @f(%a:ptr, %n:i32) -> i32
        start:
          branch jump -> loading.loop
        loading.loop:
          %word:i32 = cast ptrtoint %a
          %pointer:ptr = cast inttoptr %word
          %first:i32 = load %pointer alignment=4
          branch jump -> reusing.loop
        reusing.loop:
          %before:i32 = phi %first, %value -> loading.loop, reusing.loop
          %i:i32 = phi 0, %next -> loading.loop, reusing.loop
          %p:ptr = address %a, %i strides=[4]
          %q:ptr = address %p offset=4
          %value:i32 = add %before, %i
          store %value, %q alignment=4
          %next:i32 = add %i, 1
          %done:i1 = eq %next, %n
          branch if %done -> end, reusing.loop
        end:
          %result:i32 = phi 0 -> reusing.loop
          return %result""",
    )
    assert accesses_left(module) == "S"


def test_a_window_slides_even_if_its_middle_is_not_read():
    module = counted("""%p:ptr = address %b, %i strides=[1]
        %q:ptr = address %p offset=2
        %left:i8 = load %p
        %right:i8 = load %q
        %slope:i8 = sub %right, %left
        %r:ptr = address %a, %i strides=[1]
        store %slope, %r""")
    assert accesses_left(module) == "LS"


def test_a_sum_in_memory_is_loaded_before_the_loop_and_stored_after_it():
    module = counted("""%p:ptr = address %b, %i strides=[4]
        %x:i32 = load %p alignment=4
        %sum:i32 = load %a alignment=4
        %more:i32 = add %sum, %x
        store %more, %a alignment=4""")
    assert accesses_left(module) == "L"


def test_a_bound_that_a_store_might_change_is_loaded_once():
    body = """%p:ptr = address %a, %i strides=[1]
        store 1:i8, %p
        %byte:i8 = load %b
        %bound:i32 = cast zext %byte"""
    assert accesses_left(counted(body, test="uge %next, %bound")) == "S"


def test_nothing_is_carried_past_a_store_that_may_go_anywhere():
    module = counted("""%x:i32 = load %b alignment=4
        %p:ptr = address %a, %i strides=[4]
        %target:ptr = load %p alignment=4
        store %x, %target alignment=4""")
    assert with_reuse(only_loop(module), {}) is None


def test_narrow_values_share_registers_if_there_are_too_few():
    taps = range(12)
    body = "".join(
        f"""%p{tap}:ptr = address %p offset={tap}
        %k{tap}:ptr = address %b offset={tap}
        %x{tap}:i8 = load %p{tap}
        %c{tap}:i8 = load %k{tap}
        %t{tap}:i8 = xor %x{tap}, %c{tap}
        %s{tap}:i8 = add %t{tap}, {f"%s{tap - 1}" if tap else "1:i8"}
        """
        for tap in taps
    )
    module = counted(f"%p:ptr = address %a, %i strides=[1]\n{body}store %s11, %p")
    assert REUSING not in ways_of(module)
    assert accesses_left(module, REUSING._replace(packs=True)) == "LS"
