"""Other tools' layouts read as the same wrong answers, or say what is ambiguous."""

from zipfile import ZipFile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exports import EXPECTED, FILES, ITEMS, PACKAGES, keyed
from whywrong.data import schema
from whywrong.data.reading.columns import ColumnChoices
from whywrong.data.reading.questions import read_questions
from whywrong.errors import InputError


def read(folder, content, name="q.csv", bank=None, **columns):
    (folder / name).write_text(content)
    return read_questions(folder / name, bank, bank is not None, choices=ColumnChoices(columns))


def answers(found):
    assert set(found.rows["rationale"]) == {""}
    table = found.rows[["question", "correct", "wrong"]]
    return table.replace("\n", " ", regex=True).to_numpy().tolist()


@pytest.mark.parametrize("name", FILES)
def test_each_layout_gives_the_same_wrong_answers(tmp_path, name):
    found = read(tmp_path, FILES[name], name)
    assert answers(found) == EXPECTED
    assert found.rows["id"].is_unique


@pytest.mark.parametrize("name", PACKAGES)
def test_a_qti_package_is_read_without_its_feedback(tmp_path, name, caplog):
    with ZipFile(tmp_path / name, "w") as package:
        package.writestr("imsmanifest.xml", "<manifest/>")
        for number, item in enumerate(PACKAGES[name]):
            package.writestr(f"items/{number}.xml", item)
    assert answers(read_questions(tmp_path / name)) == EXPECTED
    assert "skipped 1 of 3 items: 1 with several right answers" in caplog.text


@pytest.mark.parametrize("name", ["moodle.xml", "quiz.gift"])
def test_a_quiz_says_what_it_skipped_and_keeps_its_category(tmp_path, name, caplog):
    assert set(read(tmp_path, FILES[name], name).rows["subject"]) == {"Fractions"}
    assert "skipped 2 of 4 items: 1 of another type, 1 with several right answers" in caplog.text


def test_lists_in_a_dataframe_or_a_parquet_file_are_options(tmp_path):
    frame = pd.DataFrame(ITEMS).assign(choices=[["1", "1/4", "2/4"], ["(2, 3)", "2", "-10"]])
    frame.to_parquet(tmp_path / "q.parquet")
    assert (
        answers(read_questions(frame))
        == answers(read_questions(tmp_path / "q.parquet"))
        == EXPECTED
    )


def test_the_mapping_is_printed_once_and_other_columns_are_kept(tmp_path, caplog):
    found = read(tmp_path, keyed("Stem,A,B,C,Key,Year,Explanation", "B,8,Sum", "C,9,"))
    assert found.own_columns == [("Year", [*"8899"]), ("Explanation", ["Sum", "Sum", "", ""])]
    assert caplog.text.count("'Stem' as QuestionText, 'A' as AnswerAText") == 1


def test_a_documented_file_takes_no_id_or_label_from_a_column_that_it_used_to_skip(tmp_path):
    header = "ID,Label,QuestionText,CorrectAnswerText,WrongAnswerText,Rationale"
    rows = read(tmp_path, f"{header}\n7,x,Why?,1,2,Adds\n7,y,How?,3,4,\n").rows
    assert rows[["id", "label", "rationale"]].to_numpy().tolist() == [
        ["row1_1", "", "Adds"],
        ["row2_1", "", ""],
    ]


def test_numeric_keys_that_fit_several_readings_are_asked_about(tmp_path):
    content = "Question,A,B,C,Key\nOne?,2,3,1,1\nTwo?,3,1,2,2\n"
    with pytest.raises(InputError, match=r"row 1: .*CorrectAnswerText='Key'.*From1='Key'.*From0="):
        read(tmp_path, content)
    for column, expected in {"Text": "12", "From1": "21", "From0": "32"}.items():
        rows = read(tmp_path, content, **{f"CorrectAnswer{column}": "Key"}).rows
        assert "".join(rows["correct"][::2]) == expected


def test_one_slip_does_not_turn_answers_into_positions(tmp_path):
    content = "Question,A,B,C,Key\n" + "Why?,3,1,2,3\n" * 9 + "How?,7,8,9,1\n"
    with pytest.raises(InputError, match="more than one way"):
        read(tmp_path, content)


def test_rival_and_unknown_headings_name_the_flag_that_settles_them(tmp_path):
    content = keyed("Stem,A,B,C,Tick,Question", "B,1", "C,2")
    with pytest.raises(InputError, match=r"'Stem' and 'Question' could each be QuestionText"):
        read(tmp_path, content)
    with pytest.raises(
        InputError, match=r"it has 'Stem', .*'Tick'.*--column CorrectAnswer=HEADING"
    ):
        read(tmp_path, content, QuestionText="Stem")
    assert answers(read(tmp_path, content, QuestionText="stem", CorrectAnswer="Tick")) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "Question,Answer,Distractor1,Distractor2,Misconception1,Misconception2\nWhy?,1,2,3,,Adds\n",
        "Question,Key,Option1,Option2,Option3,Misconception1,Misconception2,Misconception3\n"
        "Why?,1,1,2,3,,,7\n",
        'Question,Key,Options,MisconceptionA,MisconceptionB,MisconceptionC\nWhy?,A,"1;2;3",,,7\n',
        "Question,Correct,Student answer,Misconception\nWhy?,1,2,\nWhy?,1,3,adds\n",
    ],
)
def test_labels_follow_their_answers_in_every_layout(tmp_path, content):
    rows = read(tmp_path, content, bank=schema.misconceptions([{"id": "7", "name": "Adds"}])).rows
    assert rows[["wrong", "label"]].to_numpy().tolist() == [["2", ""], ["3", "7"]]


def test_letters_with_no_options_are_not_taken_for_answers(tmp_path):
    with pytest.raises(InputError, match="'Key' holds letters"):
        read(tmp_path, "Question,Key,Wrong answer\n" + "Why?,B,12\n" * 3)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("1, 2|2, 1|3", ["2, 1", "3"]), ("x + 1, |x| + 1, |x|", ["|x| + 1", "|x|"])],
)
def test_bars_separate_options_unless_they_are_a_modulus(tmp_path, cell, expected):
    assert (
        list(read(tmp_path, f'Question,Options,Key\nWhy?,"{cell}",A\n').rows["wrong"]) == expected
    )


def test_commas_that_may_mark_thousands_are_not_guessed_at(tmp_path):
    with pytest.raises(InputError, match="row 2: the commas"):
        read(tmp_path, 'Question,Options,Key\nWhy?,"1,000,100,10",A\n')


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(FILES)),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 9), st.text('<>{}[]",;=~\\\n:&%#0aB', max_size=3))
    ),
)
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, name, edits):
    content = FILES[name]
    for place, length, text in edits:
        at = int(place * len(content))
        content = content[:at] + text + content[at + length :]
    try:
        rows = read(tmp_path_factory.getbasetemp(), content, name).rows
    except InputError as error:
        assert name in str(error)
    else:
        assert (rows[["question", "correct", "wrong"]] != "").all(axis=None)
