"""Published data, against numbers that were computed without motoradapt."""

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma


def test_three_groups_in_a_clamp(real_data):
    found = ma.describe(
        real_data / "clamp/data_reaching.xlsx",
        blocks="10 at 0, break, 20 clamped at 45, break, 20 clamped at 45, break, 1 dark",
        window=["early=13-17", "late=46-50", "aftereffect=51"],
        outliers="keep",
    )
    means = [[3.0457, 10.6436, 7.9752], [4.7168, 11.4261, 9.9544], [5.3662, 14.0993, 11.3762]]
    np.testing.assert_allclose(found.measures.groupby("group", sort=False).mean(numeric_only=True), means, atol=5e-5)
    np.testing.assert_allclose(found.correlations.loc[0, ["r_overall", "r"]].astype(float), [0.5676, 0.5483], atol=5e-5)
    afex = [
        [2, 69, 2.64424, 0.053341, 0.078253],
        [1.44192, 99.4924, 97.53652, 0.272386, 2.8215e-20],
        [2.88384, 99.4924, 0.64088, 0.004895, 0.584466],
    ]
    np.testing.assert_allclose(found.anova[["df", "df_error", "f", "ges", "p"]], afex, rtol=1e-4)
    clusters = found.clusters.query("first == 'ST' and second == 'DTF'")
    assert clusters[["start", "stop"]].to_numpy().tolist() == [
        [17, 17],
        [19, 19],
        [22, 30],
        [32, 36],
        [39, 40],
        [46, 46],
    ]
    largest = clusters.nlargest(2, "mass")
    assert largest["mass"].round(4).tolist() == [25.2165, 12.8244]
    assert largest["p"].tolist() == pytest.approx([0.017, 0.04], abs=0.007)


def test_the_exponential_of_ruttle_and_others(real_data):
    found = ma.describe(real_data / "rebound/active_reaches.csv", clamp_when="distortion=", outliers="keep")
    fit = found.mean_exponentials.iloc[0]
    assert (round(fit["rate"], 4), round(fit["asymptote"], 2)) == (0.1535, 24.70)


@pytest.mark.parametrize(
    ("form", "changes"),
    [("next", [-2.138, -1.398, -0.104, 1.396, 2.239]), ("triplet", [-2.040, -1.342, -0.120, 1.412, 2.041])],
)
def test_the_change_after_a_clamp(real_data, form, changes):
    options = {"column": "response=Hand", "where": "tgt_jump_size==0", "outliers": "keep"}
    found = ma.describe(real_data / "single-trial/clamps_and_jumps.csv", single_trial=form, **options)
    assert found.single_trial.groupby("error")["change"].mean().round(3).tolist() == changes


def test_own_and_imposed_errors(real_data):
    path = real_data / "single-trial/own_and_imposed_errors.csv"
    found = ma.describe(path, where="trial>70 and trial%2==1 and jump==0", outliers="keep")
    assert found.measures[["sensitivity", "own_sensitivity"]].mean().round(3).tolist() == [0.613, 0.010]


def test_piece_finds_what_its_authors_found(real_data):
    folder, theirs = real_data / "single-trial", {"sd_state": 0, "sd_measure": 0}
    fits = ma.fit(folder / "own_and_imposed_errors.csv", ["piece", "pea", "relevance"], fix=theirs).fits
    ours, authors = (
        fits.query("model == 'piece'")["sigma_pert"],
        pd.read_csv(folder / "piece_authors.csv")["sigma_pert"],
    )
    assert abs(ours.median() - authors.median()) < 0.1 and np.abs(ours.to_numpy() - authors).max() < 0.4
    bic = fits.groupby("model")["bic"].mean()
    assert bic.drop("piece").min() - bic["piece"] > 200
