"""Hands a saved instruction set to other tools.

An export is a module in `formats/`. Its name is the value of `--to`, and the first line of its
docstring is its help. Its function `files(ises)` gives the text of each file by name. If it sets
`COPIES_PROGRAM`, the rewritten program goes beside them.
"""

import ast
from pathlib import Path

PROOFS = "proofs.json"
"""In an export of Verilog that has been proved, each instruction's verdict."""


def export_formats() -> dict[str, str]:
    """Each export's name and help. Importing the modules would slow every command's start."""
    modules = sorted(Path(__file__).with_name("formats").glob("[a-z]*.py"))
    docstrings = {path.stem: ast.get_docstring(ast.parse(path.read_bytes())) for path in modules}
    return {name: (text or "").partition("\n")[0] for name, text in docstrings.items()}
