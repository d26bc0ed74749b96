"""Run a model forward on given schedules, with given parameter values."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from motoradapt.base.arrays import ranges
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.seeds import random_for
from motoradapt.data.trial_table import first_rows
from motoradapt.engine.columns import sizing_levels
from motoradapt.engine.packing import pack
from motoradapt.engine.variant import Variant
from motoradapt.models.declaration import Model
from motoradapt.models.keys import Key


def run_forward(
    model: Model,
    table: pd.DataFrame,
    values: Mapping[Key, ArrayLike],
    seed: int | None = None,
    vary: Mapping[str, str] | None = None,
    bounds: Mapping[Key, tuple[float, float]] | None = None,
    recorded_errors: bool = False,
) -> pd.DataFrame:
    """`response`, `error`, every state and any further outputs on each row of a trial table.

    Without a `seed`, there is no noise. A value is one number, or one for each participant. Others take their
    defaults. A person's noise depends on the seed and their id, not on their length.
    """
    declared = model.parameters_for(sizing_levels(model, table))
    for key in values:
        if key.name not in declared:
            raise unknown("parameter", key, declared, f"in {model.name}")
    given = {key.name for key in values}
    if missing := [name for name, p in declared.items() if p.default is None and name not in given]:
        raise InputError(f"{model.name} has no default for {listed(missing)}. Give each as --set NAME=VALUE.")
    variant = Variant(model.name, model, free=tuple(given), bounds=bounds or {}, vary=vary or {})
    first_row = first_rows(table)
    cohorts = pack(variant, table, np.full(len(table), np.nan), recorded_errors, with_special_cases=False)
    known = [name for cohort in cohorts for name in cohort.problem.space.declared]
    for key in values:
        if key.level is not None and key not in known:
            raise unknown("parameter", key, known, f"in {model.name}")
    tables = []
    for cohort in cohorts:
        problem, space = cohort.problem, cohort.problem.space
        natural = np.empty((len(problem), space.size))
        for k, (key, parameter) in enumerate(zip(space.keys, space.parameters, strict=True)):
            value = key.look_up({key.base: parameter.default, **values})
            natural[:, k] = np.broadcast_to(np.asarray(value, dtype=float), len(first_row) - 1)[cohort.people]
            if not ((parameter.bounds[0] <= natural[:, k]) & (natural[:, k] <= parameter.bounds[1])).all():
                raise InputError(f"{key} must lie between {parameter.bounds[0]:g} and {parameter.bounds[1]:g}.")
        ids = table["participant"].iloc[first_row[cohort.people]]
        streams = None if seed is None else [random_for(seed, "simulate", who) for who in ids]
        found = problem.likelihood.simulate(space.searched(natural), streams)
        rows = ranges(first_row, cohort.people)[0]
        names = ["response", "error", *problem.likelihood.state_names, *model.outputs]
        tables.append(pd.DataFrame(found, table.index[rows], names))
    return pd.concat(tables).loc[table.index]
