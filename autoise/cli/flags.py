"""The options that several commands share. Their defaults are those of `Options`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from autoise.errors import suggestion
from autoise.model.ports import Ports

Command = Callable[..., None]


class PortLimit(click.ParamType[str]):
    name = "I/O"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return str(Ports.parse(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


class Choice(click.Choice[str]):
    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        message = super().get_invalid_choice_message(value, ctx)
        hint = suggestion(str(value), self.choices)
        return message.removesuffix(".") + hint if hint else message


class Listed(click.ParamType[Any]):
    """Values separated by commas."""

    name = "list"

    def __init__(self, item: click.ParamType[Any]) -> None:
        self._item = item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not isinstance(value, str):
            return value
        return tuple(self._item.convert(item, param, ctx) for item in value.split(","))


def _words(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    try:
        return [word for text in given for word in shlex.split(text)]
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _pairs(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    for text in given:
        if "=" not in text:
            raise click.BadParameter(f"expected NAME=VALUE, not '{text}'")
    return dict(text.split("=", 1) for text in given)


def _cores(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """A file's own name may have a comma."""
    lists = ([it] if Path(it).is_file() else it.split(",") for it in given)
    cores = [name for names in lists for name in names]
    if not all(cores):
        raise click.BadParameter("a core's name is empty")
    return cores


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


program = together(
    click.option("-I", "include_dirs", metavar="DIR", multiple=True, help="As for a C compiler."),
    click.option("-D", "defines", metavar="NAME[=VALUE]", multiple=True, help="Likewise."),
    click.option(
        "--cflags",
        metavar="'FLAGS'",
        multiple=True,
        callback=_words,
        help="Other flags for the C front end.",
    ),
    click.option(
        "--function",
        metavar="NAME",
        help="Measure this function and its callees.  [default: the whole program]",
    ),
    click.option(
        "--argv", metavar="'WORDS'", multiple=True, callback=_words, help="The program's arguments."
    ),
    click.option(
        "--stdin",
        type=click.Path(path_type=Path, readable=False),
        metavar="FILE",
        help="The program's standard input; - is ours.",
    ),
    click.option(
        "--arg",
        "args",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_pairs,
        help="Without a main: a parameter's value, or a buffer's length.",
    ),
    click.option(
        "--max-code-size",
        type=int,
        metavar="BYTES",
        help="Most code, with or without new instructions.",
    ),
    click.option(
        "--run-limit",
        type=int,
        metavar="N",
        help="Stop a program after N instructions.  [default: 500000000]",
    ),
)

core = click.option("--core", metavar="NAME|FILE", help="A core profile.  [default: rv32im]")

cores = click.option(
    "--core",
    "--cores",
    "cores",
    metavar="NAME|FILE[,...]",
    multiple=True,
    callback=_cores,
    help="The core profiles.  [default: rv32im]",
)

workers = together(
    click.option(
        "--jobs",
        type=int,
        metavar="N",
        help="Use N worker processes.  [default: for sweep, one for each processor]",
    ),
    click.option("--cluster", metavar="ADDRESS", help="Use the workers of this Dask scheduler."),
)

search = together(
    click.option(
        "--ports",
        type=Listed(PortLimit()),
        metavar="I/O[,I/O...]",
        help="Registers read/written by an instruction; one run for each.  "
        "[default: the core's; for compare 2/1,3/1,3/2,6/2]",
    ),
    click.option(
        "--max-ises", type=int, metavar="K", help="Most instructions to add.  [default: 8]"
    ),
    click.option(
        "--area",
        type=Listed(click.INT),
        metavar="GE[,GE...]",
        help="Area budget in gate equivalents; one run for each.",
    ),
    click.option("--pareto", is_flag=True, help="Also run up to six smaller area budgets."),
    click.option(
        "--minimize",
        type=Choice(["cycles", "energy", "size"]),
        help="What to choose builds and instructions for.  [default: cycles]",
    ),
    click.option(
        "--accelerate",
        metavar="FUNCTION",
        multiple=True,
        help="Make this function a memory-mapped accelerator.",
    ),
    click.option(
        "--state", type=int, metavar="BITS", help="Most bits of new state registers.  [default: 0]"
    ),
    click.option(
        "--max-latency", type=int, metavar="CYCLES", help="Most cycles for one instruction."
    ),
    click.option(
        "--effort",
        type=float,
        metavar="FACTOR",
        help="Scales the limits on search and solver.  [default: 1]",
    ),
)


def out(what_goes: str, default: str) -> Callable[[Command], Command]:
    text = f"Where {what_goes}.  [default: {default}]"
    return click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help=text)


as_json = click.option("--json", "as_json", is_flag=True, help="Print only the result, as JSON.")

synthesis = together(
    click.option(
        "--synthesize", is_flag=True, help="Set Yosys's area and delay beside the model's."
    ),
    click.option(
        "--liberty",
        type=click.Path(path_type=Path, readable=False),
        metavar="FILE",
        help="Synthesise with this cell library.  [default: OSU 0.18 µm]",
    ),
)

output = together(synthesis, out("the reports go", "reports/local/NAME"), as_json)
