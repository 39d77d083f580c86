"""A name that says what an instruction does: its most telling operations, in the order of work."""

from collections.abc import Callable, Iterator, Sequence

from autoise.model.instruction import Instruction
from autoise.summaries.expressions import (
    Expr,
    Roots,
    cone,
    is_rotation,
    operands_of,
    sum_of,
    users_in,
)
from autoise.summaries.spelling import Style

_MAX_WORDS, _MAX_LENGTH = 3, 21

# The higher, the more it tells. All other operations have 3.
_RANKS = {"field": 0, "not": 0, "mask": 0, "shl": 1, "shr": 1, "sra": 1, "sext": 1, "cmp": 1}
_RANKS |= {"neg": 1, "and": 2, "or": 2, "xor": 2, "add": 2, "sub": 2, "sel": 2}
_WORDS = {
    **dict.fromkeys(("eq", "ne", "ult", "uge", "slt", "sge"), "cmp"),
    "lshr": "shr",
    "ashr": "sra",
    "select": "sel",
    "lookup": "lut",
    "mulhs": "mulh",
    "umin": "minu",
    "umax": "maxu",
    "smin": "min",
    "smax": "max",
    "clamp": "sat",
    "popcount": "popcnt",
    "bitreverse": "bitrev",
    "rotl32": "rotl",
}


def name_of(instruction: Instruction, roots: Roots) -> str:
    """Two words or more, or one and a number; so it is no keyword and no standard mnemonic."""
    given = roots[: instruction.ports.outputs + len(instruction.state_writes)]
    stored = [roots[ports.data] for ports in instruction.access_ports if ports.access.stores]
    # Of a loop, or beside an access, a counter's or a pointer's step says little.
    work = [root for root in given[bool(instruction.repetition) :] if not _is_step(root)]
    work = work + stored if instruction.is_sequenced else given
    style = Style.of(roots, instruction.width)
    steps = [node for node in cone(work) if node.op == "repeat" and node.detail.times > 1]
    if steps:
        own = _telling([*_words([steps[0].detail.expression], style)], 2)
        words = [*own, f"x{sum(step.detail.times for step in steps)}"]
    else:
        words = _telling([*_words(work, style)])
    before = ["loop"] if instruction.repetition else ["ld"] * bool(instruction.loads)
    after = ["st"] * bool(stored) + ["state"] * (bool(instruction.state) and not instruction.kinds)
    if not words:
        return _moving(instruction, before + after)
    while len("_".join(before + words + after)) > _MAX_LENGTH and words[1:]:
        words = _telling(words, len(words) - 1)
    name = "_".join(before + words + after)
    return (
        name
        if "_" in name or name[-1].isdigit() or name == "mac"
        else name + _suffix(name, given, instruction)
    )


def _is_step(node: Expr) -> bool:
    return node.op == "add" and node.args[0].op == "name" and node.args[1].op == "constant"


def _moving(instruction: Instruction, words: Sequence[str]) -> str:
    """For one that computes nothing but addresses."""
    if instruction.kinds:
        size = max((8 * access.size for access in instruction.accesses), default=instruction.width)
        return f"{'_'.join(words)}{size}" if instruction.accesses else "loop_count"
    state = [f"get_s{register.number}" for register in instruction.state_reads[:1]]
    state += [f"set_s{register.number}" for register in instruction.state_writes[:1]]
    return "_".join(state) or f"move{instruction.width}"


def _suffix(word: str, roots: Roots, instruction: Instruction) -> str:
    """What follows a single word: its operands, the amount of a shift, or else the width."""
    if word in ("add", "sub", "and", "or", "xor"):
        return "2"
    root = roots[0]
    if root.op in ("shl", "lshr", "ashr", "funnel") and (amount := root.args[-1].value):
        is_right = root.op == "funnel" and Style.of(roots, instruction.width).turns_right
        return str(instruction.width - amount if is_right else amount)
    return "_var" if root.op in ("shl", "lshr", "ashr", "funnel") else str(instruction.width)


def _words(roots: Roots, style: Style) -> Iterator[str]:
    users = users_in(roots)
    addresses = cone(arg for node in users if node.op == "load" for arg in node.args)
    depths: dict[Expr, int] = {}
    for node in users:
        depths[node] = 1 + max(map(depths.__getitem__, node.args), default=0)
    for node in sorted(users, key=depths.__getitem__):
        if not node.args or node.op == "load" or (node in addresses and node not in roots):
            continue
        family = ("add", "sub") if node.op in ("add", "sub") else (node.op,)
        is_inner = node not in roots and len(users[node]) == 1 and users[node][0].op in family
        if node.op in ("add", "sub", "and", "or", "xor"):
            yield from (
                ()
                if is_inner
                else _tree(node, style, lambda own: len(users[own]) > 1 or own in roots)
            )
        elif node.op == "mul" and any(user.op in ("add", "sub") for user in users[node]):
            yield "mac"
        else:
            yield from _operation(node, style)


def _tree(node: Expr, style: Style, is_shared: Callable[[Expr], bool]) -> Iterator[str]:
    op = "add" if node.op == "sub" else node.op
    operands = operands_of(node, op, is_shared)
    varying = [own for _, own in operands if own.op != "constant"]
    if op == "add" and any(own.op == "mul" for own in varying):
        return
    if op == "add" and len(varying) == 2 and any(own.op == "sum" for own in varying):
        yield "acc"
        return
    if len(varying) < 2 and op != "add":
        is_not = op == "xor" and node.args[1].value == (1 << style.width) - 1
        yield "not" if is_not else "mask" if op == "and" else op
    elif any(sign < 0 for sign, _ in operands):
        yield "sub" if operands[1:] else "neg"
    else:
        yield f"{op}{len(varying)}" if 2 < len(varying) < 10 else op


def _operation(node: Expr, style: Style) -> Iterator[str]:
    match node.op:
        case "funnel":
            yield ("rot" if is_rotation(node) else "fsh") + "lr"[style.turns_right]
        case "lane":
            bits, is_signed = node.detail
            is_top = (
                node.args[1].value == style.width // bits - 1 and node.detail not in style.lanes
            )
            yield ("sra" if is_top else "sext") if is_signed else "shr" if is_top else "field"
        case "limb":
            products = sum_of(node)
            multiplies = any(factors[1:] for _, factors in products)
            stem = "sub" if any(sign < 0 for sign, _ in products) else "add"
            stem = ("mac" if products[1:] else "mul") if multiplies else stem
            yield f"w{stem}"
        case "repeat":
            yield from _words([node.detail.expression], style)
        case "sum" | "pack":
            words = _words([node.detail.expression], style)
            own = _telling([word for word in words if word not in ("field", "sext")], 2)
            is_dot = node.op == "sum" and own == ["mul"]
            yield f"{'dot' if is_dot else '_'.join([*own, node.op])}{node.detail.times}"
        case op:
            yield _WORDS.get(op, op)


def _telling(words: Sequence[str], most: int = _MAX_WORDS) -> list[str]:
    """Each once, in their order. Fields and masks are named only for want of anything else."""

    def rank(word: str) -> int:
        return _RANKS.get(word.rstrip("0123456789"), 3)

    words = [word for word in words if word != "clmulh" or "clmul" not in words]
    last = {word.rstrip("0123456789"): word for word in sorted(words)}
    distinct = [*dict.fromkeys(last[word.rstrip("0123456789")] for word in words)]
    least = 1 if sum(rank(word) > 0 for word in distinct) > 1 else 0
    kept = sorted((word for word in distinct if rank(word) >= least), key=rank, reverse=True)[:most]
    return [word for word in distinct if word in kept]
