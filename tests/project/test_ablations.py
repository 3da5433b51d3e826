"""`whywrong ablate`, through real DVC, and the statistics of its table."""

import numpy as np
import pytest
from dvc.utils.hydra import apply_overrides
from ruamel.yaml import YAML

from projects import ROOT, Project
from whywrong.evaluation.leaderboard import paired_interval
from whywrong.project import presets
from whywrong.project.ablations import Plan, overrides
from whywrong.project.params import Params
from whywrong.settings import read_yaml

PLAN = """
baseline: {split: {folds: 2}}
experiments:
  same: {against: baseline, params: {}}
  no-explanations: {against: baseline, params: {lexical: {tfidf: {explanations: false}}}}
  broken: {against: same, params: {lexical: {tfidf: {units: lines}}}}
"""


def test_experiments_run_over_all_folds_and_leave_the_workspace_alone(warm, tmp_path):
    project = Project.create(tmp_path / "project")
    project.make_lexical_only()
    (project.folder / "ablations.yaml").write_text(PLAN)
    project.commit()
    output = project.run("whywrong", "ablate", fails=True)
    assert "ablations.yaml, broken: lexical.tfidf.units" in output
    assert "Running stage" not in output

    output = project.run("whywrong", "ablate", "no-explanations", "--all-folds")
    assert output.count("Running stage 'read_tables'") == 1
    assert project.git("status", "--porcelain") == "?? ablations.md\n"
    lines = (project.folder / "ablations.md").read_text().splitlines()
    baseline, other = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:])
    assert (baseline[0], other[0], other[5]) == ("baseline", "no-explanations", "baseline")
    low, high = map(float, other[7].split(" to "))
    assert low < float(other[6]) < high
    assert float(other[6]) == pytest.approx(float(other[1]) - float(baseline[1]), abs=0.0015)
    assert "ablate-no-explanations-fold1" in project.dvc("exp", "list")


@pytest.mark.parametrize("preset", ["cpu", "demo"])
def test_every_shipped_experiment_is_valid_and_reaches_dvc_unchanged(tmp_path, preset):
    plan, path = Plan(**read_yaml(ROOT / "ablations.yaml")), tmp_path / "params.yaml"
    text = presets.render(preset, "data/raw")
    for name in plan.experiments:
        path.write_text(text)
        current = YAML(typ="safe").load(text)
        wanted = plan.params(name, current)
        wanted["retrievers"]["dense"]["query_prefix"] = "It's a, b: {1} "
        apply_overrides(path, list(overrides(current, wanted)))
        assert YAML(typ="safe").load(path) == wanted
        Params.model_validate(wanted)


def test_intervals_cover_the_truth_when_a_constructs_rows_move_together():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    covered = 0
    for _ in range(40):
        low, high = paired_interval(0.1 + rng.normal(size=60)[groups], groups)
        covered += low < 0.1 < high
    assert covered >= 35  # Resampling rows would cover about 18.
