"""From a formula to a study, with one kernel for each combination of choices."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from autoise.errors import AutoiseError, suggestion
from autoise.formulas.generator import lazy as lazy_reduction, ordering
from autoise.formulas.generator.allocation import allocate, temporaries_among
from autoise.formulas.generator.c_source import KernelWriter
from autoise.formulas.generator.fields import Field, parse_field
from autoise.formulas.generator.library import Style, costs_on, library_for
from autoise.formulas.generator.results import Generated, Kernel
from autoise.formulas.graph import Formula, check_size
from autoise.formulas.notations import read_formula
from autoise.formulas.results import Files
from autoise.formulas.simplify import simplified
from autoise.inputs.cores import load_core
from autoise.model.core import Timing
from autoise.parallel import interruptible
from autoise.saving import as_json, save_files

_ALLOWED = {
    "library": get_args(Style),
    "lazy": get_args(lazy_reduction.Rules),
    "order": get_args(ordering.Goal),
    "cse": ("on", "off"),
    "chains": ("on", "off"),
}

_Choice = str | Sequence[str]


@interruptible
def generate(
    formula: str | Path,
    field: str,
    *,
    function: str | None = None,
    outputs: Sequence[str] = (),
    core: str | Path | None = None,
    library: _Choice = ("specialised", "generic"),
    lazy: _Choice = "paper",
    order: _Choice = "locality",
    cse: _Choice = "on",
    chains: _Choice = "on",
) -> Generated:
    """Compiles a CAO or op3 file to C. A choice with several values gives a variant for each."""
    combinations = variants_of(library=library, lazy=lazy, order=order, cse=cse, chains=chains)
    chosen, timing = parse_field(field), load_core(core).cycles
    read = read_formula(Path(formula), outputs, function)
    if wrong := read.types - {"gf2n" if chosen.is_binary else "gfp"}:
        kind = "binary" if chosen.is_binary else "prime"
        raise AutoiseError(f"{formula}: it is over {min(wrong)}, but {field} is a {kind} field")
    variants, files = {}, {}
    for name, picked in combinations.items():
        variants[name], files[f"{name}.c"] = _kernel(name, read, chosen, timing, **picked)
    description = json.dumps(f"Generated kernels over {chosen.name}")
    listed = "".join(f'{name} = "{name}.c"\n' for name in variants)
    heading = f'description = {description}\nfunction = "kernel"\n'
    files["study.toml"] = f"{heading}\n[variants]\n{listed}"
    return Generated(
        **dict(next(iter(variants.values()))),
        formula=read.name,
        field=chosen.name,
        parameters=read.parameters,
        results=tuple(read.outputs),
        variants=variants,
        files=Files(files),
    )


def variants_of(**given: _Choice) -> dict[str, dict[str, str]]:
    """Each combination of the choices, by its kernel's name."""
    choices = {option: _values(option, given[option]) for option in _ALLOWED}
    named = {}
    for values in itertools.product(*choices.values()):
        picked = dict(zip(choices, values, strict=True))
        varied = (f"{key}_{picked[key]}" for key in [*choices][1:] if len(choices[key]) > 1)
        named["-".join([picked["library"], *varied])] = picked
    return named


def save_study(result: Generated, folder: str | Path) -> None:
    """Writes the kernels, the `study.toml` that `compare` reads, and `generated.json`."""
    save_files(result.files.texts | {"generated.json": as_json(result)}, Path(folder), "the study")


def _values(option: str, given: _Choice) -> list[str]:
    values, allowed = [given] if isinstance(given, str) else [*given], _ALLOWED[option]
    for value in values or [""]:
        if value not in allowed:
            hint = suggestion(value, allowed)
            raise AutoiseError(f"--{option} takes {', '.join(allowed)}, not '{value}'{hint}")
    return [*dict.fromkeys(values)]


def _kernel(
    name: str, formula: Formula, field: Field, timing: Timing, **picked: Any
) -> tuple[Kernel, str]:
    library = library_for(field, picked["library"])
    switches = picked["cse"] == "on", picked["chains"] == "on"
    formula = simplified(formula, field.characteristic, costs_on(library, timing), *switches)
    check_size(formula)
    placement = lazy_reduction.place_reductions(formula, library.limits, picked["lazy"])
    # A product is written while its factors are still read, unless it goes to the reduction.
    products = {at for at, step in enumerate(formula.operations) if step.kind == "mul"}
    early_clobber = products - placement.reduced
    order, is_best = ordering.best_order(formula, picked["order"], early_clobber)
    wide = {at for at in order if placement.range_of(at).is_wide}
    places = allocate(formula, order, early_clobber, wide)
    kernel = Kernel(
        source=f"{name}.c",
        operations=len(order),
        temporaries=len(temporaries_among(places)),
        reductions=len(placement.reduced),
        locality_cost=ordering.locality_cost(formula, order),
        reduction=library.reduction,
        fewest_reductions=placement.is_fewest,
        best_order=is_best,
    )
    return kernel, KernelWriter(formula, library, placement).c_source(order, places)
