import numpy as np
import pytest
from scipy import stats

from motoradapt.inference.statistics.normality import shapiro_wilk


@pytest.mark.parametrize("size", [3, 4, 5, 6, 11, 12, 33, 500, 5000])
@pytest.mark.parametrize("skew", [0, 0.1, 1])
def test_shapiro_wilk_matches_scipy(size, skew):
    values = np.random.default_rng(size).normal(size=size)
    values = values + skew * values**2
    (w, p), theirs = shapiro_wilk(values), stats.shapiro(values)
    assert w == pytest.approx(theirs.statistic, abs=1e-7)
    assert p == pytest.approx(theirs.pvalue, rel=1e-3)
