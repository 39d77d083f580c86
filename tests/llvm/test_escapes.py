import pytest
from builds import from_llvm

from autoise.llvm.escapes import unescaped

MODULE = """
@row = internal global [8 x i32] zeroinitializer, align 4
@anywhere = global ptr {initial}
declare void @unknown(ptr)
define internal void @entry(ptr %p) {{
  store i32 1, ptr %p
  ret void
}}
define internal void @clears(ptr %p) {{
  store i32 0, ptr %p
  ret void
}}
define internal void @forwards(ptr %p) {{
  call void @entry(ptr %p)
  ret void
}}
define internal ptr @returns(ptr %p) {{
  ret ptr %p
}}
define void @user(i32 %i, i1 %c, ptr %other) {{
  %local = alloca ptr
  %at = getelementptr i32, ptr @row, i32 %i
  store ptr %at, ptr %local
  %again = load ptr, ptr %local
  %p = select i1 %c, ptr %again, ptr %other
  {use}
  ret void
}}
"""


def found(use="", initial="null"):
    return unescaped(from_llvm(MODULE.format(use=use, initial=initial)), ["row"], ["entry"])


@pytest.mark.parametrize(
    "use",
    [
        "%v = load i32, ptr %p",
        "store ptr %other, ptr %p",
        "%v = icmp eq ptr %p, %other",
        "call void @clears(ptr %p)",
        "call void @llvm.memset.p0.i32(ptr %p, i8 0, i32 4, i1 false)",
    ],
)
def test_an_access_is_no_escape(use):
    assert found(use) == {"row"}


@pytest.mark.parametrize(
    "use",
    [
        "store ptr %p, ptr @anywhere",
        "store ptr @row, ptr @row",
        "call void @entry(ptr %p)",
        "call void @forwards(ptr getelementptr (i8, ptr @row, i32 4))",
        "call void @unknown(ptr %p)",
        "call void %other(ptr %p)",
        "%v = call ptr @returns(ptr %p)",
        "%v = ptrtoint ptr %p to i32",
        "store i32 ptrtoint (ptr @row to i32), ptr %other",
        "%v = atomicrmw xchg ptr %other, ptr %p monotonic",
        'call void asm sideeffect "", "r"(ptr %p)',
    ],
)
def test_an_address_that_goes_elsewhere_escapes(use):
    assert not found(use)


def test_an_address_in_another_variable_escapes():
    assert not found(initial="@row")
