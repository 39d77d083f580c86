"""Tables for spreadsheets."""

import pandas as pd


def as_csv(table: pd.DataFrame) -> str:
    """A spreadsheet would run a cell that starts like a formula, so those get an apostrophe."""
    return table.replace(r"^([-=+@\t\r])", r"'\1", regex=True).to_csv(index=False)
