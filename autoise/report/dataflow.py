"""An instruction's datapath as an SVG drawing."""

import itertools
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from autoise.ir.operations import OPERATIONS
from autoise.markup.layers import Layout, lay_out
from autoise.markup.text import count_of
from autoise.model.instruction import Datapath, Step
from autoise.model.result import InstructionUse
from autoise.templating import render

_MAX_STEPS, _MAX_WIDTH, _MAX_ROWS = 48, 620, 20
_MAX_STAGES = 6
# In pixels, for a monospaced font of 12.
_CHARACTER, _LINE, _PADDING, _BETWEEN_ROWS, _MARGIN = 7.3, 16, 8, 20, 4
_HEIGHT = _LINE + _PADDING
_PITCH = _HEIGHT + _BETWEEN_ROWS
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
    """An SVG of a datapath, in full or summarised by depth."""

    svg: str
    width: int
    is_summary: bool


def draw(use: InstructionUse) -> Drawing:
    """Every operation if they fit; otherwise how many of each kind lie at each depth."""
    if len(use.datapath.steps) <= _MAX_STEPS:
        labels, operands = _nodes(use)
        edges = [(source, target) for target, sources in operands.items() for source in sources]
        layout = lay_out({node: _width([label]) for node, label in labels.items()}, edges)
        if layout.width <= _MAX_WIDTH and max(layout.rows.values()) < _MAX_ROWS:
            return _in_full(use, labels, operands, layout)
    return _in_stages(use)


def _nodes(use: InstructionUse) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each node's label, and the nodes that it reads. Names are those of the instruction's C."""
    path, instruction = use.datapath, use.instruction
    labels, operands = {}, {}
    for index, step in enumerate(path.steps):
        labels[f"t{index}"] = _step_label(step)
        operands[f"t{index}"] = [arg for arg in step.args if isinstance(arg, str)]
    for number, ports in enumerate(instruction.access_ports):
        (stores, size), read = ports.access, [ports.address]
        read += [ports.data] * stores + [ports.condition] * instruction.is_conditional(ports)
        node = f"store{number}" if stores else f"x{ports.data}"
        labels[node] = (
            f"{'store' if stores else 'load'}{8 * size}{' if' * instruction.is_conditional(ports)}"
        )
        operands[node] = [f"t{path.outputs[port]}" for port in read]
    state = {f"x{at}": f"state{reg.number}" for at, reg in enumerate(use.state_reads, use.inputs)}
    for source in itertools.chain(*operands.values()):
        labels.setdefault(source, state.get(source, source))
    results = ["result"] if use.outputs == 1 else [f"y{index}" for index in range(use.outputs)]
    results = ["go on"] if use.repetition else results
    results += [f"state{reg.number}" for reg in use.state_writes]
    for index, (label, output) in enumerate(zip(results, path.outputs, strict=False)):
        labels[f"y{index}"], operands[f"y{index}"] = label, [f"t{output}"]
    if instruction.kinds:
        _drop_copies(path, labels, operands)
    return labels, operands


def _drop_copies(path: Datapath, labels: dict[str, str], operands: dict[str, list[str]]) -> None:
    """A step that only hands a value to a port is drawn as a wire."""
    for name in (f"t{index}" for index, step in enumerate(path.steps) if step.family == "const"):
        if operands[name] or not any(name in sources for sources in operands.values()):
            copied = operands.pop(name)
            del labels[name]
            for sources in operands.values():
                sources[:] = [copied[0] if source == name else source for source in sources]


def _step_label(step: Step) -> str:
    if step.family == "lookup":
        return f"table{step.args[1]}"
    args = ["·" if isinstance(a, str) else f"{a:{'d' if a < 100 else '#x'}}" for a in step.args]
    constants = [arg for arg in args if arg != "·"]
    # A dot holds the place of a wire, where the order would otherwise be unclear.
    if OPERATIONS[step.op].commutes or args[len(args) - len(constants) :] == constants:
        args = constants
    return f"{step.op} {','.join(args)}".strip()


def _in_full(
    use: InstructionUse, labels: dict[str, str], operands: dict[str, list[str]], layout: Layout
) -> Drawing:
    boxes = {}
    for node, label in labels.items():
        x, top, is_port = layout.centres[node], layout.rows[node] * _PITCH, not node.startswith("t")
        boxes[node] = _Box(x, top, _width([label]), _HEIGHT, [label], is_port)
    steps = enumerate(use.datapath.steps)
    commuting = {f"t{index}" for index, step in steps if OPERATIONS[step.op].commutes}
    wires = []
    for target, sources in operands.items():
        routes = [layout.route(source, target, _PITCH, _HEIGHT) for source in sources]
        if target in commuting:
            routes.sort(key=lambda route: route[-1])
        box = boxes[target]
        for place, route in enumerate(routes, 1):
            entry = box.x + box.width * (place / (len(routes) + 1) - 0.5)
            wires.append([*route, (entry, box.top)])
    return _drawing(use.name, list(boxes.values()), wires, layout.width, is_summary=False)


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
    return _drawing(use.name, boxes, wires, width, is_summary=True)


def _stages(path: Datapath) -> list[list[str]]:
    """Neighbouring depths with the same kinds of operation form a stage, as far as room allows."""
    depths: dict[int | str, int] = {}
    levels: dict[int, Counter[str]] = {}
    for index, step in enumerate(path.steps):
        depth = depths[f"t{index}"] = 1 + max(depths.get(arg, 0) for arg in step.args)
        levels.setdefault(depth, Counter())[step.op] += 1
    alike = [list(run) for _, run in itertools.groupby(levels, lambda depth: set(levels[depth]))]
    together = -(-len(alike) // _MAX_STAGES)
    stages = []
    for start in range(0, len(alike), together):
        span = list(itertools.chain(*alike[start : start + together]))
        counts = sum((levels[depth] for depth in span), Counter[str]())
        tally = ", ".join(f"{count:,}×{op}" for op, count in counts.most_common())
        heading = f"depth {span[0]:,}" + (f" to {span[-1]:,}" if span[1:] else "")
        stages.append([heading, *textwrap.wrap(tally, _STAGE_COLUMNS)])
    return stages


def _width(lines: Sequence[str]) -> float:
    return max(map(len, lines)) * _CHARACTER + 2 * _PADDING


def _drawing(
    name: str, boxes: Sequence[_Box], wires: Sequence[_Wire], width: float, is_summary: bool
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
    return Drawing(svg, outer_width, is_summary)


def _curve(points: _Wire) -> str:
    """It leaves and meets each point vertically, and stops short for the arrowhead."""
    *before, (end_x, end_y) = points
    path = "M{:.0f} {:.0f}".format(*points[0])
    for (x0, y0), (x1, y1) in itertools.pairwise([*before, (end_x, end_y - 4)]):
        middle = (y0 + y1) / 2
        path += f"C{x0:.0f} {middle:.0f} {x1:.0f} {middle:.0f} {x1:.0f} {y1:.0f}"
    return path
