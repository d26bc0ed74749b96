"""Bring a result back from its folder."""

from typing import Any

from motoradapt.analyses.fit.loading import load_fit
from motoradapt.base.errors import unknown
from motoradapt.base.files import user_path
from motoradapt.base.options import FilePath
from motoradapt.inference.fitting.variants import ModelChoice
from motoradapt.reporting.storage import INDEX, Index


def load(folder: FilePath, models: ModelChoice = None) -> Any:
    """Bring back a saved result without computing it again. The folder alone is enough, and no code in it is run.

    Parameters
    ----------
    folder : path
        What `fit`, `describe`, `savings`, `power`, `recover` or `reproduce` wrote, or the `save` of their results.
    models : str, Model or a list of them
        Your own models, given again. A fit's tables and most figures need none, but `predict` and `simulate` do.

    Returns
    -------
    Result, Behaviour, Savings, Power, Recovery or Reproduction

    Examples
    --------
    >>> first = ma.fit(ma.simulate("single-state", "washout", {"b": 0.2, "sd_output": 1}), "single-state")
    >>> ma.load(first.save("results", report=False)).fits["b"].round(1).tolist()
    [0.2]
    """
    path = user_path(folder)
    if not (path / INDEX).is_file() or (index := Index.read(path)).command == "fit":
        return load_fit(path, models)
    # Only now, so that opening a fit does not wait for these.
    from motoradapt.analyses.behaviour.result import Behaviour
    from motoradapt.analyses.planning.result import Power, Recovery
    from motoradapt.analyses.reproduction.page import Reproduction
    from motoradapt.analyses.savings.result import Savings

    kinds: dict[str, Any] = {kind.command: kind for kind in (Behaviour, Savings, Power, Recovery, Reproduction)}
    if index.command not in kinds:
        raise unknown("command", index.command, kinds, f"in {path / INDEX}")
    return kinds[index.command].read(path, index).coming_from(path)
