"""The instruction set as a page for people."""

import itertools
from collections.abc import Callable, Collection, Iterator

import pandas as pd

from autoise.exporters.formats.header import context_names
from autoise.exporters.unit import DecodedWord, FunctionalUnit
from autoise.hardware.area import area_parts
from autoise.hardware.c_source import c_of
from autoise.markup import markdown
from autoise.markup.text import count_of, one_line
from autoise.model.bindings import bus_addresses, members_of
from autoise.model.instruction import ACCELERATOR_OUTPUTS
from autoise.model.instruction_set import InstructionSet
from autoise.model.memory import loads_and_stores
from autoise.targets import riscv


def files(ises: InstructionSet) -> dict[str, str]:
    unit = FunctionalUnit(ises)
    page = unit.render(
        "instructions.md",
        names=context_names(ises),
        reserved=list(_reserved_ranges(ises.reserved)),
        areas=area_parts(members_of(ises), unit.host),
        addresses=bus_addresses(ises.accelerators),
        outputs_offset=ACCELERATOR_OUTPUTS,
        c_of=c_of,
        count_of=count_of,
        loads_and_stores=loads_and_stores,
        effect=_effect,
        table=_table,
        text=markdown.text,
        one_line=one_line,
    )
    return {"instructions.md": page}


def _reserved_ranges(functions: Collection[int]) -> Iterator[dict[int, riscv.RTypeFields]]:
    """The first and the last of consecutive numbers within one opcode."""
    for _, group in itertools.groupby(
        enumerate(sorted(set(functions))),
        key=lambda pair: (pair[1] - pair[0], riscv.fields(pair[1]).opcode),
    ):
        numbers = [function for _, function in group]
        yield {end: riscv.fields(end) for end in (numbers[0], numbers[-1])}


def _effect(word: DecodedWord) -> str:
    """In the terms of the instruction's C."""
    effects = [f"x{index} = rs{place}" for place, index in enumerate(word.inputs, 1)]
    effects += ["compute"] if word.computes else []
    if word.output is not None:
        several = word.instruction.ports.outputs > 1
        effects.append(f"rd = y{word.output}" if several else "rd = the result")
    return "; ".join(effects)


def _table(*columns: str, caller: Callable[[], str]) -> str:
    """A template's `call` block, with a row on each line. Only the last cell may hold a `|`."""
    rows = [line.split(" | ", len(columns) - 1) for line in caller().splitlines()]
    return markdown.table(pd.DataFrame(rows, columns=list(columns))) + "\n"
