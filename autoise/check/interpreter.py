"""Runs part of a function, node by node, with the new instructions in it."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence

from autoise import _native, ir
from autoise.ir.operations import OPERATIONS
from autoise.model.instruction import Instruction, state_registers
from autoise.passes.counted_loops import SHIFTS, folded
from autoise.targets.context import move_names


class RunStopped(Exception):
    """The code did what is undefined, or ran for too long."""


class ByteMemory:
    """It notes what is touched. `initial` gives each byte that has not been stored."""

    def __init__(self, initial: Callable[[int], int]) -> None:
        self._initial = initial
        self.stored: dict[int, int] = {}
        self.touched: set[int] = set()

    def load(self, address: int, size: int) -> int:
        places = self._touch(address, size)
        held = (self.stored[at] if at in self.stored else self._initial(at) for at in places)
        return int.from_bytes(held, "little")

    def store(self, address: int, size: int, value: int) -> None:
        self.stored |= {
            at: value >> 8 * n & 0xFF for n, at in enumerate(self._touch(address, size))
        }

    def _touch(self, address: int, size: int) -> range:
        if address % min(size, 4):
            raise RunStopped(f"it makes a misaligned access at {address:#x}")
        self.touched.update(range(address, address + size))
        return range(address, address + size)


class Interpreter:
    """`outside` gives each value that is no constant and no arithmetic, and that it did not run."""

    def __init__(
        self,
        function: ir.Function,
        memory: ByteMemory,
        outside: Callable[[ir.Operand], int],
        instructions: Sequence[Instruction] = (),
    ) -> None:
        self._function, self._memory, self._outside = function, memory, outside
        self._instructions = {member.name: member for member in instructions}
        registers = state_registers(instructions)
        self._moves = {name: own.number for own in registers for name in move_names(own)}
        # Whatever ran before may have left anything in them.
        self._state = {own.number: 0x9E3779B9 * own.number % 2**32 for own in registers}
        self._values: dict[ir.Operand, int] = {}
        self.steps = 0
        self.has_broken_a_flag = False
        """Whether a disjoint `or` was not, which gives poison."""

    def run(self, start: ir.Node, ends: Collection[str], limit: int) -> tuple[str, list[int]]:
        """Up to a block of `ends`, whose label and phis it returns. `limit` is of `steps`."""
        block, self._limit = start.block, limit
        nodes = block.nodes[start.position :]
        while True:
            for node in nodes[:-1]:
                self._values[node] = self._computed(node)
            self._spend(len(nodes))
            source, block = block, self._function.labelled[self._taken(block.terminator)]
            phis = [node for node in block.nodes if isinstance(node, ir.Phi)]
            arriving = [self.value(phi.args[phi.labels.index(source.label)]) for phi in phis]
            if block.label in ends:
                return block.label, arriving
            self._values.update(zip(phis, arriving, strict=True))
            nodes = block.nodes[len(phis) :]

    def value(self, operand: ir.Operand) -> int:
        if (constant := ir.constant_of(operand)) is not None:
            return constant
        if ir.is_null(operand) or isinstance(operand, ir.Undefined):
            return 0
        if operand not in self._values:
            # A loop's code may rely on these, and on nothing more.
            match operand:
                case ir.Address(args=[_]) | ir.Cast(op="zext" | "sext" | "ptrtoint"):
                    value = self._computed(operand)
                case ir.Arithmetic(
                    args=[_, int() | ir.Integer()], op="and" | "umin" | "urem" | "lshr"
                ):
                    value = self._computed(operand)
                case ir.Arithmetic(args=[base, int(offset) | ir.Integer(_, offset)]) if (
                    operand.op == "add" or operand.is_disjoint
                ):
                    value = self.value(base) + offset
                case ir.GlobalAddress(_, offset):
                    value = self._outside(operand.at(0)) + offset
                case _:
                    value = self._outside(operand)
            self._values[operand] = value % (1 << ir.type_of(operand).width)
        return self._values[operand]

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self._limit:
            raise RunStopped("it does not end")

    def _taken(self, branch: ir.Node) -> str:
        tested, *cases = [*map(self.value, branch.args)] or [1]
        if branch.op != "switch":
            return branch.labels[not tested]
        return branch.labels[cases.index(tested) + 1 if tested in cases else 0]

    def _computed(self, node: ir.Node) -> int:
        match node:
            case ir.Intrinsic():
                return 0
            case ir.Extract(args=[ir.Intrinsic(args=[first, second]) as call]):
                whole = self.value(first) + self.value(second) * (1 if "add" in call.op else -1)
                carry, word = divmod(whole, 1 << ir.type_of(first).width)
                return abs(carry) if node.index else word
        args = [*map(self.value, node.args)]
        match node:
            case ir.Assembly():
                return args[0]
            case ir.Load():
                return self._memory.load(args[0], node.type.width // 8)
            case ir.Store():
                self._memory.store(args[1], ir.type_of(node.args[0]).width // 8, args[0])
                return 0
            case ir.Custom() if node.op not in self._moves:
                return self._issued(self._instructions[node.op], args)
            case ir.Custom():
                self._state.update(zip([self._moves[node.op]], args, strict=False))
                return self._state[self._moves[node.op]] % (1 << node.type.width)
            case ir.Address():
                widths = (ir.type_of(index).width for index in node.args[1:])
                terms = zip(map(_signed, args[1:], widths), node.strides, strict=True)
                return (args[0] + node.offset + sum(a * b for a, b in terms)) % (
                    1 << node.type.width
                )
            case ir.Arithmetic(is_disjoint=True) if args[0] & args[1]:
                self.has_broken_a_flag = True
        value = folded(node, self.value, {})
        value = _unusual(node.op, args, ir.type_of(node.args[0]).width) if value is None else value
        return value % (1 << node.type.width)

    def _issued(self, instruction: Instruction, operands: list[int]) -> int:
        loop, results = instruction.repetition, instruction.ports.outputs
        assert loop, "no other kind is put in a loop's place"
        earlier: deque[Mapping[int, set[int]]] = deque(maxlen=loop.reach)
        for _ in range(loop.iterations):
            inputs = [*operands, *(self._state[own.number] for own in instruction.state_reads)]
            outputs, touched = self._iteration(instruction, inputs)
            for first, second in loop.disjoint:
                if any(touched[second] & before[first] for before in earlier):
                    raise RunStopped("accesses that the instruction may reorder overlap")
            earlier.append(touched)
            for register, word in zip(instruction.state_writes, outputs[results:], strict=False):
                self._state[register.number] = word & register.mask
            if not outputs[0]:
                break
        return outputs[0]

    def _iteration(
        self, instruction: Instruction, inputs: list[int]
    ) -> tuple[list[int], dict[int, set[int]]]:
        """Its outputs, and the bytes that each access touches."""
        path, touched = instruction.datapath, {}
        named: dict[int | str, int] = {f"x{index}": word for index, word in enumerate(inputs)}
        self._spend(len(path.steps))

        def value(name: int | str) -> int:
            if isinstance(name, str) and name not in named:
                op, names = path.steps[int(name[1:])]
                args = [*map(value, names)]
                if OPERATIONS[op].family == "lookup":
                    index = args[0] & OPERATIONS[op].mask
                    named[name] = sum(path.tables[args[1]][index : index + 1])
                else:
                    named[name] = _native.apply(op, args)
            return named[name] if isinstance(name, str) else name

        def output(port: int) -> int:
            return value(f"t{path.outputs[port]}")

        for number, ((stores, size), address, condition, data) in enumerate(
            instruction.access_ports
        ):
            at, happens = output(address), output(condition)
            touched[number] = set(range(at, at + size) if happens else ())
            if not stores:
                named[f"x{data}"] = self._memory.load(at, size) if happens else 0
            elif happens:
                self._memory.store(at, size, output(data))
        return [*map(output, range(len(path.outputs)))], touched


def _unusual(op: str, args: list[int], width: int) -> int:
    """What `folded` does not know. A shift that gives poison wraps its amount, as words do."""
    a, *others = args
    first, second = _signed(a, width), _signed(args[-1], width)
    lowest, highest = (-(2**width // 2), 2**width // 2 - 1) if op[0] == "s" else (0, 2**width - 1)
    match op, others:
        case _, [amount] if op in SHIFTS:
            amount %= max(width, 32)
            return a << amount if op == "shl" else (first if op == "ashr" else a) >> amount
        case "sdiv" | "srem", [divisor] if divisor:
            quotient = abs(first) // abs(second) * (1 if (first < 0) == (second < 0) else -1)
            return quotient if op == "sdiv" else first - quotient * second
        case "fshl", [low, amount]:
            return (a << width | low) >> width - amount % width
        case "fshr", [low, amount]:
            return (a << width | low) >> amount % width
        case _, [b] if op.endswith(".sat"):
            a, b = (first, second) if op[0] == "s" else (a, b)
            return int(max(lowest, min(highest, a + b if "add" in op else a - b)))
        case _, [] if op in ("ptrtoint", "inttoptr", "bitcast"):
            return a
        case _, []:
            return {
                "abs": abs(first),
                "ctpop": a.bit_count(),
                "ctlz": width - a.bit_length(),
                "cttz": (a & -a).bit_length() - 1 if a else width,
                "bswap": int.from_bytes(a.to_bytes(-(-width // 8), "little")),
                "bitreverse": int(f"{a:0{width}b}"[::-1], 2),
            }[op]
    raise RunStopped(f"`{op}` is undefined for its operands")


def _signed(value: int, width: int) -> int:
    return value - (value >> width - 1 << width)
