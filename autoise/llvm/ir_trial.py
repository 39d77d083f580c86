"""A program that reads a user's IR and prints it again, with its local values renamed.

LLVM ends the process on some damaged or deeply nested IR, so it meets it here first.
Its argument is `.ll` or `.bc`. It imports nothing of autoise, so that it starts quickly.
"""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import llvmlite.binding as llvm

# Half of what a thread usually has, so that whatever passes here is safe there.
_STACK_BYTES = 4 << 20


def _reprinted(data: bytes, suffix: str) -> str:
    module = llvm.parse_bitcode(data) if suffix == ".bc" else llvm.parse_assembly(data.decode())
    module.verify()
    for function in module.functions:
        blocks = list(function.blocks)
        results = (i for b in blocks for i in b.instructions if i.type.type_kind.name != "void")
        for number, value in enumerate([*function.arguments, *blocks, *results]):
            value.name = f"autoise.value.{number}"
    text = str(module)
    again = llvm.parse_assembly(text, llvm.create_context())
    llvm.parse_bitcode(again.as_bitcode(), llvm.create_context()).verify()
    return text


if __name__ == "__main__":
    threading.stack_size(_STACK_BYTES)
    trial = ThreadPoolExecutor().submit(_reprinted, sys.stdin.buffer.read(), sys.argv[1])
    if error := trial.exception():
        sys.exit(str(error))
    sys.stdout.buffer.write(trial.result().encode())
