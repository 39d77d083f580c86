"""The manual's commands run as they are written, and its links lead somewhere."""

import os
import re
import subprocess
import sys

import pytest
from environment import AUTOISE, ROOT, require_synthesis, require_yosys, tool
from markdown_it import MarkdownIt

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def commands(page):
    """Other tools' commands run in their exporters' tests, and a cluster in the sweeps' tests."""
    for block in tokens(page):
        if block.info == "python":
            yield [sys.executable, "-c", block.content]
        elif block.info == "sh":
            for line in block.content.replace("\\\n", "").splitlines():
                if line.startswith("autoise ") and "--cluster" not in line:
                    yield ["sh", "-c", line]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if any(commands(page))])
def test_the_commands_succeed_in_their_order(name, tmp_path):
    for folder in ("benchmarks", "designs", "examples", "formulas", "kernels"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    env = os.environ | {"PATH": f"{AUTOISE.parent}{os.pathsep}{os.environ['PATH']}"}
    for command in commands(PAGES[name]):
        if "--rtl" in command[-1] or re.search("--on (vexriscv|picorv32)", command[-1]):
            tool("verilator")
        if "--synthesize" in command[-1]:
            require_synthesis()
        if "--prove" in command[-1]:
            require_yosys()
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


@pytest.mark.slow
def test_the_dumps_that_are_shown_are_real(autoise_cli, tmp_path):
    autoise_cli("analyze", ROOT / "examples/mix.c", "--function", "mix", "--dump", "dumps")
    blocks = [block for block in tokens(PAGES["architecture.md"]) if block.info.startswith("ir ")]
    assert len(blocks) == len(list(tmp_path.glob("dumps/*.ir"))) == 7
    for block in blocks:
        dump = (tmp_path / f"dumps/mix-2r1w.{block.info[3:]}.ir").read_text()
        assert set(block.content.splitlines()) <= set(re.sub(r" !\d+", "", dump).splitlines())


def anchors(page):
    parsed = tokens(page)
    titles = (
        parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"
    )
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_a_file_and_a_heading(name):
    page = PAGES[name]
    inline = (child for token in tokens(page) for child in token.children or ())
    for link in filter(None, (token.attrGet("href") or token.attrGet("src") for token in inline)):
        file, _, anchor = link.partition("#")
        if "://" not in file:
            target = page.parent / file if file else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link
