"""A new statistic, likelihood or observation works without a change anywhere else."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, signal

import motoradapt as ma
from motoradapt.analyses.fit import api, exhibits
from motoradapt.engine import packing
from motoradapt.engine.likelihood import DRIVE, RESPONSE, Optima
from motoradapt.models.observation import Observation

DATA = ma.simulate("single-state", "learning-curve", {"a": 0.95, "b": 0.2, "sd_output": 2}, participants=3)
ROOT = Path(__file__).parents[3]


def test_the_manuals_statistic_is_saved_shown_and_loaded(tmp_path, monkeypatch):
    page, defined = (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), {}
    exec(page.split('```py title="worst_fits.py"\n')[1].split("```")[0], defined)
    monkeypatch.setattr(api, "STATISTICS", [*api.STATISTICS, defined["add_worst_fits"]])
    monkeypatch.setattr(exhibits, "EXHIBITS", [*exhibits.EXHIBITS, defined["SHOWN"]])
    result = ma.fit(DATA, "single-state")
    assert ma.load(result.save(tmp_path)).tables["worst_fits"]["r2"].tolist() == sorted(result.fits["r2"])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "ranked by r²" in page and "The five lowest" in page


@dataclass(frozen=True)
class PlainLikelihood:
    """Least squares for one state, with no kernel, score or smoother. Its parameters are a, b, bias and a variance."""

    inputs: np.ndarray
    first_row: np.ndarray
    state_names, cost, is_rough = ("state",), 4, False

    def rows(self, person):
        return self.inputs[self.first_row[person] : self.first_row[person + 1]]

    def take(self, people):
        chosen = [self.rows(person) for person in people]
        return PlainLikelihood(np.vstack(chosen), np.cumsum([0, *map(len, chosen)]))

    def with_inputs(self, inputs):
        return replace(self, inputs=inputs)

    def curve(self, person, point):
        return point[2] + signal.lfilter([0, point[1]], [1, point[1] - point[0]], self.rows(person)[:, DRIVE])

    def value(self, person, point):
        residuals = self.rows(person)[:, RESPONSE] - self.curve(person, point)
        return -0.5 * np.nansum(residuals**2 / point[3] + np.log(2 * np.pi * point[3]))

    def log_likelihood(self, points):
        return np.array([[self.value(person, point) for point in own] for person, own in enumerate(points)])

    def simulate(self, theta, streams=None):
        curves = [self.curve(person, point) for person, point in enumerate(theta)]
        if streams:
            own = np.repeat(streams, len(theta) // len(streams))
            curves = [s.normal(curve, point[3] ** 0.5) for s, curve, point in zip(own, curves, theta, strict=True)]
        return np.concatenate(curves)[:, None]

    def maximise(self, starts, reach, limits, typical, tolerances, penalty):
        found = [
            optimize.minimize(
                lambda point, i=i: -self.value(i, point),
                max(own, key=lambda point, i=i: self.value(i, np.maximum(point, limits.lower[i]))),
                bounds=optimize.Bounds(np.maximum(limits.lower[i], [0, 0, -99, 0.1]), limits.upper[i]),
                tol=1e-13,
            )
            for i, own in enumerate(starts)
        ]
        ones = np.ones(len(found), dtype=int)
        return Optima(np.array([each.x for each in found]), -np.array([each.fun for each in found]), ones, ones)


def test_a_likelihood_without_score_or_smoother_is_fitted_checked_and_reported(monkeypatch, tmp_path):
    options = {"method": "ls", "holdout": 0.25}
    usual = ma.fit(DATA, "single-state", **options).fits
    monkeypatch.setattr(packing, "KalmanLikelihood", lambda _, own, *rest: PlainLikelihood(own.inputs, own.first_row))
    result = ma.fit(DATA, "single-state", **options)
    columns = ["a", "b", "log_likelihood", "r2", "holdout_log_likelihood", "flags"]
    pd.testing.assert_frame_equal(result.fits[columns], usual[columns], atol=2e-3)
    assert result.trials["predicted"].isna().all()
    assert (result.save(tmp_path) / "figures/simulations.svg").exists()


def test_an_observation_may_call_its_parameters_anything():
    usual, model = Observation(), ma.get_model("single-state")
    renamed = Observation(replace(usual.offset, name="shift"), motor_noise=replace(usual.motor_noise, name="jitter"))
    ours, theirs = (ma.fit(DATA, each).fits for each in (model, replace(model, observation=renamed)))
    assert theirs[["b", "shift", "jitter"]].to_numpy() == pytest.approx(ours[["b", "bias", "sd_output"]].to_numpy())
