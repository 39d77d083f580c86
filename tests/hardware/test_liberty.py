import itertools
import random

import pytest

from autoise import AutoiseError
from autoise.hardware.liberty import read_liberty
from autoise.hardware.liberty_syntax import parse_library

OUTPUT = 'pin(Y) { direction : output; capacitance : 0; function : "!(A&B)"; }'
INPUTS = [
    "pin(A) { direction : input; capacitance : 2; }",
    "pin(B) { direction : input; capacitance : 3; }",
]
LIBRARY = f"""library(l) {{
  capacitive_load_unit(1,ff);
  cell(NAND2) {{
    area : 4;
    {OUTPUT}
    {" ".join(INPUTS)}
  }}
  cell(BUF) {{
    area : 3;
    pin(A) {{ direction : input; }} pin(Y) {{ direction : output; function : "A"; }}
  }}
}}
"""


def figures(write, text):
    read = read_liberty(write("cells.lib", text))
    return read.name, read.buffer, read.nand2_area, round(read.nand2_load, 9)


def with_cell(body):
    return LIBRARY.replace("  cell(BUF)", f"cell(OTHER) {{ area : 1; {body} }} cell(BUF)")


def test_the_load_is_an_inputs_in_any_order_of_pins(write):
    for pins in itertools.permutations([OUTPUT, *INPUTS]):
        text = LIBRARY.replace(" ".join(INPUTS), "").replace(OUTPUT, "\n".join(pins))
        assert figures(write, text) == ("l", "BUF", 4, 2)


@pytest.mark.parametrize(
    "changes",
    [
        {"\n": "\r\n", "library": "\ufefflibrary"},
        {";": "\n"},
        {" : ": ":", "\n": " "},
        {" : ": " \\\n :\n ", "(A&B)": "(A& \\\nB)", "1,ff": "1, \\ \n ff"},
        {"(l)": '( "l" )', "(BUF)": ' ("BUF") ', ": 4": ': "4.0"', "input": '"input"'},
        {": 2;": ": 2 /* ; } pF */ ;", "area : 4;": "// area : 9; {\narea : 4 // µm²\n"},
        {"area : 4;": 'area : 4; note : "/* } area : 9; //"; define(a, b, string);'},
        {"1,ff": '1.0, "pF"', ": 2;": ": 2e-3;"},
        {"1,ff": ".001 /* (small) */, pf"},
        {"capacitive_load_unit(1,ff);": "vil : 0.3 * VDD;", ": 2;": ": .002;"},
        {"capacitance : 2": "max_capacitance : 9; rise_capacitance : 2; fall_capacitance : 1"},
        {"capacitance : 2;": "", "(l) {": "(l) { default_input_pin_cap : 2;"},
        {INPUTS[1]: "", "pin(A) { direction : input; c": "pin(A, B) { direction : input; c"},
        {'"!(A&B)"': "!(A&B)", '"A"': "(A)"},
        {"area : 4;": "leakage_power() { area : 9; } area : 4; dont_use : false;"},
        {"capacitance : 0;": 'power_down_function : "!VDD + VSS"; timing() { v("1", "2"); };'},
        {'"A"': '"!A\'"'},
    ],
    ids=lambda changes: ascii([*changes.values()][-1][:24]),
)
def test_the_way_a_library_is_written_changes_nothing(changes, write):
    text = LIBRARY
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    assert figures(write, text) == ("l", "BUF", 4, 2)


@pytest.mark.parametrize(
    ("function", "is_nand"),
    [
        *[(text, True) for text in ("(A B)'", "!(B*A)", "(!A)|(!B)", "A' + !B", "!((A)(B))")],
        *[(text, True) for text in ("(A&B)^1", "!A + A !B", "A^B + A'B'", "!!!(A 1 B + 0)")],
        *[(text, False) for text in ("!(A)&B", "A (B)'", "!(A+B)", "!A B", "!(A&A)", "A B^1")],
        *[(text, False) for text in ("!(A&IQ)", "!(AB)", "0")],
    ],
)
def test_a_nand_is_known_by_its_truth_table(function, is_nand, write):
    text = with_cell(" ".join([OUTPUT.replace("!(A&B)", function), *INPUTS]))
    assert figures(write, text)[2] == (1 if is_nand else 4)


@pytest.mark.parametrize(
    "body",
    [
        f'{OUTPUT} dont_use : "true";',
        OUTPUT.replace("}", 'three_state : "B"; }'),
        f'{OUTPUT} pin(Z) {{ direction : output; function : "A"; }}',
        'ff(IQ, IQN) { next_state : "A"; } pin(Q) { direction : output; function : "IQ"; }',
        'pin(Y) { direction : output; function : "1"; }',
    ],
)
def test_smaller_cells_of_other_kinds_are_passed_over(body, write):
    assert figures(write, with_cell(" ".join([body, *INPUTS]))) == ("l", "BUF", 4, 2)


def test_random_functions_equal_pythons(tmp_path):
    source = random.Random(0)

    def expression(depth):
        """As Liberty and as Python, with how tightly it binds."""
        if not depth:
            return (name := source.choice("ABC01")), name, 4
        level = source.randrange(4)
        (a, python_a), (b, python_b) = (
            (text if binds >= level else f"({text})", python)
            for text, python, binds in (expression(depth - 1), expression(source.randrange(depth)))
        )
        if level == 3:
            return source.choice([f"!{a}", f"{a}'"]), f"(1 - {python_a})", level
        text = a + source.choice(["+|", "&* ", "^"][level]) + b
        return text, f"({python_a} {'|&^'[level]} {python_b})", level

    for _ in range(300):
        text, python, _ = expression(4)
        function = parse_library(f'library(l) {{ function : "{text}"; }}', tmp_path).function()
        rows = itertools.product((0, 1), repeat=len(function.names))
        values = [eval(python, dict(zip(function.names[::-1], row, strict=True))) for row in rows]
        assert function.truth_table() == sum(bit << row for row, bit in enumerate(values)), text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("!(A&B)", "!(A&)", "lib:5: function is a Boolean expression"),
        ("area : 4", "area : 4,5", "lib:4: area needs a number"),
        ("1,ff", "1,nf", "lib:2: capacitive_load_unit is a number and ff or pf"),
        ("area : 3", "area = 3", "lib:9: expected a Liberty attribute or group"),
    ],
)
def test_a_fault_names_its_line(old, new, message, write):
    with pytest.raises(AutoiseError, match=message):
        figures(write, LIBRARY.replace(old, new))
