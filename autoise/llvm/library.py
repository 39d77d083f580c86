"""LLVM as a library, through llvmlite: its parser, single passes, and this machine's back end."""

import re
import weakref
from collections.abc import Iterable

import llvmlite.binding as llvm


def parse(source: str | bytes) -> llvm.ModuleRef:
    """Reads text or bitcode."""
    (module,) = parse_together([source])
    return module


def parse_together(sources: Iterable[str | bytes]) -> list[llvm.ModuleRef]:
    """So that they can be linked. Their context is new, so that no run renames another's types."""
    context, modules = llvm.create_context(), []
    for source in sources:
        read = llvm.parse_bitcode if isinstance(source, bytes) else llvm.parse_assembly
        modules.append(read(source, context))
        # In a cycle, Python would free the context first, and with it the module a first time.
        weakref.finalize(modules[-1], id, context)
    return modules


def text_of_linked(module: llvm.ModuleRef) -> str:
    """Linking can leave a struct with a number for its name, which would be read as a value's."""
    if not re.search(r"(?m)^%\d+ = type ", text := str(module)):
        return text
    for function in module.functions:
        code = (value for block in function.blocks for value in (block, *block.instructions))
        for value in (*function.arguments, *code):
            if not value.name and str(value.type) != "void":
                value.name = "unnamed"
    return re.sub(
        r'%(\d+)\b|"[^"]*"', lambda n: f"%struct.unnamed.{n[1]}" if n[1] else n[0], str(module)
    )


def host_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple().create_target_machine(opt=0)


def after_pass(text: str, name: str) -> str:
    # The pass runs as for this machine, which knows nothing of the target's features.
    module = parse(re.sub(r'"(target-(?:cpu|features))"=', r'"hidden-\1"=', text))
    builder = llvm.create_pass_builder(host_machine(), llvm.create_pipeline_tuning_options())
    passes = llvm.create_new_module_pass_manager()
    getattr(passes, f"add_{name}_pass")()
    passes.run(module, builder)
    return str(module).replace('"hidden-target-', '"target-')
