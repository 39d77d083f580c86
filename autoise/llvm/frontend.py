"""A program's sources as one unoptimised module, in which the measured function stands apart."""

import re
from dataclasses import replace

import llvmlite.binding as llvm
import networkx as nx

from autoise.compiler import ir
from autoise.errors import AutoiseError, suggestion
from autoise.llvm import clang, foreign, user_flags
from autoise.model.core import Core
from autoise.model.program import Program, Source
from autoise.parallel import parallel_map
from autoise.passes.origins import with_origins
from autoise.passes.statics import with_observable_statics
from autoise.passes.unrolling import with_functions_rolled
from autoise.targets.target import target_of

MEASURED = "autoise.measured"
"""What the measured function is called in every build, lest its name clash with libc's."""

# In IR instructions, before optimisation. LLVM's time grows faster than a function does.
MAX_FUNCTION_SIZE = 500_000
MAX_PROGRAM_SIZE = 5_000_000

# Without the second, LLVM may call a copy that it has specialised for constant arguments.
_OPAQUE = "noinline noduplicate"

# What libc, or code that LLVM generates, may call.
_CALLED_FROM_OUTSIDE = r"main|free|(?:m|c|re|aligned_)alloc|mem(?:cpy|move|set|cmp)|__\w+"


def packed(program: Program, core: Core) -> Program:
    """With its text inside, so that it builds the same on a machine without its files."""

    def with_text(source: Source) -> Source:
        if source.text is not None:
            return source
        user_flags.check(source.flags, core)
        if source.path.suffix in foreign.SUFFIXES:
            return replace(source, text=foreign.read(source.path, target_of(core)))
        return replace(source, text=clang.preprocess(source, core))

    return replace(program, sources=tuple(parallel_map(with_text, program.sources)))


def load(program: Program, core: Core, flags: tuple[str, ...] = ()) -> ir.Module:
    module = link_sources(program, core, flags)
    if program.function is not None:
        module = isolate(module, find_function(module, program.function, program.place))
    return with_observable_statics(with_origins(_internalise(module)))


def link_sources(program: Program, core: Core, flags: tuple[str, ...] = ()) -> ir.Module:
    def bitcode(source: Source) -> bytes | None:
        is_bitcode = source.path.suffix in foreign.SUFFIXES
        return source.text if is_bitcode else clang.translate(source, core, flags)

    program = packed(program, core)
    context = llvm.create_context()
    first, *others = (
        llvm.parse_bitcode(it, context) for it in parallel_map(bitcode, program.sources)
    )
    file, _, name = (program.function or "").rpartition(":")
    for source, module in zip(program.sources, (first, *others), strict=True):
        for function in module.functions if file and source.path.match(file) else ():
            if function.name == name and function.linkage == llvm.Linkage.internal:
                function.name = program.function
    for source, other in zip(program.sources[1:], others, strict=True):
        try:
            first.link_in(other)
        except RuntimeError as error:
            twice = re.search(r"named '(.*)': symbol multiply defined", str(error))
            cause = f"an earlier file also defines '{twice[1]}'" if twice else str(error).strip()
            raise AutoiseError(f"{source.path}: {cause}") from None
    linked = ir.Module.from_llvm(first)
    _check_size(linked, program.place)
    return linked


def _check_size(module: ir.Module, place: str) -> None:
    for function in module.functions.values():
        if function.size > MAX_FUNCTION_SIZE:
            location = re.search(r"!dbg !(\d+)", function.body)
            raise AutoiseError(
                f"{(location and module.source_line(location[1])) or place}: "
                f"'{ir.symbol(function.name)}' has {function.size:,} IR instructions, "
                f"and the limit for one function is {MAX_FUNCTION_SIZE:,}"
            )
    if module.size > MAX_PROGRAM_SIZE:
        raise AutoiseError(
            f"{place}: the program has {module.size:,} IR instructions, and the limit is "
            f"{MAX_PROGRAM_SIZE:,}; leave out the files that it does not need"
        )


def find_function(module: ir.Module, name: str, place: str) -> ir.Function:
    functions = {ir.symbol(function.name): function for function in module.functions.values()}
    if name not in functions:
        hint = suggestion(name, functions)
        raise AutoiseError(f"{place}: the program has no function '{name}' that it uses{hint}")
    # The linker numbers static functions that share a name.
    if any(re.fullmatch(rf"{re.escape(name)}\.\d+", other) for other in functions):
        raise AutoiseError(f"{place}: several files define '{name}'; name one as FILE:{name}")
    return functions[name]


def _internalise(module: ir.Module) -> ir.Module:
    """Tells the optimiser that it sees every caller, as a link-time optimiser would."""

    def internal(match: re.Match[str]) -> str:
        is_shared = re.fullmatch(_CALLED_FROM_OUTSIDE, match[2]) or match[2] in assembly
        return match[0] if is_shared else f"define internal {match[1]}@{match[2]}("

    assembly = module.inline_assembly
    external = rf"^define dso_local (?:hidden |protected )?([^@]*)@({ir.NAME})\("
    return ir.Module(re.sub(external, internal, module.text, flags=re.MULTILINE))


def isolate(module: ir.Module, function: ir.Function) -> ir.Module:
    """Hides the function from its callers, so that none of its work moves into them.

    A weak function may be replaced at link time, so the optimiser neither feeds it constant
    arguments nor drops a call to it.
    """
    header = re.sub(
        r"^define (?:(?:internal|private|weak|weak_odr|linkonce_odr|available_externally) )?"
        r"(?:dso_local )?",
        "define weak dso_local ",
        function.header,
    )
    text = with_functions_rolled(module, _never_called_from(module, function)).text
    if group := re.search(r" #(\d+)(?= |$)", header):
        attributes = re.search(rf"^attributes #{group[1]} = (.*)$", text, re.MULTILINE)
        assert attributes
        kept = re.sub(r"\b(alwaysinline|noinline)\b", "", attributes[1].strip("{}"))
        number = len(re.findall(r"^attributes #", text, re.MULTILINE))
        text += f"\nattributes #{number} = {{ {_OPAQUE} {kept} }}\n"
        header = f"{header[: group.start()]} #{number}{header[group.end() :]}"
    else:
        at = _place_for_attributes(header)
        header = f"{header[:at]} {_OPAQUE}{header[at:]}"
    text = text.replace(function.header, header)

    renamed = ir.parse(text)
    renamed.get_function(ir.symbol(function.name)).name = MEASURED
    alias = f"\n@main = alias i32 (), ptr @{MEASURED}\n" if function.name == "main" else ""
    return ir.Module(str(renamed) + alias)


def _place_for_attributes(header: str) -> int:
    """After the parameters, and before any section, alignment or metadata."""
    depth = 0
    for bracket in re.compile(r'"[^"]*"|(\()|(\))(?: \w*unnamed_addr)?').finditer(
        header, header.index("@")
    ):
        depth += bool(bracket[1]) - bool(bracket[2])
        if bracket[2] and not depth:
            return bracket.end()
    return len(header)


def _never_called_from(module: ir.Module, root: ir.Function) -> list[ir.Function]:
    calls = module.call_graph.copy()
    # A function whose address is taken could be called from anywhere.
    for name, call in re.findall(rf"@({ir.NAME})(\(?)", module.text):
        if not call:
            calls.add_edge(root.name, name)
    reachable = nx.descendants(calls, root.name) | {root.name}
    return [function for name, function in module.functions.items() if name not in reachable]
