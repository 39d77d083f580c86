"""Each saved format has a schema, and a sample of each released version that must always open."""

import json

import jsonschema
import pytest
from environment import ROOT

from autoise.cli.schemas import FORMATS, schema_of

SAMPLES = sorted((ROOT / "tests/samples").glob("*-[0-9].json"))


def holds(whole, part):
    """Whether all of `part` is in `whole`, which may have further keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("kind", FORMATS)
def test_the_published_schema_is_the_current_one_and_has_a_sample(kind, autoise_cli):
    published = (ROOT / f"docs/schemas/{kind}.json").read_text()
    assert published == autoise_cli("schema", kind).stdout, "run `make schemas`"
    schema = json.loads(published)
    jsonschema.Draft202012Validator.check_schema(schema)
    assert ROOT / f"tests/samples/{kind}-{schema['properties']['format']['const']}.json" in SAMPLES


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_opens_whole_and_fits_its_schema(sample):
    kind, stored = sample.stem.rpartition("-")[0], json.loads(sample.read_text())
    saved_again = json.loads(FORMATS[kind].model_validate(stored).model_dump_json())
    assert holds(saved_again, stored)
    validator = jsonschema.Draft202012Validator(json.loads(schema_of(kind)))
    assert validator.is_valid(stored)
    assert validator.is_valid(saved_again)
    assert not validator.is_valid(stored | {"format": 0})
