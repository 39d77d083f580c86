"""Local variables are filled with a byte."""

from printed_ir import assert_is, function_of

from autoise.passes.filling import with_locals_filled

HEAD = "function @f(%n:i32) -> void\nstart:\n"


def test_a_local_of_a_fixed_size_is_filled():
    local = f"{HEAD} %local:ptr = alloca size=12\n"
    filled = with_locals_filled(function_of(f"{local} return"), 0xAA)
    assert_is(filled, f"{local} intrinsic memset %local, 170:i8, 12, 0:i1\n return")


def test_an_array_of_a_computed_length_is_left_alone():
    function = function_of(f"{HEAD} %m:i32 = add %n, 1\n %local:ptr = alloca %m size=4\n return")
    assert with_locals_filled(function, 0xAA) is function


def test_an_array_whose_length_is_a_parameter_is_left_alone():
    function = function_of(f"{HEAD} %local:ptr = alloca %n size=4\n return")
    assert with_locals_filled(function, 0xAA) is function
