"""An instruction's datapath as an SVG drawing."""

import itertools
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from autoise.markup.layers import Layout, lay_out
from autoise.markup.text import count_of
from autoise.model.datapath import Datapath
from autoise.model.instruction import Instruction
from autoise.model.result import InstructionUse
from autoise.summaries.explanation import explained
from autoise.summaries.parts import WIRE, DrawnPart
from autoise.summaries.translation import result_names
from autoise.templating import render

_MAX_WIDTH, _MAX_ROWS = 900, 20
_MAX_STAGES, _MAX_PERIOD = 6, 64
_BY_DEPTH = (
    "Too large to draw in full. Operations are counted by their depth from the inputs, and may "
    "read any earlier stage."
)
# In pixels, for a monospaced font of 12.
_CHARACTER, _LINE, _PADDING, _BETWEEN_ROWS, _MARGIN = 7.3, 16, 8, 20, 4
_STAGE_COLUMNS = 38

_Wire = Sequence[tuple[float, float]]


class _Box(NamedTuple):
    x: float
    """Of its centre."""
    top: float
    width: float
    height: float
    lines: Sequence[str]
    is_port: bool


class Drawing(NamedTuple):
    """An SVG of a datapath, by its parts or summarised by depth."""

    svg: str
    width: int
    caption: str | None


def draw(use: InstructionUse) -> Drawing:
    """Its parts if they fit; otherwise how many operations of each kind lie at each depth."""
    if parts := _parts_with_ports(use.instruction):
        edges = [(str(own), str(at)) for at, part in enumerate(parts) for own in part.operands]
        layout = lay_out({str(at): _width(part.lines) for at, part in enumerate(parts)}, edges)
        if layout.width <= _MAX_WIDTH and max(layout.rows.values()) < _MAX_ROWS:
            return _in_parts(use, parts, layout)
    return _in_stages(use)


def _parts_with_ports(instruction: Instruction) -> list[DrawnPart]:
    """Under the names of its summary."""
    found = explained(instruction)
    if not found.parts:
        return []
    parts = list(found.parts)
    names = result_names(instruction)
    names[: bool(instruction.repetition)] = ["rd: go on"] * bool(instruction.repetition)
    parts += [
        DrawnPart((name,), (own,), True) for name, own in zip(names, found.outputs, strict=False)
    ]
    for ports in (ports for ports in instruction.access_ports if ports.access.stores):
        read = [ports.condition] * instruction.is_conditional(ports) + [ports.address, ports.data]
        label = f"if ({WIRE}) " * (len(read) - 2) + f"mem{8 * ports.access.size}[{WIRE}] = {WIRE}"
        parts.append(DrawnPart((label,), tuple(found.outputs[port] for port in read), True))
    needed = set(range(len(found.parts), len(parts)))
    for at in reversed(range(len(parts))):
        needed.update(parts[at].operands if at in needed else ())
    places = {old: new for new, old in enumerate(sorted(needed))}
    return [
        parts[at]._replace(operands=(*map(places.__getitem__, parts[at].operands),))
        for at in places
    ]


def _in_parts(use: InstructionUse, parts: Sequence[DrawnPart], layout: Layout) -> Drawing:
    height = _LINE * max(len(part.lines) for part in parts) + _PADDING
    pitch, boxes, wires = height + _BETWEEN_ROWS, [], []
    for at, part in enumerate(parts):
        x, top = layout.centres[str(at)], layout.rows[str(at)] * pitch
        own_height = _LINE * len(part.lines) + _PADDING
        boxes.append(box := _Box(x, top, _width(part.lines), own_height, part.lines, part.is_port))
        routes = [layout.route(str(own), str(at), pitch, height) for own in part.operands]
        for route, own in zip(routes, part.operands, strict=True):
            route[0] = route[0][0], round(boxes[own].top + boxes[own].height)
        if WIRE not in part.lines[0]:
            routes.sort(key=lambda route: route[-1])
        for route, entry in zip(routes, _entries(box, len(routes)), strict=True):
            wires.append([*route, (entry, top)])
    steps, drawn = len(use.datapath.steps), sum(not part.is_port for part in parts)
    caption = (
        f"Its {steps:,} operations, grouped by what they compute."
        if steps > 2 * drawn + 2
        else None
    )
    return _drawing(use.name, boxes, wires, layout.width, caption)


def _entries(box: _Box, count: int) -> list[float]:
    """Where its wires come in: above the dots of its label, if it has one for each."""
    label = box.lines[0]
    dots = [at + 0.5 - len(label) / 2 for at, character in enumerate(label) if character == WIRE]
    if len(dots) == count:
        return [box.x + dot * _CHARACTER for dot in dots]
    return [box.x + box.width * (place / (count + 1) - 0.5) for place in range(1, count + 1)]


def _in_stages(use: InstructionUse) -> Drawing:
    path = use.datapath
    noun = "word" if use.address is not None else "value"
    inputs, outputs = count_of(path.inputs, noun), count_of(len(path.outputs), noun)
    if loads := use.instruction.loads:
        inputs = f"{count_of(path.inputs - loads, noun)} and {count_of(loads, 'load')}"
    if use.accesses:
        stores = use.instruction.stores
        outputs = count_of(use.outputs + len(use.state_writes), noun)
        outputs += f" and {count_of(stores, 'store')}" if stores else ""
    texts = [[f"{inputs} in"], *_stages(path), [f"{outputs} out"]]
    width = max(map(_width, texts))
    boxes: list[_Box] = []
    for index, lines in enumerate(texts):
        top = boxes[-1].top + boxes[-1].height + _BETWEEN_ROWS if boxes else 0
        is_port = index in (0, len(texts) - 1)
        own_width = _width(lines) if is_port else width
        boxes.append(_Box(width / 2, top, own_width, _LINE * len(lines) + _PADDING, lines, is_port))
    wires = [[(a.x, a.top + a.height), (b.x, b.top)] for a, b in itertools.pairwise(boxes)]
    return _drawing(use.name, boxes, wires, width, _BY_DEPTH)


def _stages(path: Datapath) -> list[list[str]]:
    """Depths that repeat form a stage; so do neighbours with the same kinds of operation."""
    depths: dict[int | str, int] = {}
    levels: dict[int, Counter[str]] = {}
    for index, step in enumerate(path.steps):
        depth = depths[f"t{index}"] = 1 + max(depths.get(arg, 0) for arg in step.args)
        levels.setdefault(depth, Counter())[step.op] += 1
    kinds = [set(level) for level in levels.values()]
    start, period, rounds = _rounds(kinds)
    end = start + period * rounds
    spans = [*_spans(kinds, 0, start), range(start, end), *_spans(kinds, end, len(kinds))]
    stages = []
    for span in filter(None, spans):
        counts = sum((levels[at + 1] for at in span), Counter[str]())
        tally = ", ".join(f"{count:,}×{op}" for op, count in counts.most_common())
        heading = f"depth {span[0] + 1:,}" + (f" to {span[-1] + 1:,}" if span[1:] else "")
        heading += f", in {rounds:,} like rounds" if span == range(start, end) else ""
        stages.append([heading, *textwrap.wrap(tally, _STAGE_COLUMNS)])
    return stages


def _rounds(kinds: Sequence[set[str]]) -> tuple[int, int, int]:
    """The longest stretch of depths in which a pattern repeats: its start, period and count."""
    best = 0, 0, 0
    for period in range(2, _MAX_PERIOD + 1):
        repeats = enumerate(a == b for a, b in zip(kinds, kinds[period:], strict=False))
        for is_alike, run in itertools.groupby(repeats, lambda own: own[1]):
            start, *others = (at for at, _ in run)
            rounds = (len(others) + 1) // period + 1
            is_pattern = any(own != kinds[start] for own in kinds[start : start + period])
            if is_alike and is_pattern and rounds > 3 and period * rounds > best[1] * best[2]:
                best = start, period, rounds
    return best


def _spans(kinds: Sequence[set[str]], start: int, end: int) -> list[range]:
    """It gets its share of the stages."""
    alike = [next(run) for _, run in itertools.groupby(range(start, end), kinds.__getitem__)]
    room = -(-_MAX_STAGES * (end - start) // len(kinds))
    starts = alike[:: -(-len(alike) // room)] if alike else []
    return [range(*ends) for ends in itertools.pairwise([*starts, end])]


def _width(lines: Sequence[str]) -> float:
    return max(map(len, lines)) * _CHARACTER + 2 * _PADDING


def _drawing(
    name: str,
    boxes: Sequence[_Box],
    wires: Sequence[_Wire],
    width: float,
    caption: str | None,
) -> Drawing:
    outer_width = round(width) + 2 * _MARGIN
    svg = render(
        "report/dataflow.svg",
        name=name,
        boxes=boxes,
        wires=[(_curve(wire), wire[-1]) for wire in wires],
        width=outer_width,
        height=max(box.top + box.height for box in boxes) + 2 * _MARGIN,
        margin=_MARGIN,
        line_height=_LINE,
    )
    return Drawing(svg, outer_width, caption)


def _curve(points: _Wire) -> str:
    """It leaves and meets each point vertically, and stops short for the arrowhead."""
    *before, (end_x, end_y) = points
    path = "M{:.0f} {:.0f}".format(*points[0])
    for (x0, y0), (x1, y1) in itertools.pairwise([*before, (end_x, end_y - 4)]):
        middle = (y0 + y1) / 2
        path += f"C{x0:.0f} {middle:.0f} {x1:.0f} {middle:.0f} {x1:.0f} {y1:.0f}"
    return path
