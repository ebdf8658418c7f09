"""Batches through files: a school's job, run with no process that stays up."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import duelsim as ds
from duelsim.cli.app import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def answered(batch, truth, rng):
    lead = truth[batch["left"].astype(int)] - truth[batch["right"].astype(int)]
    return batch.assign(winner=np.where(rng.logistic(size=len(batch)) < lead, "left", "right"))


def test_batches_keep_the_rules_beat_random_pairs_and_foretell_their_reliability():
    conflicts = {name: range(at, 60, 6) for at, name in enumerate("abcdef")}
    gains, misses = [], []
    for seed in range(10):
        rng, done = np.random.default_rng(seed), []
        truth = rng.normal(0, 2, 60)
        for _ in range(3):
            batch = ds.next_batch(60, done, 300, list("abcdef"), conflicts, [(1, 2)], seed=seed)
            assert set(batch["annotator"].value_counts()) == {50}
            done.append(answered(batch, truth, rng))
        log = pd.concat(done)
        cast = {(who, *sorted(pair)) for who, *pair in log.to_numpy()[:, :3]}
        assert len(cast) == 900
        assert not any({a, b} & {*conflicts[who]} or (a, b) == (1, 2) for who, a, b in cast)
        shuffled = answered(log.assign(right=rng.permutation(log["right"])), truth, rng)
        ours, random = (ds.leaderboard(each).rename(int).sort_index() for each in (done, shuffled))
        gains.append(np.subtract(*(stats.kendalltau(b.score, truth)[0] for b in (ours, random))))
        misses.append(
            batch.attrs["expected_reliability"] - np.corrcoef(ours.score, truth)[0, 1] ** 2
        )
    assert np.mean(gains) > 2 * stats.sem(gains)
    # The forecast is a little cautious: 0.028 too low, with a standard error here of 0.005.
    assert -0.05 < np.mean(misses) < 0.01


def test_the_reliability_so_far_is_the_leaderboards():
    rng = np.random.default_rng(0)
    first = answered(ds.next_batch(150, seed=0), rng.normal(0, 2, 150), rng)
    so_far = ds.next_batch(150, first, 1).attrs["reliability"]
    assert so_far == pytest.approx(ds.leaderboard(first).attrs["reliability"], abs=0.02)


def duelsim(line):
    with pytest.raises(SystemExit) as ending:
        main(line.split())
    return ending.value.code


def test_a_half_done_batch_comes_back_from_a_spreadsheet(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("items.csv").write_text("essay,owner\n=one,Ann\n007,\nthree,\nfour,\n")
    Path("teachers.csv").write_text("name\nann\nBo\n")
    line = "next items.csv {} --count 9 --annotators teachers.csv --out {}"
    assert duelsim(line.format("", "one.csv")) == 0
    first = pd.read_csv("one.csv", dtype=str)
    assert first["annotator"].value_counts().to_dict() == {"Bo": 6, "ann": 3}
    assert "'=one" not in first[first["annotator"] == "ann"].to_numpy()
    assert duelsim(line.format("one.csv", "same.csv")) == 0  # Nothing is filled in yet.

    first["winner"] = [first["left"][0], "skip", "", "Right", "tie", "", "left", "left", "left"]
    first.to_csv("one.csv", sep=";", index=False)
    assert duelsim(line.format("one.csv", "two.csv")) == 0
    assert "6 votes so far" in capsys.readouterr().out
    blank, second = first[first["winner"] == ""], pd.read_csv("two.csv", dtype=str)
    rows = [{frozenset(row[:3]) for row in each.to_numpy()} for each in (blank, second)]
    assert rows[0] == rows[1]
    assert duelsim(line.format("one.csv", "one.csv") + " --force") == 2


def test_top_aims_at_the_best_few():
    rng = np.random.default_rng(0)
    truth = np.linspace(4, -4, 50)
    first = answered(ds.next_batch(50, count=500, seed=1), truth, rng)
    second = ds.next_batch(50, first, 200, k=5, seed=1)
    assert np.mean(second[["left", "right"]].to_numpy() < 17) > 0.75


def test_slips_in_names_are_refused():
    items = pd.DataFrame({"essay": ["a", "b", "c"], "owner": ["Ms Smiht", "", ""]})
    with pytest.raises(ds.InputError, match="'Ms Smith' is"):
        ds.next_batch(items, annotators=["Ms Smith", "Mr Jones"])
    with pytest.raises(ds.InputError, match="first column"):
        ds.next_batch(["a", "b"], pd.DataFrame({"winner": ["x"], "loser": ["y"]}))


def test_numbers_whose_zeros_a_spreadsheet_dropped_are_the_same_items():
    items, rng = [f"{number:03}" for number in range(12)], np.random.default_rng(0)
    kept = answered(ds.next_batch(items, count=40, seed=0), np.zeros(12), rng)
    saved = answered(kept, np.zeros(12), rng).astype({"left": int, "right": int})
    assert ds.next_batch(items, [kept, saved], 5).attrs["earlier_votes"] == 80
    board = ds.leaderboard([kept, saved], features=pd.Series(range(12)), anchor=7)
    assert (sorted(board.index), board["score"]["007"]) == (items, 0)
    both = pd.DataFrame({"winner": ["007"], "loser": ["7"]})
    assert len(ds.leaderboard([both, saved])) == 13


def test_decimals_whose_zeros_a_spreadsheet_dropped_are_the_same_items():
    typed = pd.DataFrame({"winner": ["0.50", "1.25", "10"], "loser": ["1.25", "100", "0.50"]})
    board = ds.leaderboard([typed, typed.replace("0.50", "0.5")])
    assert sorted(board.index) == ["0.50", "1.25", "10", "100"]
    assert any("merged: 1 ('0.5')" in note for note in board.attrs["notes"])


@pytest.mark.parametrize("order", [1, -1])
def test_an_earlier_save_of_a_batch_is_not_counted_again(order):
    rng = np.random.default_rng(0)
    batch = ds.next_batch(20, count=90, annotators=["ann", "bo"], seed=0)
    done = answered(batch, np.zeros(20), rng)
    half = done.assign(winner=done["winner"].where(rng.random(90) < 0.5, ""))
    assert ds.leaderboard([half, done][::order])["votes"].sum() == 2 * 90
    assert ds.leaderboard([done, answered(batch, np.zeros(20), rng)])["votes"].sum() == 4 * 90


def test_a_short_log_on_few_items_is_not_taken_for_part_of_a_long_one():
    rng = np.random.default_rng(0)
    pairs = [rng.choice(7, 2, replace=False) for _ in range(5040)]
    votes = pd.DataFrame(pairs, columns=["winner", "loser"])
    assert ds.leaderboard([votes[:40], votes[40:]])["votes"].sum() == 2 * 5040


def test_votes_in_place_of_the_items_are_named_as_such(tmp_path):
    ds.next_batch(6, count=10, annotators=["ann"], seed=0).to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(ds.InputError, match="columns of a vote log"):
        ds.next_batch(tmp_path / "b.csv")


def test_a_file_that_is_still_blank_is_passed_over_with_a_note():
    blank = ds.next_batch(6, count=10, seed=0)
    board = ds.leaderboard([blank, answered(blank, np.zeros(6), np.random.default_rng(0))])
    assert board["votes"].sum() == 20
    assert any("holds no votes" in note for note in board.attrs["notes"])
    with pytest.raises(ds.InputError, match="holds no votes"):
        ds.leaderboard([blank, blank])


def test_winners_are_read_however_each_teacher_types_them_and_a_copy_counts_once():
    items = [f"{number:03}" for number in range(8)]
    batch = answered(ds.next_batch(items, count=90, seed=0), np.zeros(8), np.random.default_rng(0))
    labels = batch["left"].where(batch["winner"] == "left", batch["right"])
    letters, numbers = batch["winner"].str[0].str.upper(), labels.astype(int).astype(str)
    ways = np.choose(np.arange(90) % 4, [batch["winner"], labels, letters, numbers])
    mixed, plain = batch.assign(winner=ways), ds.leaderboard(batch)
    for source in mixed, [batch, mixed]:
        pd.testing.assert_frame_equal(ds.leaderboard(source), plain)
