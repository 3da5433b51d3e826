"""How sure a difference between two systems is."""

import numpy as np
import pandas as pd

from whywrong.corpus.rankings import Array

_DRAWS = 4000


def paired_interval(differences: Array, groups: Array) -> tuple[float, float]:
    """The 95% interval of the rows' mean difference, resampling whole groups.

    A construct's rows are right or wrong together, so resampling rows would be too sure.

    >>> paired_interval(np.array([0.5, 0.5, 0.5]), np.array(["a", "a", "b"]))
    (0.5, 0.5)
    """
    codes, distinct = pd.factorize(groups)
    sums, sizes = np.bincount(codes, differences), np.bincount(codes)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(distinct), size=len(distinct)) for _ in range(_DRAWS))
    low, high = np.quantile([sums[at].sum() / sizes[at].sum() for at in draws], [0.025, 0.975])
    return float(low), float(high)
