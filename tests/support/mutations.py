"""Seeded damage to text, bytes and documents. Set AUTOISE_SEEDS=FIRST:LAST for a longer run."""

import copy
import json
import os
import re

from autoise import AutoiseError

NUMBERS = [0, 1, 2, 3, 7, 8, 12, 31, 32, 33, 64, 255, 512, 1000, 4096, 10**5, 10**6, 2**26]
NUMBERS += [-1, 2**31, 2**32 - 1, 2**32, 2**64, 10**400, 0.1, 1e-300, 1e300]
NUMBERS += [float("nan"), float("inf")]
STRINGS = ["", " ", "x0", "t0", "imm", "add", "lookup", "const", "é", "\0", "\ud800", "a" * 300]
STRINGS += ["12/6", "1/1", "mips32", "rv32im_zbb", "..", "a\nb", "int", "module"]
_TOKENS = [*"()[]{},;:=+-*/^\"'#%@!\\\n\t\0é²٣", "**", ":=", "/*", "0", "-1", "9" * 30, "9" * 5000]


def seeds(quick):
    return range(*map(int, os.environ.get("AUTOISE_SEEDS", f"0:{quick}").split(":")))


def seeds_by_core(quick):
    """Pairs of a core's name and a seed. `quick` says how many each core gets by default."""
    return [(name, seed) for name, count in quick.items() for seed in seeds(count)]


def is_accepted(read, *arguments, **keywords):
    """Any error but a message for the user fails the test."""
    try:
        read(*arguments, **keywords)
    except AutoiseError as error:
        message = str(error)
    else:
        return True
    assert ": " in message, "a message names a place and a cause"
    return False


def mutated_text(text, source):
    """Mostly a token for another of its kind, since that gets past the syntax."""
    parts = re.findall(r"\w+|\s+|.", text) if source.random() < 0.8 else text.splitlines(True)
    for _ in range(source.choice([1, 1, 1, 2, 4])):
        at = source.randrange(len(parts))
        alike = [part for part in parts if _kind(part) == _kind(parts[at])]
        parts[at] = source.choice(
            [*source.choices(alike, k=5), "", parts[at] * 2, source.choice(_TOKENS)]
        )
    return "".join(parts)


def _kind(token):
    return token[:1].isdigit(), token[:1].isalpha(), token[:1].isspace()


def mutated_bytes(data, source):
    changed = bytearray(data)
    for _ in range(source.choice([1, 1, 2, 8])):
        at = source.randrange(len(changed))
        changed[at] = source.choice([0, 0xFF, changed[at] ^ 1 << source.randrange(8)])
    return bytes(changed[: source.randrange(len(data))] if source.random() < 0.05 else changed)


def mutated_document(document, source):
    document = copy.deepcopy(document)
    for _ in range(source.choice([1, 1, 2])):
        places = list(_places(document))
        if not places:
            break
        # Each name is as likely as another, however long the lists under it.
        name = source.choice(sorted({name for name, _, _ in places}))
        _, holder, key = source.choice([place for place in places if place[0] == name])
        old, chance = holder[key], source.random()
        if chance < 0.1:
            del holder[key]
        elif chance < 0.2:
            holder[key] = source.choice([None, True, [], {}, [old], *NUMBERS[:3], ""])
        elif isinstance(old, list):
            holder[key] = source.choice([[], old[::-1], old[:1], json.loads(json.dumps(old * 2))])
        else:
            holder[key] = source.choice(STRINGS if isinstance(old, str) else NUMBERS)
    return document


def _places(holder, name=""):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        own_name = key if isinstance(key, str) else f"{name}[]"
        yield own_name, holder, key
        if isinstance(value, dict | list):
            yield from _places(value, own_name)


def as_toml(document):
    def value(item):
        if isinstance(item, dict):
            return "{" + ", ".join(f"{key} = {value(inner)}" for key, inner in item.items()) + "}"
        return repr(item) if isinstance(item, float) else json.dumps(item)

    return "".join(f"{key} = {value(item)}\n" for key, item in document.items())
