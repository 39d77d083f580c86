"""Searches whose answers are cached. What they choose is still built, run and checked each time."""

from collections.abc import Callable
from functools import cache, partial
from weakref import WeakKeyDictionary

from pydantic import TypeAdapter

from autoise.cache import cached, digest, release
from autoise.model.dataflow import Dataflow, Selection
from autoise.model.prices import Prices
from autoise.search import select

_SELECTION = TypeAdapter(Selection)
_digests: WeakKeyDictionary[Dataflow, str] = WeakKeyDictionary()


def search(dataflow: Dataflow, total: int, prices: Prices, limits: select.Limits) -> select.Draft:
    if dataflow not in _digests:
        _digests[dataflow] = digest([repr(dataflow)])
    key = (release(), _digests[dataflow], repr((total, prices, limits)))
    return _CachedDraft(key, partial(select.search, dataflow, total, prices, limits))


class _CachedDraft(select.Draft):
    def __init__(self, key: tuple[str, ...], draft: Callable[[], select.Draft]) -> None:
        self._key, self._draft = key, cache(draft)

    def quick(self) -> Selection:
        return self._selection("quick", lambda: self._draft().quick())

    def refined(self) -> Selection:
        return self._selection("refined", lambda: self._draft().refined())

    def _selection(self, stage: str, make: Callable[[], Selection]) -> Selection:
        stored = cached((stage, *self._key), lambda: _SELECTION.dump_json(make()))
        return _SELECTION.validate_json(stored)
