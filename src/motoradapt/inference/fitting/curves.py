"""Each fit's curves and smoothed states, trial by trial, made on demand."""

from collections.abc import Collection, Container, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats, Ints, ranges
from motoradapt.engine.likelihood import Smooths
from motoradapt.engine.packing import Cohort
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.parts import Part
from motoradapt.inference.fitting.study import Study

MARKS, BAND = ["excluded", "scored"], ["expected_lower", "expected_upper"]
_VALUES_AT_ONCE = 4_000_000


def _batches(fit: Fit, people: Ints | None) -> Iterator[tuple[Part, Ints, Ints]]:
    """A part, some of its people, and their rows in the study: few enough to smooth at once."""
    for part in fit.parts:
        chosen = np.arange(len(part.people)) if people is None else np.flatnonzero(np.isin(part.people, people))
        size = part.problem.lengths[chosen].sum() * 2 * part.problem.likelihood.cost
        for batch in np.array_split(chosen, min(len(chosen), size // _VALUES_AT_ONCE + 1)) if len(chosen) else []:
            yield part, batch, ranges(fit.study.first_row, part.people[batch])[0]


def expected_curve(fit: Fit, output: int = 0) -> Floats:
    """For every row of the study, the model run with no noise. NaN for people without a fit."""
    curve = np.full(len(fit.study.table), np.nan)
    for part, batch, rows in _batches(fit, None):
        curve[rows] = part.problem.take(batch).simulated_records(part.theta[batch])[:, output]
    return curve


def _smoothed_states(cohort: Cohort) -> tuple[str, ...]:
    likelihood = cohort.problem.likelihood
    return likelihood.smoothed_states if isinstance(likelihood, Smooths) else likelihood.state_names[:1]


def sd_column(state: str, states: Container[str]) -> str:
    """The usual name may be that of another state."""
    return f"{state} (SD)" if f"{state}_sd" in states else f"{state}_sd"


def output_columns(outputs: Sequence[str]) -> list[str]:
    endings = ["", *(f"_{name}" for name in outputs)]
    return [kind + ending for ending in endings for kind in ("expected", "predicted", "innovation")]


def _state_columns(states: Collection[str]) -> list[str]:
    return [column for state in states for column in (state, sd_column(state, states))]


def state_names(fit: Fit) -> list[str]:
    return list(dict.fromkeys(n for c in fit.cohorts for n in _smoothed_states(c)))


def curves(fit: Fit, people: Ints, states: Collection[str] = ()) -> pd.DataFrame:
    """`expected`, `predicted`, `innovation` for each output, and each smoothed state with its SD, by row.

    `states` are those to give columns to, if not the fit's own.
    """
    all_rows = ranges(fit.study.first_row, people)[0]
    first_state = 3 * (1 + len(fit.study.outputs))
    columns = [*output_columns(fit.study.outputs), *_state_columns(states or state_names(fit))]
    values = np.full((len(all_rows), len(columns)), np.nan)
    for part, batch, rows in _batches(fit, people):
        problem, theta = part.problem.take(batch), part.theta[batch]
        smoothed, at = problem.smooth(theta), np.searchsorted(all_rows, rows)
        of_outputs = [problem.simulated_records(theta), smoothed.predicted, smoothed.innovation]
        values[at, :first_state] = np.stack(of_outputs, axis=-1).reshape(len(at), -1)
        places = np.array([columns.index(name, first_state) for name in _smoothed_states(part.cohort)])
        values[at[:, None], places], values[at[:, None], places + 1] = smoothed.mean, smoothed.sd
    return pd.DataFrame(values, index=all_rows, columns=columns)


def saved_names(study: Study, states: Collection[str]) -> dict[str, str]:
    """What each column of the study is called in `trials.csv`, where the fit's own columns keep their names."""
    taken = {"model", *MARKS, *BAND, *output_columns(study.outputs), *_state_columns(states)}
    return {name: f"{name} (in the data)" if name in taken else name for name in study.table.columns}


def marked_trials(study: Study, states: Collection[str]) -> pd.DataFrame:
    """The study's table under its `saved_names`, and which responses were wild and which scored."""
    table = study.table.rename(columns=saved_names(study, states))
    return table.assign(excluded=study.excluded, scored=~np.isnan(study.responses))


def trial_pieces(fits: Sequence[Fit], bands: Mapping[str, Floats]) -> Iterator[pd.DataFrame]:
    """`trials.csv` in pieces of bounded size, all with the same columns. `bands` are each fit's, if any."""
    study, states = fits[0].study, dict.fromkeys(name for fit in fits for name in state_names(fit))
    trials, width = marked_trials(study, states), 3 * len(study.outputs) + 2 * len(states) + 11
    count = min(len(study.participants), len(trials) * width // _VALUES_AT_ONCE + 1)
    for fit in fits:
        for people in np.array_split(np.arange(len(study.participants)), count):
            found = curves(fit, people, states)
            table = trials.iloc[found.index]
            table.insert(1, "model", fit.label)
            if bands:
                found[BAND] = bands[fit.label][found.index]
            yield pd.concat([table.drop(columns=MARKS), found, table[MARKS]], axis=1)
