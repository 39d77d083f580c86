"""Runs a function of the IR on a memory of bytes, and notes every access."""

from collections import Counter

from autoise import ir
from autoise.passes.counted_loops import folded


class Run:
    """Bytes that were never set read as a function of their address."""

    def __init__(self, function, *arguments, memory=()):
        self.memory, self.reads, self.writes, self.visits = dict(memory), [], [], Counter()
        self._values = dict(zip(function.parameters, arguments, strict=True))
        block, before = function.blocks[0], None
        while True:
            self.visits[block.label] += 1
            assert self.visits.total() < 100_000, "it does not end"
            phis = [node for node in block.nodes if isinstance(node, ir.Phi)]
            self._values |= {phi: self._of(phi.args[phi.labels.index(before)]) for phi in phis}
            for node in block.nodes[len(phis) : -1]:
                self._values[node] = self._computed(node)
            end, args = block.terminator, [*map(self._of, block.terminator.args)]
            if isinstance(end, ir.Return):
                self.result = args[0] if args else None
                return
            if end.op == "switch":
                way = args.index(args[0], 1) if args[0] in args[1:] else 0
            else:
                way = 1 - args[0] if args else 0
            block, before = function.labelled[end.labels[way]], block.label

    @property
    def words(self):
        """Those that it touches."""
        return {(at + n) // 4 for at, size in self.reads + self.writes for n in range(size)}

    def _of(self, value):
        if isinstance(value, ir.Undefined):
            return 0xDEAD % (1 << value.type.width)
        return self._values[value] if value in self._values else ir.constant_of(value)

    def _computed(self, node):
        args = [*map(self._of, node.args)]
        if isinstance(node, ir.MemoryAccess):
            assert node.alignment < 4 or args[-1] % 4 == 0, "a word is not aligned"
            size = ir.type_of(node if isinstance(node, ir.Load) else node.args[0]).width // 8
            places = range(args[-1], args[-1] + size)
            if isinstance(node, ir.Store):
                self.writes.append((args[-1], size))
                return self.memory.update(
                    zip(places, args[0].to_bytes(size, "little"), strict=True)
                )
            self.reads.append((args[-1], size))
            read = (self.memory.get(at, at * 73 % 199 + 40) for at in places)
            return int.from_bytes(read, "little")
        if isinstance(node, ir.Address):
            scaled = (index * stride for index, stride in zip(args[1:], node.strides, strict=True))
            return (args[0] + sum(scaled) + node.offset) % 2**32
        if node.op in ("fshl", "fshr"):
            down = 32 - args[2] % 32 if node.op == "fshl" else args[2] % 32
            return ((args[0] << 32 | args[1]) >> down) % 2**32
        if isinstance(node, ir.Assembly) or node.op in ("ptrtoint", "inttoptr"):
            return args[0]
        return folded(node, self._of, {})
