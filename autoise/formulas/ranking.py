"""From formula files to their schedules, the ranking of their pairs, and the winners' programs."""

import itertools
import os
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

import pandas as pd

from autoise.errors import AutoiseError, VerificationError, suggestion
from autoise.formulas import curves, drawings, results, rtl
from autoise.formulas.assembler import assemble, assembly_of
from autoise.formulas.cao import read_cao
from autoise.formulas.coprocessor import Coprocessor, Schedule, load_coprocessor
from autoise.formulas.efd import EfdEntry, Metadata, bundled_formulas, read_entry
from autoise.formulas.graph import check_size
from autoise.formulas.locations import allocate
from autoise.formulas.results import FormulaPair, Method, Remark, ScheduleFigures, Schedules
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


class _Scheduled(NamedTuple):
    entry: EfdEntry
    schedule: Schedule


_Pair = tuple[_Scheduled, _Scheduled]
"""A doubling and an addition, in the same coordinates and on as many multipliers."""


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

    def scheduled(job: tuple[EfdEntry, int]) -> _Scheduled:
        entry, count = job
        return _Scheduled(entry, best_schedule(entry.formula, profile, count, effort))

    found = parallel_map(scheduled, list(itertools.product(entries, dict.fromkeys(multipliers))))
    folders, files = _folders(entries), dict[str, str]()
    rows = [_saved(entry, best, folders[entry.path], files) for entry, best in found]

    faults = {entry.path: _why_not_ranked(entry) for entry in entries}
    ranked = list(_ranked([one for one in found if not faults[one.entry.path]], profile))
    by_count = itertools.groupby(ranked, lambda row: row[0].multipliers)
    leaders = [next(rivals)[1] for _, rivals in by_count]
    programs = parallel_map(lambda pair: _program(pair, scalar, method, run_rtl, files), leaders)
    return Schedules(
        coprocessor=profile.name,
        bits=profile.bits,
        schedules=tuple(rows),
        refused=tuple(refused),
        unranked=tuple(Remark(path=str(path), reason=why) for path, why in faults.items() if why),
        pairs=tuple(figures for figures, _ in ranked),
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


def _saved(entry: EfdEntry, found: Schedule, folder: str, files: dict[str, str]) -> ScheduleFigures:
    locations, stem = allocate(found), f"{folder}/r{found.multipliers}"
    legend = [f"; {address:3}  {name}" for address, name in enumerate(locations.names)]
    legend += [f"; {name} ends in {address}" for name, address in locations.outputs.items()]
    code = assembly_of(found, locations, range(len(locations.names)))
    files[f"{stem}.asm"] = text = "\n".join([*legend, *code, "    RET\n"])
    files[f"{stem}.vhd"] = rtl.vhdl_rom(assemble(text))
    slots = list(drawings.slots_of(found, locations))
    files[f"{stem}.csv"] = as_csv(pd.DataFrame(slots, columns=drawings.Slot._fields))
    files[f"{stem}-timeline.svg"] = drawings.timeline(found, slots)
    if f"{folder}/tree.svg" not in files:
        files[f"{folder}/tree.svg"] = drawings.tree(found.formula)
    products = sum(len(batch.products) for batch in found.batches)
    return ScheduleFigures(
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
    fault = curves.fault_of(entry)
    if not fault and entry.job not in ("doubling", "addition"):
        return f"it is a {entry.job}, not a doubling or an addition"
    if not fault and "1" in curves.assumed_indexes(entry):
        return "it assumes something of its first point, which changes in every round"
    return fault


def _ranked(found: list[_Scheduled], profile: Coprocessor) -> Iterator[tuple[FormulaPair, _Pair]]:
    """By multipliers, and then fastest first."""
    steps, loops = profile.bits - 1, []
    doublings = [one for one in found if one.entry.job == "doubling"]
    additions = [one for one in found if one.entry.job == "addition"]
    for pair in itertools.product(doublings, additions):
        if len({(one.entry.coordinates.path, one.schedule.multipliers) for one in pair}) == 1:
            time = steps * pair[0].schedule.cycles + steps // 2 * pair[1].schedule.cycles
            loops.append((pair[0].schedule.multipliers, time, pair))
    products = [time * profile.area(count) for count, time, _ in loops]
    for count, time, (doubling, addition) in sorted(loops, key=lambda loop: loop[:2]):
        figures = FormulaPair(
            system=doubling.entry.system,
            doubling=doubling.entry.formula.name,
            addition=addition.entry.formula.name,
            multipliers=count,
            cycles=time,
            area=profile.area(count),
            rank=1 + sum(units == count and other < time for units, other, _ in loops),
            rank_with_area=1 + sum(other < time * profile.area(count) for other in products),
        )
        yield figures, (doubling, addition)


def _program(
    pair: _Pair, scalar: int, method: Method, run_rtl: bool, files: dict[str, str]
) -> results.ScalarFigures | None:
    """Builds, runs and checks a scalar multiplication. None if the coordinates allow none."""
    (first, doubling), (second, addition) = pair
    try:
        program = ScalarMultiplication(first, doubling, addition, method)
        curve = curves.example_curve([first, second], random.Random(0), prefer_p256=True)
        reduced = scalar % curve.order if curve.order and method == "constant-time" else scalar
        if not reduced:
            raise AutoiseError(f"that --scalar gives the point at infinity on {curve.name}")
        run, expected = program.run(curve, reduced), curve.multiple(reduced)
    except curves.UnusableCurve:
        return None
    except ZeroDivisionError:
        cause = "with that --scalar, double-and-add meets the point at infinity"
        raise AutoiseError(cause) from None
    if {axis: value % curve.prime for axis, value in run.results.items()} != expected:
        cause = "the generated program differs from affine arithmetic"
        raise VerificationError(f"{first.path}: {cause}")
    folder, verilog = f"scalar-multiplication/r{program.multipliers}", rtl.verilog(program, run)
    texts = {"program.asm": program.assembly, "rom.vhd": rtl.vhdl_rom(program.code), **verilog}
    files |= {f"{folder}/{name}": text for name, text in texts.items()}
    return results.ScalarFigures(
        multipliers=program.multipliers,
        doubling=first.formula.name,
        addition=second.formula.name,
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
