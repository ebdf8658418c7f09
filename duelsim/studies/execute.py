"""Share out a study's runs: in this process, across its cores, or on a Dask cluster.

A run depends on its seed alone, so how the runs are split never changes a result.
"""

import logging
import os
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve

from duelsim._support import validate
from duelsim.errors import DuelsimError
from duelsim.scenario.combination import Combination
from duelsim.scenario.libraries import versions
from duelsim.scenario.setup import Setup
from duelsim.studies.batches import Batch
from duelsim.studies.worker import pack, run_here, run_payload, start_worker

Work = Iterable[tuple[Combination, range]]

_BATCH_SECONDS = 0.25
_MAX_BATCH_RUNS = 2000
_MAX_JOBS = 1024
# Each worker spends about a second importing, which less work than this does not repay.
_SECONDS_WORTH_WORKERS = 5.0


def execute(
    work: Work, jobs: int | None = None, cluster: str | None = None, time_limit: float | None = None
) -> Generator[Batch, None, None]:
    """Yield results as they arrive. By default all cores are used, once that is quicker."""
    jobs = validate.optional_count("jobs", None if jobs == -1 else jobs, 1, _MAX_JOBS)
    queue = _Queue(work, time_limit)
    if not queue.left:
        return
    if cluster is not None:
        from duelsim.studies.cluster import on_cluster

        batches = on_cluster(cluster, queue.payloads())
    else:
        batches = _on_this_machine(queue, jobs)
    for batch in batches:
        queue.learn(batch)
        yield batch


class _Queue:
    """Cuts the work into batches that are long enough to be cheap and short enough to lose."""

    def __init__(self, work: Work, time_limit: float | None) -> None:
        self._time_limit = time_limit
        self.work = deque((combination, runs) for combination, runs in work if runs)
        self.left = sum(len(runs) for _, runs in self.work)
        self.longest = max((len(runs) for _, runs in self.work), default=0)
        self.seconds_each = 0.0
        self.workers = 1
        self._sizes: dict[str, int] = {}
        self._current: tuple[Combination, Setup] | None = None

    def take(self) -> tuple[Combination, Setup, range]:
        combination, runs = self.work.popleft()
        share = max(1, self.left // (2 * self.workers - 1))  # So that workers finish together.
        size = min(self._sizes.get(combination.fingerprint, 1), share, len(runs))
        if size < len(runs):
            self.work.appendleft((combination, runs[size:]))
        self.left -= size
        if self._current is None or self._current[0] is not combination:
            self._current = combination, evolve(combination.setup(), time_limit=self._time_limit)
        return combination, self._current[1], runs[:size]

    def learn(self, batch: Batch) -> None:
        self.seconds_each = batch.seconds / len(batch.rows)
        fitting = int(_BATCH_SECONDS / max(self.seconds_each, 1e-9))
        self._sizes[batch.fingerprint] = max(1, min(fitting, 8 * len(batch.rows), _MAX_BATCH_RUNS))

    def payloads(self) -> Iterator[tuple[Any, ...]]:
        """Yield the arguments of ``run_payload``."""
        log = logging.getLogger("duelsim").isEnabledFor(logging.INFO)
        packed, key, payload = None, "", None
        while self.left:
            combination, setup, runs = self.take()
            if setup is not packed:
                packed, key = setup, uuid.uuid4().hex
                # As an array, joblib hands a large model to its workers only once.
                payload = np.frombuffer(pack(setup, combination.holds_objects), np.uint8)
            yield key, payload, combination.fingerprint, runs, versions(), log


def _on_this_machine(queue: _Queue, jobs: int | None) -> Iterator[Batch]:
    workers = min(jobs or os.cpu_count() or 1, queue.left)
    # With few runs, timing one here first would be too large a part of the whole.
    try_alone = jobs is None and queue.longest >= 8 * workers
    start, batches = time.perf_counter(), 0
    while queue.left and (workers == 1 or try_alone):
        combination, setup, runs = queue.take()
        yield run_here(combination.fingerprint, setup, runs)
        batches += 1
        if batches == 1 and (elapsed := time.perf_counter() - start) < _SECONDS_WORTH_WORKERS:
            start += elapsed  # The first run loads the kernels, so it says little of the rest.
            continue
        elapsed = time.perf_counter() - start
        # Combinations that have not been timed may take as long again as those that have.
        ahead = max(queue.seconds_each * queue.left, elapsed * (len(queue.work) > 1))
        try_alone = elapsed < 0.2 or ahead < _SECONDS_WORTH_WORKERS
    if queue.left:
        yield from _on_cores(queue, jobs)


def _on_cores(queue: _Queue, jobs: int | None) -> Iterator[Batch]:
    from concurrent.futures.process import BrokenProcessPool

    import joblib

    class Backend(joblib.parallel.LokyBackend):  # type: ignore[misc]
        """Before joblib 1.5, ``Parallel`` takes no initializer. A new folder gets new workers."""

        def configure(self, *args: Any, **options: Any) -> Any:
            options |= {"initializer": start_worker, "initargs": (os.getpid(), Path.cwd())}
            return super().configure(*args, **options)

    # Unlike os.cpu_count, this heeds a container's quota.
    queue.workers = min(jobs or joblib.cpu_count(), queue.left)
    payloads = queue.payloads()
    parallel = joblib.Parallel(
        queue.workers, Backend(), return_as="generator_unordered", batch_size=1
    )
    try:
        yield from parallel(joblib.delayed(run_payload)(*payload) for payload in payloads)
    except BrokenProcessPool:
        raise DuelsimError(
            "A worker process died, perhaps for lack of memory. The finished runs are kept: "
            "run the study again to go on, with fewer jobs if it recurs."
        ) from None
