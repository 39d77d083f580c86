"""A module that is read, and then written from its nodes, means to LLVM what it did before."""

from operator import mul

import ir_generator
import program_generator
import pytest
from builds import each_kernel, from_llvm
from mutations import seeds
from printed_ir import module_of, through_nodes

from autoise import Options, ir
from autoise.inputs.programs import load_program
from autoise.ir import build
from autoise.ir.text import print_module, read_module
from autoise.llvm import clang, frontend, recipes, zig
from autoise.llvm.library import parse
from autoise.llvm.writer import write
from autoise.targets.target import target_of

DECLARATIONS = r"""
target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
%struct.pair = type { i8, i32 }
@pairs = global [4 x %struct.pair] zeroinitializer
@"odd name, %1 {!}" = global i32 0
@own = thread_local global i32 0
declare i32 @personality(...)
declare i32 @callee(i32)
declare i32 @printf(ptr, ...)
declare void @by_value(ptr byval(%struct.pair))
declare { i32, i32 } @both()
"""
BODIES = {
    "flags": """%x = add nuw nsw i32 %a, -1
        %y = or disjoint i32 %x, %b
        %z = lshr exact i32 %y, 1
        %t = trunc nuw i32 %z to i8
        %w = zext nneg i8 %t to i64
        %c = icmp samesign ult i64 %w, -9223372036854775808
        %s = select i1 %c, i1 true, i1 false
        %n = xor i128 170141183460469231731687303715884105727, -2""",
    "floating point": """%f = sitofp i32 %a to double
        %g = fmul fast double %f, 0x7FF8000000000000
        %h = fneg nnan double %g
        %c = fcmp nnan olt double %h, 1.5
        %s = select nsz i1 %c, double %f, double -0.0
        %m = call double @llvm.fmuladd.f64(double %f, double %s, double 2.0)""",
    "memory": """%v = alloca %struct.pair, i32 %a, align 16
        %w = alloca i16, i32 3
        %e = getelementptr inbounds nuw %struct.pair, ptr %v, i32 %b, i32 1
        %x = load volatile i32, ptr %e, align 2, !range !{i32 0, i32 9}
        store i32 %x, ptr @"odd name, %1 {!}"
        store ptr null, ptr %p
        store %struct.pair { i8 1, i32 2 }, ptr %p
        call void @llvm.memcpy.p0.p0.i32(ptr align 4 %p, ptr align 2 %v, i32 8, i1 false)
        %t = call ptr @llvm.threadlocal.address.p0(ptr @own)""",
    "atomics": """%x = load atomic i32, ptr %p syncscope("singlethread") acquire, align 4
        store atomic volatile i32 %x, ptr %p seq_cst, align 4
        %y = atomicrmw add ptr %p, i32 %a monotonic
        %z = cmpxchg weak ptr %p, i32 %y, i32 %b acq_rel acquire
        %o = extractvalue { i32, i1 } %z, 1
        fence release""",
    "vectors": """%v = insertelement <2 x i32> <i32 1, i32 poison>, i32 %a, i32 1
        %w = add <2 x i32> %v, splat (i32 3)
        %c = icmp eq <2 x i32> %w, zeroinitializer
        %s = select <2 x i1> %c, <2 x i32> %v, <2 x i32> %w
        %r = shufflevector <2 x i32> %s, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
        %m = call <2 x i32> @llvm.umin.v2i32(<2 x i32> %r, <2 x i32> %v)
        %g = getelementptr i32, ptr %p, <2 x i32> %m
        %i = bitcast <2 x i32> %m to i64""",
    "aggregates": """%r = call { i32, i32 } @both()
        %x = extractvalue { i32, i32 } %r, 1
        %s = insertvalue { i32, [2 x i32] } undef, i32 %x, 1, 0
        %t = insertvalue { i32, [2 x i32] } %s, i32 7, 0
        %y = extractvalue { i32, [2 x i32] } %t, 1, 1""",
    "calls": """%x = tail call range(i32 0, 5) i32 @callee(i32 noundef %a) nounwind
        %y = call i32 (ptr, ...) @printf(ptr %p, i32 %x, double 1.0)
        %z = call fastcc i32 %p(i32 %y)
        %n = call i32 @llvm.ctlz.i32(i32 %z, i1 true)
        call void @by_value(ptr byval(%struct.pair) align 4 %p)
        call void @llvm.assume(i1 true) [ "align"(ptr %p, i32 4) ]
        call void getelementptr (i8, ptr @callee, i32 4)(i32 %a)""",
    "assembly": r"""%x = call i32 asm sideeffect "lui $0, %hi(x) # {a}, !1", "=r,r,i"(i32 %a, i32 3)
        call void asm "", "=*m,~{memory}"(ptr elementtype(i32) %p)
        callbr void asm "", "r,!i"(i32 %x) to label %on [label %on]
        on:""",
    "constant expressions": """store i32 ptrtoint (ptr @pairs to i32), ptr inttoptr (i32 64 to ptr)
        %x = add i32 %a, sub (i32 ptrtoint (ptr @pairs to i32), i32 ptrtoint (ptr @callee to i32))
        store i8 0, ptr getelementptr (i8, ptr @pairs, i32 -3)
        store ptr getelementptr inbounds inrange(-4, 4) (i8, ptr @pairs, i32 8), ptr %p""",
    "branches": """switch i32 %a, label %x [ i32 1, label %y  i32 -2, label %y ]
        x:
        %i = phi i32 [ 0, %entry ], [ %j, %x ]
        %j = add i32 %i, 1
        %c = icmp eq i32 %j, %b
        br i1 %c, label %y, label %x, !prof !{!"branch_weights", i32 1, i32 9}
        y:
        %k = phi ptr [ blockaddress(@f, %z), %entry ], [ blockaddress(@f, %z), %entry ], [ %p, %x ]
        indirectbr ptr %k, [label %z, label %never]
        never:
        unreachable
        z:""",
    "exceptions": """%x = invoke i32 @callee(i32 %a) to label %fine unwind label %pad
        pad:
        %l = landingpad { ptr, i32 } cleanup catch ptr @pairs filter [0 x ptr] zeroinitializer
        resume { ptr, i32 } %l
        fine:
        %y = add i32 %x, 1""",
}


def module_with(body):
    header = "define void @f(i32 signext %a, i32 %b, ptr %p, ...) personality ptr @personality"
    return from_llvm(f"{DECLARATIONS}{header} {{\nentry:\n{body}\nret void\n}}")


def as_llvm_prints_it(module):
    """With the local values numbered, whatever they were called."""
    parsed = parse(write(module))
    parsed.verify()
    function = parsed.get_function("f")
    for value in (*function.arguments, *(i for b in function.blocks for i in b.instructions)):
        value.name = ""
    return str(function).split("\n")


@pytest.mark.parametrize("kind", BODIES)
def test_an_instruction_comes_back_as_it_was(kind):
    module = module_with(BODIES[kind])
    assert as_llvm_prints_it(through_nodes(module)) == as_llvm_prints_it(module)
    assert as_llvm_prints_it(read_module(print_module(module))) == as_llvm_prints_it(module)


def test_a_call_that_may_throw_goes_on_in_a_block_of_its_own():
    module = module_with("""br label %again
        again:
        %n = phi i32 [ %a, %entry ], [ %x, %again ]
        %x = invoke i32 @callee(i32 %n) to label %again unwind label %pad
        pad:
        %l = landingpad { ptr, i32 } cleanup""")
    _, again, after, _ = module.functions["f"].blocks
    assert again.terminator.labels[0] == after.label
    assert again.nodes[0].labels == ("entry", after.label)
    parse(write(through_nodes(module))).verify()


def test_a_constant_address_keeps_its_place_and_loses_only_its_promises():
    field = "getelementptr inbounds nuw ([4 x %struct.pair], ptr @pairs, i32 0, i32 2, i32 1)"
    module = module_with(f"store i32 %a, ptr {field}")
    assert module.functions["f"].nodes[0].pointer == ir.GlobalAddress("pairs", 20)
    assert "ptr getelementptr (i8, ptr @pairs, i32 20)" in write(through_nodes(module))


@pytest.mark.parametrize("strides", [(), (6,), (1, 64), (10, 4, 3)])
@pytest.mark.parametrize("offset", [0, -7])
def test_an_address_that_a_pass_made_means_the_same_to_llvm(strides, offset):
    indices = [5, 11, 300][: len(strides)]
    address = ir.Address(
        ir.POINTER, [ir.Verbatim(ir.POINTER, "null"), *indices], strides=strides, offset=offset
    )
    block = ir.Block("start", [build.ret(build.cast(address, ir.I32))])
    function = ir.completed(ir.Function("f", (), [block], result=ir.I32))
    flags = ("--target=riscv32", "-O1", "-w", "-S", "-emit-llvm")
    folded = zig.clang("ir", write(module_of(function)).encode(), *flags).decode()
    assert f"ret i32 {sum(map(mul, indices, strides)) + offset}\n" in folded


def test_a_constant_count_is_part_of_a_locals_size():
    fixed, varying, _ = module_with("alloca i16, i32 3\nalloca i16, i32 %a").functions["f"].nodes
    assert [(local.size, len(local.args)) for local in (fixed, varying)] == [(6, 0), (2, 1)]


def check_the_code_is_the_same(module, core, *flags):
    """The writer puts declarations first, which reorders `.addrsig` and the table of symbols."""
    flags = (*target_of(core).FLAGS, *flags, "-fno-addrsig", "-w", "-S")
    before, after = (
        zig.clang("ir", write(form).encode(), *flags).decode().split("\n")
        for form in (module, through_nodes(module))
    )
    assert without_comments(after) == without_comments(before)


def without_comments(lines):
    return [line.partition(" # ")[0].rstrip() for line in lines]


def check_before_and_after_optimising(source, core):
    module = frontend.link_sources(load_program([source], Options()), core)
    check_the_code_is_the_same(module, core, "-O0")
    optimised = clang.optimise(module, recipes.REFERENCE, core, source.name)
    check_the_code_is_the_same(optimised, core, "-O2", "-Xclang", "-disable-llvm-passes")


@pytest.mark.slow
@each_kernel("kernels/aes/four_tables.c", "kernels/ascon/words64.c", "kernels/gfp/comba.c")
def test_a_kernel_compiles_to_the_same_code(kernel, core):
    check_before_and_after_optimising(kernel, core)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize(
    ("name", "generator"), [("a.c", program_generator), ("a.ll", ir_generator)]
)
def test_a_generated_program_compiles_to_the_same_code(name, generator, seed, write, core, mips):
    source = write(name, generator.generate(seed))
    check_before_and_after_optimising(source, mips if seed % 2 else core)
