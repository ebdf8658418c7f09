"""Print and draw what a calibration found."""

from pathlib import Path

from duelsim._support.printable import printable
from duelsim.calibration.calibrate import Calibration
from duelsim.calibration.summary import HEADER
from duelsim.cli.output import print_table, print_text
from duelsim.crowd.latency import Empirical
from duelsim.models.model import Model

_MEANINGS = {
    "median": "seconds for a typical annotator on a sure pair",
    "sigma": "SD of ln(seconds) from vote to vote",
    "speed_spread": "SD of ln(seconds) between annotators",
    "close_slowdown": "extra share of time on an even pair",
    "warm_up": "times as long for the first vote",
    "warm_up_fade": "share of that extra left at each later vote",
    "spammer_time": "times as long for a spammer",
    "position_bias": "log-odds added to the left item",
    "ties": "chance of a tie on an even pair",
    "skill_spread": "SD of ln(skill) between annotators",
    "taste": "SD of what a person adds to each score",
    "spammers": "share who flip a coin",
    "contrarians": "share who reverse their vote",
    "stint_votes": "most votes before a newcomer takes over",
    "stint_seconds": "mean seconds of work before one does",
}
_RATES = {"agreement": "votes for the stronger item", "left_wins": "left wins", "tie_rate": "ties"}


def print_calibration(found: Calibration, panel: int | None = None) -> None:
    """Print the mapping of columns, the log's figures, the leaderboard, the crowd and the fit."""
    unit = {"duration": f" (in {found.log.unit})"}
    mapping = [f"{role} = {name}{unit.get(role, '')}" for role, name in found.log.columns.items()]
    print_text(printable(f"Columns: {', '.join(mapping)}"))
    if found.log.unused_columns and found.log.journal is None:
        print_text(printable(f"Not used: {', '.join(found.log.unused_columns)}"))
    lines, rows = found.overview()
    print_text("\n".join([*lines, ""]))
    print_table(HEADER, rows, left=2)
    if len(rows) < found.items:
        print_text(f"and {found.items - len(rows):,} more, which --json lists")
    print_text("")
    _print_crowd(found, panel)
    print_text("")
    _print_fit(found)
    if found.judges:
        _print_judges(found)
    for note in found.notes:
        print_text("\nNote: " + printable(note))


def print_next_step(scenario: Path | None, plot: Path | None) -> None:
    """Name the files that were written."""
    if plot is not None:
        print_text(f"\nWrote {plot}.")
    if scenario is None:
        print_text("\nTo simulate this crowd, write its scenario with --out FILE.toml.")
    else:
        print_text(f"\nWrote {scenario}. Next: duelsim run {scenario}")
        print_text(f"Or find the least cost with: duelsim plan {scenario} --cheapest")


def _print_crowd(found: Calibration, panel: int | None) -> None:
    rows = [
        (name, meaning, *map(_figure, found.estimates[name]))
        for name, meaning in _MEANINGS.items()
        if name in found.estimates
    ]
    if rows:
        print_table(["crowd", "meaning", "estimate", "std. error"], rows, left=2)
    if isinstance(found.crowd.latency, Empirical):
        print_text("The scenario draws from a list of durations, in place of this lognormal.")
    if panel is None:
        _print_turnover(found)
    else:
        print_text(f"The scenario has a panel of {panel:,}, with equal shares and no newcomers.")
    if isinstance(found.model, Model):
        p = found.model.p(0, 1)
        print_text(f"All pairs look alike, so the model has a constant gap, with p = {p:.3f}.")
    else:
        print_text(
            f"The true scores have a spread of {found.spread:.2f}. For this crowd, the model's are "
            f"{found.scale:.2f} times as far apart."
        )


def _figure(number: float) -> str:
    return f"{number:,.0f}" if isinstance(number, int) or number >= 100 else f"{number:.3f}"


def _print_turnover(found: Calibration) -> None:
    if "spammers" not in found.estimates:
        return
    if not (found.crowd.stint_votes or found.crowd.stint_seconds):
        print_text("The log shows no turnover, so simulated annotators stay for the whole run.")
    elif found.is_matched:
        print_text("The scenario's latency is adjusted, so that a pool takes the log's times.")
        _print_share_of_spammers(found)


def _print_share_of_spammers(found: Calibration) -> None:
    """The table counts people and a pool is matched on votes, so the two shares can differ."""
    of_people, written = found.estimates["spammers"].value, found.crowd.spammers
    if f"{of_people:.1%}" != f"{written:.1%}":
        stay = "more" if written < of_people else "fewer"
        print_text(
            f"Spammers were {of_people:.1%} of the people, and cast {found.spam_votes:.1%} of the "
            f"votes.\nA simulated spammer works for as long as anyone else, and at a spammer's "
            f"pace casts {stay} votes\nthan these did. So the scenario has {written:.1%} spammers, "
            f"which makes the same {found.spam_votes:.1%} of its votes guesses."
        )


def _print_judges(found: Calibration) -> None:
    header = ["judge", "votes", "position bias", "agreement", "correlation", "std. error"]
    rows = [
        (name, f"{judge.votes:,}", *("" if x is None or x != x else f"{x:.2f}" for x in judge[1:]))
        for name, judge in found.judges.items()
    ]
    print_text("")
    print_table(header, rows)
    own = 2 * (found.fit["agreement"] or 0.5) - 1
    print_text(
        "Agreement is how well a judge's scores, less its position bias, foretell the reference's "
        f"votes:\n0 is chance and 1 is all of them. The leaderboard's scores reach {own:.2f}."
    )
    if found.feature_correlation is not None:
        print_text(f"The scenario has feature_correlation = {found.feature_correlation:.2f}.")


def _print_fit(found: Calibration) -> None:
    fit = found.fit
    rows = [
        (meaning, f"{fit[name]:.1%}", f"{fit[name + '_fitted']:.1%}")
        for name, meaning in _RATES.items()
        if fit[name] is not None
    ]
    print_table(["fit, on held-out votes", "log", "fitted"], rows)
    print_text(f"Log loss {fit['log_loss']:.3f}, reliability of scores {fit['reliability']:.2f}")
