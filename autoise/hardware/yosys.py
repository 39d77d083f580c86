"""Runs Yosys: the one flow from Verilog to area and delay, and the reading of it for proofs."""

import importlib.metadata
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from autoise import processes
from autoise.cache import cached
from autoise.errors import AutoiseError
from autoise.hardware.liberty import Liberty

# Sums become carry-save trees before anything can narrow their terms or share them between
# modules, either of which would put a whole adder in the middle of a tree.
_SCRIPT = """
read_verilog design.v
hierarchy -check -top top
proc
opt_expr
opt_clean
alumacc
flatten
opt -full
memory
opt -full
techmap -map +/techmap.v -map +/choices/sklansky.v
opt -fast
dffunmap
select -count t:$_DFF_*
abc -liberty cells.lib -constr ports.constr -script map.abc
"""

_ELABORATION = """
read_verilog -defer {files}
hierarchy -check -top {top}
proc -noopt
flatten
memory_collect
write_json netlist.json
"""

_MAP_FOR_DELAY = "strash; dch; map; topo; buffer -p -N 6; upsize; dnsize; stime -p\n"

_RUN_SCRIPT = "from pyosys import libyosys as ys; ys.run_pass('script flow.ys', ys.Design())"


class Cells(NamedTuple):
    """The combinational logic; registers only end its paths."""

    area: float
    """In the library's own unit."""
    picoseconds: float
    flip_flops: int


def version(purpose: str = "synthesis") -> str:
    try:
        return importlib.metadata.version("pyosys")
    except importlib.metadata.PackageNotFoundError:
        raise AutoiseError(
            f"{purpose} needs Yosys; install it with pip install '.[synthesis]' in autoise's clone"
        ) from None


def synthesise(verilog: str, liberty: Liberty, top: str = "top") -> Cells:
    """One module, with a buffer driving each input and a NAND2 on each output."""
    files = {
        "flow.ys": _SCRIPT.replace("-top top", f"-top {top}"),
        "map.abc": _MAP_FOR_DELAY,
        "ports.constr": f"set_driving_cell {liberty.buffer}\nset_load {liberty.nand2_load}\n",
        "design.v": verilog,
        "cells.lib": liberty.text,
    }
    figures = cached(["yosys", version(), *files.values()], lambda: _run(files, liberty))
    area, picoseconds, flip_flops = map(float, figures.split())
    return Cells(area, picoseconds, round(flip_flops))


def elaborate(files: Mapping[str, str], top: str) -> Any:
    """A module with all that is inside it, as word-level cells in Yosys's JSON. Nothing is
    optimised, so it means just what the text does."""
    script = _ELABORATION.format(files=" ".join(files), top=top)
    with _flow({**files, "flow.ys": script}) as (folder, status, printed):
        if status:
            raise AutoiseError(f"Yosys could not read the Verilog: {_cause(status, printed)}")
        return json.loads((folder / "netlist.json").read_bytes())["modules"][top]


def _run(files: dict[str, str], liberty: Liberty) -> bytes:
    with _flow(files) as (_, status, printed):
        if status == 0:
            flip_flops = re.findall(r"(\d+) objects", printed)[-1]
            if figures := re.search(r"Area = *([\d.]+).*Delay = *([\d.]+) ps", printed):
                return " ".join([*figures.groups(), flip_flops]).encode()
            if "ABC:" not in printed:  # There are only wires.
                return f"0 0 {flip_flops}".encode()
    raise AutoiseError(f"Yosys could not synthesise with {liberty.path}: {_cause(status, printed)}")


@contextmanager
def _flow(files: Mapping[str, str]) -> Iterator[tuple[Path, int, str]]:
    """Runs `flow.ys`, and gives its folder, its exit status and what it printed.

    In a process of its own, because Yosys prints to stdout and exits on an error. Its scripts
    cannot quote every path, so they see only copies, in a folder with a plain name.
    """
    parent = None if re.fullmatch(r"[\w./-]+", tempfile.gettempdir()) else "/tmp"
    with tempfile.TemporaryDirectory(prefix="autoise-", dir=parent) as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        env = os.environ | {"TMPDIR": folder}  # Yosys leaves files there.
        done = processes.run([sys.executable, "-c", _RUN_SCRIPT], cwd=folder, env=env)
        yield Path(folder), done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def _cause(status: int, printed: str) -> str:
    lines = [line for line in printed.strip().splitlines() if not line.startswith("Warning:")]
    complaints = [line for line in lines if re.search("error|fail|cannot", line, re.IGNORECASE)]
    return (complaints[:1] or lines[-1:] or [f"exit status {status}"])[0].strip()
