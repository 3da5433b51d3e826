"""Combine retrievers: a weighted sum of their log-probabilities, renormalised."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, field_validator
from scipy.special import log_softmax

from whywrong.data.metrics import precisions
from whywrong.data.queries import has_rationale
from whywrong.data.rankings import Array, Rankings, best_first, either
from whywrong.fusion.likelihood import fit_choice, log_likelihoods, surely_better
from whywrong.settings import Settings

_RIDGE = 1.0  # Keeps weights finite on a small tune split that one retriever gets all right.


class Ensemble(Settings):
    weights: Literal["fit"] | dict[str, float] = "fit"
    """fit on tune, or one weight for each retriever: {dense: 0.7, tfidf: 0.3}."""
    untrained: dict[str, Annotated[float, Field(gt=0)]] | None = Field(None, min_length=1)
    """Weights of retrievers that learn nothing: the model that training has to beat."""

    @field_validator("weights", mode="before")
    @classmethod
    def _possible(cls, value: Any) -> Any:
        numbers = list(value.values()) if isinstance(value, dict) else []
        valid = all(type(number) in (int, float) and number >= 0 for number in numbers)
        if value == "fit" or (valid and any(numbers)):
            return value
        raise ValueError(f"should be fit, or weights from 0 up with one above 0, not {value!r}")


def combine(parts: Mapping[str, Rankings], weights: Mapping[str, float]) -> Rankings:
    """A retriever whose weight is zero plays no part, and may be absent."""
    names = sorted(name for name, weight in weights.items() if weight > 0)
    used = [parts[name] for name in names]
    if not len(used[0].distractors):
        return used[0]
    candidates, features, repeated = _pool(used)
    scores = np.where(repeated, -np.inf, features @ np.array([weights[name] for name in names]))
    depth = used[0].log_probs.shape[1]
    return best_first(used[0].distractors, candidates, log_softmax(scores, axis=1), depth)


def combine_rows(
    rows: pd.DataFrame,
    parts: Mapping[str, Rankings],
    weights: Mapping[str, float],
    weights_no_rationale: Mapping[str, float] | None,
) -> Rankings:
    """As `combine`, with each row at the weights of its kind. None means the same for both."""
    parts = {name: parts[name].select(rows["id"]) for name in weights}
    if weights_no_rationale is None or weights_no_rationale == weights:
        return combine(parts, weights)
    combined = (combine(parts, each) for each in (weights, weights_no_rationale))
    return either(has_rationale(rows), *combined)


def fit_weights(
    parts: Mapping[str, Rankings], tune: pd.DataFrame, untrained: Mapping[str, float] | None = None
) -> dict[str, float]:
    """The non-negative weights under which the tune labels are likeliest.

    They are drawn towards the `untrained` weights, which stay unless the fit is surely better.
    """
    parts = {name: part.select(tune["id"]) for name, part in parts.items()}
    candidates, features, repeated = _pool(list(parts.values()))
    gold = (candidates == tune[["label"]].to_numpy(object)) & ~repeated
    fit = partial(fit_choice, gold=gold, ridge=_RIDGE, absent=repeated)
    start = np.array([(untrained or {}).get(name, 0) for name in parts], float)
    fitted = fit(features, centre=start, bounds=[(0, None)] * len(parts)).round(3)

    def named(weights: Array) -> dict[str, float]:
        return dict(zip(parts, weights.tolist(), strict=True))

    if not untrained:
        return named(fitted if fitted.any() else np.full(len(parts), 1 / len(parts)))

    def map25(weights: Array) -> float:
        return float(precisions(combine(parts, named(weights)).ranks(tune)).mean())

    # A gain that rescaling the untrained weights would also bring changes no ranking.
    scale = fit(features @ start[:, None], centre=1, bounds=[(0.01, None)])
    better = surely_better(
        scale * start,
        fitted,
        partial(log_likelihoods, features, gold, absent=repeated),
        lambda weights: bool(weights.any()) and map25(weights) > map25(start),
    )
    return named(start if better is None else better)


def _pool(parts: list[Rankings]) -> tuple[Array, Array, Array]:
    """All parts' candidates [rows, pool], their scores [rows, pool, parts], and which are repeats.

    A candidate that a part did not list takes that part's lowest listed score.
    """
    parts = [part.select(parts[0].distractors) for part in parts]
    candidates = np.concatenate([part.misconceptions for part in parts], axis=1)
    codes, labels = pd.factorize(candidates.ravel())
    keys = codes.reshape(candidates.shape) + len(labels) * np.arange(len(candidates))[:, None]
    features = []
    for part, own in zip(parts, np.split(keys, len(parts), axis=1), strict=True):
        at = pd.Index(own.ravel()).get_indexer(pd.Index(keys.ravel())).reshape(keys.shape)
        features.append(np.where(at >= 0, part.log_probs.ravel()[at], part.log_probs[:, -1:]))
    repeated = pd.Index(keys.ravel()).duplicated().reshape(keys.shape)
    return candidates, np.stack(features, axis=-1), repeated
