"""Models that are fitted to the same responses, so that their curves can be measured as those were."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from motoradapt.analyses.behaviour.facts import OBSERVED
from motoradapt.base.arrays import Floats, ranges
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import counted
from motoradapt.base.seeds import random_for
from motoradapt.base.tables import stacked
from motoradapt.base.workers import open_workers
from motoradapt.inference.fitting.curves import expected_curve
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.parts import statistics_named
from motoradapt.inference.fitting.run import fit_models
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.fitting.variants import ModelChoice
from motoradapt.inference.options import EstimationOptions

COPIES = 24
"""Of each person, where a measure depends on the noise. They add 2% to the standard error of a test."""


def fits_of(study: Study, models: ModelChoice, options: EstimationOptions) -> tuple[list[Fit], list[str]]:
    """The fits, and notes on them."""
    with open_workers(options) as workers:
        fits = fit_models(study.data, models, options, workers)
    if any(fit.label == OBSERVED for fit in fits):
        raise InputError(f"'{OBSERVED}' is the name of the data in these results. Give the model another.")
    failures = (
        f"{fit.label} has no fit for {counted(len(fit.failures), 'participant')}." for fit in fits if fit.failures
    )
    return fits, [*fits[0].study.notes, *failures]


def fit_table(fits: Sequence[Fit]) -> pd.DataFrame:
    table = stacked(fit.table for fit in fits)
    return table[sorted(table.columns, key=lambda name: name in statistics_named(fits[0].study.outputs))]


def _on_rows_of(study: Study, fit: Fit, values: Floats) -> Floats:
    """A preset may have fitted only some of the study's rows."""
    if len(values) == len(study.table):
        return values
    keys = ["participant", "trial"]
    return study.table[keys].merge(fit.study.table[keys].assign(value=values), how="left", on=keys)["value"].to_numpy()


def _position(fit: Fit, column: str) -> int:
    if column != "response" and column not in fit.study.outputs:
        raise InputError(
            f"{fit.label} says nothing of '{column}', so it cannot be measured. Leave out --model, or --of."
        )
    return fit.study.position_of(None if column == "response" else column)


def expected_on(study: Study, fit: Fit, column: str = "response") -> Floats:
    """The fit's noise-free curve."""
    return _on_rows_of(study, fit, expected_curve(fit, _position(fit, column)))


def simulated_on(study: Study, fit: Fit, column: str, seed: int) -> Iterator[Floats]:
    """`COPIES` of the study, simulated from each person's fit with their noise."""
    for copy in range(COPIES):
        values = np.full(len(fit.study.table), np.nan)
        for part in fit.parts:
            streams = [random_for(seed, "describe", copy, fit.study.participants[i]) for i in part.people]
            records = part.problem.simulated_records(part.theta, streams)
            values[ranges(fit.study.first_row, part.people)[0]] = records[:, _position(fit, column)]
        yield _on_rows_of(study, fit, values)
