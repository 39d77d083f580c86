"""Puts instructions in the place of loops without any search, for tests of the passes."""

import os

from printed_ir import verified

from autoise import Options, ir
from autoise.check.loop_steps import is_step_proved
from autoise.check.whole_loops import check_loop
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.ir.text import read_module
from autoise.llvm import clang, frontend, recipes
from autoise.llvm.transforms import with_closed_loops
from autoise.model.memory import Repetition
from autoise.passes.legalize import legalize
from autoise.passes.whole_loops import issuing
from autoise.passes.whole_loops.inner_loops import inner_loops
from autoise.stages.harness import load

CORE = load_core("rv32im")
REACH = 3


def rolled(source, recipe=recipes.FOR_WHOLE_LOOPS[0], core=CORE):
    """The module of a C file, whose `kernel` is the measured function."""
    program = frontend.packed(load_program([source], Options(function="kernel")), core)
    return with_closed_loops(clang.optimise(load(program, core), recipe, core, source.name))


def boldest(made):
    """Its instruction, with every pair of accesses promised disjoint that a test allows."""
    pairs = tuple(issuing.separable_pairs(made, REACH))
    repetition = Repetition(interval=1, iterations=5, disjoint=pairs, reach=REACH)
    return made.body.instruction.model_copy(update={"latency": 6, "repetition": repetition})


def rewritings(module, name=ir.MEASURED):
    """Each loop of a function in each of its ways: the loop, its site, and the new module."""
    for loop in inner_loops(module.functions[name]):
        for way, made in issuing.conversions(loop, module.variables, operands=2):
            site = issuing.LoopSite(name, loop.header.label, way, boldest(made))
            yield loop, site, issuing.with_loops_issued(module, [site])


def compared_cases(loop, site, module, core=CORE):
    """In how many cases it does what the loop does. It must, and LLVM must accept it."""
    verified(legalize(module, [site.instruction], core))
    function = module.functions[site.function]
    cases = check_loop(loop, function, [site.instruction], module.variables, "f.c", budget=3000)
    # One with lanes takes a second or two.
    if not site.way.lanes or "AUTOISE_SEEDS" in os.environ:
        ((_, made),) = issuing.conversions_at(module.changed([loop.function]), [site])
        assert is_step_proved(made, site.instruction, function, module.variables, "f.c")
    return cases


def counted(body, parameters="%a:ptr, %b:ptr", phis="", result="0", test="eq %next, %n", before=""):
    """A module whose function `f` runs `body` for each `%i` below `%n`, and returns `result`."""
    return read_module(
        f"""variable @first size=64
        variable @second size=64
        function @f({parameters}, %n:i32) -> i32
        start:
          {before}
          branch jump -> loop
        loop:
          %i:i32 = phi 0, %next -> start, loop
          {phis}
          {body}
          %next:i32 = add %i, 1
          %done:i1 = {test}
          branch if %done -> end, loop
        end:
          %result:i32 = phi {result} -> loop
          return %result"""
    )


def only_loop(module):
    (loop,) = inner_loops(module.functions["f"])
    return loop


def ways_of(module):
    """Those of the only loop of `f`, each of which is tested against it."""
    for rewriting in rewritings(module, "f"):
        assert compared_cases(*rewriting) >= 4
    return dict(issuing.conversions(only_loop(module), module.variables, operands=2))
