"""Run an algorithm against real judges, with a journal that keeps every vote for later runs."""

import inspect
import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from importlib.metadata import version
from typing import Any

import numpy as np

from duelsim._support import validate
from duelsim._support.log import log_warning
from duelsim.engine.run_context import RunSettings
from duelsim.errors import InputError
from duelsim.io.journal_format import Event, read_contents
from duelsim.live.choose_run import choose_run
from duelsim.live.fingerprints import Fingerprints
from duelsim.live.identity import describe
from duelsim.live.items import (
    case_fingerprints,
    item_fingerprints,
    label_items,
    listed,
    match_items,
)
from duelsim.live.journal import Journal, NoJournal
from duelsim.live.judge import Judge, Patience, PatientJudge, check_judge
from duelsim.live.outcome import LiveOutcome, live_outcome
from duelsim.live.progress import Progress, progress_bar
from duelsim.live.slots import LiveRun
from duelsim.protocol.declaration import Algorithm, check_options


async def run_live(
    algorithm: Algorithm,
    items: int | Iterable[Any],
    judge: Judge,
    *,
    concurrency: int = 16,
    journal: str | os.PathLike[str] | None = None,
    epsilon: float = 0.05,
    delta: float = 0.1,
    k: int | None = None,
    budget: int | None = None,
    deadline: float | str | None = None,
    check_every: int = 1,
    seed: int | None = None,
    labels: Iterable[Any] | None = None,
    features: Any = None,
    cases: int | Iterable[Any] | None = None,
    rate_limit: int | None = None,
    timeout: float | None = 120.0,
    retries: int = 8,
    backoff: float = 0.25,
    grace: float = 10.0,
    progress: bool = True,
    on_progress: Callable[[Progress], Any] | None = None,
    trace: bool = True,
) -> LiveOutcome:
    """Run an algorithm on any objects, with votes from ``await judge(left, right)``.

    The judge returns "left", "right" or "tie", alone or as ``(answer, person)``. For a thumb,
    ``right`` is ``None`` and it returns "up" or "down". With ``cases`` it gets one as a third
    argument. Anything else, an exception, or ``timeout`` seconds without an answer is a failure.
    It is retried ``retries`` times, after pauses that double from ``backoff`` seconds, unless it
    cannot pass. A judge that is not async runs in threads. At most ``rate_limit`` calls start in
    a minute. When the run stops for any reason, calls under way have ``grace`` seconds to finish.

    Each vote is in the ``journal`` before it is used. The same call resumes from there, and any
    other takes the journal's votes before it pays for more. ``budget`` counts them all, and a
    ``seed`` or ``budget`` that is left out is the journal's. ``labels`` name the items in it.
    The outcome has its trace whatever ``trace`` says.
    """
    check_options(algorithm)
    things = listed("items", items)
    prompts = () if cases is None else listed("cases", cases)
    names = label_items(things, labels)
    features = validate.features(features, len(things))
    check_judge(judge, cases is not None)
    if not callable(on_progress or len) or inspect.iscoroutinefunction(on_progress):
        raise InputError(f"on_progress is {on_progress!r}, but it must be a plain function.")
    patience = Patience(concurrency, retries, backoff, grace, rate_limit, timeout)
    terms = RunSettings(epsilon, delta, k, budget, deadline, seed)
    wanted: Event = {
        "duelsim": version("duelsim"),
        **describe(algorithm),
        **{name: getattr(terms, name) for name in ("epsilon", "delta", "k", "budget")},
        "deadline": None if terms.deadline is None else float(terms.deadline),
        "seed": None if seed is None else terms.seed,
        "check_every": validate.count("check_every", check_every),
        "concurrency": patience.concurrency,
        "rate_limit": patience.rate_limit,
        "features": None,
        "labels": names,
        "ids": list(range(len(things))),
    }
    if journal is not None:
        wanted["fingerprints"] = item_fingerprints(things, None if labels is None else names)
        wanted["cases"] = case_fingerprints(prompts)

    with nullcontext(NoJournal()) if journal is None else Journal(journal) as file:
        contents = read_contents(file.events(), file.path)
        if file.path is not None and contents.starts:
            written, labelled = file.path.stat().st_mtime, labels is not None
            wanted["ids"] = match_items(contents.starts, things, wanted, written, labelled)
        if journal is not None and features is not None:
            wanted["features"] = Fingerprints().of(features[np.argsort(wanted["ids"])])
        books = choose_run(file, contents, wanted, algorithm, features)
        store = books.store
        if books.run.end is None:
            if unusable := store.total - len(store.votes):
                why = "Their items or cases have changed, or are not in this run."
                log_warning("votes_set_aside", votes=unusable, of=store.total, reason=why)
            with progress_bar(len(store.earlier) + store.most_votes, progress) as bar:
                watchers = [watcher for watcher in (bar, on_progress) if watcher is not None]
                patient = PatientJudge(judge, patience, books.run.start["budget"] is not None)
                await LiveRun(books, things, prompts, patient, watchers).play()
    return live_outcome(books, things)
