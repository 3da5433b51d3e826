"""Calibration and the unseen adjustment, on rankings drawn from a known model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

from whywrong.data import schema
from whywrong.data.metrics import measure
from whywrong.data.rankings import Rankings, best_first, stack
from whywrong.evaluation.curves import acceptance, trust
from whywrong.fusion.calibrating import CalibrationSettings, fit_calibration

IDS = np.array([str(n) for n in range(40)], dtype=object)
SEEN = set(IDS[:20])


def draw(name, unseen_share, count=2000, signal=2.5, rationale=""):
    """Scores that are three times too sure, and favour seen labels."""
    rng = np.random.default_rng(list(name.encode()))
    labels = rng.integers(20, size=count) + 20 * (rng.random(count) < unseen_share)
    evidence = signal * (rng.normal(size=(count, 40)) + signal * np.eye(40)[labels])
    rows = schema.distractors(
        {"id": f"{name}{n}", "question_id": f"{name}{n}", "label": str(y), "rationale": rationale}
        for n, y in enumerate(labels)
    )
    scores = log_softmax(3 * (evidence + (np.arange(40) < 20)), axis=1)
    return rows, best_first(rows["id"].to_numpy(object), IDS, scores, 30)


def calibrated(tune, test, **changes):
    settings = CalibrationSettings(**changes)
    rankings = stack([tune[1], test[1]])
    calibration = fit_calibration(settings, rankings, tune[0], test[0].assign(label=""), SEEN)
    return calibration, calibration.apply(rankings, test[0], SEEN)


def test_rows_with_and_without_a_rationale_each_get_true_probabilities_and_coverage():
    def both(name):
        parts = draw(name + "a", 0.5, rationale="Why"), draw(name + "b", 0.5, signal=1.2)
        return pd.concat([part[0] for part in parts]), stack([part[1] for part in parts])

    test = both("test")
    calibration, found = calibrated(both("tune"), test, coverage=0.9)
    sizes = []
    for _, rows in test[0].groupby("rationale"):
        assert trust(test[1], rows, np.ones(len(rows)))["calibration_error"] > 0.15
        scores = trust(found, rows, calibration.shortlist_sizes(found, rows))
        assert scores["calibration_error"] < 0.04
        assert scores["coverage"] == pytest.approx(0.9, abs=0.025)
        sizes.append(scores["shortlist"])
    assert sizes[0] > 2 * sizes[1]


@pytest.mark.parametrize("share", [0.25, 0.5, 0.75])
def test_the_share_of_unseen_labels_is_estimated_without_labels_and_helps(share):
    tune, test = draw("tune", 0.4), draw("test", share)
    calibration, estimated = calibrated(tune, test, unseen_share="test")
    assert calibration.unseen_share == pytest.approx(share, abs=0.04)
    stated, off = (calibrated(tune, test, unseen_share=value)[1] for value in (share, None))
    scores = [measure(each, test[0], SEEN)["map25"] for each in (estimated, stated, off)]
    assert scores[0] == pytest.approx(scores[1], abs=0.003)
    assert scores[0] > scores[2] + (0.01 if share > 0.5 else -0.003)


def test_without_an_adjustment_the_order_stays_and_no_row_depends_on_its_batch():
    tune, test = draw("tune", 0.4, 200), draw("test", 0.8, 50)
    off = calibrated(tune, test, unseen_share=None)[1]
    np.testing.assert_array_equal(off.misconceptions, test[1].misconceptions)
    calibration, together = calibrated(tune, test, unseen_share="test")
    alone = calibration.apply(test[1], test[0][7:8], SEEN)
    np.testing.assert_array_equal(alone.log_probs[0], together.log_probs[7])


@pytest.mark.parametrize(("unseen", "first"), [(0.21, "39"), (0.19, "0")])
def test_the_seen_factor_multiplies_a_probability(unseen, first):
    tune = draw("tune", 0.4, 200)
    calibration, _ = calibrated(tune, draw("test", 0.4, 1), unseen_share=None, seen_factor=0.4)
    rankings = Rankings(np.array(["tune0"]), IDS[None, [0, 39]], np.log([[0.5, unseen]]))
    assert calibration.apply(rankings, tune[0][:1], SEEN).misconceptions[0, 0] == first


@pytest.mark.parametrize("precision", [0.8, 0.9, 0.97])
def test_the_rows_above_the_threshold_are_right_as_often_as_was_asked(precision):
    test = draw("test", 0.4)
    calibration, found = calibrated(draw("tune", 0.4), test)
    scores = acceptance(found, test[0], calibration.thresholds(test[0], precision))
    assert scores["accepted_precision"] == pytest.approx(precision + 0.01, abs=0.02)
    assert scores["accepted"] > (np.exp(found.log_probs[:, 0]) >= precision).mean()


def test_a_few_tune_rows_promise_nothing_even_if_all_are_right():
    test = draw("test", 0.4, 50, signal=6)
    calibration, found = calibrated(draw("tune", 0.4, 5, signal=6), test)
    assert acceptance(found, test[0], calibration.thresholds(test[0], 0.9))["accepted"] == 0
    assert acceptance(found, test[0], calibration.thresholds(test[0], 0.5))["accepted"] == 0


@pytest.mark.parametrize(
    ("count", "signal", "most"), [(3, 6, 4 / 5), (30, 6, 31 / 32), (3, 0.3, 0.4), (30, 0.3, 0.3)]
)
def test_no_probability_exceeds_what_the_tune_rows_support(count, signal, most):
    test = draw("test", 0.4, 50, signal=6)
    found = calibrated(draw("tune", 0.4, count, signal), test)[1]
    assert np.exp(found.log_probs).max() <= most + 1e-9
    assert (found.ranks(test[0]) == 1).mean() > 0.9


@pytest.mark.parametrize("signal", [1.5, 2.5])
def test_with_300_tune_rows_the_ceiling_hardly_matters(signal):
    test = draw("test", 0.4, 500, signal)
    calibration, capped = calibrated(draw("tune", 0.4, 300, signal), test)
    scaling = calibration.without_rationale.model_copy(update={"ceiling": 1})
    free = calibration.model_copy(update={"without_rationale": scaling}).apply(
        test[1], test[0], SEEN
    )
    np.testing.assert_array_equal(capped.misconceptions[:, :5], free.misconceptions[:, :5])
    assert np.mean(np.exp(free.log_probs[:, 0]) - np.exp(capped.log_probs[:, 0])) < 0.01
