"""`duelsim leaderboard` joins its files, shows the reader's notes, and saves what it prints."""

from pathlib import Path

import pandas as pd
import pytest

import duelsim as ds
from duelsim.cli.app import main


def command(capsys, line):
    with pytest.raises(SystemExit) as ending:
        main(["leaderboard", *line.split()])
    return ending.value.code, "".join(capsys.readouterr())


def test_several_files_are_one_log(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("one.csv").write_text("left,right,winner,rater\n=fig,pear,left,ann\npear,plum,left,bo\n")
    Path("two.csv").write_text("A;B;choice;judge\nPlum;=fig;B;Bo\nPear;Plum;A;ann\nPear;Plum;;cy\n")
    code, printed = command(capsys, "one.csv two.csv --csv board.csv --plot board.png")
    assert code == 0
    assert "Note: two.csv" in printed
    saved = pd.read_csv("board.csv")
    assert saved["item"].tolist() == ["'=fig", "pear", "plum"]
    assert saved["votes"].tolist() == [2, 3, 3]
    assert Path("board.png").read_bytes().startswith(b"\x89PNG")
    with pytest.warns(UserWarning, match="two.csv|spells differently"):
        assert ds.annotator_reliability(["one.csv", "two.csv"])["votes"].tolist() == [2, 2]
    code, printed = command(capsys, "one.csv --csv one.csv --force")
    assert code == 2
    assert Path("one.csv").read_text().startswith("left")
