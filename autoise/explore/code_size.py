"""A search that counts words of code instead of cycles."""

from collections import Counter
from dataclasses import replace

from autoise.compiler.graph import graph_of
from autoise.explore.baseline import Profiled
from autoise.explore.trials import Proposal
from autoise.model.core import Core
from autoise.search.remembered import search
from autoise.search.select import Limits

_ONE_WORD = ("alu", "multiply", "load", "branch", "taken_branch", "custom")


def search_for_size(code: Profiled, core: Core, limits: Limits) -> list[Proposal]:
    """Every block that ran counts once, and a wide instruction takes all of its words."""
    graph = code.graph
    plain = core.cycles.model_copy(update=dict.fromkeys(_ONE_WORD, 1) | {"load_use_stall": 0})
    by_words = core.model_copy(update={"cycles": plain, "fixed_ports": True, "issue": None})
    once = Counter({block: 1 for block, count in graph.counts.items() if count})
    static = graph_of(graph.module, graph.functions, once, by_words)
    words = code.lowered.execution.code_size // 4
    return [Proposal(replace(code, graph=static), search(static.dataflow, words, by_words, limits))]
