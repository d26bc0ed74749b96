"""Which model produces which classic effect, found by running them."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd

from motoradapt.base.cache import kept
from motoradapt.base.converters import several
from motoradapt.inference.simulation.effects import EFFECTS, RUNS, THRESHOLD, effect_sizes
from motoradapt.inference.simulation.options import ModelOptions
from motoradapt.models.builtin import MODELS
from motoradapt.models.declaration import Model
from motoradapt.models.keys import Level
from motoradapt.models.lookup import get_model

CAVEAT = (
    "Each model was run without noise at its default values, and other values may give other effects. At the "
    "thesis's fitted rates, two-rate and its equal two-rate-sequential lose fast unlearning and faster down-scaling. "
    "The -vp models had the same rates in every phase; with a higher rate in readaptation they give lasting savings. "
    f"coin is random, and its sizes are rough: they are from the mean of {RUNS} runs."
)


def percent(size: float) -> str:
    return f"{round(100 * size, 1) + 0.0:g}%"


def catalogue(
    models: str | Model | list[str | Model] | None = None,
    set: Mapping[str, float] | None = None,
    at: Mapping[str, Level] | None = None,
) -> pd.DataFrame:
    """Run models without noise, to see which classic effects each produces.

    Parameters
    ----------
    models : str, Model or a list of them
        By default, every built-in one.
    set : dict
        Parameters' values, in place of their defaults.
    at : dict
        A value for each further column that your own model reads.

    Returns
    -------
    DataFrame
        A row per model, with the size of each effect as a share. `effects` names those above 5%.

    Examples
    --------
    >>> (ma.catalogue(["single-state", "two-rate"])["rebound"] > 0.05).tolist()
    [False, True]
    """
    options = ModelOptions.from_keywords({"set": set, "at": at})
    if not (models or options.set or options.at):
        return _of_builtins()
    rows = []
    for model in map(get_model, several(models or MODELS.keys())):
        sizes = effect_sizes(model, options.set, options.at)
        shown = ", ".join(effect.name for effect in EFFECTS if sizes[effect.name] > THRESHOLD)
        rows.append({"model": model.name, "effects": shown} | sizes | {"description": model.description})
    return pd.DataFrame(rows)


def _of_builtins() -> pd.DataFrame:
    """Running them all takes seconds."""
    key = f"catalogue {np.__version__} {pd.__version__}"
    return pd.DataFrame(json.loads(kept(key, lambda: json.dumps(catalogue(list(MODELS)).to_dict("list")))))
