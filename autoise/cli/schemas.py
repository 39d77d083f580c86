"""The JSON Schema of each kind of file that autoise saves."""

import json

from autoise.formulas.generator.results import Generated
from autoise.formulas.results import Schedules
from autoise.model.executable import ExecutableResult
from autoise.model.instruction import InstructionSet
from autoise.model.record import Record
from autoise.model.result import Result
from autoise.model.sweep import Sweep

FORMATS: dict[str, type[Record]] = {
    "result": Result,
    "executable": ExecutableResult,
    "ises": InstructionSet,
    "sweep": Sweep,
    "schedules": Schedules,
    "generated": Generated,
}


def schema_of(name: str) -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | FORMATS[name].model_json_schema(), indent=1)
