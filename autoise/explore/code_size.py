"""A search that counts words of code instead of cycles."""

from collections import Counter
from dataclasses import replace

from autoise.explore.baseline import Profiled
from autoise.explore.trials import Proposal
from autoise.model.core import Core
from autoise.search.cached import search
from autoise.search.graph import Graph, graph_of
from autoise.search.select import Limits

_ONE_WORD = ("alu", "multiply", "load", "branch", "taken_branch", "custom")
_NO_OTHER_COSTS = {"load_use_stall": 0, "multiply_high": None, "taken_backward_branch": None}


def search_for_size(code: Profiled, core: Core, limits: Limits) -> list[Proposal]:
    static, words = by_size(code, core)
    draft = search(static.dataflow, words, counting_words(core), limits)
    return [Proposal(replace(code, graph=static), draft)]


def by_size(code: Profiled, core: Core) -> tuple[Graph, int]:
    """A graph in which every block that ran counts once, and the code's words."""
    graph = code.graph
    once = Counter({block: 1 for block, count in graph.counts.items() if count})
    static = graph_of(graph.module, graph.functions, once, counting_words(core))
    return static, code.lowered.execution.code_size // 4


def counting_words(core: Core) -> Core:
    """A core whose cycles are words of code, so a wide instruction takes all of its words."""
    plain = core.cycles.model_copy(update=dict.fromkeys(_ONE_WORD, 1) | _NO_OTHER_COSTS)
    return core.model_copy(update={"cycles": plain, "fixed_ports": True, "issue": None})
