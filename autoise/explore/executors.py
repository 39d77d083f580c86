"""Where points are explored: in this process, or by workers whose findings can be kept."""

import gc
import pickle
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Protocol

from pydantic import ConfigDict, ValidationError

from autoise import cache
from autoise.errors import AutoiseError
from autoise.explore.baseline import establish_all
from autoise.explore.points import Explorer, Finding, Point, Subject
from autoise.llvm import frontend
from autoise.model.record import Record
from autoise.model.result import RewrittenProgram
from autoise.options import Options
from autoise.parallel import Stopped, interruptible, parallel_map, usable_cores
from autoise.saving import Contents, check
from autoise.workers import Group, Workers
from autoise.workers.cluster import Cluster
from autoise.workers.local import Processes

Outcomes = Mapping[Point, Finding | AutoiseError]


class Executor(Protocol):
    def explore(self, points: Sequence[Point]) -> Outcomes: ...

    def close(self) -> None: ...


class InProcess:
    """For the variants of one study on one core. It raises the first error."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._explorers: dict[Subject, Explorer] = {}

    def explore(self, points: Sequence[Point]) -> Outcomes:
        if not self._explorers:
            subjects, options = list(dict.fromkeys(it.subject for it in points)), self._options
            programs, core = [each.program for each in subjects], subjects[0].core
            baselines = establish_all(programs, core, options, for_state=options.state > 0)
            explorers = parallel_map(lambda baseline: Explorer(baseline, options), baselines)
            self._explorers = dict(zip(subjects, explorers, strict=True))
        found = parallel_map(lambda it: self._explorers[it.subject].find(it.limits), points)
        return dict(zip(points, found, strict=True))

    def close(self) -> None:
        self._explorers.clear()


class OnWorkers:
    """An error fails its point alone. With a `folder`, a point that is kept there is not redone."""

    def __init__(self, options: Options, folder: Path | None = None) -> None:
        self._options, self._folder = options, folder
        self._workers: Workers | None = None
        if folder:
            check(Contents(), folder, "the finished points")

    def explore(self, points: Sequence[Point]) -> Outcomes:
        outcomes: dict[Point, Finding | AutoiseError] = {}
        subjects = list(dict.fromkeys(point.subject for point in points))
        packed = dict(zip(subjects, parallel_map(_packed, subjects), strict=True))
        files: dict[Point, str] = {}
        wanted: dict[Subject, list[Point]] = {}
        for point in points:
            if isinstance(subject := packed[point.subject], AutoiseError):
                outcomes[point] = subject
                continue
            key = cache.digest([cache.release(), subject.digest, repr(point.limits)])
            files[point] = f"{key[:32]}.json"
            if not subject.reads_files and (kept := self._kept(files[point])):
                outcomes[point] = kept
            else:
                wanted.setdefault(subject, []).append(point)
        if resumed := sum(isinstance(outcome, Finding) for outcome in outcomes.values()):
            self._options.progress(f"Resuming: {resumed} of {len(points)} points are done")
        listed, counting = list(wanted.values()), Lock()

        def done(group: int, item: int, answer: bytes | Exception) -> None:
            point = listed[group][item]
            if isinstance(answer, bytes) and self._folder:
                _keep(answer, self._folder / files[point])
            with counting:
                outcomes[point] = _opened(answer) if isinstance(answer, bytes) else _error(answer)
                ended = "Measured" if isinstance(answer, bytes) else "Failed:"
                self._options.progress(f"[{len(outcomes)}/{len(points)}] {ended} {point}")

        groups = [
            Group(pickle.dumps((cache.release(), subject)), [pickle.dumps(it.limits) for it in own])
            for subject, own in wanted.items()
        ]
        if groups:
            self._started().run(find, groups, done)
        return outcomes

    def close(self) -> None:
        if self._workers:
            self._workers.close()

    def _started(self) -> Workers:
        options = self._options
        if not self._workers and options.cluster:
            self._workers = Cluster(options.cluster, options.progress)
        self._workers = self._workers or Processes(options.jobs or usable_cores())
        return self._workers

    def _kept(self, name: str) -> Finding | None:
        with suppress(OSError, ValidationError):
            return _opened((self._folder / name).read_bytes()) if self._folder else None
        return None


class _Parcel(Record):
    """A finding as it travels and as it is kept, with its program's files compressed."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    finding: Finding
    files: tuple[bytes, ...]


def _opened(data: bytes) -> Finding:
    parcel = _Parcel.model_validate_json(data)

    def files() -> tuple[bytes, bytes, bytes]:
        text, assembly, executable = map(zlib.decompress, parcel.files)
        return text, assembly, executable

    run = parcel.finding.run.model_copy(update={"program": RewrittenProgram(files)})
    return parcel.finding.model_copy(update={"run": run})


def _keep(answer: bytes, path: Path) -> None:
    """As in the cache, the name is a hash, so no file of the user's can have it."""
    try:
        cache.write_whole(path, answer)
    except OSError as error:
        raise AutoiseError(
            f"{path.parent}: cannot save a finished point there: {error.strerror}"
        ) from None


def _packed(subject: Subject) -> Subject | AutoiseError:
    try:
        return replace(subject, program=frontend.packed(subject.program, subject.core))
    except AutoiseError as error:
        return error


def _error(raised: BaseException) -> AutoiseError:
    if isinstance(raised, AutoiseError):
        return raised
    return AutoiseError(f"its worker raised {type(raised).__name__}: {raised}")


@interruptible
def find(subject: bytes, limits: bytes) -> bytes:
    """The workers' job."""
    try:
        finding = _explorer(subject).find(pickle.loads(limits))
        assert finding.run.program.write
        files = tuple(map(zlib.compress, finding.run.program.write()))
    except Stopped:
        raise
    except BaseException as error:  # A panic in the Rust core is no `Exception`.
        raise _error(error) from error
    return _Parcel(finding=finding, files=files).model_dump_json().encode()


@lru_cache(maxsize=2)
def _explorer(pickled: bytes) -> Explorer:
    # The graphs of the subject before last hold cycles, and a worker may live long.
    gc.collect()
    release, subject = pickle.loads(pickled)
    if release != cache.release():
        raise AutoiseError("its worker has another version of autoise, clang, LLVM or OR-Tools")
    options = subject.options
    (baseline,) = establish_all([subject.program], subject.core, options, options.state > 0)
    return Explorer(baseline, options)
