"""Counts the distinct instructions whose exported Verilog is proved, and names the rest.

Each argument is a folder, whose saved sets are taken, or one of Studies, Kernels and Loops, which
are searched first. By default it takes those three.
"""

import sys
from pathlib import Path

from synthesis import GROUPS, sets_of

from autoise.exporters.formats import verilog
from autoise.exporters.proofs.verdicts import prove_verilog
from autoise.inputs.sets import read_set


def sets_in(source):
    if source in GROUPS:
        return sets_of(GROUPS[source]())
    if not (paths := sorted(Path(source).glob("**/ises/*.json"))):
        sys.exit(f"{source} is neither a folder with saved sets nor one of {', '.join(GROUPS)}")
    return map(read_set, paths)


def verdicts_of(sets):
    """An instruction of several sets counts as proved only if it is so in each."""
    found = {}
    for chosen in sets:
        evidence = prove_verilog(chosen, verilog.files(chosen))
        for member in (*chosen.instructions, *chosen.accelerators):
            unnamed = member.model_copy(update={"name": "ise", "encoding": ()})
            found[unnamed] = found.get(unnamed, True) and evidence[member.name].is_proved
    return found


def main():
    for source in sys.argv[1:] or GROUPS:
        verdicts = verdicts_of(sets_in(source))
        print(f"{source}: {sum(verdicts.values())} of {len(verdicts)} proved", flush=True)
        for member in (member for member, is_proved in verdicts.items() if not is_proved):
            operations = ", ".join(sorted({step.op for step in member.datapath.steps}))
            print(f"  only tested: {len(member.datapath.steps)} steps of {operations}")


if __name__ == "__main__":
    main()
