"""Learning against the angle from the trained target: what a fit implies, and what the probes show."""

from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.statistic import Added
from motoradapt.base.angles import wrapped
from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.data.trial_table import drive_of
from motoradapt.inference.fitting.curves import expected_curve
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.forward import run_forward
from motoradapt.inference.fitting.study import Study
from motoradapt.models.keys import Key

_MOST_ANGLES = 72
_BIN = 15


def add_generalization(fitted: Fitted, workers: Workers, added: Added) -> None:
    fits, everyone = filter(spreads_over_targets, fitted.fits), np.arange(len(fitted.study.participants))
    each = (probe_means(fit.study, expected_curve(fit), everyone).assign(model=fit.label) for fit in fits)
    added.tables["generalization"] = stacked(each)


def spreads_over_targets(fit: Fit) -> bool:
    if not fit.parts or "target" not in fit.study.table or fit.study.table["target"].dtype.kind not in "iuf":
        return False
    return "target" in fit.parts[0].cohort.trace.columns and fit.study.table["target"].nunique() > 1


def _rounded_angle(angle: Floats) -> Floats:
    return np.asarray(np.round(wrapped(angle), 6))


def probe_means(study: Study, expected: Floats, people: Ints) -> pd.DataFrame:
    """By angle: the mean response and expected response, across people, of the probes made while adapted.

    Those are the trials that teach nothing, from a perturbed block until errors next drive people back.
    Without any, all the perturbed trials serve.
    """
    table = study.table
    drive, person = drive_of(table), study.person
    frame = pd.DataFrame({"person": person, "target": table["target"], "drive": drive})
    trained = frame[drive != 0].groupby("person")["target"].agg(lambda targets: targets.mode().iloc[0])
    is_probe = (drive == 0) & (table["feedback"] != "normal").to_numpy()
    direction = np.sign(frame["drive"].mask(is_probe).groupby(person).ffill().fillna(0).to_numpy())
    chosen = (direction != 0) & ~np.isnan(study.responses) & np.isin(person, people)
    chosen &= is_probe if (chosen & is_probe).any() else True
    angle = _rounded_angle((frame["target"] - frame["person"].map(trained)).to_numpy())
    if len(np.unique(angle[chosen])) > _MOST_ANGLES:
        angle = np.round(angle / _BIN) * _BIN
    values = {"observed": study.responses * direction, "expected": expected * direction}
    each = frame.assign(angle=angle, **values)[chosen].dropna().groupby(["angle", "person"])[list(values)].mean()
    by_angle = each.assign(residual=each["observed"] - each["expected"]).groupby("angle")
    means = by_angle.mean().assign(observed_sem=by_angle["observed"].sem(), residual_sem=by_angle["residual"].sem())
    return pd.DataFrame(means).assign(participants=by_angle.size()).reset_index()


def learning_by_angle(fit: Fit, chosen: Ints) -> pd.Series:
    """What one unit of error teaches at each angle, with the median parameters of these people's largest cohort."""
    part = max(fit.parts, key=lambda part: np.isin(part.people, chosen).sum())
    theta = part.theta[np.isin(part.people, chosen)]
    space, traced = part.problem.space, part.cohort.trace
    if set(traced.columns) - {"target", "feedback"} or not len(theta):
        return pd.Series(dtype=float)
    medians = dict(zip(space.keys, np.median(space.natural(theta), axis=0), strict=True)) | space.fixed
    values = {key.base: value for key, value in reversed(medians.items())}
    observation = fit.variant.model.observation
    values |= {Key(observation.offset.name): 0, Key(observation.gain.name): 1}
    targets = np.array(traced.levels.get("target", np.arange(-175.0, 181, 5)))
    first_person = fit.study.table.iloc[fit.study.onset[part.people[:1]]]
    trained = targets[np.abs(_rounded_angle(targets - first_person["target"].iloc[0])).argmin()]
    # A simulated person for each angle: one error, the probe, then every target, so that all have the same states.
    visits = np.array([[trained, probe, *targets] for probe in targets])
    people, length = visits.shape
    table = pd.DataFrame(
        {
            "participant": np.repeat(np.arange(people), length),
            "target": visits.ravel(),
            "feedback": "clamp",
            "perturbation": 0.0,
            "clamp_error": np.tile(np.arange(length) == 0, people) * 1.0,
        }
    )
    model = replace(fit.variant.model, vary={})
    response = run_forward(model, table, values, bounds={name: (v, v) for name, v in values.items()})["response"]
    return pd.Series(response.to_numpy()[1::length], _rounded_angle(targets - trained)).sort_index()
