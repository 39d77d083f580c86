"""An instruction's C, cut to fit a report."""

import re

from autoise.model.result import InstructionUse

_KEPT_AT_THE_END = 4
_MAX_ACCELERATOR_LINES = 120


def abridged_c(use: InstructionUse, max_lines: int) -> str:
    """Long tables of constants are cut first, since the logic says more."""
    lines, whole = use.c.splitlines(), "report.md" if use.address is None else "result.json"
    if len(lines) > max_lines:
        note = f"        /* the rest is in {whole} */\n"
        lines = re.sub(r"(?m)(^ +0x.*\n)(?:^ +0x.*\n){2,}", rf"\1{note}", use.c).splitlines()
    if len(lines) > max_lines:
        left_out = len(lines) - max_lines + 1
        note = f"    /* {left_out:,} more lines in {whole} */"
        lines[-left_out - _KEPT_AT_THE_END : -_KEPT_AT_THE_END] = [note]
    return "\n".join(lines)


def saved_c(use: InstructionUse) -> str:
    """An instruction in full. An accelerator may run to thousands of lines."""
    return use.c if use.address is None else abridged_c(use, _MAX_ACCELERATOR_LINES)
