"""What a program is run on, from the options that say so."""

import math
from collections.abc import Sequence
from fractions import Fraction

from autoise.inputs.snapshots import SnapshotTaker
from autoise.model.program import ProgramInput
from autoise.model.record import legible
from autoise.options import MAX_WEIGHT, Input, Options


def load_inputs(options: Options) -> tuple[ProgramInput, ...]:
    """Each has what all share, and then its own. One that is alone needs no name or weight."""
    listed = options.inputs or [Input("")]
    weights = _whole([given.weight for given in listed]) if listed[1:] else [1]
    taker = SnapshotTaker()
    return tuple(
        ProgramInput(
            name=legible(given.name) if listed[1:] else "",
            arguments=(*options.argv, *given.argv),
            stdin=options.stdin if given.stdin is None else given.stdin,
            files=taker.snapshot([*options.files, *given.files]),
            values=tuple({**options.args, **given.args}.items()),
            weight=weight,
        )
        for given, weight in zip(listed, weights, strict=True)
    )


def _whole(weights: Sequence[float]) -> list[int]:
    """In the same ratio, since the passes take a block's weight for a count of its runs."""
    fractions = [Fraction(weight).limit_denominator(MAX_WEIGHT) for weight in weights]
    scale = math.lcm(*(fraction.denominator for fraction in fractions))
    whole = [int(fraction * scale) for fraction in fractions]
    if min(whole) > 0 and max(whole) <= MAX_WEIGHT:
        return whole
    return [round(MAX_WEIGHT * (weight / max(weights))) for weight in weights]
