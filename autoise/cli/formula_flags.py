"""The options of `schedule` and `generate`."""

from collections.abc import Callable

import click

from autoise.cli.flags import Choice, Command, Listed, as_json, out, together


def _hexadecimal(
    _context: click.Context, _option: click.Parameter, given: str | None
) -> int | None:
    try:
        return None if given is None else int(given, 16)
    except ValueError:
        raise click.BadParameter(f"'{given}' is not hexadecimal") from None


def _choice(
    name: str, values: list[str], meaning: str, default: str = ""
) -> Callable[[Command], Command]:
    text = f"{meaning}  [default: {default or values[0]}]"
    return click.option(name, type=Listed(Choice(values)), metavar="|".join(values), help=text)


_outputs = click.option(
    "--outputs",
    type=Listed(click.STRING),
    metavar="NAME[,NAME...]",
    help="The results, where their names do not end in 3, 4 or 5.",
)

schedule = together(
    click.option(
        "--multipliers",
        type=Listed(click.INT),
        metavar="R[,R...]",
        help="One schedule for each count.  [default: 1,2,4]",
    ),
    _outputs,
    click.option("--coprocessor", metavar="256|512|FILE", help="The timings.  [default: 256]"),
    click.option(
        "--scalar",
        callback=_hexadecimal,
        metavar="HEX",
        help="The best pairs multiply a point by this.  [default: a NIST test vector's]",
    ),
    click.option(
        "--method",
        type=Choice(["constant-time", "double-and-add"]),
        metavar="constant-time|double-and-add",
        help="Of that program. The second is the paper's, and leaks.  [default: constant-time]",
    ),
    click.option("--rtl", "run_rtl", is_flag=True, help="Also run that under Verilator."),
    click.option("--effort", type=float, metavar="N", help="Search N times as long.  [default: 1]"),
    out("the files go", "reports/local/schedule"),
    as_json,
)

generate = together(
    click.option(
        "--field",
        required=True,
        metavar="NAME",
        help="A SECG name like secp256r1, a prime like 2^255-19, or x^233+x^74+1.",
    ),
    click.option("--function", metavar="NAME", help="In CAO.  [default: the last uncalled one]"),
    _outputs,
    _choice(
        "--library",
        ["specialised", "generic", "montgomery"],
        "The field arithmetic.",
        "specialised,generic",
    ),
    _choice("--lazy", ["paper", "subtract", "off"], "Lazy reduction; subtract allows x - y + kp."),
    _choice("--order", ["locality", "temporaries", "source"], "What the order is best for."),
    _choice("--cse", ["on", "off"], "Share common subexpressions."),
    _choice("--chains", ["on", "off"], "Seek addition chains for multiples and powers."),
    click.option("--core", metavar="NAME|FILE", help="Its costs choose chains.  [default: rv32im]"),
    out("the study goes", "reports/local/NAME-kernels"),
    as_json,
)
