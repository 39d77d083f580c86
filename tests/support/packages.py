"""Other people's C, from the packages that carry it."""

import json
import subprocess
from pathlib import Path

from environment import tool, unavailable


def fetch(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        unavailable(f"cannot fetch the package: {done.stderr[-300:]}")
    return done.stdout


def crate_source(name, version, scratch):
    (scratch / "src").mkdir()
    (scratch / "src/lib.rs").touch()
    (manifest := scratch / "Cargo.toml").write_text(
        f'[package]\nname = "fetch"\nedition = "2021"\n[dependencies]\n{name} = "={version}"'
    )
    metadata = fetch(tool("cargo"), "metadata", "--format-version=1", "--manifest-path", manifest)
    (crate,) = (it for it in json.loads(metadata)["packages"] if it["name"] == name)
    return Path(crate["manifest_path"]).parent
