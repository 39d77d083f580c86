"""Generated programs through the whole tool, on every core and with every kind of instruction.

Each is searched on one input. The build that is reported then runs on 50 others, and must print
what the host compiler's build does. Set AUTOISE_SEEDS=FIRST:LAST for a longer run.
"""

import itertools
import random

import access_generator
import accumulator_generator
import loop_generator
import program_generator
import pytest
from mutations import seeds

from autoise.inputs.cores import bundled_cores, load_core
from autoise.stages import baseline
from autoise.targets.target import target_of

KINDS = {
    "narrow": (program_generator, {"ports": ["2/1"]}),
    "wide": (program_generator, {"ports": ["4/2"]}),
    "state": (accumulator_generator, {"ports": ["2/1"], "state": 96}),
    "packed": (loop_generator, {"ports": ["3/1"]}),
    "memory": (access_generator, {"ports": ["3/1"], "allow": ["memory"]}),
    "loops": (loop_generator, {"ports": ["3/1"], "allow": ["memory", "loops"]}),
}
SETTINGS = [
    (core, kind)
    for core, kind in itertools.product(bundled_cores(), KINDS)
    if set(KINDS[kind][1].get("allow", ())) <= set(load_core(core).hosts)
]
# It is coprime to their number, so a short range is spread out and a long one reaches all.
STRIDE = 101


def leave_few_rivals(chance, target, monkeypatch):
    """Only the winning build is run, so the seed picks a recipe and a scheduler to compete."""
    every, place = baseline._other_recipes, chance.randrange(8)
    monkeypatch.setattr(baseline, "_other_recipes", lambda h: every(h)[place : place + 1])
    monkeypatch.setattr(target, "SCHEDULERS", (chance.choice(target.SCHEDULERS),))


@pytest.mark.parametrize("seed", seeds(2))
def test_it_agrees_with_the_host_on_other_inputs(seed, tmp_path, monkeypatch):
    core, kind = SETTINGS[seed * STRIDE % len(SETTINGS)]
    leave_few_rivals(random.Random(seed), target_of(load_core(core)), monkeypatch)
    generator, options = KINDS[kind]
    (source := tmp_path / f"{kind}{seed}.c").write_text(generator.generate(seed, core == "rv64gc"))
    run = loop_generator.checked(source, core=core, effort=0.1, max_ises=6, **options)
    print("proofs:", core, kind, *(use.proof for use in run.instructions))
    assert all(use.proof for use in run.instructions)
