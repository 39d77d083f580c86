"""The generated kernels, as they are printed."""

import pandas as pd
from rich.console import Console

from autoise.formulas.generator.results import Generated
from autoise.markup import terminal


def show(result: Generated, console: Console) -> None:
    signature = f"({', '.join(result.parameters)}) -> {', '.join(result.results)}"
    rows = [
        {
            "variant": name,
            "reduction": kernel.reduction,
            "operations": str(kernel.operations),
            "temporaries": str(kernel.temporaries),
            "reductions": f"{kernel.reductions}{' (fewest)' if kernel.fewest_reductions else ''}",
            "locality cost": f"{kernel.locality_cost:,}",
            "order": "proven best" if kernel.best_order else "not proven",
        }
        for name, kernel in result.variants.items()
    ]
    terminal.table(console, f"{result.formula}{signature}, over {result.field}", pd.DataFrame(rows))
