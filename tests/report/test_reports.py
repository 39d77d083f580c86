"""The reports: what they claim, how they treat odd text, and how the page opens in a browser."""

import csv
import io
import re
import subprocess
from xml.etree import ElementTree

import pytest
from environment import ROOT, tool
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright
from rich.console import Console
from sample_accesses import COPY, INDEXED, SAMPLES
from sample_datapaths import carryless_multiply
from sample_programs import KERNEL, MAIN, MIX

import autoise
from autoise.explore.listing import listed_lines
from autoise.hardware.c_source import c_function, c_of
from autoise.hardware.standard import contained_in
from autoise.ir import SourceLine
from autoise.markup import latex
from autoise.model.datapath import Datapath, Step
from autoise.model.result import ListedLine, ceiling_of
from autoise.report import dataflow, pareto, sentences, terminal

OLD = autoise.load_result(ROOT / "tests" / "samples" / "result-1.json")
(OLD_RUN,) = OLD.runs
(ROTATE,) = OLD_RUN.instructions

MARKUP = "<script>alert(1)</script><img src=x>&amp;\"'"
NAMES = ("=1+$\\frac$|*a*", "_<b>&%#{~^}\\", "[12] ../x--y", "12. a\x1b[0m\r\n" + "long" * 30)


def run_of(variant, before, after, area, ports="2/1", budget=None, **changes):
    mix = {"alu": before - 40, "load": 40, "custom": 0}
    base = {"mix": mix, "energy": 9.0 * before, "code_size": 800}
    new = {"mix": mix | {"alu": 7, "custom": 30}, "energy": 8.0 * after, "code_size": 600}
    stem = re.sub(r"\W", "_", f"{variant[:12]}-{ports}-{budget}")
    return OLD_RUN.model_copy(
        update={
            "variant": variant,
            "base_cycles": before,
            "measured_cycles": after,
            "area": area,
            "core_area": 20_000,
            "ports": ports,
            "area_budget": budget,
            "ises": f"ises/{stem}.json",
            "base_build": OLD_RUN.base_build.model_copy(update=base),
            "build": OLD_RUN.build.model_copy(update=new),
            **changes,
        }
    )


def result_of(*runs, **changes):
    fields = {"runs": runs, "ranked": True, "energy_source": "a table of ours"}
    return OLD.model_copy(update=fields | changes)


CROSSING = result_of(
    run_of("table", 1000, 800, 900, budget=1000),
    run_of("table", 1000, 800, 900, budget=5000),
    run_of("table", 1000, 90, 9000, budget=10_000),
    run_of("bits", 4000, 800, 1000, budget=1000),
    run_of("bits", 4000, 200, 3000, budget=5000),
    run_of("bits", 4000, 200, 3500, budget=10_000),
)


def accelerator(steps=10_000):
    ops = ("xor", "add", "and")
    chain = [Step(ops[at % 3], (f"t{at - 1}" if at else "x0", f"x{at % 8}")) for at in range(steps)]
    path = Datapath(inputs=8, steps=chain, outputs=(steps - 2, steps - 1))
    fields = {"name": "engine", "address": 0x80000000, "inputs": 8, "outputs": 2, "lines": ()}
    fields |= {"datapath": path, "operations": steps, "c": c_function("engine", path)}
    return ROTATE.model_copy(update=fields | {"words": (MARKUP,) * 10})


def saved(result, folder):
    autoise.save_reports(result, folder)
    return {
        str(path.relative_to(folder)): path.read_bytes().decode()
        for path in folder.rglob("*.*")
        if path.suffix != ".elf"
    }


def printed(result, width=80):
    console = Console(file=io.StringIO(), width=width)
    terminal.show(result, console)
    return console.file.getvalue()


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def svg_texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def prose(files):
    return files["report.md"], files["report.html"]


@pytest.fixture(scope="module")
def crossing(tmp_path_factory):
    return saved(CROSSING, tmp_path_factory.mktemp("crossing"))


@pytest.fixture(scope="module")
def awkward_folder(tmp_path_factory):
    use = ROTATE.model_copy(update={"lines": (f"{MARKUP}.c:4",)})
    odd = {"function": MARKUP, "core": MARKUP, "stdout": MARKUP, "cut_short": (MARKUP,)}
    odd["instructions"] = (use, accelerator(300))
    runs = [
        run_of(name, 1000 * place, 900 // place // wide, 500 * place * wide, ports, **odd)
        for place, name in enumerate(NAMES, 1)
        for wide, ports in enumerate(["2/1", "4/2"], 1)
    ]
    line = ListedLine(file=f"{MARKUP}.c", line=4, text=f"/* {MARKUP * 4} */", cycles=500)
    result = result_of(
        *runs,
        name=MARKUP,
        warnings=(MARKUP,),
        energy_source=MARKUP,
        listings=dict.fromkeys(NAMES, (line,)),
    )
    folder = tmp_path_factory.mktemp("awkward")
    autoise.save_reports(result, folder)
    return folder


@pytest.fixture(scope="module")
def analysed_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysed")
    source = b"\xef\xbb\xbf/* caf\xe9 \x0c */" + (MIX + MAIN).replace("\n", "\r\n").encode()
    (folder / "mix.c").write_bytes(source)
    autoise.save_reports(autoise.analyze(folder / "mix.c", KERNEL), folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    chromium = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


def test_a_front_holds_software_and_the_sets_that_beat_all_smaller_ones(crossing):
    points = [
        (row["variant"], row["area"], row["speedup"], row["gain_over_best_software"])
        for row in rows(crossing["pareto.csv"])
    ]
    assert points == [
        ("table", "0", "1.0", "1.0"),
        ("table", "900", "1.25", "1.25"),
        ("table", "9000", "11.111", "11.111"),
        ("bits", "0", "1.0", "0.25"),
        ("bits", "1000", "5.0", "1.25"),
        ("bits", "3000", "20.0", "5.0"),
    ]


def test_a_tie_is_no_overtaking_and_a_lead_can_be_retaken(crossing):
    for report in (*prose(crossing), printed(CROSSING)):
        assert "bits overtakes table at 3,000 GE, with 200 cycles against 800" in report
        assert "table overtakes bits at 9,000 GE, with 90 cycles against 200" in report
        assert "at 1,000 GE" not in report
    passes = {row["area"]: row["overtakes"] for row in rows(crossing["pareto.csv"])}
    assert {area: name for area, name in passes.items() if name} == {
        "3000": "table",
        "9000": "bits",
    }


def test_fronts_are_for_each_port_limit_only_if_budgets_vary():
    narrow, wide = run_of("a", 900, 500, 100, "2/1"), run_of("a", 900, 300, 700, "4/2")
    (across,) = pareto.fronts(result_of(narrow, wide))
    assert [point.area for point in across.points["a"]] == [0, 100, 700]
    small = run_of("a", 900, 600, 50, "4/2", budget=60)
    areas = {
        fronts.ports: [point.area for point in fronts.points["a"]]
        for fronts in pareto.fronts(result_of(narrow, wide, small))
    }
    assert areas == {"2/1": [0, 100], "4/2": [0, 50, 700]}


def test_costs_are_shown_before_and_after(crossing):
    shown = printed(CROSSING)
    assert re.search(r"bits +2/1, 5,000 GE +3,000 +15.0% +36,000 → 1,600 +800 → 600", shown)
    for report in (*prose(crossing), shown):
        assert "36,000 → 1,600" in report
        assert "Energy is a model, from a table of ours." in report
    row = rows(crossing["runs.csv"])[4]
    columns = ("area_share_of_core", "base_modelled_energy_pj", "modelled_energy_pj", "code_size")
    assert [float(row[column]) for column in columns] == [0.15, 36_000, 1600, 600]


@pytest.mark.parametrize(
    ("runs", "ranked", "headline"),
    [
        ([("a", 900, 300), ("b", 1000, 400)], True, "a stays the fastest: one new instruction"),
        ([("a", 900, 300), ("b", 1000, 200)], True, "b overtakes a to become the fastest"),
        ([("a", 900, 300), ("b", 1000, 300)], True, "a and b tie as the fastest"),
        ([("a", 900, 300), ("b", 1000, 500)], False, "from 2.00× for b to 3.00× for a"),
        ([("a", 900, 1800)], False, "makes kernel in a 2.00× slower at 2/1"),
    ],
)
def test_the_headline_says_what_happened(runs, ranked, headline):
    result = result_of(*(run_of(*run, area=100) for run in runs), ranked=ranked)
    assert headline in sentences.headline(result)


def with_software(run, **figures):
    return run.model_copy(update={"base_build": run.base_build.model_copy(update=figures)})


@pytest.mark.parametrize(
    ("objective", "said", "tile"),
    [
        ("cycles", "it 11.00× faster than comb in software", "from 1,100 for comb"),
        ("energy", "to 91.9% below that of comb in software", "from 9,900 pJ for comb"),
        ("size", "to 25.0% below that of comb in software", "from 800 B for comb"),
    ],
)
def test_a_comparison_headlines_the_gain_over_the_best_software(objective, said, tile, tmp_path):
    comb = run_of("comb", 1100, 1000, 300, objective=objective)
    bits = with_software(run_of("bits", 7000, 100, 200, objective=objective), code_size=6000)
    result = result_of(comb, bits)
    markdown, page = prose(saved(result, tmp_path))
    header = page[page.index("<header>") : page.index("</header>")]
    for report in (markdown, header, printed(result, width=500)):
        assert said in report
    assert tile in header
    assert not re.search(r"70\.00|7,000|63,000|6,000", header)
    own = {"cycles": "70.00×", "energy": "78.75×", "size": "10.00×"}[objective]
    assert own in markdown


@pytest.mark.parametrize("ranked", [False, True])
def test_a_refused_call_is_in_the_headline_and_the_verdict(ranked, tmp_path):
    refused = run_of("b", 1000, 400, 100, refused_calls=("the file key.bin", "the system call x"))
    result = result_of(run_of("a", 900, 300, 100), refused, ranked=ranked)
    markdown, page = prose(saved(result, tmp_path))
    said = "The simulator refused b the file key.bin and the system call x, so the figures may"
    assert said in markdown[: markdown.index("|")]
    assert said in page[page.index("<h1>") : page.index("</h1>")]
    assert said in printed(result, width=500)


@pytest.mark.parametrize(("after", "shown"), [(1000, "1.0×"), (960, "1.1×"), (250, "4.0×")])
def test_no_ceiling_is_shown_below_one_or_below_the_speedup(after, shown):
    run = run_of("a", 1000, after, 100, profile=OLD_RUN.profile.model_copy(update={"ceiling": 0.2}))
    assert f"were free: about {shown}" in printed(result_of(run, ranked=False))


def test_a_report_names_its_own_sets(tmp_path):
    result = result_of(run_of("a", 900, 300, 100), run_of("b", 900, 300, 100))
    for report in prose(saved(result, tmp_path)):
        assert "sets are ises/a_2_1_None.json and ises/b_2_1_None.json" in report.replace("\\", "")


def test_given_instructions_that_are_not_used_are_not_called_optimal():
    run = run_of("a", 900, 900, 100, instructions=(ROTATE.model_copy(update={"uses": 0}),))
    shown = printed(result_of(run, ranked=False), width=500)
    assert "None of its instructions is used" in shown
    assert "optimal" not in shown


def test_the_verdict_speaks_of_the_objective(tmp_path):
    slower = run_of("a", 900, 1800, 100, objective="size")
    result = result_of(slower, ranked=False)
    files = saved(result, tmp_path)
    for report in (*prose(files), printed(result)):
        assert "cuts the code size of kernel in a by 25.0%" in report
        assert "900 → 1,800" in report
        assert "faster" not in report
    assert [row["code_size"] for row in rows(files["pareto.csv"])] == ["800", "600"]


def test_scheduled_cycles_are_never_called_measured(tmp_path):
    result = result_of(*(run.model_copy(update={"timing": "scheduled"}) for run in CROSSING.runs))
    files = saved(result, tmp_path) | {"terminal": printed(result)}
    del files["result.json"]
    for name, text in files.items():
        assert "measured" not in text.lower().replace("measured_retired", ""), name
    for name in ("report.html", "report.md", "terminal", "tables/costs.tex", "charts/ranks.svg"):
        assert "scheduled cycles" in files[name]


def test_an_old_result_gets_every_report_and_no_invented_figure(tmp_path):
    files = saved(OLD, tmp_path)
    for report in (*prose(files), printed(OLD)):
        assert "1.99× faster" in report
        assert not re.search(r"energy model|Energy|of (the )?core|\bNone\b|\bnan\b", report)
    assert rows(files["runs.csv"])[0]["modelled_energy_pj"] == ""


def test_a_program_that_nothing_helps_is_reported(tmp_path):
    runs = [run_of(name, 900, 900, 0, instructions=()) for name in "ab"]
    assert "No new instruction beats a" in saved(result_of(*runs), tmp_path)["report.html"]


def test_the_same_result_gives_the_same_files(crossing, tmp_path):
    assert saved(CROSSING, tmp_path) == crossing


def test_earlier_charts_and_tables_go_but_the_users_own_stay(crossing, write, tmp_path):
    for name, text in crossing.items():
        write(name, text)
    write("charts/mine.svg", "<svg/>")
    write("tables/mine.tex", "% mine")
    files = saved(OLD, tmp_path)
    assert {name for name in files if name.startswith("charts")} == {
        "charts/mine.svg",
        "charts/pareto.svg",
        "charts/dataflow-rotates-2r1w-ise0.svg",
    }
    assert "tables/mine.tex" in files
    assert not any("bits" in text for name, text in files.items() if name.startswith("tables"))


def test_a_drawing_has_every_operation_and_wire():
    steps = [("sub", (0, "x0")), ("shl", ("x1", 8)), ("xor", ("t0", "t1")), ("add", ("t2", "x0"))]
    path = Datapath(inputs=2, steps=steps, outputs=(3,))
    svg = dataflow.draw(ROTATE.model_copy(update={"datapath": path})).svg
    assert sorted(svg_texts(svg)) == ["-·", "a", "add", "b", "rd", "xor", "· << 8"]
    wires = ElementTree.fromstring(svg).find("{*}path").get("d")
    assert wires.count("M") == 7


def test_a_drawing_groups_what_is_recognised_and_what_repeats():
    drawing = dataflow.draw(ROTATE.model_copy(update={"datapath": carryless_multiply()}))
    assert "clmul(·, ·)" in svg_texts(drawing.svg)
    assert drawing.svg.count("<rect") < 10
    assert "grouped" in drawing.caption
    steps = [("add", ("x0", "x1"))]
    for at in range(0, 120, 3):
        steps += [("mul", (f"t{at}", "x1")), ("lshr", (f"t{at + 1}", 3))]
        steps += [("add", (f"t{at + 2}", 1000 + at))]
    path = Datapath(inputs=2, steps=steps, outputs=(120,))
    labels = svg_texts(dataflow.draw(ROTATE.model_copy(update={"datapath": path})).svg)
    assert "depth 1 to 120, in 40 like rounds" in labels


def test_the_summary_comes_first_and_the_c_is_folded(tmp_path):
    use = ROTATE.model_copy(update={"summary": "rd = a < b"})
    files = saved(
        result_of(run_of("a", 900, 100, 500, instructions=(use,)), ranked=False), tmp_path
    )
    for page, line in (("report.md", "rd = a < b"), ("report.html", "rd = a &lt; b")):
        assert re.search(rf"(?s){line}.*<details>\s*<summary>In full.*static", files[page])


def test_an_accelerator_is_named_and_summarised(tmp_path):
    result = result_of(run_of("a", 9000, 100, 10**6, instructions=(accelerator(),)), ranked=False)
    files = saved(result, tmp_path)
    for report in (*prose(files), printed(result)):
        assert "ne accelerator makes" in report
        assert "more lines in result.json" in report
        assert len(report) < 50_000
    (drawing,) = (text for name, text in files.items() if "dataflow" in name)
    counts = re.findall(r"([\d,]+)×", " ".join(svg_texts(drawing)))
    assert sum(int(count.replace(",", "")) for count in counts) == 10_000


@pytest.mark.slow
def test_the_listing_has_the_source_and_its_cycles(analysed_folder):
    result = autoise.load_result(analysed_folder / "result.json")
    (run,), listing = result.runs, {line.line: line for line in result.listings["mix"]}
    assert listing[1].text == "/* café \x0c */"
    assert listing[3].text == MIX.splitlines()[2]
    assert listing[3].cycles == run.profile.lines[0].cycles
    assert sum(line.cycles for line in listing.values()) == run.base_cycles
    assert not any("printf" in line.text for line in listing.values())


def test_a_listing_is_bounded_and_skips_what_cannot_be_read(write, tmp_path):
    cycles = {SourceLine("big.c", line): line for line in range(1, 5001)}
    cycles |= {SourceLine("gone.c", 1): 10**6, SourceLine("big.c", 9999): 10**6}
    paths = [tmp_path / "gone.c", write("big.c", ("x" * 1000 + "\n") * 5000)]
    listing = listed_lines(paths, cycles, set())
    assert [(line.file, line.line) for line in listing] == [("big.c", n) for n in range(4701, 5001)]
    assert max(len(line.text) for line in listing) == 200


def test_names_stay_text_in_charts(awkward_folder):
    charts = {path.stem: svg_texts(path.read_text()) for path in awkward_folder.glob("charts/*")}
    assert set(charts["ranks"]) & set(charts["pareto"]) >= set(NAMES[:3])


def test_names_stay_text_in_csv(awkward_folder):
    for name in ("runs.csv", "instructions.csv", "pareto.csv"):
        table = rows((awkward_folder / name).read_bytes().decode())
        assert {row["variant"] for row in table} == {"'" + NAMES[0], *NAMES[1:]}
        assert not any(cell.startswith("=") for row in table for cell in row.values())


def test_names_stay_text_in_markdown(awkward_folder):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    blocks = parser.parse((awkward_folder / "report.md").read_text())
    spans = [span for block in blocks for span in block.children or ()]
    assert {span.type for span in spans} == {"text", "strong_open", "strong_close"}
    assert not {block.type for block in blocks} & {"html_block", "ordered_list_open"}
    assert {span.content for span in spans} >= {MARKUP, *NAMES[:3]}


@pytest.mark.slow
def test_names_stay_text_in_latex(awkward_folder):
    assert latex.text(NAMES[1]) == (
        r"\_\textless{}b\textgreater{}\&\%\#\{\textasciitilde{}\textasciicircum{}\}"
        r"\textbackslash{}"
    )
    assert latex.text(NAMES[2]) == "{[}12{]} ../x-{}-y"
    tables = [rf"\input{{tables/{path.name}}}\par" for path in awkward_folder.glob("tables/*.tex")]
    assert len(tables) > len(NAMES)
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}%s\end{document}"
    (awkward_folder / "paper.tex").write_text(document % "".join(tables))
    command = [tool("pdflatex"), "-halt-on-error", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=awkward_folder, input=b"", capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")


SMALLEST_DRAWN_TEXT = """Math.min(...[...document.querySelectorAll("svg text")].map(text => {
    const {a, b} = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
}))"""


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize("folder", ["analysed_folder", "awkward_folder"])
@pytest.mark.slow
def test_the_page_opens_cleanly_in_a_browser(browser, folder, width, request):
    address = (request.getfixturevalue(folder) / "report.html").as_uri()
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    requests, complaints = [], []
    page.on("request", lambda sent: requests.append(sent.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda event: complaints.append(str(event)))

    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")

    assert (requests, complaints) == ([address], [])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(SMALLEST_DRAWN_TEXT) >= 10
    assert page.locator("script, img").count() == 0
    assert "× faster" in page.inner_text("h1")
    mark = page.locator(".listing a.mark").first
    first = "ise0" if folder == "awkward_folder" else "rd = rotl(a ^ b, 5) * 5 + 40503"
    assert first in page.inner_text(mark.get_attribute("href"))
    if folder == "awkward_folder":
        for part in (".subject", ".warning", ".file summary", ".listing", "footer"):
            assert MARKUP in page.inner_text(part)
        assert all(name in page.inner_text("#runs") for name in NAMES[:3])
    page.close()


def use_of(member):
    fields = {**dict(member), **member.ports._asdict(), "c": c_of(member), "uses": 10}
    fields |= {"loads": 10 * member.loads, "stores": 10 * member.stores}
    return ROTATE.model_copy(update=fields | {"iterations": member.repetition and 70})


def test_reports_show_accesses_and_loops(tmp_path):
    uses, kinds = tuple(map(use_of, SAMPLES)), ("loops", "memory")
    result = result_of(
        run_of("a", 9000, 100, 900, "3/2", instructions=uses, kinds=kinds, optimal=True)
    )
    files = saved(result, tmp_path)
    for text in (*prose(files), printed(result, width=160)):
        assert "optimal (registers, loops, memory)" in text
        assert "3 registers for the values that loops carry" in text
    assert "The new ones make 60 loads and 30 stores." in files["report.html"]
    assert "an iteration every 2 cycles, up to 17 cycles a use" in files["report.html"]
    row = rows(files["instructions.csv"])[SAMPLES.index(COPY)]
    assert [row[key] for key in ("loads", "iterations", "interval")] == ["10", "70", "2"]
    assert rows(files["runs.csv"])[0]["kinds"] == "registers loops memory"
    labels = svg_texts(dataflow.draw(use_of(COPY)).svg)
    assert {"mem8[·]", "mem8[·] = ·", "rd: go on", "s23"} <= set(labels)
    assert not any(label.startswith("const") for label in labels)
    assert "if (·) mem16[·] = ·" in svg_texts(dataflow.draw(uses[3]).svg)
    assert ceiling_of(result.runs) == OLD_RUN.profile.ceiling < 90


def test_a_load_that_extends_its_sign_contains_no_extension():
    assert contained_in(INDEXED) == ("sh1add",)
