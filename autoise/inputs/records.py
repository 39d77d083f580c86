"""TOML and JSON files, checked against their schemas."""

import json
import re
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar, get_args, get_type_hints

from pydantic import BaseModel, ValidationError

from autoise.errors import AutoiseError, suggestion
from autoise.inputs.files import MAX_TYPED_BYTES, read_text
from autoise.model.record import Record

Schema = TypeVar("Schema", bound=Record)

_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")
# tomllib takes memory in the square of a dotted key's length.
_DEEP_KEY = re.compile(r"^[ \t\[]*(?:[\w-]+\.){100}", re.MULTILINE)


def read_json(path: Path) -> object:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise AutoiseError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError) as error:
        raise _too_much(path, error) from None


def read_saved(path: Path, schema: type[Schema]) -> Schema:
    """Reads a JSON file that autoise wrote."""
    document = read_json(path)
    match document:
        case {"format": int(number)} if number > 1:
            raise AutoiseError(f"{path}: format {number} needs a later version of autoise")
        case {"runs": _} if "runs" not in schema.model_fields:
            hint = "its instruction sets are in ises/ beside it"
            raise AutoiseError(f"{path}: this is a result; {hint}")
    try:
        record = schema.model_validate(document)
        # JSON can spell half of a surrogate pair, which nothing could print or save.
        json.dumps(document, ensure_ascii=False).encode()
    except ValidationError as error:
        raise _schema_error(path, "", schema, error) from None
    except UnicodeEncodeError as error:
        raise AutoiseError(f"{path}: {error.object[error.start]!r} is not a character") from None
    return record


def read_toml(path: Path, schema: type[Schema], **defaults: object) -> Schema:
    text = read_text(path, MAX_TYPED_BYTES)
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise AutoiseError(f"{path}:{line}: its lists or tables nest too deeply")
    try:
        return schema.model_validate(defaults | tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        located = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error))
        place, cause = (located[2], located[1]) if located else (len(text.splitlines()), error)
        raise AutoiseError(f"{path}:{place}: {cause}") from None
    except ValidationError as error:
        raise _schema_error(path, text, schema, error) from None
    except (RecursionError, ValueError) as error:
        raise _too_much(path, error) from None


def _too_much(path: Path, error: RecursionError | ValueError) -> AutoiseError:
    """What Python's parsers raise, besides their own errors."""
    if isinstance(error, RecursionError):
        return AutoiseError(f"{path}: its lists or tables nest too deeply")
    return AutoiseError(f"{path}: a number has more than {sys.get_int_max_str_digits():,} digits")


def _keys_at(kind: object, place: Sequence[str | int]) -> list[str]:
    """The keys that a value of the type `kind` may have at `place` within it."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        members = {name: field.annotation for name, field in kind.model_fields.items()}
    elif hasattr(kind, "_fields"):
        members = get_type_hints(kind)
    else:
        return [key for inner in get_args(kind) for key in _keys_at(inner, place)]
    # Other parts of a place are the indexes and keys of lists and tables.
    for at, part in enumerate(place):
        if part in members and (keys := _keys_at(members[str(part)], place[at + 1 :])):
            return keys
    return list(members)


def _schema_error(path: Path, text: str, kind: type, error: ValidationError) -> AutoiseError:
    """One message for the first fault; an unknown key comes first, as it explains a missing one."""
    faults = error.errors()
    fault = min(faults, key=lambda fault: fault["type"] not in _UNKNOWN_KEY)
    keys = [str(part) for part in fault["loc"]]
    key = ".".join(keys)
    if fault["type"] in _UNKNOWN_KEY:
        table = fault["loc"][:-1]
        absent = (other["loc"] for other in faults if other["type"] == "missing")
        missing = (str(place[-1]) for place in absent if place[:-1] == table)
        name = keys[-1].lower()
        hint = suggestion(name, _keys_at(kind, table))
        cause = f"unknown key '{key}'{suggestion(name, missing) or hint}"
    elif fault["type"] == "missing":
        cause = f"the key '{key}' is missing"
    else:
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "literal_error":
            cause += suggestion(str(fault["input"]).lower(), re.findall("'(.*?)'", cause))
        cause = f"{key}: {cause}" if key else cause
    # Each key is sought after its table's heading, as two tables may have the same keys.
    end = 0
    for name in keys[:-1] if fault["type"] == "missing" else keys:
        pattern = re.compile(rf"^[ \t]*\[?{re.escape(name)}\s*[=\]]", re.MULTILINE)
        end = found.end() if (found := pattern.search(text, end)) else end
    line = f":{len(text[:end].splitlines())}" if end else ""
    return AutoiseError(f"{path}{line}: {cause}")
