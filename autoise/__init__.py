"""Finds the custom instructions worth adding to a processor, and measures what they gain.

The names here are the whole public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from autoise.errors import AutoiseError, VerificationError

if TYPE_CHECKING:
    from autoise.explore import analyze, compare, share, simulate, sweep
    from autoise.exporters.folder import export
    from autoise.formulas.generator.results import Generated
    from autoise.formulas.generator.study import generate, save_study
    from autoise.formulas.ranking import schedule
    from autoise.formulas.report import save_schedules
    from autoise.formulas.results import Schedules
    from autoise.inputs.cores import list_cores
    from autoise.inputs.studies import list_studies
    from autoise.model.result import Result, Run
    from autoise.model.sweep import Sweep
    from autoise.options import Options
    from autoise.report.files import load_result, save_reports
    from autoise.report.sweeps import save_sweep
    from autoise.search.count import count_subgraphs

__all__ = [
    "AutoiseError",
    "Generated",
    "Options",
    "Result",
    "Run",
    "Schedules",
    "Sweep",
    "VerificationError",
    "analyze",
    "compare",
    "count_subgraphs",
    "export",
    "generate",
    "list_cores",
    "list_studies",
    "load_result",
    "save_reports",
    "save_schedules",
    "save_study",
    "save_sweep",
    "schedule",
    "share",
    "simulate",
    "sweep",
]

# Loaded on first use: LLVM, OR-Tools and pandas take seconds to import.
_HOMES = {
    "Generated": "formulas.generator.results",
    "Options": "options",
    "Result": "model.result",
    "Run": "model.result",
    "Schedules": "formulas.results",
    "Sweep": "model.sweep",
    "analyze": "explore",
    "compare": "explore",
    "count_subgraphs": "search.count",
    "export": "exporters.folder",
    "generate": "formulas.generator.study",
    "list_cores": "inputs.cores",
    "list_studies": "inputs.studies",
    "load_result": "report.files",
    "save_reports": "report.files",
    "save_schedules": "formulas.report",
    "save_study": "formulas.generator.study",
    "save_sweep": "report.sweeps",
    "schedule": "formulas.ranking",
    "share": "explore",
    "simulate": "explore",
    "sweep": "explore",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'autoise' has no attribute {name!r}")
    return getattr(import_module(f"autoise.{_HOMES[name]}"), name)
