"""Lists of items and of annotators."""

import io

import numpy as np
import pandas as pd
import pytest

from duelsim import InputError
from duelsim.io.lists import read_list

ITEMS = pd.DataFrame(
    {
        "essay": ["007", "NA", "Zoë, again"],
        "Owner": ["Al Li; Bo", "", "Cy|Di"],
        "words": ["310", "", "1.5"],
    }
)


@pytest.fixture
def listed(tmp_path):
    def read(content, **options):
        (tmp_path / "list").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_list(tmp_path / "list", **options)

    return read


def workbook(frame, **options):
    file = io.BytesIO()
    frame.to_excel(file, index=False, engine="openpyxl", **options)
    return file.getvalue()


def assert_is_items(found):
    assert found.labels == list(ITEMS.essay)
    assert found.columns == {"Owner": list(ITEMS.Owner), "words": list(ITEMS.words)}
    assert found.names_in("owner") == [["Al Li", "Bo"], [], ["Cy", "Di"]]
    np.testing.assert_equal(found.numbers(), {"words": [310, np.nan, 1.5]})


@pytest.mark.parametrize(
    "content",
    [
        ITEMS.to_csv(index=False),
        "```csv\n" + ITEMS.to_csv().replace(", again", ",\N{NO-BREAK SPACE}again") + "```",
        ITEMS.to_csv(index=False, sep=";"),
        ITEMS.to_csv(index=False, sep="\t").encode("utf-16"),
        "Essays, spring term\n\n" + ITEMS.to_csv(index=False),
        "Essays,,\n" + ITEMS.to_csv(index=False).replace("NA,,", "NA"),
        ITEMS.to_json(orient="records"),
        workbook(ITEMS, startrow=2, startcol=1),
    ],
    ids=range(8),
)
def test_every_format_gives_the_same_list(listed, content):
    assert_is_items(listed(content))


def test_a_dataframe_may_have_its_labels_in_the_index():
    for frame in (ITEMS, ITEMS.set_index("essay"), ITEMS.set_index("essay").rename_axis(None)):
        assert_is_items(read_list(frame))


@pytest.mark.parametrize(
    "header", ["", "name\n", "sep=,\n# By Al\nname\n", "Teacher Name\n", "Staff 2024\n\nTeachers\n"]
)
@pytest.mark.parametrize(
    "names", [["Al Li", "Bo Ek"], ["Li, Al", "Bo", "Cy"], ["1", "2"], ["essay 1", "essay 2"], ["x"]]
)
def test_one_column(listed, header, names):
    found = listed(header + "\n".join(names))
    assert (found.labels, found.columns, found.names_in("owner")[0]) == (names, {}, [])
    if header.endswith("name\n"):
        assert not any("taken for a header" in note for note in found.notes)
    else:
        assert ("taken for a header" if header else "taken for the first") in found.notes[-1]


def test_one_column_with_commas_in_every_name(listed):
    names = ["Li, Al", "Ek, Bo"]
    assert listed("name\n" + "\n".join(names)).labels == names
    assert listed('"Li, Al"\n"Ek, Bo"\n').labels == names
    assert listed(workbook(pd.DataFrame(names), header=False)).labels == names


def test_numbers_tell_whether_there_is_a_header(listed):
    with_header, without = listed("wine;price\np;1,5\nq;2,25\n"), listed("p;1,5\nq;2,25\n")
    assert with_header.labels == without.labels == ["p", "q"]
    assert with_header.notes == without.notes == []
    assert with_header.numbers()["price"].tolist() == [1.5, 2.25]
    assert without.numbers()["column 2"].tolist() == [1.5, 2.25]


def test_a_usual_word_beside_the_first_label(listed):
    assert listed("wine,owner\np,al\n").names_in("owner") == [["al"]]
    found = listed("al,teacher\nbo,student\n")
    assert found.labels == ["al", "bo"] and "no column counts as the owner" in found.notes[1]


def test_the_caller_may_say_whether_there_is_a_header(listed):
    assert listed("name\nage\n", header=False).labels == ["name", "age"]
    assert listed("wine\nport\n", header=True).labels == ["port"]


def test_labels_that_differ_in_case_can_be_kept_apart(listed):
    assert listed("q\nQ\n", exact_labels=True).labels == ["q", "Q"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "lists nothing"),
        ("item\n", "lists nothing"),
        ("item\np\nq\n p\n", "line 4: 'p' repeats 'p' of line 2"),
        ("q\nQ\n", "'Q' repeats 'q'.*--exact-labels"),
        ("item,owner\np,al\n,bo\n", "line 3: item is empty"),
        ("item,words\np,1\nq,2\nTotal,3\n", "line 4 holds totals"),
        ("item,owner\np,al,bo\n", "line 2: the row has 3 cells"),
        ("item,words\np,1\nq,2\nr,many\n", "line 4: words is 'many'"),
    ],
)
def test_faults_are_placed(listed, text, words):
    with pytest.raises(InputError, match=words):
        listed(text).numbers()


def test_a_point_that_may_mark_thousands_is_refused(listed):
    with pytest.raises(InputError, match=r"line 3: words is '1\.250', which is ambiguous"):
        listed("essay;words\na;310\nb;1.250\n").numbers()
    assert listed("essay,mark\na,3\nb,1.250\n").numbers()["mark"].tolist() == [3, 1.25]


def test_labels_that_seem_to_stand_in_a_later_column_are_noted(listed):
    assert "from the first column, words" in listed("words,essay\n310,a\n420,b\n").notes[-1]
