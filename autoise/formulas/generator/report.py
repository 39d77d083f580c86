"""The generated kernels, as they are printed."""

import pandas as pd
from rich.console import Console

from autoise.formulas.generator.results import Generated
from autoise.markup import terminal


def show(result: Generated, console: Console) -> None:
    signature = f"({', '.join(result.parameters)}) -> {', '.join(result.results)}"
    terminal.heading(console, f"{result.formula}{signature}, over {result.field}")
    rows = [
        {
            "variant": name,
            "reduction": it.reduction,
            "operations": str(it.operations),
            "temporaries": str(it.temporaries),
            "reductions": f"{it.reductions}{' (fewest)' if it.fewest_reductions else ''}",
            "locality cost": f"{it.locality_cost:,}",
            "order": "proven best" if it.best_order else "not proven",
        }
        for name, it in result.variants.items()
    ]
    console.print(terminal.table(pd.DataFrame(rows)))
