"""Metrics, windows and fusion, against cases worked by hand."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from whywrong.data import schema
from whywrong.data.metrics import first_guesses, measure, untrained_scores
from whywrong.data.rankings import Rankings, best_first
from whywrong.errors import InputError
from whywrong.fusion.cascade import Cascade
from whywrong.fusion.ensemble import combine, fit_weights
from whywrong.fusion.rationales import fit_each_kind
from whywrong.fusion.weights import fit_step, fit_step_weights, fuse
from whywrong.reranking.steps import FittedStep, Pick, Scoring
from whywrong.reranking.windows import score_window, window
from whywrong.retrieval.search import search

BANK = schema.misconceptions({"id": str(n), "name": str(n)} for n in range(1, 31))


def ranked(*rows, probabilities=None):
    ids = np.array([[str(key) for key in row] for row in rows], dtype=object)
    falling = log_softmax(-0.1 * np.arange(ids.shape[1]))
    log_probs = np.log(probabilities) if probabilities else np.tile(falling, (len(ids), 1))
    return Rankings(np.array([f"q{n}" for n in range(len(ids))], dtype=object), ids, log_probs)


def labelled(*labels):
    return schema.distractors({"id": f"q{n}", "label": str(key)} for n, key in enumerate(labels))


def order(rankings, row=0):
    return [int(key) for key in rankings.misconceptions[row]]


class Prefers:
    """A reranker that adds up a liking for each name and for each place in the list."""

    def __init__(self, by_name, by_place=lambda place: 0):
        self.by_name, self.by_place = by_name, by_place

    def log_probs(self, rows, lists):
        scores = [[self.by_name(int(n)) + self.by_place(i) for i, n in enumerate(x)] for x in lists]
        return log_softmax(np.array(scores, dtype=float), axis=1)

    def close(self):
        pass


def rerank(incoming, first, last, *models, tta="none", pick=None, seen=()):
    named = dict(zip("abc", models, strict=False))
    step = Scoring(first=first, last=last, pick=pick, models=list(named), tta=tta, orders=3)
    scores = score_window(step, named.get, labelled(1), BANK, seen, incoming)
    return fuse(incoming, scores, first, "replace")


def test_map_and_recall_match_a_hand_calculation():
    scores = measure(ranked(*[range(1, 31)] * 5), labelled(1, 4, 25, 26, 99), seen={"1", "26"})
    assert scores["map25"] == pytest.approx((1 + 1 / 4 + 1 / 25 + 0 + 0) / 5)
    assert scores["map25_seen"] == 0.5
    assert scores["map25_unseen"] == pytest.approx(0.29 / 3, abs=1e-4)
    assert [scores[f"recall{k}"] for k in (1, 5, 25, 32, 64)] == [0.2, 0.4, 0.6, 0.8, 0.8]


def test_first_guesses_match_a_hand_calculation():
    rankings = ranked([1, 2, 3, 4], [1, 2, 3, 4], [2, 1, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4])
    rows = labelled(1, 2, 2, 4, 4).assign(question_id=list("aaabb"))
    scores = first_guesses(rankings, rows)
    assert [scores[key] for key in ("top1", "top1_low", "top1_high")] == [0.4, 0.1176, 0.7693]
    assert scores["top3"] == 0.6
    assert scores["same_first_guess"] == 0.5  # Only two pairs differ in their labels.
    assert first_guesses(rankings, rows[3:])["same_first_guess"] is None
    assert untrained_scores(rankings, rows)["untrained_top1"] == 0.4
    assert set(untrained_scores(None, rows).values()) == {None}


def test_a_group_with_no_rows_has_no_score():
    assert measure(ranked([1, 2]), labelled(1), seen={"1"})["map25_unseen"] is None


def test_a_labelled_row_without_a_ranking_is_an_error():
    with pytest.raises(InputError, match="no ranking for q1"):
        measure(ranked([1, 2]), labelled(1, 2), seen=set())


def test_sliding_windows_carry_rank_17_to_the_top():
    lower = rerank(ranked(range(1, 21)), 8, 17, Prefers(lambda n: n))
    assert order(lower) == [1, 2, 3, 4, 5, 6, 7, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 18, 19, 20]
    top = rerank(lower, 1, 10, Prefers(lambda n: n))
    assert order(top) == [17, 16, 15, 7, 6, 5, 4, 3, 2, 1, 14, 13, 12, 11, 10, 9, 8, 18, 19, 20]


def test_reversed_order_cancels_a_liking_for_early_places():
    biased = Prefers(lambda n: n, lambda place: -5 * place)
    assert order(rerank(ranked([1, 2, 3]), 1, 3, biased)) == [1, 2, 3]
    assert order(rerank(ranked([1, 2, 3]), 1, 3, biased, tta="reverse")) == [3, 2, 1]


def test_rotation_shows_each_candidate_in_each_place_and_shuffling_is_repeatable():
    biased = Prefers(lambda n: n, {0: 9, 1: 0, 2: 4}.get)
    assert order(rerank(ranked([1, 2, 3]), 1, 3, biased, tta="rotate")) == [3, 2, 1]
    first_placed = Prefers(lambda n: 0, lambda place: -place)
    once, again = (rerank(ranked(range(1, 9)), 1, 8, first_placed, tta="shuffle") for _ in "12")
    assert order(once) == order(again) != list(range(1, 9))
    assert order(rerank(ranked([1, 2, 3]), 1, 3, Prefers(lambda n: n), tta="shuffle")) == [3, 2, 1]


@pytest.mark.parametrize(
    ("margin", "unseen", "expected"),
    [
        (0, 0, [2, 1, 3, 4, 5, 6, 7, 8]),
        (0.35, 0, [4, 3, 2, 1, 5, 6, 7, 8]),  # Log-probabilities fall by 0.1 a rank.
        (0, 3, [7, 5, 2, 1, 3, 4, 6, 8]),  # The best three unseen are 2, 5 and 7.
    ],
)
def test_picked_candidates_are_reordered_and_the_rest_keep_their_order_below(
    margin, unseen, expected
):
    pick = Pick(top=2, margin=margin, unseen=unseen)
    found = rerank(ranked(range(1, 9)), 1, 8, Prefers(lambda n: n), pick=pick, seen=set("1346"))
    assert order(found) == expected
    assert (np.diff(found.log_probs) <= 0).all()


def test_a_cascade_keeps_those_cut_in_the_order_of_the_step_that_cut_them():
    wide = rerank(ranked(range(1, 11)), 1, 8, Prefers(lambda n: n))
    narrow = rerank(wide, 1, 4, Prefers(lambda n: -n))
    assert order(rerank(narrow, 1, 2, Prefers(lambda n: n))) == [6, 5, 7, 8, 4, 3, 2, 1, 9, 10]


def test_several_models_are_averaged():
    first, second = Prefers({1: 3, 2: 2, 3: 0}.get), Prefers({1: 0, 2: 2, 3: 2.5}.get)
    assert order(rerank(ranked([1, 2, 3]), 1, 3, first, second)) == [2, 1, 3]


def test_a_window_beyond_a_small_bank_changes_nothing():
    assert order(rerank(ranked([1, 2, 3]), 8, 17, Prefers(lambda n: n))) == [1, 2, 3]


def test_fused_probabilities_match_a_hand_calculation():
    incoming = ranked([1, 2, 3], probabilities=[[0.6, 0.3, 0.1]])
    fused = fuse(incoming, ranked([1, 2], probabilities=[[0.2, 0.8]]), 1, 1.0)
    # 0.6 × 0.2 : 0.3 × 0.8 is 1 : 2, sharing the window's 0.9.
    assert order(fused) == [2, 1, 3]
    assert np.exp(fused.log_probs[0]) == pytest.approx([0.6, 0.3, 0.1])


@given(
    st.integers(0, 999),
    st.integers(1, 15),
    st.integers(2, 10),
    st.sampled_from([0.3, 9, "replace"]),
)
def test_a_step_only_permutes_its_window_and_keeps_probabilities_falling(seed, first, size, weight):
    incoming = ranked(range(20), range(20))
    part = window(incoming, first, first + size - 1)
    noise = 5 * np.random.default_rng(seed).normal(size=part.log_probs.shape)
    fused = fuse(incoming, Rankings(part.distractors, part.misconceptions, noise), first, weight)
    outside = [n for n in range(20) if not first <= n + 1 < first + size]
    assert [order(fused)[n] for n in outside] == outside
    assert sorted(order(fused)) == list(range(20))
    assert (np.diff(fused.log_probs) <= 1e-12).all()
    assert np.exp(fused.log_probs).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(("signal", "used"), [(3, True), (0, False), (-3, False)])
def test_only_a_step_that_helps_on_tune_gets_weight(signal, used):
    rng = np.random.default_rng(0)
    labels = rng.geometric(0.3, 300).clip(max=10) - 1
    incoming = ranked(*[range(10)] * 300)
    scores = log_softmax(rng.normal(size=(300, 10)) + signal * np.eye(10)[labels], axis=1)
    part = Rankings(incoming.distractors, incoming.misconceptions, scores)
    assert (fit_step(incoming, part, 1, labelled(*labels))[0] > 0) == used


def drawn(rng, labels, signal, scale):
    """Log-probabilities from noisy evidence, `scale` times as sure as they should be."""
    evidence = signal * (rng.normal(size=(len(labels), 20)) + signal * np.eye(20)[labels])
    return log_softmax(scale * evidence, axis=1)


@pytest.mark.parametrize(("signal", "scale"), [(2.5, 1), (2.5, 0.02), (0, 1)])
def test_both_weights_are_fitted_so_a_strong_step_takes_over_whatever_its_scale(signal, scale):
    rng = np.random.default_rng(1)
    labels, ids = rng.integers(20, size=600), np.array(list(map(str, range(20))), object)
    tune = labelled(*labels)
    incoming = best_first(tune["id"].to_numpy(object), ids, drawn(rng, labels, 1, 12), 20)
    own = drawn(rng, labels, signal, scale) + (0 if signal else rng.normal(size=(600, 20)))
    own = np.take_along_axis(own, incoming.misconceptions.astype(int), axis=1)
    scores = Rankings(incoming.distractors, incoming.misconceptions, own)
    weights = fit_step(incoming, scores, 1, tune)
    fitted, alone = (
        measure(fuse(incoming, scores, 1, *each), tune, set())["map25"]
        for each in (weights, ["replace"])
    )
    assert fitted >= alone if signal else weights == (0, 1)


def test_the_ensemble_matches_a_hand_calculation():
    parts = {
        "a": ranked([1, 2], probabilities=[[0.5, 0.4]]),
        "b": ranked([3, 2], probabilities=[[0.6, 0.1]]),
    }
    # 1: 0.5 × 0.1 (b's floor), 2: 0.4 × 0.1, 3: 0.4 (a's floor) × 0.6.
    combined = combine(parts, {"a": 1, "b": 1})
    assert order(combined) == [3, 1]
    assert np.exp(combined.log_probs[0]) == pytest.approx([24 / 33, 5 / 33])
    assert order(combine({"a": parts["a"]}, {"a": 1, "b": 0})) == [1, 2]


def test_a_misleading_retriever_gets_no_weight():
    parts = {"good": ranked(*[range(10)] * 50), "bad": ranked(*[range(9, -1, -1)] * 50)}
    weights = fit_weights(parts, labelled(*[0, 1] * 25))
    assert weights["good"] > 1
    assert weights["bad"] == 0


def retrievers(seed, count, signal):
    """Tune rows, a fair untrained retriever, and a trained one with this much signal."""
    rng = np.random.default_rng(seed)
    labels, ids = rng.integers(20, size=count), np.array(list(map(str, range(20))), object)
    tune = labelled(*labels)
    parts = {
        name: best_first(tune["id"].to_numpy(object), ids, drawn(rng, labels, each, 1 / each), 20)
        for name, each in {"plain": 1.2, "trained": signal}.items()
    }
    return parts, tune


@pytest.mark.parametrize("count", [3, 30])
def test_the_untrained_weights_stay_when_training_did_not_help(count):
    fits = [fit_weights(*retrievers(seed, count, 0.01), {"plain": 1}) for seed in range(40)]
    assert fits.count({"plain": 1, "trained": 0}) >= 38


def test_training_that_helps_is_used_and_with_300_rows_the_untrained_weights_hardly_matter():
    fits = [fit_weights(*retrievers(seed, 30, 2), {"plain": 1}) for seed in range(10)]
    assert all(fit["trained"] > 0.5 for fit in fits)
    given = retrievers(0, 300, 1.2)
    assert fit_weights(*given, {"plain": 1}) == pytest.approx(fit_weights(*given), abs=0.03)


def test_each_row_is_ranked_at_the_weights_that_were_fitted_for_its_kind():
    rows = labelled(*[0] * 30, *[9] * 30).assign(rationale=["Why"] * 30 + [""] * 30)
    rows["question_id"] = rows["id"]
    parts = {"a": ranked(*[range(10)] * 60), "b": ranked(*[range(9, -1, -1)] * 60)}
    weights, no_rationale = fit_each_kind(partial(fit_weights, parts), rows)
    assert weights["b"] == no_rationale["a"] == 0
    cascade = Cascade(weights=weights, weights_no_rationale=no_rationale)
    assert (cascade.local(rows, parts, None).ranks(rows) == 1).all()

    scores = Rankings(*list(vars(parts["a"]).values())[:2], np.tile(np.arange(10.0), (60, 1)))
    fitted = fit_step_weights(parts["a"], scores, 1, rows)
    assert fitted.weight == 0 < fitted.weight_no_rationale
    cascade = Cascade(weights={"a": 1}, steps=[FittedStep(name="top", **dict(fitted))])
    assert (cascade.local(rows, parts, lambda *_: scores).ranks(rows) == 1).all()
    assert order(cascade.local(rows[:1], parts, None))[0] == 0  # The step is not even run.


@given(st.integers(0, 999), st.integers(1, 40))
def test_search_equals_a_full_stable_sort(seed, depth):
    cosines = np.random.default_rng(seed).integers(0, 4, (3, 30)) / 4  # Full of ties.

    class Fixed:
        def similarities(self, rows):
            return cosines

    found = search(Fixed(), labelled(1, 1, 1), BANK, depth)
    expected = np.argsort(-cosines, axis=1, kind="stable")[:, :depth] + 1
    assert [order(found, row) for row in range(3)] == expected.tolist()


def test_rankings_survive_a_file(tmp_path):
    before = ranked(["007", "b"], ["b", "1.50"])
    before.write(tmp_path / "r.parquet")
    pd.testing.assert_frame_equal(Rankings.read(tmp_path / "r.parquet").table(), before.table())
