"""LLVM IR that the user compiled, made fit to link with ours."""

import re
import sys
from pathlib import Path

from autoise import cache, processes
from autoise.errors import AutoiseError
from autoise.inputs.files import MAX_BYTES, read_bytes, read_text
from autoise.llvm.confinement import Allowance
from autoise.llvm.library import parse
from autoise.llvm.syntax import NAME
from autoise.targets.target import Target

SUFFIXES = (".ll", ".bc")
READING = Allowance(mebibytes=4096, seconds=300)


def read(path: Path, target: Target) -> bytes:
    """The file as bitcode."""
    module = parse(_with_plain_names(_checked_text(path)))
    architecture = target.TRIPLE.partition("-")[0]
    if module.triple and not module.triple.startswith((architecture, "unknown")):
        raise AutoiseError(
            f"{path}: this IR is for {module.triple}, whose type sizes and calling convention "
            f"differ; compile it with --target={architecture}, or pass the C file"
        )
    module.triple, module.data_layout = target.TRIPLE, target.DATA_LAYOUT
    text = re.sub(r"(?m)^attributes #.*$", lambda group: _neutral(group[0], target), str(module))
    text = re.sub(r'(!"target-abi", !")\w+', rf"\g<1>{target.ABI}", text)
    text = re.sub(r'!"(riscv-isa|PIC Level|PIE Level|frame-pointer)"', r'!"original \1"', text)
    bitcode: bytes = parse(text).as_bitcode()
    return bitcode


def _checked_text(path: Path) -> str:
    data = read_bytes(path) if path.suffix == ".bc" else read_text(path).encode()
    trial = (sys.executable, "-P", Path(__file__).with_name("ir_trial.py"), path.suffix)
    done = processes.run(READING.imposed_on(trial), data, max_output=4 * MAX_BYTES)
    said = done.stderr.decode(errors="replace")
    if not done.returncode:
        return done.stdout.decode()
    if excess := READING.exceeded_by(done):
        raise AutoiseError(f"{path}: LLVM needs {excess} to read it")
    if located := re.search(r"<string>:(\d+):\d+: error: (.*)", said):
        line = f":{located[1]}" if path.suffix == ".ll" else ""
        raise AutoiseError(f"{path}{line}: {located[2]}")
    cause = " ".join(said.split())[:200] or "it is damaged, or nests too deeply for LLVM"
    raise AutoiseError(f"{path}: not valid LLVM IR: {cause}")


def _with_plain_names(text: str) -> str:
    """The reader knows a type by its name, and no global's name may look like punctuation.

    `ir_trial.py` has named all the local values alike, so any other `%` starts a type.
    """

    def plain(token: re.Match[str]) -> str:
        sigil, name = token[1], token[2] or ""
        if sigil == "%" and not re.fullmatch(r"(autoise\.value|struct\.|union\.)[\w.]*", name):
            return f"%struct.{cache.digest([name])[:16]}"
        if sigil in ("@", "$") and re.search(r"[;@%(){}=,!#]|\\(22|0A|0D|\\)", name):
            return f"{sigil}quoted.{cache.digest([name])[:16]}"
        return token[0]

    return re.sub(rf'([%@$])({NAME})|"[^"]*"', plain, text)


def _neutral(group: str, target: Target) -> str:
    """Drops the choice of processor, and what `-O0` adds to keep the optimiser away."""
    attributes = re.sub(r' "(target-features|tune-cpu|frame-pointer)"="[^"]*"', "", group)
    attributes = re.sub(r'"target-cpu"="[^"]*"', f'"target-cpu"="{target.CPU}"', attributes)
    hindrances = r" (optnone|noinline)\b"
    return re.sub(hindrances, "", attributes) if " optnone" in attributes else attributes
