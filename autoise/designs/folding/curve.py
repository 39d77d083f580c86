"""The ways to build an accelerator that no other way beats in both area and latency."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

from autoise import _native, ir
from autoise.check import host
from autoise.designs.design import Design, Obstacle
from autoise.designs.folding import plans, staging
from autoise.designs.folding.circuits import Wiring
from autoise.designs.folding.logic import Signal, Wire, as_datapath, cone
from autoise.designs.folding.schedule import Timetable
from autoise.designs.folding.units import Outliner, Partition, Unit
from autoise.designs.trace import Trace
from autoise.errors import VerificationError
from autoise.hardware import area
from autoise.hardware.circuit_area import logic_area
from autoise.hardware.netlist import modelled_delay
from autoise.llvm import clang, frontend, recipes
from autoise.llvm.transforms import in_ssa_form
from autoise.model.bindings import BUS
from autoise.model.core import Core
from autoise.model.datapath import Datapath
from autoise.model.instruction import Instruction
from autoise.model.program import Program

_COPIES = (1, 2, 3, 4, 6, 8, 12, 16)
# Stages are cut by the delays of single operations, in a period of the clock times one of these.
# The model merges a chain of additions into a quicker sum, so for those a longer period may do.
_STRETCHES = (2, 1.6, 1.3, 1, 0.92, 0.8, 0.65)
_CHECKED_CASES = 24


def curve(program: Program, core: Core, design: Design) -> list[Instruction]:
    """From the smallest to the fastest. If nothing in it repeats, there is just the pipeline."""
    flat, points = design.instruction, [design.instruction]
    for partition in _partitions(program, core, design):
        points += _Folder(partition, flat, core).points()
    front = _front(points, core)
    for point in front:
        if point.circuit and not computes_its_datapath(point):
            raise VerificationError(
                f"{program.place}: a circuit for '{design.function}' does not compute that "
                "function; this is a fault in autoise"
            )
    return front


def computes_its_datapath(accelerator: Instruction) -> bool:
    """Runs its circuit as the bus would, from registers full of junk, with and without pauses."""
    circuit, words = accelerator.circuit, accelerator.datapath.inputs
    assert circuit
    cases, results = _cases(words), len(accelerator.datapath.outputs)
    expected, last = (
        _outputs(accelerator.datapath, cases),
        circuit.head_start + accelerator.latency - 1,
    )
    for pause in (0, 3):
        # For each cycle of the clock: how many inputs are written, and the circuit's own cycle.
        ticks = []
        for written, cycle in enumerate(
            range(circuit.head_start + 1 - words, circuit.head_start), 1
        ):
            ticks += [(written, last if cycle < 0 else cycle), *[(written, last)] * pause]
        ticks += [
            (words, cycle) for cycle in (*range(circuit.head_start, last), *[last] * (1 + pause))
        ]
        state: Sequence[Sequence[int]] = _cases(len(circuit.registers))
        for written, cycle in ticks:
            given = [
                [
                    *case[:written],
                    *stale[written:],
                    cycle,
                    *map(int.__and__, own, circuit.registers),
                ]
                for case, stale, own in zip(cases, cases[::-1], state, strict=True)
            ]
            outputs = _outputs(circuit.logic, given)
            state = [own[results:] for own in outputs]
        if [own[:results] for own in outputs] != expected:
            return False
    return True


def _cases(words: int) -> list[tuple[int, ...]]:
    cases = host.cases(words)
    return cases[:: len(cases) // _CHECKED_CASES][:_CHECKED_CASES]


def _outputs(datapath: Datapath, cases: Sequence[Sequence[int]]) -> list[list[int]]:
    return [[own[at] for at in datapath.outputs] for own in _native.evaluate(datapath, cases, 0)]


def _front(points: Iterable[Instruction], core: Core) -> list[Instruction]:
    front: list[Instruction] = []
    for point in sorted(points, key=lambda own: (area.bound([own], core.host), own.latency)):
        if not front or point.latency < front[-1].latency:
            front.append(point)
    return front


def _partitions(program: Program, core: Core, design: Design) -> Iterator[Partition]:
    module = in_ssa_form(frontend.function_alone(program, core, design.function))

    def optimise(function: ir.Function) -> ir.Module:
        return clang.optimise(module.changed([function]), recipes.ONE_BLOCK, core, program.place)

    try:
        outliner = Outliner(Trace(module, design), optimise)
    except Obstacle:
        return
    for repeats in outliner.choices():
        with suppress(Obstacle, clang.TooMuchWork):
            partition = outliner.partition(repeats)
            # Where C leaves a result undefined, LLVM may have settled on another in the whole.
            if _agrees(partition, design.instruction):
                yield partition


def _agrees(partition: Partition, flat: Instruction) -> bool:
    logic, results = partition.logic, dict[Wire, Signal]()
    for invocation in partition.invocations:
        operands, unit = logic.driven(invocation.operands, results), invocation.unit
        own = logic.driven(unit.results, dict(zip(unit.ports, operands, strict=True)))
        results.update(zip(invocation.results, own, strict=True))
    whole = as_datapath(partition.inputs, logic.driven(partition.outputs, results))
    cases = host.cases(whole.inputs)[::4]
    return _outputs(whole, cases) == _outputs(flat.datapath, cases)


class _Folder:
    """Builds one partition, with more and more copies of its units."""

    def __init__(self, partition: Partition, flat: Instruction, core: Core) -> None:
        self._partition, self._flat, self._core = partition, flat, core
        self._prepared = cache(lambda period: plans.prepared(partition, period))
        self._plan = cache(lambda period, xors: plans.planned(self._prepared(period), period, xors))
        self._pipelined = cache(lambda unit, *times: staging.pipelined(unit.results, *times))
        results = [result for own in partition.invocations for result in own.unit.results]
        has_sums = any(
            w.op == "add" and w.operands[1:] for w in cone([*results, *partition.outputs])
        )
        self._stretches = [stretch for stretch in _STRETCHES if has_sums or stretch <= 1]

    def points(self) -> Iterator[Instruction]:
        most = max(Counter(own.unit for own in self._partition.invocations).values())
        largest = area.bound([self._flat], self._core.host)
        for shares_xors in (True, False):
            latency = math.inf
            with suppress(Obstacle):
                if shares_xors and not self._plan(self._core.cycle_delay, True).shares_xors:
                    continue
                for copies in (count for count in _COPIES if count < most):
                    point = self._meeting_the_clock(copies / most, shares_xors)
                    if point.latency >= latency or point.area > largest:
                        break
                    latency = point.latency
                    yield point

    def _meeting_the_clock(self, share: float, shares_xors: bool) -> Instruction:
        """With copies for this share of each unit's invocations."""
        for stretch in self._stretches:
            if point := self._built(stretch * self._core.cycle_delay, share, shares_xors):
                # Those that failed here would fail for the next point too.
                self._stretches = [own for own in self._stretches if own <= max(stretch, 1)]
                return point
        raise Obstacle("has an operation that is slower than the clock")

    def _built(self, period: float, share: float, shares_xors: bool) -> Instruction | None:
        """None if it misses the clock."""
        plan, logic = self._plan(period, shares_xors), self._partition.logic
        counts = Counter(plan.units)
        copies = {unit: math.ceil(round(share * count, 6)) for unit, count in counts.items()}

        def wired(pipelines: Mapping[Unit, staging.Stages]) -> tuple[Timetable, Wiring]:
            depths = {unit: stages.depth for unit, stages in pipelines.items()}
            schedule = Timetable(plan, copies, depths)
            return schedule, Wiring(logic, plan, schedule)

        # The pipelines decide the schedule, and that the multiplexers, which take part of a stage.
        _, draft = wired({unit: self._pipelined(unit, period, period / 2, 0) for unit in counts})
        clock, pipelines = self._core.cycle_delay, {}
        for unit in counts:
            if max(margins := draft.margins(unit)) > clock:
                raise Obstacle("needs a multiplexer that is slower than the clock")
            # Rounded up, so that several points can share a pipeline.
            parts = (math.ceil(32 * margin / clock) / 32 for margin in margins)
            pipelines[unit] = self._pipelined(unit, period, *(part * period for part in parts))
        schedule, wiring = wired(pipelines)
        circuit = wiring.circuit(pipelines)
        if modelled_delay(circuit.logic) > clock:
            return None
        fields = {
            "circuit": circuit,
            "latency": schedule.last + 1 - schedule.head_start,
            "area": logic_area(circuit) + area.input_register_area(len(plan.inputs)),
        }
        return BUS.instruction(dict(self._flat) | fields)
