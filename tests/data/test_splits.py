"""Splits and parent subjects."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from projects import FLOAT32
from whywrong.backends.settings import SMALL_ENCODER
from whywrong.backends.similarity import SemanticSimilarity
from whywrong.data import schema
from whywrong.data.copies import copy_groups
from whywrong.data.splits import SplitSettings, assign_splits
from whywrong.data.subjects import add_parents, read_subjects
from whywrong.data.text import plain
from whywrong.errors import InputError

TREE = """SubjectId,Name,ParentId
1,Maths,
2,Number,1.0
3,Geometry,1
4,Basics,2
5,Basics,3
6,Angles in Triangles,3
7,Adding Fractions,2
"""


def split(rows, **changes):
    return assign_splits(rows, SplitSettings(**changes))


@given(st.sampled_from(["construct", "question", "subject"]), st.integers(0, 4), st.integers(0, 99))
def test_no_group_straddles_two_splits(real, by, fold, seed):
    rows = split(real, by=by, folds=5, fold=fold, seed=seed, tune_share=0.15)
    assert rows.groupby(f"{by}_id")["split"].nunique().max() == 1
    assert set(rows["split"]) == {"train", "tune", "validation"}


def test_every_row_is_in_validation_for_exactly_one_fold(real):
    folds = [split(real, folds=5, fold=fold) for fold in range(5)]
    held = [key for rows in folds for key in rows.loc[rows["split"] == "validation", "id"]]
    assert sorted(held) == sorted(real["id"])


def test_full_fit_joins_validation_to_training_and_keeps_tune(real):
    expected = split(real)["split"].replace("validation", "train")
    assert list(split(real, full_fit=True)["split"]) == list(expected)


def test_the_samples_validation_has_seen_and_unseen_labels(real):
    labels = split(real).groupby("split")["label"].agg(set)
    assert len(labels["validation"] & labels["train"]) >= 5
    assert len(labels["validation"] - labels["train"]) >= 5


COPIES = {
    "a space": lambda text: text.replace(" ", "  ", 1),
    "letter case": str.upper,
    "plain maths": plain,
    "a number in front": lambda text: f"Q. {text}",
    "a slip": lambda text: text[:2] + text[3:],
}


@pytest.mark.parametrize("constructs", ["none", "others"])
@pytest.mark.parametrize("change", COPIES)
def test_copies_and_near_copies_share_a_split(real, change, constructs):
    ids = {column: "copy" + real[column] for column in ("id", "question_id", "construct_id")}
    copies = real.assign(question=real["question"].map(COPIES[change]), **ids)
    both = pd.concat([real, copies], ignore_index=True)
    rows = split(both.assign(construct_id="", construct="") if constructs == "none" else both)
    assert list(rows["split"][: len(real)]) == list(rows["split"][len(real) :])
    assert 0.6 < (rows["split"] == "train").mean() < 0.9


def test_questions_that_only_share_a_stock_phrase_are_not_copies():
    rows = schema.distractors(
        {"question_id": str(n), "question": "Which is prime?", "correct": right, "wrong": wrong}
        for n, (right, wrong) in enumerate([("7", "9"), ("11", "15"), ("7", "21")])
    )
    assert list(copy_groups(rows)) == [0, 1, 0]


def test_questions_without_constructs_are_split_one_by_one(real):
    bare = real.assign(construct_id="", construct="")
    assert list(split(bare)["split"]) == list(split(real, by="question")["split"])


def test_too_few_groups_is_an_error(real):
    with pytest.raises(InputError, match="split is empty"):
        split(real[:3])


def test_parents_are_found_by_id_then_name_then_meaning(tmp_path):
    (tmp_path / "tree.csv").write_text(TREE)
    subjects = [("5", "Basics"), ("99", "adding fractions"), ("", "Triangle angle sums"), ("", "")]
    rows = schema.distractors({"subject_id": key, "subject": name} for key, name in subjects)
    nearest = SemanticSimilarity(SMALL_ENCODER, FLOAT32).nearest
    found = add_parents(rows, read_subjects(tmp_path / "tree.csv"), nearest)
    assert list(found["parents"]) == ["Geometry", "Number", "Geometry", ""]


def test_without_a_tree_rows_stay_as_they_are(real):
    pd.testing.assert_frame_equal(add_parents(real, read_subjects(None), None), real)


def test_a_loop_in_the_tree_is_an_error(tmp_path):
    (tmp_path / "tree.csv").write_text(TREE.replace("1,Maths,", "1,Maths,4"))
    with pytest.raises(InputError, match=r"row 2: .* form a loop"):
        read_subjects(tmp_path / "tree.csv")


def test_a_small_tune_split_turns_into_folds_of_whole_groups(real):
    size = (split(real)["split"] == "tune").sum()
    assert split(real, cross_validate_below=int(size)).equals(split(real))
    rows = split(real, cross_validate_below=int(size) + 1)
    assert set(rows["split"]) == {"tune"}
    assert rows.groupby("construct_id")["fold"].nunique().max() == 1
    assert rows["fold"].value_counts(normalize=True).between(0.15, 0.35).sum() == 4


def test_folds_fall_back_to_questions_when_the_groups_are_too_few(real):
    rows = split(real[:30].assign(construct_id="1"), cross_validate_below=100)
    assert set(rows["fold"]) == {0, 1, 2, 3}
    assert rows.groupby("question_id")["fold"].nunique().max() == 1
    with pytest.raises(InputError, match="too few"):
        split(real[:1], cross_validate_below=100)
