"""The time that `autoise cc` takes for some files, beside clang's alone, as a Markdown table.

    driver.py SET FILE... [-FLAG...]

Each time is the processor's, children included, from a cold cache.
"""

import resource
import subprocess
import sys
from pathlib import Path

import pandas as pd
from measuring import AUTOISE, Workspace

from autoise.llvm import libc, zig
from autoise.targets.target import target_of_isa

RV32IM = target_of_isa("rv32im")
CLANG = [zig.HOME / "zig", "clang", *RV32IM.FLAGS, *libc.include_flags(RV32IM)]


def seconds(command, workspace):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([*command, "-o", workspace.folder / "own.o"], env=workspace.env, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(saved, *words):
    flags, rows = [word for word in words if word.startswith("-")], []
    with Workspace() as workspace:
        for file in (word for word in words if word not in flags):
            compilers = CLANG, [AUTOISE, "cc", "--ises", saved]
            alone, ours = (seconds([*cc, *flags, "-c", file], workspace) for cc in compilers)
            rows.append({"file": Path(file).name, "clang": alone, "autoise cc": ours})
    table = pd.DataFrame(rows).set_index("file")
    table.loc["all"] = table.sum()
    print(table.to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
