"""Encodings are stored in a set, and nothing moves them."""

import json
import random

import pytest
from environment import DEFAULT_TARGET, ROOT
from sample_sets import IMMEDIATES, sample_set, set_of

import autoise
from autoise import AutoiseError, Options
from autoise.explore import opcodes
from autoise.exporters import page
from autoise.exporters.unit import FunctionalUnit
from autoise.inputs.sets import read_set, reserved_by
from autoise.simulator.bindings import attached
from autoise.stages.saved_sets import set_for
from autoise.targets import mips as mips_target
from autoise.targets.assignment import assigned, core_with, functions_of, with_encodings

RELEASED = ROOT / "tests/samples/wide-ises.json"


def words_of(ises):
    return {word.mnemonic: word.bits() for word in FunctionalUnit(ises).words}


@pytest.fixture
def edited(write):
    """Reads the released set with its encodings stored, after a change to its JSON."""

    def read(change):
        document = read_set(RELEASED).model_dump(mode="json")
        change(document)
        return read_set(write("set.json", json.dumps(document)))

    return read


def test_a_released_set_gets_the_words_that_its_release_exported():
    lines = page.files(read_set(RELEASED))["instructions.md"].splitlines()
    words = [line.partition("#")[0].strip() for line in lines if line.startswith(".insn")]
    exported = RELEASED.with_suffix(".s").read_text().splitlines()
    assert words[-len(exported) :] == exported


@pytest.mark.parametrize("seed", range(5))
def test_removing_reordering_and_adding_move_nothing(seed, core, write):
    source, whole = random.Random(seed), with_encodings(sample_set())
    kept = source.sample(whole.instructions, len(whole.instructions) // 2)
    changed = whole.model_copy(update={"instructions": (*IMMEDIATES[:2], *kept)})
    saved = read_set(write("set.json", changed.model_dump_json()))
    before, after = words_of(whole), words_of(saved)
    common = before.keys() & after.keys()
    assert len(after) - len(common) == 2
    assert {name: after[name] for name in common} == {name: before[name] for name in common}
    assert len(set(after.values())) == len(after)

    # A build that has only some of them decodes the same words.
    extensions = attached(kept[:3], core_with(saved, core))["extensions"]
    decoded = {(w.instruction.name, w.function) for w in FunctionalUnit(whole).words}
    assert {(m.name, number) for m, numbers in extensions for number in numbers} <= decoded


def test_a_renamed_instruction_keeps_its_words(edited):
    renamed = edited(lambda ises: ises["instructions"][1].update(name="other"))
    assert words_of(renamed)["autoise.other"] == words_of(read_set(RELEASED))["autoise.ise1"]


def test_what_is_dropped_is_never_given_out_again(core):
    whole, smaller = read_set(RELEASED), read_set(RELEASED, ["ise0", "ise4"])
    assert words_of(smaller).items() < words_of(whole).items()
    (new,), _ = assigned(IMMEDIATES[:1], core_with(smaller, core))
    assert new.encoding[0].function not in functions_of(whole)
    with pytest.raises(AutoiseError, match=r"no instruction 'ise11' to drop; did you mean 'ise1'"):
        read_set(RELEASED, ["ise11"])


def test_an_export_can_drop_an_instruction(tmp_path):
    autoise.export(RELEASED, "header", tmp_path, drop=["ise0"])
    header = (tmp_path / "autoise.h").read_text()
    assert "autoise_ise0" not in header
    assert "autoise_ise1" in header


def first_word(ises, number):
    return ises["instructions"][number]["encoding"][0]


MIPS_WORD = {"opcode": "special2", "sa": 0, "udi": 0}
FAULTS = {
    "'ise1' takes the encoding custom-0:0:0, which is also that of word 1 of 'ise0'": (
        lambda ises: first_word(ises, 1).update(funct7=0)
    ),
    "saving state0 takes the encoding custom-0:3:3, which is also that of word 1 of 'ise0'": (
        lambda ises: ises["context"][0]["save"].update(funct7=3, funct3=3)
    ),
    "custom-0:0:5, which is also in `reserved`": lambda ises: ises.update(reserved=[5]),
    "low 5 bits must be zero": lambda ises: first_word(ises, 1).update(funct3=1),
    "'ise0' is 2 words at 2/2 ports, but its `encoding` has 1": (
        lambda ises: ises["instructions"][0]["encoding"].pop()
    ),
    "funct7: Input should be less than 128": lambda ises: first_word(ises, 1).update(funct7=128),
    "'custom-4'": lambda ises: first_word(ises, 1).update(opcode="custom-4"),
    "but the set is for RISC-V": lambda ises: ises["instructions"][1].update(encoding=[MIPS_WORD]),
    "special2, which is no opcode of RISC-V": lambda ises: ises.update(opcodes=["special2"]),
    "lists a register twice": lambda ises: ises["context"].append(ises["context"][0]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_an_impossible_encoding_is_refused(message, edited):
    with pytest.raises(AutoiseError, match=rf"set\.json: .*{message}"):
        edited(FAULTS[message])


@pytest.mark.parametrize(
    ("text", "target", "functions"),
    [
        ("custom-1", DEFAULT_TARGET, range(1024, 2048)),
        ("custom-0:1", DEFAULT_TARGET, range(8, 16)),
        ("custom-3:127:7,0-2,5", DEFAULT_TARGET, [0, 1, 2, 5, 4095]),
        ("special2:1:2", mips_target, [18]),
        (RELEASED, DEFAULT_TARGET, functions_of(read_set(RELEASED))),
    ],
)
def test_encodings_are_reserved_by_field_number_or_file(text, target, functions):
    assert reserved_by(text, target) == set(functions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reserve": ["custom-0:128"]}, "from custom-0:0:0 to custom-3:127:7"),
        ({"reserve": ["5-4096"]}, "expected a set's file"),
        ({"reserve": [ROOT / "designs/maddh_subc.json"]}, "it is for MIPS32"),
        ({"opcodes": ["special2"]}, "has custom-0, custom-1"),
        ({"opcodes": ["custom-1"], "reserve": ["custom-1"]}, "leave no encoding"),
    ],
)
def test_an_impossible_choice_is_refused(options, message, core):
    with pytest.raises(AutoiseError, match=message):
        opcodes.chosen(core, Options(**options))


def test_words_stay_within_the_chosen_opcodes(core):
    chosen = opcodes.chosen(core, Options(opcodes=["custom-3", "custom-1"]))
    members, _ = assigned(IMMEDIATES, chosen)
    assert [m.encoding[0].opcode for m in members] == ["custom-1"] * 8 + ["custom-3"]
    with pytest.raises(AutoiseError, match="allow more --opcodes"):
        assigned(IMMEDIATES, opcodes.chosen(core, Options(opcodes=["custom-1"])))


def test_another_target_gives_its_own_encodings(mips, write):
    saved = with_encodings(set_of(IMMEDIATES[0]).model_copy(update={"opcodes": ("custom-2",)}))
    (member,) = set_for(mips, write("set.json", saved.model_dump_json())).instructions
    assert str(member.encoding[0]) == "special2:0:0"
