"""From words to a datapath."""

from collections.abc import Collection, Iterable, Sequence

from autoise import ir
from autoise.ir.operations import at_width
from autoise.model.datapath import Datapath, Step
from autoise.passes.words.bits import width_of


def cone_of(outputs: Iterable[ir.Word], inputs: Collection[object] = ()) -> list[ir.WordOp]:
    """The operations that compute `outputs` from `inputs`, each after its operands."""
    cone: dict[ir.WordOp, None] = {}
    pending = list(outputs)[::-1]
    while pending:
        word = pending[-1]
        if isinstance(word, ir.WordOp) and word not in inputs and word not in cone:
            operations = (arg for arg in word.args[::-1] if isinstance(arg, ir.WordOp))
            if waiting := [arg for arg in operations if arg not in inputs and arg not in cone]:
                pending += waiting
                continue
            cone[word] = None
        pending.pop()
    return list(cone)


def datapath_between(
    inputs: Sequence[ir.Word | None], outputs: Sequence[ir.Word], widths: Sequence[int] = ()
) -> Datapath | None:
    """None if the outputs need some other word too. An input of None is not read.

    Each output has its word's width, unless `widths` are given.
    """
    names = {word: f"x{index}" for index, word in enumerate(inputs) if isinstance(word, ir.Node)}
    cone = cone_of(outputs, set(names))
    numbers: dict[tuple[ir.Word, int], int] = {(w, w.type.width): n for n, w in enumerate(cone)}
    names |= {word: f"t{number}" for number, word in enumerate(cone)}
    read = (*outputs, *(arg for word in cone for arg in word.args))
    if any(isinstance(word, ir.Node) and word not in names for word in read):
        return None

    def named(words: Iterable[ir.Word]) -> list[int | str]:
        return [word if isinstance(word, int) else names[word] for word in words]

    steps, tables = list[Step](), dict[tuple[int, ...], int]()
    for word in cone:
        table = [tables.setdefault(word.table, len(tables))] if isinstance(word, ir.Lookup) else []
        steps.append(Step(word.op, (*named(word.args), *table)))
    sized = list(zip(outputs, widths or map(width_of, outputs), strict=True))
    for output, width in sized:
        if (output, width) not in numbers:
            numbers[output, width] = len(steps)
            steps.append(Step(at_width("const", width), tuple(named([output]))))
    results = tuple(numbers[output] for output in sized)
    # It is well formed as it is made, and a circuit's timing asks for thousands.
    return Datapath.model_construct(
        inputs=len(inputs), steps=tuple(steps), outputs=results, tables=tuple(tables)
    )
