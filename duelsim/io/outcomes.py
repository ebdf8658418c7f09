"""Who won each row of a log, as the left item's share: 1, 0, 1/2, or NaN where it is unknown."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable

import numpy as np

from duelsim._support.arrays import Floats, Ints
from duelsim.io.cells import to_number
from duelsim.io.column_names import SIDES, LogOptions, plain, side_marks
from duelsim.io.labels import Names, Pairs, folded, unpadded
from duelsim.io.named_columns import FLATTEN, Column, Mask, read_numbers
from duelsim.protocol.votes import SHARES

_TIE = re.compile(
    "(tied?|drawn?|equal|same|both|neither|nopreference|aboutthesame|i?cantdecide"
    "|(tie)?(both|equally)(bad|good))(vote)?"
)
_REMARK = re.compile(r"(?<=\w)\s*\(.*\)$")  # As in "tie (inconsistent)".
_LEVEL_SCORE = re.compile(r"([\d./½]+)\s*[-:\N{EN DASH}]\s*\1")
_CHESS = re.compile(r"([01])\s*[-:\N{EN DASH}]\s*([01])")
_RELATION = re.compile(r"\W*?(\w[\w ]*?)?\s*(>+|<+|=)\s*(\w[\w ]*)?\W*")
_SIDE_WORD = re.compile(
    "(?:model|option|item|response|answer|image|player|team)?(.+?)"
    "(?:(?:is)?(?:much|slightly)?better|wins?|won|winner|vote)?"
)
_TRUTHS = {"true": 1.0, "t": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "f": 0.0, "no": 0.0, "n": 0.0}
# Habits that are too loose to rely on, but are worth offering.
_LIKELY = dict.fromkeys(("f", "w", "win", "won"), "left")
_LIKELY |= dict.fromkeys(("j", "l", "loss", "lose", "lost"), "right")
_LIKELY |= {"d": "tie", "t": "tie", "-": "tie"}
_MOST_OFFERED = 20


def read_shares(
    columns: dict[str, Column], pairs: Pairs, options: LogOptions, notes: list[str]
) -> Floats:
    """Return 1 where the left item won, 0 where it lost, and 1/2 for a tie."""
    tied = np.zeros(len(pairs.left), bool)
    if "tie" in columns:
        tied = _tie_marks(columns["tie"], options.outcome)
    if not pairs.has_sides:
        share = np.ones(len(tied))
    elif "winner" in columns:
        share = _from_winner(columns, pairs, tied, options.outcome, notes)
    elif "left_score" in columns:
        share = _share_of(_scores(columns["left_score"]) - _scores(columns["right_score"]))
    else:
        shares = [_flags(columns["left_won"], tied)] if "left_won" in columns else []
        shares += [1 - _flags(columns["right_won"], tied)] if "right_won" in columns else []
        share = np.mean(shares, axis=0)  # Both or neither is a tie.
    return np.where(tied, 0.5, share)


def shows_sides(columns: dict[str, Column], options: LogOptions) -> bool:
    """Whether the items are read from left and right, and not from winner and loser."""
    if "left" not in columns:
        return False
    if "left" in options.columns or "loser" not in columns or "winner" not in columns:
        return True
    # Winner and loser may name items in another way than left and right do, as text and ids.
    left, right, losers = columns["left"], columns["right"], columns["loser"].values
    named = {folded(word) for word in (*columns["winner"].values, *losers)}
    side = side_reader(left.name, right.name, losers)
    is_side = (not word or not np.isnan(side(word)) for word in losers)
    return not named.isdisjoint(map(folded, left.values)) or all(is_side)


def _from_winner(
    columns: dict[str, Column], pairs: Pairs, tied: Mask, outcome: dict[str, str], notes: list[str]
) -> Floats:
    winner, names = columns["winner"], pairs.names
    sides = columns["left"].name, columns["right"].name
    verdict_of = stated(outcome)
    given = winner.convert(lambda word: SHARES.get(verdict_of(word) or "", np.nan))
    given[tied] = 0.5
    # Once the user has had to explain one key or grade, ours for the others cannot be trusted.
    letters = {"left", "right"}.isdisjoint(outcome.values())
    side = side_reader(*sides, winner.values, letters)
    by_side = np.where(np.isnan(given), winner.convert(side), given)
    named = _named_items(winner, names)
    by_item = np.where(np.isnan(given), _by_item(winner, named, pairs, np.isnan(given)), given)
    share = _one_reading(winner, (named >= 0) & np.isnan(given), by_item, by_side)
    if np.isnan(share).any():
        winner.require(~np.isnan(share), _advice(winner, share, named, outcome, sides))
    soft = np.isnan(given) & (named < 0) & winner.convert(is_soft)
    notes += winner.count_note(soft, "lie between 1 and 2, and went to the nearer side")
    if "loser" in columns:
        loser = columns["loser"]
        is_other = loser.convert(names.number) == np.where(share == 1, pairs.right, pairs.left)
        is_other |= loser.convert(side_reader(*sides, loser.values)) == 1 - share
        loser.require(
            is_other | (share == 0.5) | ~np.isnan(given), "which is not the row's other item."
        )
    return share


def _named_items(winner: Column, names: Names) -> Ints:
    """Return the item that each cell names, or -1. A spreadsheet turns a typed 057 into 57."""
    named: Ints = winner.convert(names.number)
    is_no_side = winner.convert(lambda cell: cell.isdecimal() and cell not in ("0", "1", "2"))
    if not (is_no_side & (named < 0)).any():
        return named
    numbers = {unpadded(name): number for number, name in enumerate(names.shown)}
    if len(numbers) < len(names.shown):
        return named
    return np.asarray(winner.convert(lambda cell: numbers.get(unpadded(cell), -1)))


def _one_reading(winner: Column, is_item: Mask, by_item: Floats, by_side: Floats) -> Floats:
    """Items may be called "A" or "1" too, so one reading of such cells must do for them all."""
    is_both = is_item & ~np.isnan(by_side)
    either = np.where(np.isnan(by_item), by_side, by_item)
    if not is_both.any():
        return either
    is_word = winner.convert(lambda cell: to_number(cell) is None)
    if (is_both & is_word).any():  # Beside an item called "A", a "B" may be a slip for another.
        is_word &= winner.convert(lambda cell: len(cell) > 2)
    if not (is_both & is_word).any():
        # Some may write "left" or "L" where others write the item's number.
        by_item = np.where(is_word, either, by_item)
    return by_item if np.isnan(by_item).sum() <= np.isnan(by_side).sum() else by_side


def _by_item(winner: Column, named: Ints, pairs: Pairs, is_open: Mask) -> Floats:
    """Read each winner as one of its row's items, or else as a tie."""
    says_tie = winner.convert(is_tie) & is_open
    in_row = (named == pairs.left) | (named == pairs.right)
    share = np.where(in_row, named == pairs.left, np.where(says_tie, 0.5, np.nan))
    # Beside an item called "Tie", a word that marks ties in other rows cannot name it here.
    is_mark = np.isin(winner.codes, winner.codes[says_tie & ~in_row]) & in_row
    share[is_mark] = np.where(winner.convert(pairs.names.__contains__), np.nan, 0.5)[is_mark]
    return share


def _advice(
    winner: Column, share: Floats, named: Ints, outcome: dict[str, str], sides: tuple[str, str]
) -> str:
    """Say how to give a meaning to the winners that have none."""
    row = int(np.isnan(share).argmax())
    if named[row] >= 0 and is_tie(winner.cell(row)):
        return "which is ambiguous: it is an item, and marks ties too. Write the ties as 'draw'."
    unknown = [winner.values[code] for code in np.unique(winner.codes[np.isnan(share)]).tolist()]
    if np.mean(named >= 0) > 0.5 and named[row] >= 0 and not winner.cell(row).isdigit():
        return "which is neither of the row's items. Mend the row."
    if any(0 < len(word) <= 2 for word in unknown):
        # The keys or grades that do have a usual meaning may not have it here.
        explained = stated(outcome)
        keys = winner.codes[
            (named < 0) & winner.convert(lambda w: len(w) <= 2 and not explained(w))
        ]
        unknown = sorted({*unknown, *(winner.values[code] for code in np.unique(keys).tolist())})
    advice = (
        "which is neither of the row's items, nor a side, nor a tie. Mend it, or say whether each "
        f"such value means left, right, tie or skip: {outcome_options(unknown)}"
    )
    if not np.isnan([truth(word) for word in winner.values]).any():
        return (
            f"which is ambiguous. If 1 or true means that {sides[0]} won, pass --left-won "
            f"'{winner.name}'; if that {sides[1]} won, --right-won '{winner.name}'. Or give each "
            "value a meaning with --outcome."
        )
    has_third_side = "c" in map(folded, unknown) or "model_c" in unknown
    return f"{advice} {FLATTEN}" if has_third_side else advice


def _tie_marks(column: Column, outcome: dict[str, str]) -> Mask:
    """Read a column of flags, or one of results in which some words mean a tie."""
    verdict_of = stated(outcome)
    says_tie = column.convert(lambda word: verdict_of(word) == "tie" or truth(word) == 0.5)
    holds_results = says_tie.any() or any(map(verdict_of, column.values))
    if holds_results and not is_tie(column.name):
        return says_tie
    return np.asarray(says_tie | (_flags(column, says_tie | ~column.convert(bool)) > 0))


def _flags(column: Column, excused: Mask) -> Floats:
    values = column.convert(truth).astype(np.float64)
    column.require(
        ~np.isnan(values) | excused,
        "but it must be 1 or true, 0 or false, or 0.5 for a tie. For counts of wins, pass "
        "--left-count and --right-count; for other words, --winner and --outcome.",
    )
    return values


def _share_of(lead: Floats | float) -> Floats:
    """Return the left item's share of a vote in which it leads by so much."""
    return np.heaviside(lead, 0.5)


def _scores(column: Column) -> Floats:
    scores = read_numbers(column)
    missing = np.isnan(scores)
    column.require(~missing, f"but a score is needed. {column.leave_out(missing)}")
    return scores


def is_tie(word: str) -> bool:
    """Whether a cell says that neither item won, as "draw", "tie (bothbad)" or "1/2-1/2" do."""
    bare = plain(_REMARK.sub("", word))
    return word == "=" or bool(_LEVEL_SCORE.fullmatch(word) or _TIE.fullmatch(bare))


def truth(word: str) -> float:
    """Return the value of a flag."""
    value = 0.5 if is_tie(word) else _TRUTHS.get(word.lower(), to_number(word))
    return value if value in (0, 0.5, 1) else np.nan


def stated(outcome: dict[str, str]) -> Callable[[str], str | None]:
    """Return a function for the verdict that the user gave a value, in any spelling of it."""
    loosely = {folded(value): verdict for value, verdict in outcome.items()}
    return lambda word: outcome.get(word) or loosely.get(folded(word))


def explained_column(columns: Iterable[Column], outcome: dict[str, str]) -> Column | None:
    """Return the first column that holds a value to which the user gave a verdict."""
    verdict_of = stated(outcome)
    return next((each for each in columns if outcome and any(map(verdict_of, each.values))), None)


def is_soft(word: str) -> bool:
    """Whether a cell leans to side 1 or side 2, as 1.03 does."""
    return 1 < (to_number(word) or 0) < 2 and to_number(word) != 1.5


def side_reader(
    left_name: str, right_name: str, values: Collection[str], letters: bool = True
) -> Callable[[str], float]:
    """Return a function for the share that a cell gives by naming a side.

    What a letter means depends on the column's other ``values``. Without ``letters``, single
    letters and numbers mean nothing.
    """
    present = {plain(value) for value in values}
    marks = side_marks(left_name, right_name) or SIDES[0]
    sides = {"d": 0.5}
    pairs = [*SIDES, ("a1", "a2"), ("h", "away"), marks]
    if "h" in present or ("home" in plain(left_name) and "b" not in present):
        pairs.append(("h", "a"))
    for first, second in [*pairs, (plain(left_name), plain(right_name))]:
        sides |= {first: 1.0, second: 0.0}
    if not present >= {"x", "y"} and "x" not in marks:
        sides |= {"x": 0.5, "y": np.nan}  # As in "1, X, 2".
    if "r" not in present and "l" not in marks:
        sides["l"] = np.nan  # It may be a loss.
    sides.pop("", None)

    def named(word: str) -> float:
        bare = _SIDE_WORD.fullmatch(plain(word))
        return sides.get(plain(word), sides.get(bare[1], np.nan) if bare else np.nan)

    def share(word: str) -> float:
        if is_tie(word):
            return 0.5
        if not letters and (len(word) == 1 or to_number(word) is not None):
            return np.nan
        if (number := to_number(word)) is not None:
            return float(_share_of(1.5 - number)) if 1 <= number <= 2 else np.nan
        if chess := _CHESS.fullmatch(word):
            return float(chess[1])
        if len(word) < 40 and (relation := _RELATION.fullmatch(word)):
            first, second = named(relation[1] or "left"), named(relation[3] or "right")
            won = {">": first, "<": second, "=": 0.5}[relation[2][0]]
            return won if {first, second} == {0, 1} else np.nan
        return named(word)

    return share


def outcome_options(values: list[str]) -> str:
    """Return the options that would give these values a meaning, for the user to check."""
    settings = (
        shlex.quote(f"{value[:60]}={_LIKELY.get(value.lower(), 'VERDICT')}")
        for value in values[:_MOST_OFFERED]
    )
    # After a space, a value that starts with a dash would pass for an option.
    options = (f"--outcome{'=' if '-' in each[:2] else ' '}{each}" for each in settings)
    more = len(values) - _MOST_OFFERED
    return " ".join(options) + (f" (and {more:,} more values)" if more > 0 else "")
