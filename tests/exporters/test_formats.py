"""An export is one module, from which the command's choices and help follow."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from sample_sets import instruction, set_of

import autoise

LISTING = '''"""Each word's mnemonic.

This line is no part of the help.
"""

from autoise.exporters.unit import FunctionalUnit


def files(ises):
    return {"words.txt": " ".join(word.mnemonic for word in FunctionalUnit(ises).words)}
'''


def test_a_new_module_is_an_export(write, tmp_path):
    package = shutil.copytree(Path(autoise.__file__).parent, tmp_path / "autoise", symlinks=True)
    (package / "exporters/formats/listing.py").write_text(LISTING)
    ises = write("set.json", set_of(instruction("twice", 1, ("add", "x0", "x0"))).model_dump_json())

    def export(*arguments):
        script = "from autoise.cli.commands import cli; cli()"
        command = [sys.executable, "-c", script, "export", *arguments]
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    helped = " ".join(export("--help").split())
    assert "|header|listing|spike|" in helped
    assert "listing: Each word's mnemonic. spike: " in helped
    written = export(ises, "--to", "listing", "--out", "out")
    assert written.split() == ["out/words.txt", "out/instructions.md"]
    assert (tmp_path / "out/words.txt").read_text() == "autoise.twice"
