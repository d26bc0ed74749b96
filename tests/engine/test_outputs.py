"""Several outputs a trial, against a dense joint Gaussian that is written out here."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from twins import as_data

import motoradapt as ma

RATES = {"a_explicit": 0.85, "b_explicit": 0.4, "a_implicit": 0.98, "b_implicit": 0.08}
NOISE = {"sd_state": 0.5, "sd_state_explicit": 2.5, "sd_output": 3, "sd_aim": 2}


def dense(table, p, independent):
    """Each quantity is a row of loadings on a constant and on every noise so far."""
    basis = np.eye(1 + 6 * len(table))
    one, noises = basis[0], iter(basis[1:])
    explicit, implicit, records, states = 0 * one, 0 * one, [], []
    for row in table.itertuples():
        if row.break_before and row.Index:
            explicit, implicit = p["a_explicit"] ** 3 * explicit, p["a_implicit"] ** 3 * implicit
        explicit, implicit = explicit + p["sd_state_explicit"] * next(noises), implicit + p["sd_state"] * next(noises)
        aim = row.aiming * explicit
        hand = aim + implicit + p["sd_output"] * next(noises)
        error = {"normal": row.perturbation * one - hand, "clamp": row.clamp_error * one, "none": 0 * one}[row.feedback]
        records += [
            p["scale"] * hand + p["bias"] * one + p["sd_measure"] * next(noises),
            p["scale_aim"] * aim + p["bias_aim"] * one + p["sd_aim"] * next(noises),
            0.6 * hand - 0.3 * error + 0.2 * implicit + p["sd_felt"] * next(noises),
        ]
        states += [explicit, implicit]
        taught = error + aim * (independent and row.feedback != "none")
        explicit = p["a_explicit"] * explicit + row.aiming * p["b_explicit"] * error
        implicit = p["a_implicit"] * implicit + p["b_implicit"] * taught
    y, records, states = table[["response", "aim", "felt"]].to_numpy().ravel(), np.array(records), np.array(states)
    seen = ~np.isnan(y)
    mean, loading = records[seen, 0], records[seen, 1:]
    covariance, cross = loading @ loading.T, states[:, 1:] @ loading.T
    gain = np.linalg.solve(covariance, cross.T).T
    innovations = np.full(len(y), np.nan)
    innovations[seen] = np.linalg.solve(np.linalg.cholesky(covariance), y[seen] - mean)
    return stats.multivariate_normal(mean, covariance).logpdf(y[seen]), {
        ("expected", "expected_aim", "expected_felt"): records[:, 0],
        ("innovation", "innovation_aim", "innovation_felt"): innovations,
        ("explicit", "implicit"): states[:, 0] + gain @ (y[seen] - mean),
        ("explicit_sd", "implicit_sd"): np.sqrt((states[:, 1:] ** 2).sum(axis=1) - (gain * cross).sum(axis=1)),
    }


def with_felt(name):
    model = ma.get_model(name)
    return replace(
        model, outputs={**model.outputs, "felt": lambda x, p, t: 0.6 * x.movement - 0.3 * x.error + 0.2 * x.implicit}
    )


@pytest.mark.parametrize("name", ["competition", "independence"])
@pytest.mark.parametrize("seed", range(6))
def test_any_pattern_of_blanks_matches_the_dense_gaussian(name, seed):
    random, n = np.random.default_rng(seed), 40
    values = np.where(random.random((3, n)) < random.uniform(0, 0.7, (3, 1)), np.nan, random.normal(5, 8, (3, n)))
    data = as_data(
        random.choice([0, 30, -20], n),
        values[0],
        random.choice(["normal", "normal", "clamp", "none"], n),
        random.normal(0, 5, n),
        aim=values[1],
        felt=values[2],
        aiming=random.choice([1, 1, 0], n),
        break_before=random.random(n) < 0.1,
    )
    p = RATES | NOISE | {"bias": 1, "scale": 1.2, "sd_measure": seed % 2, "break_length": 3, "sd_felt": 1.5}
    p |= {"scale_aim": 0.8, "bias_aim": -2}
    result = ma.fit(data, with_felt(name), fix=p, outliers="keep")
    log_likelihood, columns = dense(data.table, p, name == "independence")
    assert result.fits["log_likelihood"][0] == pytest.approx(log_likelihood, abs=1e-9, rel=0)
    assert result.fits["n_observed"][0] == (~np.isnan(values)).sum()
    for names, expected in columns.items():
        np.testing.assert_allclose(result.trials[list(names)].to_numpy().ravel(), expected, atol=1e-8)
    aims = result.trials.dropna(subset="aim")
    assert result.fits["r2_aim"][0] == pytest.approx(
        1 - ((aims["aim"] - aims["expected_aim"]) ** 2).mean() / aims["aim"].var(ddof=0)
    )


@pytest.fixture(scope="module")
def people():
    return ma.simulate("competition", "aim-reports", RATES | NOISE, 8)


@pytest.mark.parametrize("method", ["ml", "ls"])
def test_with_the_second_output_all_blank_the_fit_is_that_of_one(people, method):
    options = {"model": "competition", "method": method, "sign": "same"}
    alone = ma.fit(people.table.drop(columns="aim"), **options).fits
    pd.testing.assert_frame_equal(ma.fit(people.table.assign(aim=np.nan), **options).fits, alone)
    pd.testing.assert_frame_equal(ma.fit(people.table, response_only=True, **options).fits, alone)
    some = people.table.assign(aim=people.table["aim"].mask(people.table["participant"] == "p1"))
    first = ma.fit(some, **options).fits.iloc[0]
    assert first["log_likelihood"] == pytest.approx(alone["log_likelihood"][0], abs=1e-4)
    assert first["n_parameters"] == alone["n_parameters"][0] and np.isnan(first["sd_aim"])


def test_least_squares_weighs_each_output_by_its_own_residual(people):
    result = ma.fit(people, "competition", method="ls", outliers="keep")
    fits, n = result.fits, len(people.table) / 8
    np.testing.assert_allclose(fits[["sd_measure", "sd_aim"]] ** 2, fits[["mse", "mse_aim"]], rtol=1e-4)
    np.testing.assert_allclose(
        fits["log_likelihood"], -n / 2 * (2 + np.log(4 * np.pi**2 * fits["mse"] * fits["mse_aim"]))
    )


@pytest.mark.parametrize("noise", ["gaussian", "student"])
def test_rates_and_each_noise_are_recovered(noise):
    # A small state noise is underestimated from a few hundred trials, whatever the outputs.
    long = ma.Paradigm("long", list(ma.load_paradigm("aim-reports").blocks) * 12)
    data = ma.simulate("competition", long, RATES | NOISE, 4, noise=noise)
    found = ma.fit(data, "competition", noise=noise, preset="classic").fits[[*RATES, *NOISE]].median()
    assert found.to_dict() == pytest.approx(RATES | NOISE, rel=0.12)


def test_a_wild_report_is_screened_and_its_reach_is_kept(people):
    table = people.table.copy()
    table.loc[100, "aim"] = 170.0
    wild, blank = (ma.fit(each, "competition") for each in (table, table.assign(aim=table["aim"].replace(170, np.nan))))
    pd.testing.assert_frame_equal(wild.fits, blank.fits)
    assert wild.trials.loc[100, ["excluded_aim", "excluded"]].tolist() == [True, False]


def test_models_are_compared_only_on_the_same_observations(people):
    with pytest.raises(ma.InputError, match="response_only=True"):
        ma.fit(people, ["two-rate", "competition"])
    with pytest.raises(ma.InputError, match="different trials"):
        ma.compare(ma.fit(people, "two-rate"), ma.fit(people, "competition"))
    assert ma.fit(people, ["two-rate", "competition"], response_only=True).fits["n_observed"].nunique() == 1


def test_reports_tell_competition_from_independence_and_hands_alone_do_not(people):
    models = ["competition", "independence"]
    assert "AIC was lowest for competition" in str(ma.fit(people, models))
    assert "these data cannot tell them apart" in str(ma.fit(people, models, response_only=True))


def test_the_statistics_use_both_outputs(people, tmp_path):
    result = ma.fit(
        people,
        "competition",
        intervals="profile",
        replicates=39,
        cross_validate=True,
        select={"participant": ["p1", "p2"]},
    )
    rates = result.intervals[result.intervals["parameter"].isin(RATES)]
    assert rates["parameter"].map(RATES).between(rates["lower"], rates["upper"]).mean() > 0.7
    assert (result.fits["log_likelihood"] - result.fits["cv_log_likelihood"]).between(0, 30).all()
    loaded = ma.load(result.save(tmp_path, report=False))
    pd.testing.assert_frame_equal(loaded.record.fit("competition").table, result.record.fit("competition").table)
    assert loaded.record.states("competition") == ["explicit", "implicit"]
    assert ma.recover(loaded).estimates.query("parameter == 'sd_aim'")["estimate"].between(1, 3).all()

    means = ma.fit(people, "competition", pool=True).population.query("term == 'mean'").set_index("parameter")
    assert means["estimate"][list(RATES)].to_dict() == pytest.approx(RATES, rel=0.15)


def test_group_curves_average_both_outputs_the_same_way_round():
    table = ma.simulate("competition", "aim-reports", RATES | NOISE, 12, counterbalance=True).table
    table["group"] = np.where(table["participant"].isin(["p1", "p2", "p3", "p4", "p5"]), "A", "B")
    models = ["competition", "independence"]
    result = ma.fit(table, models, group_mean=True, share="all", intervals="bootstrap", replicates=39, outliers="keep")
    turn = np.sign(table.groupby("participant")["perturbation"].transform("sum"))
    means = (table["aim"] * turn).groupby([table["group"], table["trial"]]).mean()
    np.testing.assert_allclose(result.trials.query("model == 'competition'")["aim"], means)
    assert result.fits[list(RATES)].iloc[0].to_dict() == pytest.approx(RATES, rel=0.15)
    assert "competition model predicted people" in str(result)


def test_figures_and_checks_cover_each_output(people, tmp_path):
    table = people.table
    result = ma.fit(table.assign(aim=table["aim"] + 12 * table["trial"].between(100, 160)), "competition")
    assert "the mean aim was" in str(result)
    folder = result.save(tmp_path)
    assert {"curves.svg", "curves-aim.svg", "simulations-aim.svg"} <= {path.name for path in folder.glob("figures/*")}
    means = result.trials.groupby("trial")["expected_aim"].mean()
    for figure in (result.plot("curves-aim"), ma.load(folder).plot("curves", output="aim")):
        (curve,) = (line for line in figure.axes[0].lines if line.get_label() == "competition")
        np.testing.assert_allclose(curve.get_ydata(), means)
        assert figure.axes[0].get_ylabel() == "Reported aim (°)"
    with pytest.raises(ma.InputError, match="No 'felt' was fitted"):
        result.plot("curves", output="felt")
