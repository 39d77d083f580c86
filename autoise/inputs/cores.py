"""Core profiles."""

import math
from pathlib import Path

from autoise.inputs.files import BUNDLED, bundled_or_own
from autoise.inputs.records import read_toml
from autoise.markup.text import and_list
from autoise.model.core import Core
from autoise.model.instruction_set import InstructionSet
from autoise.model.record import legible
from autoise.targets.target import CoreProfile


def bundled_cores() -> dict[str, Path]:
    return {path.stem: path for path in sorted((BUNDLED / "profiles").glob("*.toml"))}


def list_cores() -> dict[str, str]:
    """The bundled cores' names and descriptions."""
    return {name: load_core(name).description for name in bundled_cores()}


def load_core(name_or_path: str | Path | None) -> Core:
    path = bundled_or_own(name_or_path or "rv32im", bundled_cores(), "bundled core")
    return Core(**dict(read_toml(path, CoreProfile, name=legible(path.stem))))


def clock_of(ises: InstructionSet) -> float:
    """The period that a set's latencies are for, or infinity if nothing says."""
    if ises.cycle_delay is None and ises.core in bundled_cores():
        return load_core(ises.core).cycle_delay
    return ises.cycle_delay or math.inf


def not_hosted(kind: str, core: Core) -> str:
    """Why a kind of instruction is refused, and where to turn."""
    what = "loop instructions" if kind == "loops" else "instructions that access memory"
    others = and_list(name for name in bundled_cores() if kind in load_core(name).hosts)
    return (
        f"the core {core.name} cannot have {what}, because `hosts` in its profile lacks "
        f'"{kind}"; {others} can'
    )
