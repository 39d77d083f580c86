"""For tests that give their IR, and what they expect of it, in the printed form."""

import re

from autoise import ir
from autoise.ir.text import print_module, read_module
from autoise.llvm.library import parse
from autoise.llvm.writer import write

LINE_1, LINE_2, DECISION = "!1", "!2", "!3"
"""Footnotes that end a node's line: arithmetic on a line of `f.c`, or a test that it wrote."""
_LOCATIONS = """
!1 {"location":[["f.c",1,1,0],"1"]}
!2 {"location":[["f.c",2,1,0],"2"]}
!3 {"location":[["f.c",3,1,1],"3"]}
"""


def function_of(text):
    (function,) = read_module(_LOCATIONS + text).functions.values()
    return function


def module_of(function):
    return ir.Module({function.name: function})


def named(function, op):
    """Its only node with this operation."""
    (node,) = (node for node in function.nodes if node.op == op)
    return node


def outline(code):
    """The printed functions of a module, a function or a text, without footnotes and comments."""
    code = read_module(_LOCATIONS + code) if isinstance(code, str) else code
    code = module_of(code) if isinstance(code, ir.Function) else code
    text = print_module(ir.Module(code.functions))
    return re.sub(r"(?m)^!.*\n| !\d+|  ;.*", "", text).removeprefix("module").strip().split("\n")


def assert_is(code, expected):
    """The values in `expected` may have any names."""
    __tracebackhide__ = True
    actual, expected = ("\n".join(outline(side)) for side in (code, expected))
    assert actual == expected, f"got:\n{actual}\n\nexpected:\n{expected}"


def through_nodes(module):
    """So that `write` spells each function from its nodes, and does not repeat the text it read."""
    functions = {name: f.with_blocks(f.blocks) for name, f in module.functions.items()}
    return ir.Module(functions, module.variables, module.spelling)


def verified(code):
    """LLVM's text for a legal module or function, which LLVM has checked."""
    parsed = parse(write(module_of(code) if isinstance(code, ir.Function) else code))
    parsed.verify()
    return str(parsed)
