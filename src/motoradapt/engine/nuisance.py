"""The nuisance parameters that each person's design can determine.

A model without them reads unseen noise, target offsets and forgetting in breaks as errors that were seen and not
corrected, which lowers its learning rates.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Ints
from motoradapt.data.trial_table import drive_of, follows_break, has_feedback
from motoradapt.engine.variant import Variant
from motoradapt.models.declaration import BREAK_LENGTH
from motoradapt.models.keys import Level
from motoradapt.models.tracing import Trace

OWN_BIAS = "\0target"
"""The column by which the offset varies. No file can have this name."""
OTHER_TARGETS = "other"
FEWEST_WITH_FEEDBACK = 10
"""Only what follows a recorded movement with normal feedback shows whether its noise was seen."""
FEWEST_VISITS = 4
MOST_TARGETS = 48
"""The work grows with the square of the parameters, and targets so dense are continuous in all but name."""


def _is_open(variant: Variant, *names: str) -> bool:
    """Whether the user has left these parameters alone. To fix one target's offset leaves the others as they are."""
    fixed = {key.name for key in variant.fix if key.level is None or key.name in variant.varying}
    return not fixed & set(names) and names[0] not in (*variant.free, *variant.varying)


def freed_by_design(
    variant: Variant, traced: Trace, table: pd.DataFrame, scored: Bools, person: Ints
) -> dict[str, Bools]:
    """For each parameter that is fitted unless the user says otherwise, the people for whom it is."""
    observation = variant.model.observation
    if observation.is_correlated:
        return {}  # all its noise is unseen already, and models that are compared by it must be allowed the same
    freed = {}
    if variant.method == "ml" and _is_open(variant, observation.record_noise.name, observation.motor_noise.name):
        with_feedback = np.bincount(person, scored & has_feedback(table))
        freed[observation.record_noise.name] = with_feedback >= FEWEST_WITH_FEEDBACK
    can_rest = all(name in table and table[name].notna().all() for name in traced.break_columns) and traced.can_rest
    rates = {name for name, parameter in traced.parameters.items() if not (parameter.is_nuisance or parameter.fixed)}
    only_evaluates = bool(variant.fix) and rates <= {key.name for key in variant.fix}
    if _is_open(variant, BREAK_LENGTH.name) and can_rest and not only_evaluates:
        breaks = np.bincount(person, follows_break(table) & ~_in_baseline(table, person))
        # With a break before most trials, its decay is just retention.
        freed[BREAK_LENGTH.name] = (breaks > 0) & (2 * breaks < np.bincount(person))
    return freed


def _in_baseline(table: pd.DataFrame, person: Ints) -> Bools:
    """The trials that no perturbed one precedes."""
    is_driven = pd.Series(drive_of(table) != 0)
    return np.asarray(is_driven.groupby(person).cumsum() == is_driven)


def own_bias_levels(
    variant: Variant, traced: Trace, table: pd.DataFrame, scored: Bools, person: Ints
) -> tuple[Ints, list[Level]] | None:
    """Each row's level of the offset, and the levels: its target if that recurs, and otherwise one for all the rest."""
    if "target" not in table or not _is_open(variant, variant.model.observation.offset.name):
        return None
    codes, targets = pd.factorize(table["target"], sort=True)
    cells, cell = np.unique(person * (len(targets) + 1) + codes + 1, return_inverse=True)
    whose, visits = cells // (len(targets) + 1), np.bincount(cell, scored)
    recurs = (visits >= FEWEST_VISITS) & (cells % (len(targets) + 1) > 0)
    is_allowed = np.bincount(whose, recurs) <= MOST_TARGETS
    if "target" in (*traced.columns, *variant.level_columns):
        # Without a baseline at a target, an offset there looks just like learning that has spread to it.
        lacks_baseline = (visits > 0) & (np.bincount(cell, scored & _in_baseline(table, person)) == 0)
        is_allowed &= np.bincount(whose, lacks_baseline) == 0
    own, codes = np.unique(np.where((recurs & is_allowed[whose])[cell], codes, len(targets)), return_inverse=True)
    names: list[Level] = [float(t) if table["target"].dtype.kind in "iuf" else str(t) for t in targets]
    levels: list[Level] = [*names, OTHER_TARGETS]
    return codes, [levels[i] for i in own]


def with_nuisance(variant: Variant, freed: Sequence[str], bias_levels: Sequence[Level]) -> Variant:
    """The variant of one cohort."""
    vary = {variant.model.observation.offset.name: OWN_BIAS} if len(bias_levels) > 1 else {}
    return replace(variant, free=(*variant.free, *freed), vary={**variant.vary, **vary}, implied=(*freed, *vary))
