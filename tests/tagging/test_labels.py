"""`--labels`: a verdict comes back, teaches its neighbours, and reaches the strong model."""

import json

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from typer.testing import CliRunner

from oracle import asked_in, ranker
from projects import SAMPLE
from whywrong import Diagnoser, InputError, Llm
from whywrong.cli import app
from whywrong.data import schema
from whywrong.data.verdicts import added
from whywrong.tagging.inputs import read_answers

TEST = SAMPLE / "test.csv"
COLUMNS = ["QuestionText", "CorrectAnswerText", "WrongAnswerText", "MisconceptionId"]
BRACKET = r"Which expression matches \( 6(c + 4) \) for every value of \( c \)?", "6c+24", "6c+4"
VARIANT = r"Which expression matches \( 3(c + 5) \) for every value of \( c \)?", "3c+15", "3c+5"
UNLIKE = "How many minutes are in 3 hours?", "180", "300"


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def labelled(*rows):
    return pd.DataFrame(rows, columns=COLUMNS)


def as_text(path):
    read = pd.read_excel if path.suffix == ".xlsx" else pd.read_csv
    return read(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
def test_a_reviewed_sheet_comes_back_confirmed_whatever_the_order_and_the_ids(
    lexical, tmp_path, suffix
):
    first, second = tmp_path / f"first{suffix}", tmp_path / f"second{suffix}"
    command("tag", TEST, "--model", lexical, "--output", first)
    sheet = as_text(first)
    assert list(sheet.loc[9, ["CorrectAnswer", "WrongAnswer", "Verdict"]]) == ["11/14", "3/14", ""]
    assert not sheet.map(lambda cell: "\\" in cell).to_numpy().any()
    assert sheet["ShortlistNames"][0].startswith(
        f"{sheet['Misconception1'][0]} [{sheet['Id1'][0]}]"
    )
    verdicts = {0: sheet["Misconception3"][0], 4: "3", 9: "none", 10: "new: Reads too fast"}
    sheet.loc[list(verdicts), "Verdict"] = list(verdicts.values())
    getattr(sheet[::-1], "to_excel" if suffix == ".xlsx" else "to_csv")(first, index=False)
    as_text(TEST).drop(columns="QuestionId")[::-1].to_csv(tmp_path / "again.csv", index=False)

    options = ["--model", lexical, "--labels", first, "--output", second]
    assert "4 of them confirmed" in command("tag", tmp_path / "again.csv", *options)
    again = sheet[["Question", "WrongAnswer"]].merge(as_text(second))
    sure = again[again["Confirmed"] == "True"]
    assert list(sure.index) == list(verdicts)
    assert list(sure["Id1"]) == [sheet["Id3"][0], "3", "none", added("Reads too fast")["id"]]
    assert set(sure["NeedsReview"]) == {"False"}
    assert set(sure["Misconception2"]) == {""}
    # The new sheet carries the verdicts on by itself.
    found = Diagnoser.load(lexical, labels=second).tag(TEST, top=3)
    assert list(found[found["Confirmed"]]["MisconceptionId"]) == list(sure["Id1"])
    with pytest.raises(InputError, match="would overwrite the input"):
        command("tag", TEST, "--model", lexical, "--labels", first, "--output", first, "--force")


def test_a_verdict_whose_answer_a_spreadsheet_retyped_is_reported(lexical, tmp_path, caplog):
    labelled(["Give the bearing", "135", "045", ""]).to_csv(tmp_path / "q.csv", index=False)
    labelled(["Give the bearing", "135", "45", "1"]).to_csv(tmp_path / "v.csv", index=False)
    options = ["--model", lexical, "--labels", tmp_path / "v.csv", "--output", tmp_path / "o.csv"]
    assert "0 of them confirmed" in command("tag", tmp_path / "q.csv", *options)
    assert "row 2 has '135' and '45', where the question has '135' and '045'" in caplog.text


def test_the_workbooks_drop_down_lists_each_rows_own_suggestions(lexical, tmp_path):
    command("tag", TEST, "--model", lexical, "--output", tmp_path / "out.xlsx")
    book = load_workbook(tmp_path / "out.xlsx")
    sheet = book["Review"]
    (rule,) = sheet.data_validations.dataValidation
    assert (rule.type, str(rule.sqref), sheet["E1"].value) == ("list", "E2:E19", "Verdict")
    assert not rule.showErrorMessage
    for row in (2, 19):
        (cells,) = sheet[rule.formula1.replace("$", "").replace("2", str(row))]
        assert [cells[0].value, cells[-1].value] == [sheet[f"F{row}"].value, "none"]
        assert sheet.column_dimensions[cells[0].column_letter].hidden
    assert book["Bank"].max_row == len(Diagnoser.load(lexical).bank) + 1


@pytest.mark.parametrize("label", ["2", "new: Multiplies only the letter"])
def test_a_correction_leads_for_a_similar_answer_and_leaves_an_unlike_one_alone(lexical, label):
    plain, taught = (
        Diagnoser.load(lexical),
        Diagnoser.load(lexical, labels=labelled([*BRACKET, label])),
    )
    (own,) = taught.diagnose(*BRACKET)
    assert (own.probability, own.confirmed) == (1, True)
    assert own.id not in [each.id for each in plain.diagnose(*VARIANT)]
    similar = taught.diagnose(*VARIANT)[0]
    assert (similar.id, similar.confirmed) == (own.id, False)
    before, after = (each.diagnose(*UNLIKE, top=2) for each in (plain, taught))
    assert [each.id for each in before] == [each.id for each in after]
    assert after[0].probability == pytest.approx(before[0].probability, abs=0.01)


def test_votes_alone_never_excuse_a_row_from_review(lexical):
    copies = [
        [BRACKET[0].replace("6", str(n)), f"{n}c+{4 * n}", f"{n}c+4", "2"] for n in range(10, 90)
    ]
    taught = Diagnoser.load(lexical, labels=labelled(*copies))
    (found,) = taught.results(read_answers(labelled([*VARIANT, ""])).rows)
    assert found.diagnoses[0].probability > 0.9
    assert found.needs_review


def test_a_ranking_depends_neither_on_other_rows_nor_on_the_labels_order(lexical, real):
    labels = real[["question", "correct", "wrong", "label"]].set_axis(COLUMNS, axis=1)
    rows = read_answers(TEST).rows
    whole = Diagnoser.load(lexical, labels=labels).rank(rows)
    alone = Diagnoser.load(lexical, labels=[labels[300:][::-1], labels[:300]]).rank(rows[7:8])
    assert list(alone.misconceptions[0]) == list(whole.misconceptions[7])
    np.testing.assert_allclose(alone.log_probs[0], whole.log_probs[7], atol=1e-9)
    assert (np.exp(whole.log_probs).sum(axis=1) <= 1).all()
    assert all(len(set(ids)) == len(ids) for ids in whole.misconceptions)


def test_every_output_shows_a_verdict_and_a_conflict(lexical, tmp_path):
    rows = [[*BRACKET, "none"], [*UNLIKE, "1"], [*UNLIKE, "2"]]
    labelled(*rows).to_csv(tmp_path / "labels.csv", index=False)
    options = ["--model", lexical, "--labels", tmp_path / "labels.csv"]
    flags = [
        f"--{name}={text}"
        for name, text in zip(("question", "correct", "wrong"), BRACKET, strict=True)
    ]
    assert command("diagnose", *flags, *options) == "Confirmed  No misconception  [none]\n"
    command("tag", tmp_path / "labels.csv", *options, "--output", tmp_path / "out.jsonl")
    sure, torn, _ = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert json.loads(command("diagnose", *flags, *options, "--json")).items() <= sure.items()
    assert (sure["confirmed"], sure["needs_review"], torn["confirmed"]) == (True, False, False)
    assert "labels.csv, row 3 says" in torn["notes"][0]
    command("tag", TEST, *options, "--output", tmp_path / "out.csv", "--format", "submission")
    guesses = as_text(tmp_path / "out.csv")["MisconceptionId"].str.split()
    assert all(len(ids) == 25 and "none" not in ids for ids in guesses)


def test_the_strong_model_sees_verdicts_as_examples_and_is_not_asked_about_them(
    lexical, server, tmp_path, monkeypatch
):
    monkeypatch.setenv("WHYWRONG_CACHE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    server.answer = ranker(lambda asked: {"Multiplies only the letter": 60})
    labels = labelled([*BRACKET, "new: Multiplies only the letter"])
    taught = Diagnoser.load(lexical, llm=Llm("strong", base_url=server.url), labels=labels)
    assert taught.estimate(labels).requests == 0
    assert taught.diagnose(*BRACKET)[0].confirmed
    assert not server.bodies

    found = taught.tag(labelled([*BRACKET, ""], [*VARIANT, ""]), top=1)
    assert list(found["MisconceptionName"]) == ["Multiplies only the letter"] * 2
    assert list(found["Account"]) == ["", "Gave 3c+5"]
    assert {each.wrong for body in server.bodies for each in asked_in(body)} == {"3c+5"}
    assert (
        "Multiplies only the letter [1]\\n  - Which expression matches 6(c + 4)"
        in server.prompts()[-1]
    )


def test_a_verdict_replaces_the_label_of_a_training_example(lexical, real):
    row = schema.records(real)[0]
    taught = Diagnoser.load(
        lexical, labels=labelled([row["question"], row["correct"], row["wrong"], "2"])
    )
    examples = taught.labels.examples(taught.examples)
    own = examples[(examples["question"] == row["question"]) & (examples["wrong"] == row["wrong"])]
    assert list(own["name"]) == [taught.labels.names["2"]]


def test_the_bank_is_searched_by_meaning():
    bank = [
        "Confuses the radius with the diameter",
        "Thinks an hour has 100 minutes",
        "Drops a minus sign",
    ]
    assert Diagnoser.untrained(bank).local.closest("cannot tell the time", 1) == ["M2"]
