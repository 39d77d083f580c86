"""The Verilog and C++ that run a core and count what it retires."""

from pathlib import Path


def sources(*names: str) -> dict[str, str]:
    return {name: Path(__file__).with_name(name).read_text() for name in names}
