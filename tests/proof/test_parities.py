"""The algebra of single bits."""

import pytest

from autoise.proof.parities import have_equal_parities
from autoise.proof.terms import TermBuilder


@pytest.mark.parametrize(("spacing", "is_carry_less"), [(4, True), (2, False)])
def test_a_product_of_sparse_words_is_carry_less_where_no_carry_reaches(spacing, is_carry_less):
    make, mask = TermBuilder(), (2**32 - 1) // (2**spacing - 1)
    a, b = (make("and", make.unknown(name, 32), mask) for name in "ab")
    rows = make.constant(32, 0)
    for at in range(0, 32, spacing):
        rows = make("xor", rows, make("select", make.part(a, at, 1), make("shl", b, at), 0))
    assert have_equal_parities(make("mul", a, b), rows, mask) == is_carry_less
