"""A mean curve is the same whether those who stopped early have blank rows or none."""

import pandas as pd

import motoradapt as ma


def test_stopping_early_is_like_missing_the_last_responses(tmp_path):
    values = {"a": 0.97, "b": 0.2, "sd_output": 2}
    table = ma.simulate("single-state", "rebound", values, 6, counterbalance=True).table.assign(rt=lambda t: t.index)
    is_after = table["participant"].isin(["p1", "p2"]) & (table["trial"] > 200)
    short, blank = table[~is_after], table.assign(response=table["response"].mask(is_after))
    first, second = (ma.fit(each, "single-state", group_mean=True) for each in (short, blank))
    pd.testing.assert_frame_equal(first.fits, second.fits)
    assert ma.load(first.save(tmp_path)).fits["b"].tolist() == second.fits["b"].tolist()
