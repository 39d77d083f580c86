"""The options that say what a program runs on. Those after `--input NAME` are that input's."""

import shlex
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import click

from autoise.cli.flags import PATH, option, together
from autoise.inputs.files import read_bytes, read_stream


def _pair(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not has_value:
        raise ValueError(f"expected NAME=VALUE, not '{text}'")
    return name, value


options = together(
    option("--argv", "'WORDS'", "The program's arguments.", multiple=True, type=shlex.split),
    option("--stdin", "FILE", "The program's standard input; - is ours.", multiple=True, type=PATH),
    option(
        "--file files",
        "PATH",
        "Let the program open this file or folder, or create it. It writes to a private copy.",
        multiple=True,
    ),
    option(
        "--arg args",
        "NAME=VALUE",
        "For a generated main: a parameter's or a global's value, or a buffer's length.",
        multiple=True,
        type=_pair,
    ),
    option(
        "--input inputs",
        "NAME",
        "Start one of several inputs. The --argv, --stdin, --file, --arg and --weight that follow "
        "are its own; those before the first --input are for all.",
        multiple=True,
    ),
    option(
        "--weight",
        "W",
        "How often the --input before it is run, relative to the others.  [default: 1]",
        multiple=True,
        type=float,
    ),
)

_GROUPED = ("inputs", "argv", "stdin", "files", "args", "weight")


class CommandWithInputs(click.Command):
    """Gives its function these options by input. Click keeps no order between two options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        *_, order = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        if not ctx.resilient_parsing:
            values = {name: iter(ctx.params.pop(name)) for name in _GROUPED}
            names = (parameter.name for parameter in order)
            given = [(name, next(values[name])) for name in names if name in values]
            ctx.params |= _grouped(given, ctx)
        return rest


def _grouped(given: Sequence[tuple[str, Any]], ctx: click.Context) -> dict[str, Any]:
    shared: dict[str, Any] = {"inputs": []}
    group = shared
    for name, value in given:
        if name == "inputs":
            shared["inputs"].append(group := {"name": value})
        elif name == "weight" and group is shared:
            raise click.UsageError("--weight goes after the --input that it is for", ctx)
        elif name == "argv":
            group[name] = [*group.get(name, ()), *value]
        elif name == "files":
            group[name] = [*group.get(name, ()), value]
        elif name == "args":
            group[name] = dict([*group.get(name, {}).items(), value])
        else:
            group[name] = value
    return shared


def with_stdin_read(given: dict[str, Any]) -> dict[str, Any]:
    """A command's options, with the bytes of each `--stdin` in place of its path."""

    @cache
    def read(path: Path) -> bytes:
        return read_stream(sys.stdin.buffer, "--stdin") if str(path) == "-" else read_bytes(path)

    def with_stdin(group: dict[str, Any]) -> dict[str, Any]:
        return group | {"stdin": read(group["stdin"])} if "stdin" in group else group

    return with_stdin(given) | {"inputs": [*map(with_stdin, given["inputs"])]}
