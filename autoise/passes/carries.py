"""The carry out of a sum of products, in a form that needs no branch and suits MIPS's `maddu`."""

import itertools
import re

from autoise.compiler import ir

_VALUE = rf"%{ir.NAME}"


def from_high_words(text: str) -> str:
    """Rewrites each test for a carry out of `sum = old + product` to compare high words alone.

    A product of two words has a high word of at most 2^32 - 2. With the low words' carry, the sum's
    high word grows by less than 2^32, so it wraps exactly when it ends up below the old one. The
    product itself is then needed nowhere but in the sum.
    """
    if not re.search(r"= icmp (?:samesign )?u[lg]t i64 ", text):
        return text
    module = ir.Module(text)
    return module.with_bodies({name: _rewritten(it.body) for name, it in module.functions.items()})


def _rewritten(body: str) -> str:
    def defined_by(pattern: str) -> dict[str, list[str]]:
        found = re.finditer(rf"^\s*({_VALUE}) = {pattern}", body, re.MULTILINE)
        return {match[1]: list(match.groups()[1:]) for match in found}

    words = defined_by(r"zext (?:nneg )?i32 ")
    multiplications = defined_by(rf"mul (?:nuw |nsw )*i64 ({_VALUE}), ({_VALUE})")
    products = {name for name, factors in multiplications.items() if words.keys() >= set(factors)}
    sums = defined_by(rf"add (?:nuw |nsw )*i64 ({_VALUE}), ({_VALUE})")
    names = (f"%$high{number}" for number in itertools.count())

    def comparison(match: re.Match[str]) -> str:
        result, predicate, *operands = match.groups()
        total, addend = operands if predicate == "ult" else operands[::-1]
        addends = sums.get(total, [])
        if addend not in addends or not products & set(addends):
            return match[0]
        lines, highs = [], []
        for value in (total, addends[addends[0] in products]):
            shifted, high = next(names), next(names)
            lines += [f"{shifted} = lshr i64 {value}, 32", f"{high} = trunc i64 {shifted} to i32"]
            highs.append(high)
        return "\n  ".join([*lines, f"{result} = icmp ult i32 {highs[0]}, {highs[1]}"])

    pattern = rf"({_VALUE}) = icmp (?:samesign )?(ult|ugt) i64 ({_VALUE}), ({_VALUE})"
    return re.sub(pattern, comparison, body)
