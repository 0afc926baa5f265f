"""Gets each request's outcome: from the cache, in this process, or from worker processes."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module

from netlint.run.request import Outcome, Request, failed

_CAN_FORK = hasattr(os, "fork")


def outcomes_of(
    requests: Sequence[Request], *, processes: int = 1, cache: bool = False, progress: bool = False
) -> list[Outcome]:
    """The outcomes, in the order of `requests`. `processes` is 1 for this process alone, or 0 for a worker per core."""
    outcomes: dict[int, Outcome] = {}
    entries = {}
    if cache:
        from netlint.run.cache.store import Entry

        entries = {number: Entry(request) for number, request in enumerate(requests) if request.content is None}
        outcomes = {number: hit for number, entry in entries.items() if (hit := entry.load())}
    missing = [number for number in range(len(requests)) if number not in outcomes]

    def work(number: int) -> Outcome:
        try:
            from netlint.run.perform import perform  # a hit in the cache loads no stage

            outcome = perform(requests[number])
        except (Exception, SystemExit) as error:
            if os.environ.get("NETLINT_TRACEBACK"):
                raise
            return failed(requests[number], f"netlint crashed with {error!r}")
        if number in entries:
            entries[number].save(outcome)
        return outcome

    with _progress_bar(len(missing), progress) as advance:
        if missing and len(requests) > 1 and processes != 1 and _CAN_FORK:
            from netlint.run.pool import Lost, in_workers

            with contextlib.suppress(ImportError):  # each request will report it
                for name in ("libcst", "netlint.source.running", "netlint.run.perform"):
                    import_module(name)  # once here, rather than once in each worker
            missing.sort(key=lambda number: -_size_of(requests[number]))  # so that no worker ends on a long one alone
            for number, answer in in_workers(work, missing, processes or _cores()):
                outcomes[number] = failed(requests[number], answer.how) if isinstance(answer, Lost) else answer
                advance()
        else:
            for number in missing:
                outcomes[number] = work(number)
                advance()
    return [outcomes[number] for number in range(len(requests))]


def worker_count(processes: int) -> int:
    """How many to start, where 0 asks for one for each core."""
    return (processes or _cores()) if _CAN_FORK else 1


def _size_of(request: Request) -> int:
    try:
        return os.path.getsize(request.path)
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
