"""What a compiler's command line shows of the build around it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from autoise.errors import AutoiseError
from autoise.inputs.files import MAX_TYPED_BYTES, read_text
from autoise.model.program import Compilation

# The folders in which CMake and Meson keep one target's objects.
_TARGET_FOLDER = re.compile(r"(?:.*/)?(?:CMakeFiles/([^/]+)\.dir|([^/]+)\.p)(?=/)")
_BARE_METAL_COMPILER = re.compile(r"-(elf|none|eabi)\b")
_BARE_METAL_FLAG = re.compile(r"-ffreestanding|-nostdlib|-nostartfiles|--?specs\b.*")


def compilation(words: Sequence[str], folder: Path, file: Path, output: str | None) -> Compilation:
    """Of a command that runs in `folder`. `output` is what the database itself says."""
    written = _output(words) or output or f"{file.stem}.o"
    path = Path(os.path.normpath(folder / written))
    toolchain = [word for word in words[:2] if not word.startswith("-") and word != str(file)]
    toolchain += [word for word in words if word.startswith("--target=")]
    is_bare_metal = any(_BARE_METAL_COMPILER.search(Path(word).name) for word in toolchain)
    is_bare_metal |= any(map(_BARE_METAL_FLAG.fullmatch, words))
    if named := _TARGET_FOLDER.match(written):
        libraries = _libraries(folder / named[0] / "link.txt")
        return Compilation(path, named[1] or named[2], True, libraries, is_bare_metal)
    if "-c" not in words and _output(words) and path.suffix not in (".o", ".obj", ".s"):
        return Compilation(path, path.name, True, is_bare_metal=is_bare_metal)
    return Compilation(path, str(path.parent), is_bare_metal=is_bare_metal)


def _output(words: Sequence[str]) -> str | None:
    for word, following in zip(words[1:], [*words[2:], ""], strict=False):
        if word.startswith("-o"):
            return word[2:] or following
    return None


def _libraries(link_command: Path) -> tuple[str, ...]:
    """CMake keeps the command beside the objects when it writes Makefiles."""
    try:
        text = read_text(link_command, MAX_TYPED_BYTES) if os.path.isfile(link_command) else ""
    except AutoiseError:
        return ()
    found = re.findall(r"\blib([^/\s]+)\.(?:a|so)\b|CMakeFiles/([^/\s]+)\.dir/", text)
    return tuple(dict.fromkeys(archive or objects for archive, objects in found))
