"""The words for what is proved of a result's instructions."""

from autoise.markup.text import count_of
from autoise.model.result import InstructionUse, Result


def proof_of(use: InstructionUse) -> str:
    """Empty for one that is not used, and in a result from before there were proofs."""
    if use.proof == "tested":
        return f"tested on {count_of(use.tested_cases or 0, 'case')}"
    return "proved" if use.proof and use.uses else ""


def proofs_of(result: Result) -> list[str]:
    """Each run's instructions count apart."""
    uses = [use for run in result.runs for use in run.instructions if proof_of(use)]
    cases = [use.tested_cases or 0 for use in uses if use.proof == "tested"]
    if not cases:
        return ["Every new instruction is proved equal to the IR that it replaces."] * bool(uses)
    return [
        f"Proved equal to the IR that they replace: {len(uses) - len(cases):,} of "
        f"{count_of(len(uses), 'new instruction')}. The rest are tested, on at least "
        f"{count_of(min(cases), 'case')} each."
    ]
