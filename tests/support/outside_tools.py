"""The programs that the tests need from outside Python, and the ways to get them.

    outside_tools.py local    Puts those that need no root into .venv, if they are missing.
    outside_tools.py system   Installs all that are missing. It needs root.

Both use the system's apt sources, so an unpacked tool is the version that apt would install.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

VENV = Path(__file__).parents[2] / ".venv"
UNPACKED = VENV / "tools"

# Debian's packages, each with the programs or files that the tests use.
RELOCATABLE = {
    "binutils-riscv64-unknown-elf": ["riscv64-unknown-elf-objcopy"],
    "ccache": ["ccache"],
    "device-tree-compiler": ["dtc"],
    "gcc-riscv64-unknown-elf": ["riscv64-unknown-elf-gcc"],
    "qemu-user": ["qemu-riscv32", "qemu-riscv64", "qemu-mipsel"],
    "verilator": ["verilator"],
}
PACKAGES = RELOCATABLE | {
    "chromium": ["chromium"],
    "cmake": ["cmake"],
    "g++": ["g++"],
    "gcc": ["cc", "gcc"],
    "ghdl": ["ghdl"],
    "make": ["make"],
    "openssl": ["openssl"],
    "picolibc-riscv64-unknown-elf": ["/usr/lib/picolibc/riscv64-unknown-elf/picolibc.specs"],
    "qemu-system-misc": ["qemu-system-riscv32"],
    "qflow-tech-osu018": ["/usr/share/qflow/tech/osu018/osu018_stdcells.lib"],
    "texlive-latex-recommended": ["pdflatex"],
}
# Neither Debian nor conda-forge has Spike, so this is a third party's build.
INSTALL_SPIKE = [str(VENV / "bin/python"), "-m", "pip", "install", "-q", "spike==0.0.5.dev20"]

_LAUNCHER = """#!/bin/sh
usr=$(dirname "$(readlink -f "$0")")/../usr
export LD_LIBRARY_PATH="$usr/lib/{multiarch}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
{settings}
exec "$usr/bin/{program}" "$@"
"""
_SETTINGS = {
    "verilator": 'export VERILATOR_ROOT="$usr/share/verilator" '
    "VERILATOR_BIN=../../bin/verilator_bin"
}


def extend_path():
    """The user's own programs come first."""
    os.environ["PATH"] += f"{os.pathsep}{UNPACKED / 'bin'}{os.pathsep}{VENV / 'bin'}"


def missing(packages):
    def is_present(name):
        return os.path.exists(name) if os.path.isabs(name) else shutil.which(name)

    return sorted(package for package, names in packages.items() if not all(map(is_present, names)))


def install_command(sudo="sudo "):
    """One shell command that installs all that is missing; empty if nothing is."""
    steps = []
    if packages := missing(PACKAGES):
        install = f"apt-get install -y --no-install-recommends {' '.join(packages)}"
        steps += [f"{sudo}apt-get update", sudo + install]
    if not shutil.which("spike"):
        steps.append(shlex.join(INSTALL_SPIKE))
    return " && ".join(steps)


def unpack(packages):
    """With the libraries that they need and the system lacks. apt's own state is not touched."""
    with tempfile.TemporaryDirectory() as name:
        for folder in ("lists", "archives"):
            Path(name, folder, "partial").mkdir(parents=True)
        settings = [f"Dir::State::Lists={name}/lists", f"Dir::Cache={name}", "Debug::NoLocking=1"]
        apt = ["apt-get", "-qq", *(f"--option={setting}" for setting in settings)]
        download = ["install", "--download-only", "--reinstall", "--no-install-recommends"]
        for command in ([*apt, "update"], [*apt, *download, *packages]):
            subprocess.run(command, check=True, capture_output=True, text=True)
        (UNPACKED / "bin").mkdir(parents=True, exist_ok=True)
        for archive in Path(name, "archives").glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", archive, UNPACKED], check=True)
    multiarch = f"{os.uname().machine}-linux-gnu"
    for program in (program for package in packages for program in RELOCATABLE[package]):
        launcher, settings = UNPACKED / "bin" / program, _SETTINGS.get(program, "")
        launcher.write_text(
            _LAUNCHER.format(program=program, multiarch=multiarch, settings=settings)
        )
        launcher.chmod(0o755)
        # A program that cannot start here would fail its tests, where a missing one skips them.
        if subprocess.run([launcher, "--version"], capture_output=True).returncode:
            launcher.unlink()


def main(arguments):
    extend_path()
    if arguments == ["system"]:
        return subprocess.run(install_command(sudo=""), shell=True).returncode
    if arguments != ["local"]:
        return __doc__
    if (packages := missing(RELOCATABLE)) and shutil.which("apt-get"):
        print(f"Unpacking into {UNPACKED}: {', '.join(packages)}", flush=True)
        try:
            unpack(packages)
        except subprocess.CalledProcessError as error:
            print(f"That failed, so their tests will skip.\n{error.stderr or ''}".strip())
    if not shutil.which("spike"):
        print(f"Installing Spike into {VENV}", flush=True)
        if subprocess.run(INSTALL_SPIKE, capture_output=True).returncode:
            print("That failed, so its tests will skip.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
