"""The scenario that simulates a calibrated model and crowd, at the job that the user names."""

from typing import Any

from attrs import evolve

from duelsim import algorithms
from duelsim._support import validate
from duelsim._support.limits import MAX_ANNOTATORS, MAX_ITEMS
from duelsim.calibration.judgement_fit import Judgement
from duelsim.calibration.truth import FittedItems
from duelsim.crowd.annotator import Crowd
from duelsim.errors import InputError
from duelsim.evaluators.pool import Pool
from duelsim.goals import GOALS
from duelsim.io.journal_format import read_contents, read_events
from duelsim.io.text import read_text
from duelsim.io.vote_log import VoteLog
from duelsim.scenario.pilot import pilot_rows
from duelsim.scenario.schema import table_of

_ANNOTATORS = 16
_VOTES_AN_ITEM = 20
_GOAL_OF_SHAPE = {"item": "max", "set": "top_k", "order": "ranking"}
_ONE_FIT = "From `duelsim calibrate`. The scores and the crowd are one fit: keep them together."
_UNTIMED = (
    "From `duelsim calibrate`. The log shows no times, so there is no pool, and the scores hold\n"
    "# the crowd's errors. To plan, calibrate again with --latency SECONDS."
)


def build(
    log: VoteLog,
    truth: FittedItems,
    judgement: Judgement,
    crowd: Crowd,
    paid: int,
    *,
    items: int | None = None,
    goal: str | None = None,
    top: int | None = None,
    panel: int | None = None,
    pay: float | None = None,
    latency: Any = None,
    title: str | None = None,
    currency: str | None = None,
) -> dict[str, Any]:
    """Return a scenario's tables. With no options, a journal's repeats the run that wrote it.

    ``paid`` is the number of a journal's votes that the budget of its next run will count.
    """
    items = validate.optional_count("items", items, 2, MAX_ITEMS)
    panel = validate.optional_count("panel", panel, 1, MAX_ANNOTATORS)
    validate.number("pay", pay or 0, 0)
    if goal is not None:
        validate.choice("goal", goal, _GOAL_OF_SHAPE.values())
        if (goal == "top_k") != (top is not None):
            raise InputError("--top K goes with the goal top_k, and with no other.")
    asked = goal if top is None else "top_k"
    if asked is None and panel is not None and log.journal is None:
        asked = "ranking"  # A panel is there to mark every item.
    start, pool = log.journal or {}, _pool(log, crowd, panel, pay, latency)
    model = truth.model(judgement.scale if pool else judgement.plain_scale, items)
    piloted, own = GOALS[start.get("goal") or "max"], _own_entry(start)
    goal = asked or _GOAL_OF_SHAPE[piloted.shape]
    terms = {key: start.get(key) for key in ("epsilon", "delta")}
    if goal == "top_k":
        terms["k"] = validate.count("top", start.get("k") if top is None else top, 1, model.n)
    pilot: dict[str, Any] = {"paid": paid}
    if own and items is None and asked is None:
        entries: list[Any] = [own if "options" in own else own["name"]]
        terms["deadline"] = start["deadline"] if pool else None
        # Otherwise a pilot's budget only cut it short, and would cut the full run short too.
        if piloted.counts_regret or start["needs_budget"]:
            terms["budget"], pilot["repeat"] = start["budget"], True
    else:
        budget = paid + _VOTES_AN_ITEM * model.n
        entries = [{"name": f"adaptive_{goal}", "budget": budget}, f"fast_{goal}"]
    if truth.pilot is not None and items is None:
        pilot["votes"] = pilot_rows(truth.pilot)
    captions = {"title": title, "currency": currency}
    return {
        **{key: str(text) for key, text in captions.items() if text is not None},
        **{"seed": 1, "runs": 20, "epsilon": 0.05, "delta": 0.1},
        **{key: value for key, value in terms.items() if value is not None},
        "algorithms": entries,
        "evaluator": table_of(pool) if pool else {"kind": "instant"},
        "model": table_of(model),
        **({"pilot": pilot} if paid else {}),
    }


def paid_votes(log: VoteLog) -> int:
    """Return how many votes a journal's judge has cast, those on other items included."""
    if log.journal is None:
        return 0
    *whole, _torn = read_text(log.source).encode().split(b"\n")
    contents = read_contents(read_events(whole, log.source), log.source)
    return len(contents.votes_by(contents.starts[-1]["judge_name"]))


def heading(scenario: dict[str, Any]) -> str:
    """Return the comment at the top of the file."""
    return _UNTIMED if scenario["evaluator"]["kind"] == "instant" else _ONE_FIT


def journal_notes(start: dict[str, Any]) -> list[str]:
    """Say what of a journal's run a scenario cannot repeat."""
    name, entry = start["algorithm"], _own_entry(start)
    if entry is None:
        return [
            f"The journal does not say which file holds {name}, so the scenario has built-in "
            f"algorithms for its goal. To run yours, list it as FILE.py:{name}."
        ]
    lost = [*start["lost_options"], *sorted(start["options"].keys() - entry.get("options", {}))]
    if not lost:
        return []
    return [f"The scenario runs {name} without options that a file cannot hold: {', '.join(lost)}."]


def _own_entry(start: dict[str, Any]) -> dict[str, Any] | None:
    """Return the entry that runs a journal's algorithm, if the journal says where that is."""
    is_listed = start.get("built_in") and start["algorithm"] in algorithms.catalogue()
    name = start["algorithm"] if is_listed else start.get("plugin")
    if name is None:
        return None
    options = {key: value for key, value in start["options"].items() if not _holds_none(value)}
    return {"name": name, "options": options} if options else {"name": name}


def _holds_none(value: Any) -> bool:
    """TOML has no word for it."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_holds_none, parts))


def _pool(
    log: VoteLog, crowd: Crowd, panel: int | None, pay: float | None, latency: Any
) -> Pool | None:
    """Return None if no time is known, so that none is made up."""
    if latency is not None:
        if crowd.latency is not None:
            raise InputError("--latency is for a log that shows no times, but this one does.")
        crowd = evolve(crowd, latency=latency)
    if crowd.latency is None:
        if pay is not None or panel is not None:
            raise InputError(
                f"{'--pay' if panel is None else '--panel'} needs a pool, and the log shows no "
                "times to build one from. Say how long a vote takes, with --latency SECONDS."
            )
        return None
    start = log.journal or {}
    size = start.get("concurrency") or min(log.annotators or _ANNOTATORS, _ANNOTATORS)
    crowd = evolve(crowd, pay_per_vote=pay or 0.0)
    limits = {key: start[key] for key in ("check_every", "rate_limit") if key in start}
    return Pool(panel or size, crowd=crowd, panel=panel is not None, **limits)
