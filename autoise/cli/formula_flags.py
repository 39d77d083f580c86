"""The options of `schedule` and `generate`."""

import click

from autoise.cli.flags import Choice, Decorator, Listed, as_json, option, out, together


def _hexadecimal(text: str) -> int:
    try:
        return int(text, 16)
    except ValueError:
        raise ValueError(f"'{text}' is not hexadecimal") from None


def _choices(name: str, values: str, meaning: str, default: str = "") -> Decorator:
    """Several of the `values`, which are separated by bars. The first is the usual default."""
    words = values.split("|")
    text = f"{meaning}  [default: {default or words[0]}]"
    return option(name, values, text, type=Listed(Choice(words)))


_outputs = option(
    "--outputs",
    "NAME[,NAME...]",
    "The results, where their names do not end in 3, 4 or 5.",
    type=Listed(str),
)

schedule = together(
    option(
        "--multipliers",
        "R[,R...]",
        "One schedule for each count.  [default: 1,2,4]",
        type=Listed(int),
    ),
    _outputs,
    option("--coprocessor", "256|512|FILE", "The timings.  [default: 256]"),
    option(
        "--scalar",
        "HEX",
        "The best pairs multiply a point by this.  [default: a NIST test vector's]",
        type=_hexadecimal,
    ),
    option(
        "--method",
        "constant-time|double-and-add",
        "Of that program. The second is the paper's, and leaks.  [default: constant-time]",
        type=Choice(["constant-time", "double-and-add"]),
    ),
    click.option("--rtl", "run_rtl", is_flag=True, help="Also run that under Verilator."),
    option("--effort", "N", "Search N times as long.  [default: 1]", type=float),
    out("the files go", "reports/local/schedule"),
    as_json,
)

generate = together(
    option(
        "--field",
        "NAME",
        "A SECG name like secp256r1, a prime like 2^255-19, or x^233+x^74+1.",
        required=True,
    ),
    option("--function", "NAME", "In CAO.  [default: the last uncalled one]"),
    _outputs,
    _choices(
        "--library",
        "specialised|generic|montgomery",
        "The field arithmetic.",
        "specialised,generic",
    ),
    _choices("--lazy", "paper|subtract|off", "Lazy reduction; subtract allows x - y + kp."),
    _choices("--order", "locality|temporaries|source", "What the order is best for."),
    _choices("--cse", "on|off", "Share common subexpressions."),
    _choices("--chains", "on|off", "Seek addition chains for multiples and powers."),
    option("--core", "NAME|FILE", "Its costs choose chains.  [default: rv32im]"),
    out("the study goes", "reports/local/NAME-kernels"),
    as_json,
)
