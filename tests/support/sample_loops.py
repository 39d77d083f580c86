"""Instructions that access memory or repeat: familiar ones, and random ones from a seed."""

import random

from autoise.model.datapath import Datapath, Step
from autoise.model.instruction import Instruction, StateRegister
from autoise.model.memory import Access, Repetition


class Body:
    """Builds an instruction. Its inputs are numbered only at the end, when all are known."""

    def __init__(self):
        self.steps, self.operands, self.loads = [], [], []
        self.reads, self.writes, self.accesses, self.ports = {}, {}, [], []

    def __call__(self, op, *args):
        self.steps.append(Step(op, args))
        return f"t{len(self.steps) - 1}"

    def operand(self):
        self.operands.append(f"operand{len(self.operands)}")
        return self.operands[-1]

    def state(self, number, bits=32):
        return self.reads.setdefault(StateRegister(number, bits), f"state{number}")

    def write(self, number, value, bits=32):
        self.writes[StateRegister(number, bits)] = value
        return value

    def pointer(self, number, stride):
        """Returns its value before and after the step."""
        return self.state(number), self.write(number, self("add", self.state(number), stride))

    def load(self, address, size=4, signed=False, condition=1):
        self.accesses.append(Access(False, size))
        self.ports += [address, condition]
        self.loads.append(value := f"load{len(self.loads)}")
        moved = 32 - 8 * size
        return self("ashr", self("shl", value, moved), moved) if signed and moved else value

    def store(self, address, value, size=4, condition=1):
        self.accesses.append(Access(True, size))
        self.ports += [address, condition, value]

    def plain(self, name, *results, repetition=None):
        values = [*results, *self.writes.values(), *self.ports]
        steps = [v if str(v).startswith("t") else self("const", v) for v in values]
        inputs = [*self.operands, *self.reads.values(), *self.loads]
        names = {name: f"x{index}" for index, name in enumerate(inputs)}
        datapath = Datapath(
            inputs=len(inputs),
            steps=[Step(op, tuple(names.get(a, a) for a in args)) for op, args in self.steps],
            outputs=[int(step[1:]) for step in steps],
        )
        return Instruction(
            name=name,
            latency=1,
            area=0,
            datapath=datapath,
            state_reads=tuple(self.reads),
            state_writes=tuple(self.writes),
            accesses=self.accesses,
            repetition=repetition,
        )

    def loop(self, name, goes_on, disjoint=()):
        repetition = Repetition(interval=1, iterations=1, disjoint=disjoint)
        return self.plain(name, goes_on, repetition=repetition)


def dot_product(size=2):
    make = Body()
    (a, following), (b, _) = make.pointer(0, size), make.pointer(1, size)
    product = make("mul", make.load(a, size, signed=True), make.load(b, size, signed=True))
    make.write(2, make("add", make.state(2), product))
    return make.loop(f"dot{8 * size}", make("ne", following, make.operand()))


def vector_sum(disjoint=((2, 0), (2, 1))):
    make = Body()
    (a, following), (b, _), (c, _) = (make.pointer(number, 4) for number in range(3))
    make.store(c, make("add", make.load(a), make.load(b)))
    return make.loop("vector_sum", make("ne", following, make.operand()), disjoint)


def byte_copy(disjoint=((1, 0),)):
    make = Body()
    (source, following), (target, _) = make.pointer(0, 1), make.pointer(1, 1)
    make.store(target, make.load(source, 1), 1)
    return make.loop("byte_copy", make("ne", following, make.operand()), disjoint)


def byte_search():
    make = Body()
    byte = make.load(make.pointer(0, 1)[0], 1)
    return make.loop(
        "byte_search", make("ne", make("and", byte, 7), make("and", make.operand(), 7))
    )


def histogram():
    make = Body()
    at, following = make.pointer(0, 1)
    bucket = make("add", make.operand(), make("shl", make.load(at, 1), 2))
    make.store(bucket, make("add", make.load(bucket), 1))
    return make.loop("histogram", make("ne", following, make.operand()), ((2, 0),))


def partition():
    """Each word goes to one of two places."""
    make = Body()
    at, following = make.pointer(0, 4)
    value, pivot = make.load(at), make.operand()
    for number, test in ((1, make("slt", value, pivot)), (2, make("sge", value, pivot))):
        make.store(make.state(number), value, condition=test)
        make.write(number, make("add", make.state(number), make("shl", test, 2)))
    return make.loop("partition", make("ne", following, make.operand()), ((1, 0), (2, 0)))


def euclid():
    """A loop without accesses."""
    make = Body()
    a, b = make.state(0), make.state(1)
    low = make.write(0, make("umin", a, b))
    return make.loop("euclid", make.write(1, make("sub", make("umax", a, b), low)))


def indexed_load():
    make = Body()
    address = make("add", make.operand(), make("shl", make.operand(), 1))
    return make.plain("indexed_load", make.load(address, 2, signed=True))


def gather():
    make = Body()
    index = make.load(make.operand(), 1)
    value = make.load(make("add", make.operand(), make("shl", index, 2)))
    return make.plain("gather", make("xor", value, index))


def add_to_memory():
    make = Body()
    address = make.operand()
    make.store(address, make("add", make.load(address), make.operand()))
    return make.plain("add_to_memory")


def familiar():
    loops = (dot_product, vector_sum, byte_copy, byte_search, histogram, partition, euclid)
    return [make() for make in (*loops, indexed_load, gather, add_to_memory)]


_WIDTHS = (32, 32, 32, 32, 32, 32, 16, 5)
_OPERATIONS = (
    "add",
    "add",
    "sub",
    "xor",
    "and",
    "or",
    "mul",
    "mulhu",
    "umin",
    "smax",
    "lshr",
    "ult",
)


def random_instruction(seed):
    """Its addresses are aligned whatever its operands are, and some of them often meet."""
    source, make = random.Random(seed), Body()
    repeats, carried = source.random() < 0.75, source.sample(range(3, 8), source.randint(0, 3))
    values = [make.operand() for _ in range(source.randint(1, 3))]
    values += [make.state(number, _WIDTHS[number]) for number in carried]
    pointers = [make.pointer(n, source.choice((1, 2, 4, 2**32 - 4))) for n in range(3)]

    def value():
        return source.choice(values[-3:] if source.random() < 0.6 else values)

    def compute():
        for _ in range(source.randint(0, 3)):
            if source.random() < 0.15:
                values.append(make("ashr", value(), source.choice((8, 16, 27))))
            elif source.random() < 0.15:
                values.append(make("select", make("and", value(), 1), value(), value()))
            else:
                values.append(make(source.choice(_OPERATIONS), value(), value()))

    test = None
    for _ in range(source.randint(not repeats, 5)):
        compute()
        size, condition = source.choice((1, 2, 4)), 1
        if source.random() < 0.6:
            address = make("and", source.choice(source.choice(pointers)), 2**32 - size)
        else:
            address = make("and", value(), 16 - size)
        if test and source.random() < 0.7:
            condition, test = make("eq", test, 0), None
        elif source.random() < 0.35:
            condition = test = make("and", value(), source.choice((1, 6)))
        if source.random() < 0.4:
            make.store(address, value(), size, condition)
        else:
            values.append(make.load(address, size, source.random() < 0.5, condition))
    compute()
    for number in source.sample(range(3, 8), source.randint(0, 1)) + carried[:2]:
        make.write(number, value(), _WIDTHS[number])
    if not repeats:
        return make.plain(f"plain{seed}", *(value() for _ in range(source.randint(0, 2))))
    watched = value() if source.random() < 0.4 else pointers[0][1]
    count = range(len(make.accesses))
    disjoint = [(a, b) for a in count for b in count if a != b and source.random() < 0.6]
    return make.loop(f"loop{seed}", make("and", watched, source.choice((7, 28, 63))), disjoint)
