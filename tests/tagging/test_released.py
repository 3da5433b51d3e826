"""What version 0.2 stored opens whole, and no later edit changes what a saved model is shown.

tests/released holds a model folder and a reply store that it wrote for a part of the sample, with
tiny random models and a scripted server, and the rankings that it gave.
"""

import json
import shutil
import sys

import pytest

from fakes import server_client
from projects import ROOT, contents, shell
from whywrong import Diagnoser
from whywrong.data import schema
from whywrong.files import read_json
from whywrong.llm.settings import Role
from whywrong.synthesis.explanations import explain

RELEASED = ROOT / "tests/released"
CASES = read_json(RELEASED / "format2.json")
EDITS = {
    "data/queries.py": ['"Correct: $correct"', '" > "'],
    "data/wording.py": [r'r"[^\W\d]+|\d+|[^\w\s.,:]"'],
    "reranking/kinds/listwise.py": ['"Letter:"'],
    "reranking/kinds/pointwise.py": ['"Misconception:"'],
}
DIAGNOSE = """
import json, sys
from whywrong import Diagnoser
for folder in sys.argv[2:]:
    found = Diagnoser.load(folder).diagnose(**json.loads(sys.argv[1]), top=12)
    print(json.dumps({each.id: each.probability for each in found}))
"""


def ranking(diagnoser, answer):
    return {each.id: each.probability for each in diagnoser.diagnose(**answer, top=12)}


def test_a_model_folder_of_format_2_ranks_as_it_did_and_is_left_unchanged():
    before = contents(RELEASED)
    diagnoser = Diagnoser.load(RELEASED / "format2")
    for case in CASES:
        found = ranking(diagnoser, case["answer"])
        assert list(found) == list(case["ranking"])
        assert found == pytest.approx(case["ranking"], abs=1e-5)
    assert contents(RELEASED) == before


def test_other_prompts_in_the_code_change_no_saved_models_ranking(trained, tmp_path):
    shutil.copytree(ROOT / "stages/whywrong", tmp_path / "whywrong")
    for name, texts in EDITS.items():
        path = tmp_path / "whywrong" / name
        for text in texts:
            assert text in path.read_text()
            path.write_text(path.read_text().replace(text, '"Changed"'))
    answer, folders = CASES[1]["answer"], [RELEASED / "format2", trained.folder / "models/final"]
    output = shell(sys.executable, "-c", DIAGNOSE, json.dumps(answer), *folders, cwd=tmp_path)
    for line, folder in zip(output.splitlines(), folders, strict=True):
        assert json.loads(line) == pytest.approx(ranking(Diagnoser.load(folder), answer), abs=1e-6)


def test_a_reply_store_of_format_1_answers_what_it_was_asked(server, tmp_path):
    shutil.copyfile(RELEASED / "replies-format1.sqlite", tmp_path / "replies.sqlite")
    bank = schema.misconceptions(read_json(RELEASED / "format2/bank.json"))
    written = bank["explanation"].str.startswith("belief")
    gaps = bank[written].assign(explanation="")
    with server_client(server, tmp_path) as client:
        found = explain(client, Role(model="tutor", engine="openai", temperature=0.3), gaps, None)
    assert list(found["explanation"]) == list(bank["explanation"][written]) != []
    assert server.bodies == []
