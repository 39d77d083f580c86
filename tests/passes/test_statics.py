"""The function that makes a program's static variables observable."""

from printed_ir import assert_is, verified

from autoise.ir.text import read_module
from autoise.passes.statics import with_observable_statics

OTHERS = """
    variable @shared size=4
    variable @table size=2 is_local=true is_constant=true contents=[1,2]"""


def test_only_the_writable_statics_are_read():
    module = with_observable_statics(read_module(f"variable @own size=8 is_local=true{OTHERS}"))
    assert_is(
        module,
        """function @autoise.reader(%to:ptr, %size:i32) -> void is_optnone=true
        start:
          intrinsic memcpy %to, @own, %size, 0:i1
          return""",
    )
    assert "@llvm.memcpy.p0.p0.i32(" in verified(module)


def test_without_any_nothing_is_added():
    module = read_module(OTHERS)
    assert with_observable_statics(module) is module
