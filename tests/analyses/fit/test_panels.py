"""A mean says whom it is of, and a label tells its person apart."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import motoradapt as ma
from motoradapt.inference.fitting.averaging import has_majority, taking_part
from motoradapt.reporting.layout import shortened
from motoradapt.reporting.lettering import faults

LAST_TRIALS = [130, 96, 97, 98, 99, 100, 101, 102]
"""More than half of these people reach trial 99."""


def learners(rates, perturbation, ids=None):
    random, tables = np.random.default_rng(0), []
    for i, rate in enumerate(rates):
        states = [0.0]
        for size in perturbation[:-1]:
            states.append(0.98 * states[-1] + rate * (size - states[-1]))
        trials = {"trial": np.arange(len(states)) + 1, "response": states + random.normal(0, 2, len(states))}
        tables.append(pd.DataFrame({"participant": ids[i] if ids else f"p{i}", "perturbation": perturbation} | trials))
    return pd.concat(tables, ignore_index=True)


@pytest.fixture(scope="module")
def padded():
    """The poorest learner goes on longest, and the others' records end in blanks."""
    table = learners([0.01, *[0.2] * 7], np.repeat([0.0, 30.0], [20, 110]))
    return table.assign(response=table["response"].where(table["trial"] <= np.repeat(LAST_TRIALS, 130)))


def drawn(axes):
    """The trials of each mean, which are the longest lines but for the perturbation."""
    lines = [line.get_xydata() for line in axes.lines if line.get_label() != "perturbation"]
    return [points[np.isfinite(points[:, 1]), 0] for points in lines if len(points) > 10]


@pytest.mark.parametrize("is_padded", [False, True])
def test_every_mean_ends_where_most_people_have_left(padded, is_padded):
    result = ma.fit(padded if is_padded else padded.dropna(), models="two-rate", jobs=1, outliers="keep")
    for kind in ("curves", "states", "summary", "simulations", "innovations"):
        axes = result.plot(kind).axes[0]
        assert {(own[0], own[-1]) for own in drawn(axes)} == {(1, 99)}
        assert "n = 5 to 8" in axes.get_title("left")
    (mean,) = (line for line in result.plot("curves").axes[0].lines if line.get_label() == "mean ± SEM")
    assert mean.get_ydata()[:99] == pytest.approx(padded.groupby("trial")["response"].mean()[:99].to_numpy())
    # The last bin holds trials 96 to 100, and must not take in the last of those.
    (mean,) = (line for line in result.plot("curves", bin=5).axes[0].lines if line.get_label() == "mean ± SEM")
    last = padded[padded["trial"].between(96, 99)].groupby("participant")["response"].mean().mean()
    assert mean.get_ydata()[19] == pytest.approx(last) and np.isnan(mean.get_ydata()[20:]).all()


def test_a_mean_curve_is_not_fitted_to_the_few_who_remain(padded):
    options = {"models": "single-state", "group_mean": True, "jobs": 1, "outliers": "keep"}
    options |= {"intervals": "bootstrap", "replicates": 39}
    whole, cut = (ma.fit(table, **options) for table in (padded, padded[padded["trial"] <= 99]))
    limits = ["estimate", "lower", "upper"]
    assert whole.intervals[limits].to_numpy() == pytest.approx(cut.intervals[limits].to_numpy(), rel=1e-3, abs=1e-4)
    assert "5 to 8 participants" in str(whole) and "leaves out 31 trials" in str(whole)


def test_probes_and_lapses_are_not_absence_but_a_late_start_and_a_missed_block_are():
    staggered = (np.arange(80) - np.arange(8)[:, None]) % 8 == 0
    assert (taking_part(staggered) == 8).all()
    has_response = np.ones((4, 80), dtype=bool)
    has_response[:3, :10] = has_response[:, 20:23] = has_response[1:, 40:60] = has_response[0, -1] = False
    counts = taking_part(has_response)
    assert counts.tolist() == [1] * 10 + [4] * 30 + [1] * 20 + [4] * 20
    assert np.flatnonzero(has_majority(counts)).tolist() == list(range(10, 80))


def test_late_adaptation_to_a_clamp_is_not_taken_from_someone_who_left_early():
    table = learners([0.1] * 9, np.repeat([0.0, 20.0], [10, 60]))
    clamp = np.repeat([5, 15, 45], 3 * 70) * (table["trial"] > 10)
    table = table.assign(perturbation=0.0, feedback=np.where(clamp, "clamp", "normal"), clamp_error=clamp)
    table = table[(table["participant"] != "p0") | (table["trial"] <= 16)]
    axes = ma.fit(table, models="single-state", jobs=1, outliers="keep", as_is=True).plot("clamp-sizes").axes[0]
    late = table[table["participant"].isin(["p1", "p2"]) & (table["trial"] > 50)]["response"].mean()
    assert axes.containers[0][0].get_ydata()[0] == pytest.approx(late)
    assert axes.get_title("left") == "n = 2 to 3 for each size"


def long_id(person, site="north", session=1):
    return f"study_2026_site-{site}_sub-{person:03}_ses-{session:02}_task-rotation_events"


@pytest.mark.parametrize("most", [12, 18, 36])
def test_labels_keep_all_that_tells_long_names_apart(most):
    factors = list(product(range(1, 13), ["north", "south"], [1, 2]))
    names = [long_id(*each) for each in factors] + ["pilot"]
    labels = [shortened(name, most, names) for name in names]
    assert len(set(labels)) == len(names) and labels[-1] == "pilot"
    for (person, site, session), label in zip(factors, labels, strict=False):
        assert f"{person:03}" in label and site in label and f"{session:02}" in label
        assert len(label) <= most or most < len("…north…001…01…")


def test_one_of_twelve_who_did_not_learn_is_not_counted_and_each_has_their_own_title():
    ids = [long_id(person) for person in range(1, 13)]
    result = ma.fit(learners([0, *[0.2] * 11], np.repeat([0.0, 30, 0], [20, 80, 20]), ids), "single-state", jobs=1)
    assert "11 of 12 participants clearly adapt" in str(result)
    figure = result.plot("participants")
    titles = [text.get_text() for text in figure.axes[0].texts if "…" in text.get_text()]
    assert all(f"sub-{i + 1:03}" in title for i, title in enumerate(titles)) and len(titles) == 12
    assert faults(figure) == []
    assert "sub-007" in result.plot("curves", participants=ids[6]).axes[0].get_title("left")


@pytest.mark.parametrize("drift", [0, 0.3, 1])
def test_noise_and_drift_seldom_count_as_adapting_and_a_sample_is_called_one(drift):
    table, random = learners([0.2] * 20 + [0] * 20, np.repeat([0.0, 30, 0], [20, 80, 20])), np.random.default_rng(1)
    table.loc[20 * 120 :, "response"] += random.normal(0, drift, (20, 120)).cumsum(axis=1).ravel()
    assert any(
        f"{count} of 40 participants clearly" in " ".join(ma.read(table, sign="same").notes) for count in (20, 21)
    )
    table = learners([0.2] * 50, np.repeat([0.0, 30], 20))
    assert "40 of 40 participants in a sample from all 50 clearly" in " ".join(ma.read(table).notes)
