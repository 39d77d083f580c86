"""The circuits of random loops, against the loops run in Python."""

import random

import pytest
from mutations import seeds
from printed_ir import function_of

from autoise import VerificationError, _native
from autoise.check import circuits
from autoise.check.circuits import check_circuit
from autoise.hardware.netlist import modelled_delay
from autoise.model.instruction import Instruction
from autoise.model.ports import Ports
from autoise.model.prices import Prices
from autoise.passes.flattening import lowered_flat
from autoise.search.circuits import circuit_points
from autoise.search.graph import Graph
from autoise.search.loops import loop_candidates

MEANINGS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "xor": lambda a, b: a ^ b,
    "or": lambda a, b: a | b,
    "and": lambda a, b: a & b,
    "umin": min,
    "shl": lambda a, b: a << b,
    "lshr": lambda a, b: a >> b,
}


class RandomLoop:
    """Two carried values and an invariant, with operations before and after."""

    def __init__(self, seed):
        self.source = source = random.Random(seed)
        self.width = source.choice([8, 16, 32, 32, 32, 64])
        self.trips = source.randint(2, min(self.width, 13))
        self.before = self._steps("p", ["%x", "%y"], source.randint(1, 4))
        self.body = self._steps("t", ["%a", "%b", "%y", "%i"], source.randint(2, 7), "%i")
        self.body.append(("%last", source.choice(["add", "xor"]), self.body[-1][0], "%a"))
        self.following = [self.body[-1][0], source.choice([*self.body[:-1], ("%a",)])[0]]
        self.first = [self.before[-1][0], source.choice(["%x", 0, 5])]
        self.after = self._steps("q", ["%x", *self.following[::-1]], source.randint(1, 4))

    def _steps(self, letter, names, count, amount=None):
        steps, source = [], self.source
        for number in range(count):
            op = source.choice([*MEANINGS, "add", "xor", "xor"])
            first = source.choice(names) if "sh" in op and number else names[-1 - bool(amount)]
            second = source.choice([*(name for name in names if name != first), 0x5B])
            if op in ("shl", "lshr"):
                second = source.choice([1, 3, amount or 2])
            steps.append((f"%{letter}{number}", op, first, second))
            names = [*names[:-1], steps[-1][0], amount] if amount else [*names, steps[-1][0]]
        return steps

    def text(self):
        kind = f"i{self.width}"

        def typed(value):
            return value if isinstance(value, str) or self.width == 32 else f"{value}:{kind}"

        def lines(steps):
            return "\n".join(f"{name}:{kind} = {op} {a}, {typed(b)}" for name, op, a, b in steps)

        return f"""function @f(%x:{kind}, %y:{kind}) -> {kind}
            start: weight=1
              {lines(self.before)}
              branch jump -> loop
            loop: weight={self.trips}
              %i:{kind} = phi {typed(0)}, %next -> start, loop
              %a:{kind} = phi {self.first[0]}, {self.following[0]} -> start, loop
              %b:{kind} = phi {typed(self.first[1])}, {self.following[1]} -> start, loop
              {lines(self.body)}
              %next:{kind} = add %i, {typed(1)}
              %more:i1 = ult %next, {typed(self.trips)}
              branch if %more -> loop, end
            end: weight=1
              {lines(self.after)}
              return {self.after[-1][0]}"""

    def __call__(self, x, y):
        values = {"%x": x, "%y": y}

        def run(steps):
            for name, op, a, b in steps:
                values[name] = MEANINGS[op](values[a], values.get(b, b)) % 2**self.width

        run(self.before)
        carried = [values.get(first, first) for first in self.first]
        for trip in range(self.trips):
            values["%a"], values["%b"], values["%i"] = *carried, trip
            run(self.body)
            carried = [values[name] for name in self.following]
        run(self.after)
        return values[self.after[-1][0]]


def graph_of(loop, core):
    return Graph([lowered_flat(function_of(loop.text()), ["loop"], {})], Prices.in_cycles(core))


def instructions_of(graph, clock):
    for held in loop_candidates(graph.dataflow, Ports(4, 2)):
        for latency, area, circuit in circuit_points(held, clock):
            fields = {"latency": latency, "area": area, "circuit": circuit.model_dump()}
            yield Instruction.model_validate({"name": "held", "datapath": held.datapath, **fields})


# The last has a result that is a bare register, and reads it a cycle after the loop.
SEEDS = [*seeds(7), 76]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_unrolled_words_compute_the_loop(seed, core):
    loop = RandomLoop(seed)
    graph, arguments = graph_of(loop, core), [loop.source.getrandbits(loop.width) for _ in "xy"]
    values = {}

    def value(word):
        return values.get(word, word)

    *nodes, returned = graph.functions[0].nodes
    for node in nodes:
        if node.op in ("unsigned", "high"):
            values[node] = arguments[node.args[0].index] >> 32 * (node.op == "high") & 2**32 - 1
        elif node.op:
            values[node] = _native.apply(node.op, [*map(value, node.args)])
    result = sum(value(word) << 32 * at for at, word in enumerate(returned.args[0].args))
    assert result % 2**loop.width == loop(*arguments)


@pytest.mark.parametrize("clock", [1.75, 3.5])
def test_every_circuit_computes_its_datapath_and_meets_the_clock(clock, core):
    made = [
        one for seed in SEEDS for one in instructions_of(graph_of(RandomLoop(seed), core), clock)
    ]
    for instruction in made:
        assert check_circuit(instruction, "random").is_proved
        assert modelled_delay(instruction.circuit.logic) <= clock
    assert len(made) > 2 * len(SEEDS)


@pytest.mark.parametrize("is_too_large", [False, True])
def test_a_circuit_that_stops_early_is_refused(is_too_large, core, monkeypatch):
    if is_too_large:
        monkeypatch.setattr(circuits, "_MAX_STEPS", 0)
    made = (one for seed in SEEDS for one in instructions_of(graph_of(RandomLoop(seed), core), 3.5))
    instruction = max(made, key=lambda one: one.latency)
    assert check_circuit(instruction, "random").is_proved is not is_too_large
    with pytest.raises(VerificationError, match="the circuit of 'held' differs from its datapath"):
        check_circuit(instruction.model_copy(update={"latency": 2}), "random")
