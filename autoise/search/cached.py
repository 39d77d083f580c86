"""Searches whose answers are cached. What they choose is still built, run and checked each time."""

from collections.abc import Callable
from functools import cache, partial
from weakref import WeakKeyDictionary

from pydantic import TypeAdapter

from autoise.cache import cached, digest, release
from autoise.model.core import Core
from autoise.model.dataflow import Dataflow, Selection
from autoise.search import select

_SELECTION = TypeAdapter(Selection)
_digests: WeakKeyDictionary[Dataflow, str] = WeakKeyDictionary()


def search(dataflow: Dataflow, cycles: int, core: Core, limits: select.Limits) -> select.Draft:
    if dataflow not in _digests:
        _digests[dataflow] = digest([repr(dataflow)])
    key = (release(), _digests[dataflow], repr((cycles, core, limits)))
    return _RememberedDraft(key, partial(select.search, dataflow, cycles, core, limits))


class _RememberedDraft(select.Draft):
    def __init__(self, key: tuple[str, ...], draft: Callable[[], select.Draft]) -> None:
        self._key, self._draft = key, cache(draft)

    def as_it_is(self) -> Selection:
        return self._selection("draft", lambda: self._draft().as_it_is())

    def finish(self) -> Selection:
        return self._selection("finished", lambda: self._draft().finish())

    def _selection(self, stage: str, make: Callable[[], Selection]) -> Selection:
        stored = cached((stage, *self._key), lambda: _SELECTION.dump_json(make()))
        return _SELECTION.validate_json(stored)
