"""Reads the string that names a variant of RISC-V, such as `rv32imc` or `rv64gc_zba_zbb`."""

import functools
import re
from typing import NamedTuple

LETTERS = "imafdc"
BIT_MANIPULATION = ("zba", "zbb", "zbs")
# Every core has these, as far as a program can tell.
_IMPLIED = ("zicsr", "zifencei")
_STANDS_FOR = {"g": tuple("imafd"), "b": BIT_MANIPULATION, **dict.fromkeys(_IMPLIED, ())}
_FORM = re.compile(r"rv(32|64)([a-y]*)((?:_?z[a-z0-9]+)?(?:_[a-z0-9]+)*)")


class Variant(NamedTuple):
    """A register width, and the standard extensions."""

    word_bits: int
    extensions: frozenset[str]

    @classmethod
    @functools.cache
    def parse(cls, isa: str) -> "Variant":
        """Raises `ValueError` unless the string names one that the simulator has."""
        if not (parts := _FORM.fullmatch(isa)):
            raise ValueError("it is not rv32 or rv64, and then the extensions without versions")
        names = [*parts[2], *filter(None, parts[3].split("_"))]
        found = frozenset(each for name in names for each in _STANDS_FOR.get(name, (name,)))
        if lacking := sorted(found.difference(LETTERS, BIT_MANIPULATION)):
            raise ValueError(
                f"the extension {lacking[0].title()} is not supported; those that are are "
                "I, M, A, F, D, C, Zba, Zbb and Zbs"
            )
        if not parts[2].startswith(("i", "g")):
            raise ValueError(f"rv{parts[1]} must be followed by i or g")
        if "d" in found and "f" not in found:
            raise ValueError("D needs F")
        return cls(int(parts[1]), found)

    def as_flags_choose(self, march: str | None, abi: str | None) -> "Variant":
        """The richest whose code runs on a compiler's `-march`, and links under its `-mabi`.

        Unlike a profile, `-march` may have versions, and extensions that we know nothing of.
        """
        extensions = self.extensions
        if march:
            letters = re.findall(r"([a-y])(?:\d+(?:p\d+)?)?", re.split(r"_?[sxz]", march[4:])[0])
            named = (each for name in letters for each in _STANDS_FOR.get(name, (name,)))
            extensions = frozenset(LETTERS).intersection(("i", *named))
        passed = {"f": "f", "d": "fd"}.get((abi or self.abi)[-1], "")
        return self._replace(extensions=extensions - set("fd").difference(passed))

    def __str__(self) -> str:
        """In the order that `-march` wants."""
        letters = "".join(letter for letter in LETTERS if letter in self.extensions)
        longer = (name for name in BIT_MANIPULATION if name in self.extensions)
        return "_".join((f"rv{self.word_bits}{letters}", *longer))

    @property
    def abi(self) -> str:
        """It passes in floating-point registers all that they can hold."""
        floats = next((letter for letter in "df" if letter in self.extensions), "")
        return ("ilp32" if self.word_bits == 32 else "lp64") + floats
