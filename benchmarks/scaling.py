"""Time and memory of `analyze` at 4/2, for a usual program and at ten times each of its sizes.

No compiled code is in the cache. Arguments choose among the dimensions.
"""

import random
import sys

from measuring import Workspace

USUAL = {"block": 120, "functions": 4, "rounds": 20_000}


def statement(source):
    """Three operations."""
    target, *others = source.sample("abcd", 3)
    shift = f"{others[0]} {source.choice(['<<', '>>'])} {source.randrange(1, 32)}"
    return f"{target} {source.choice('+^')}= ({shift}) {source.choice('+-^|&')} {others[1]};"


def program(block, functions, rounds):
    """Each function is one block of about `block` operations, and each round calls them all."""
    source, lines = random.Random(1), ["unsigned state[4] = {1, 2, 3, 4};"]
    for number in range(functions):
        lines += [
            f"__attribute__((noinline)) void step{number}(unsigned *s) {{",
            "unsigned a = s[0], b = s[1], c = s[2], d = s[3];",
            *(statement(source) for _ in range(block // 3)),
            "s[0] = a; s[1] = b; s[2] = c; s[3] = d; }",
        ]
    calls = " ".join(f"step{number}(state);" for number in range(functions))
    lines += [f"int main(void) {{ for (int i = 0; i < {rounds}; i++) {{ {calls} }} return 0; }}"]
    return "\n".join(lines)


def main():
    larger = {f"{name} × 10": USUAL | {name: size * 10} for name, size in USUAL.items()}
    for name, sizes in {"usual": USUAL, **larger}.items():
        if sys.argv[1:] and name.split()[0] not in sys.argv[1:]:
            continue
        with Workspace() as workspace:
            (workspace.folder / "steps.c").write_text(program(**sizes))
            print(f"{name:16}{workspace.run('analyze', 'steps.c', '--ports', '4/2')}", flush=True)


if __name__ == "__main__":
    main()
