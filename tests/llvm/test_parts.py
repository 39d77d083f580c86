from autoise import ir
from autoise.llvm import parts
from autoise.llvm.reader import read

# The linker merges the two unions, and leaves the struct that it makes of them without a name.
HALF = """
%struct.pair = type {{ %union.anon, %union.anon.0 }}
%union.anon = type {{ i16 }}
%union.anon.0 = type {{ i16 }}
define ptr @{}(ptr %p, i32 %i) {{
  %at = getelementptr %struct.pair, ptr %p, i32 %i, i32 1
  ret ptr %at
}}
"""


def test_a_struct_that_both_parts_have_is_still_read_once_they_are_joined():
    module = parts.joined(read(HALF.format("rest")), read(HALF.format("part")))
    for name in ("rest", "part"):
        address = module.functions[name].nodes[0]
        assert isinstance(address, ir.Address)
        assert (address.strides, address.offset) == ((4,), 2)
