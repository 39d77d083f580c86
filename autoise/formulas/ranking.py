"""From formula files to their schedules, the ranking of their pairs, and the winners' programs."""

import itertools
import os
import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import get_args

import pandas as pd

from autoise.errors import AutoiseError, VerificationError, suggestion
from autoise.formulas import curves, drawings, results, rtl
from autoise.formulas.assembler import assemble, assembly_of
from autoise.formulas.cao import read_cao
from autoise.formulas.coprocessor import Coprocessor, Schedule, load_coprocessor
from autoise.formulas.efd import EfdEntry, Metadata, bundled_formulas, read_entry
from autoise.formulas.graph import check_size
from autoise.formulas.locations import allocate
from autoise.formulas.results import FormulaPair, Method, Remark, Schedules
from autoise.formulas.scalar import ScalarMultiplication
from autoise.formulas.scheduling import best_schedule, list_schedule
from autoise.formulas.simplify import Costs, simplified
from autoise.markup.csv import as_csv
from autoise.model.result import file_name, numbered
from autoise.parallel import interruptible, parallel_map

_MAX_MULTIPLIERS = 1024
_MAX_EFFORT = 1000
# The first private key for P-256 in NIST's FIPS 186-3 test vectors, KeyPair.rsp.
_SCALAR = 0xC9806898A0334916C860748880A541F093B579A9B1F32934D86C363C39800357

_Table = Mapping[tuple[Path, int], Schedule]


@interruptible
def schedule(
    formulas: str | Path | Iterable[str | Path],
    multipliers: Sequence[int] = (1, 2, 4),
    *,
    outputs: Sequence[str] = (),
    coprocessor: str | Path = "256",
    scalar: int = _SCALAR,
    method: Method = "constant-time",
    run_rtl: bool = False,
    effort: float = 1,
) -> Schedules:
    """Schedules op3 or CAO files, folders of them or bundled sets, and ranks their pairs."""
    profile = load_coprocessor(coprocessor)
    if not multipliers or not all(1 <= count <= _MAX_MULTIPLIERS for count in multipliers):
        raise AutoiseError(f"--multipliers must each be from 1 to {_MAX_MULTIPLIERS}")
    if method not in (methods := get_args(Method)):
        hint = suggestion(method, methods)
        raise AutoiseError(f"--method takes {' or '.join(methods)}, not '{method}'{hint}")
    least, bits = 1 if method == "constant-time" else 2, profile.bits
    if not least <= scalar < 2**bits:
        raise AutoiseError(f"--scalar must be at least {least}, and have at most {bits} bits")
    if not 0 < effort <= _MAX_EFFORT:
        raise AutoiseError(f"--effort must be above 0, and at most {_MAX_EFFORT:,}")
    given = [formulas] if isinstance(formulas, str | os.PathLike) else list(formulas)
    entries, refused = _read(given, outputs, profile)
    jobs = list(itertools.product(entries, dict.fromkeys(multipliers)))
    found = parallel_map(lambda job: best_schedule(job[0].formula, profile, job[1], effort), jobs)
    table = {(entry.path, count): best for (entry, count), best in zip(jobs, found, strict=True)}
    files: dict[str, str] = {}
    folders = _folders(entries)
    rows = [_saved(entry, table[entry.path, n], folders[entry.path], files) for entry, n in jobs]

    faults = {entry.path: _why_not_ranked(entry) for entry in entries}
    usable = [entry for entry in entries if not faults[entry.path]]
    ranked = _ranked(usable, multipliers, table, profile)
    best = {pair.multipliers: (pair, both) for pair, both in reversed(ranked)}
    programs = parallel_map(
        lambda count: _scalar_program(count, best[count][1], table, scalar, method, run_rtl, files),
        sorted(best),
    )
    return Schedules(
        coprocessor=profile.name,
        bits=profile.bits,
        schedules=tuple(rows),
        refused=tuple(refused),
        unranked=tuple(Remark(path=str(path), reason=why) for path, why in faults.items() if why),
        pairs=tuple(pair for pair, _ in ranked),
        scalar_multiplications=tuple(filter(None, programs)),
        files=results.Files(files),
    )


def folders_for(
    formulas: Sequence[str | Path], outputs: Sequence[str] = (), coprocessor: str | Path = "256"
) -> list[str]:
    """Where `schedule` will put each formula's files, relative to the output folder."""
    return [*_folders(_read(formulas, outputs, load_coprocessor(coprocessor))[0]).values()]


def _read(
    given: Sequence[str | Path], outputs: Sequence[str], profile: Coprocessor
) -> tuple[list[EfdEntry], list[Remark]]:
    """A fault in a named file is an error. In a folder, it is one of the findings."""
    entries, refused = {}, []
    for name in given:
        path = Path(name) if Path(name).exists() else bundled_formulas().get(str(name), Path(name))
        files = [*path.rglob("*.op3"), *path.rglob("*.cao")] if path.is_dir() else [path]
        for file in sorted(files):
            try:
                entry = _entry(file, outputs, profile)
                check_size(entry.formula.in_basic_operations())
                entries[file] = entry
            except AutoiseError as error:
                if file == path:
                    raise
                refused.append(Remark(path=str(file), reason=str(error)))
    if not entries:
        nothing = f"{given[0] if given else ''}: no .op3 or .cao file"
        raise AutoiseError(refused[0].reason if refused else nothing)
    return list(entries.values()), refused


def _entry(path: Path, outputs: Sequence[str], profile: Coprocessor) -> EfdEntry:
    if path.suffix.lower() != ".cao":
        return read_entry(path, outputs)
    formula = read_cao(path)
    if "gf2n" in formula.types:
        raise AutoiseError(f"{path}: the coprocessor works in prime fields, not in gf2n")
    product = profile.cycles(1, 0)
    formula = simplified(formula, 0, Costs(profile.add, product, product))
    return EfdEntry(path, formula, Metadata(path), Metadata(path), Metadata(path))


def _folders(entries: Sequence[EfdEntry]) -> dict[Path, str]:
    taken: Counter[str] = Counter()
    names = {entry.path: numbered(file_name(entry.formula.name), taken, "~") for entry in entries}
    return {path: f"formulas/{name}" for path, name in names.items()}


def _saved(
    entry: EfdEntry, found: Schedule, folder: str, files: dict[str, str]
) -> results.ScheduleFigures:
    locations, stem = allocate(found), f"{folder}/r{found.multipliers}"
    legend = [f"; {address:3}  {name}" for address, name in enumerate(locations.names)]
    legend += [f"; {name} ends in {address}" for name, address in locations.outputs.items()]
    code = assembly_of(found, locations, range(len(locations.names)))
    files[f"{stem}.asm"] = text = "\n".join([*legend, *code, "    RET\n"])
    files[f"{stem}.vhd"] = rtl.vhdl_rom(assemble(text))
    tasks = pd.DataFrame(drawings.tasks(found, locations), columns=drawings.Slot._fields)
    files[f"{stem}.csv"] = as_csv(tasks)
    files[f"{stem}-timeline.svg"] = drawings.timeline(found, locations)
    if f"{folder}/tree.svg" not in files:
        files[f"{folder}/tree.svg"] = drawings.tree(found.formula)
    products = sum(len(batch.products) for batch in found.batches)
    return results.ScheduleFigures(
        formula=entry.formula.name,
        multipliers=found.multipliers,
        cycles=found.cycles,
        locations=len(locations.names),
        optimal=found.fewest_cycles,
        fewest_locations=found.fewest_locations,
        list_cycles=list_schedule(entry.formula, found.coprocessor, found.multipliers).cycles,
        products=products,
        sums=len(found.formula.operations) - products,
        system=entry.system,
        folder=folder,
    )


def _why_not_ranked(entry: EfdEntry) -> str | None:
    try:
        fault = curves.fault_of(entry)
    except AutoiseError as error:
        return f"it cannot be checked: {error}"
    if not fault and entry.job not in ("doubling", "addition"):
        return f"it is a {entry.job}, not a doubling or an addition"
    if not fault and "1" in curves.assumed_indexes(entry):
        return "it assumes something of its first point, which changes in every round"
    return fault


def _ranked(
    entries: Sequence[EfdEntry], multipliers: Sequence[int], table: _Table, profile: Coprocessor
) -> list[tuple[FormulaPair, tuple[EfdEntry, EfdEntry]]]:
    steps = profile.bits - 1
    cycles = {
        (count, first, second): steps * table[doubling.path, count].cycles
        + steps // 2 * table[addition.path, count].cycles
        for count in multipliers
        for (first, doubling), (second, addition) in itertools.permutations(enumerate(entries), 2)
        if (doubling.job, addition.job) == ("doubling", "addition")
        and doubling.coordinates.path == addition.coordinates.path
    }
    products = [time * profile.area(key[0]) for key, time in cycles.items()]
    ranked = []
    for (count, first, second), time in sorted(cycles.items(), key=lambda row: (row[0][0], row[1])):
        pair = FormulaPair(
            system=entries[first].system,
            doubling=entries[first].formula.name,
            addition=entries[second].formula.name,
            multipliers=count,
            cycles=time,
            area=profile.area(count),
            rank=1 + sum(key[0] == count and other < time for key, other in cycles.items()),
            rank_with_area=1 + sum(other < time * profile.area(count) for other in products),
        )
        ranked.append((pair, (entries[first], entries[second])))
    return ranked


def _scalar_program(
    count: int,
    pair: tuple[EfdEntry, EfdEntry],
    table: _Table,
    scalar: int,
    method: Method,
    run_rtl: bool,
    files: dict[str, str],
) -> results.ScalarFigures | None:
    """Builds, runs and checks a scalar multiplication. None if the coordinates allow none."""
    try:
        doubling, addition = (table[entry.path, count] for entry in pair)
        program = ScalarMultiplication(pair[0], doubling, addition, method)
        curve = curves.example_curve(pair, random.Random(0), prefer_p256=True)
        reduced = scalar % curve.order if curve.order and method == "constant-time" else scalar
        if not reduced:
            raise AutoiseError(f"that --scalar gives the point at infinity on {curve.name}")
        run, expected = program.run(curve, reduced), curve.multiple(reduced)
    except curves.UnusableCurve:
        return None
    except ZeroDivisionError:
        raise AutoiseError(
            "with that --scalar, double-and-add meets the point at infinity"
        ) from None
    if {axis: value % curve.prime for axis, value in run.results.items()} != expected:
        raise VerificationError(
            f"{pair[0].path}: the generated program differs from affine arithmetic"
        )
    folder, verilog = f"scalar-multiplication/r{count}", rtl.verilog(program, run)
    texts = {"program.asm": program.assembly, "rom.vhd": rtl.vhdl_rom(program.code), **verilog}
    files |= {f"{folder}/{name}": text for name, text in texts.items()}
    return results.ScalarFigures(
        multipliers=count,
        doubling=pair[0].formula.name,
        addition=pair[1].formula.name,
        modelled_cycles=program.modelled_cycles,
        locations=len(program.locations),
        curve=curve.name,
        scalar=f"{scalar:x}",
        point={axis: f"{value:x}" for axis, value in expected.items()},
        method=method,
        simulated_cycles=run.cycles,
        rtl_cycles=rtl.simulate(verilog)[0] if run_rtl else None,
        folder=folder,
    )
