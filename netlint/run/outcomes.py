"""Gets each job's outcome: from the cache, in this process, or from worker processes."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from netlint.run.request import Job, Outcome, failed, perform

if TYPE_CHECKING:
    from netlint.run.cache.store import Entry

_CAN_FORK = hasattr(os, "fork")


def run_jobs(jobs: Sequence[Job], *, processes: int = 1, cache: bool = False, progress: bool = False) -> list[Outcome]:
    """The outcomes, in the order of `jobs`. `processes` is 1 for this process alone, or 0 for a worker per core."""
    outcomes: dict[int, Outcome] = {}
    entries: dict[int, Entry] = {}
    if cache:
        from netlint.run.cache.store import Entry

        entries = {number: Entry(job) for number, job in enumerate(jobs) if job.source is None}
        outcomes = {number: hit for number, entry in entries.items() if (hit := entry.load())}
    missing = [number for number in range(len(jobs)) if number not in outcomes]

    def work(number: int) -> Outcome:
        try:
            outcome = perform(jobs[number])
        except (Exception, SystemExit) as error:
            if os.environ.get("NETLINT_TRACEBACK"):
                raise
            return failed(jobs[number], f"netlint crashed with {error!r}")
        if number in entries:
            entries[number].save(outcome)
        return outcome

    with _progress_bar(len(missing), progress) as advance:
        if missing and len(jobs) > 1 and processes != 1 and _CAN_FORK:
            from netlint.run.pool import Lost, in_workers

            _import_stages()
            missing.sort(key=lambda number: -_size_of(jobs[number]))  # so that no worker ends on a long job alone
            for number, answer in in_workers(work, missing, processes or _cores()):
                outcomes[number] = failed(jobs[number], answer.how) if isinstance(answer, Lost) else answer
                advance()
        else:
            for number in missing:
                outcomes[number] = work(number)
                advance()
    return [outcomes[number] for number in range(len(jobs))]


def _import_stages() -> None:
    """Once here, rather than once in each worker."""
    from importlib import import_module

    for name in ("libcst", "netlint.analysis.pipeline", "netlint.source.read", "netlint.propagate.build"):
        with contextlib.suppress(ImportError):  # each job will report it
            import_module(name)


def _size_of(job: Job) -> int:
    try:
        return os.path.getsize(job.path)
    except (OSError, ValueError):
        return 0


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def _progress_bar(total: int, wanted: bool) -> Iterator[Callable[[], object]]:
    if not wanted or total < 2:
        yield lambda: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would not mix with forking
    with tqdm(total=total, unit="file", leave=False, file=sys.stderr) as bar:
        yield bar.update
