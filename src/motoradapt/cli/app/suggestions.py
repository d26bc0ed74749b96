"""The models that a design can tell apart, and what to say of each."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from motoradapt.data.reading.data import Data
from motoradapt.data.trial_table import drive_of
from motoradapt.inference.behaviour.single_trial import is_random
from motoradapt.inference.behaviour.trials import layout_of
from motoradapt.inference.fitting.averaging import unlike_sizes
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.simulation.effects import LEVELS
from motoradapt.models.declaration import Model
from motoradapt.models.equations import equations
from motoradapt.models.tracing import trace


def suited(data: Data) -> Iterator[tuple[str, str]]:
    """Each model, with the reason."""
    table, everything = data.table, np.ones(len(data.table), dtype=bool)
    study = Study(data, table, ~everything, everything)
    layout = layout_of(table, study.first_row)

    is_clamp_study = np.count_nonzero(np.unique(np.abs(drive_of(table)[table["feedback"] == "clamp"]))) > 1
    at_random = is_random(study)
    suits = {
        "": (True, ["single-state", *["two-rate"] * (not at_random)]),
        "errors have several sizes": (
            at_random or is_clamp_study or bool(unlike_sizes(study)),
            ["saturating", "relevance", "pea"],
        ),
        "errors come at random": (at_random, ["piece"]),
        "there is a second exposure": (
            layout["exposure"].max() > 1,
            ["single-state-vp", "two-rate-vp", "memory-of-errors"],
        ),
        "untrained targets are probed": (
            layout["exposure"].any() and not layout["is_trained_target"].all(),
            ["generalization", "two-rate-generalization"],
        ),
        "both hands are used": (study.most_levels("hand") > 1, ["two-rate-interlimb"]),
        "there are several contexts": (study.most_levels("context") > 1, ["contexts"]),
        "there are hits and misses": ("hit" in table, ["dual-error"]),
        "aims are reported or withheld": (bool({"aim", "aiming"} & set(data.reports)), ["competition", "independence"]),
        "the felt hand is reported": ("felt" in data.reports, ["premo"]),
    }
    return ((name, reason) for reason, (applies, names) in suits.items() if applies for name in names)


def between_sessions(data: Data, models: Iterable[Model]) -> list[str]:
    """Values of `vary`: each parameter of learning by the sessions, and by any column that describes them."""
    if "session" not in data.table:
        return []
    sessions = data.table.groupby(["participant", "session"], observed=True)
    steady = [str(name) for name, most in sessions.nunique().max().items() if most == 1]
    firsts = sessions.head(1).groupby("participant", observed=True)
    columns = [name for name in ["session", *steady] if firsts[name].nunique().max() > 1]
    declared = (own for model in models if not callable(model.parameters) for own in model.parameters)
    names = dict.fromkeys(own.name for own in declared if not own.fixed and not own.is_nuisance)
    return [f"{name}={column}" for column in columns for name in names]


@cache
def equations_of(model: Model) -> str:
    levels = {column: LEVELS.get(column) or (1.0,) for column in model.sizing_columns}
    return "\n".join(equations(trace(model, levels)))
