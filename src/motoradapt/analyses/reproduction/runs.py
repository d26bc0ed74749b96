"""The papers' parameter values, and noise-free runs to draw."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from motoradapt.analyses.reproduction.figures import Panel
from motoradapt.data.paradigms import Paradigm, ParadigmChoice, load_paradigm
from motoradapt.inference.simulation.expected import expected_runs, side_by_side
from motoradapt.models.lookup import get_model

THESIS_FIT = {"a_fast": 0.611, "b_fast": 0.275, "a_slow": 0.992, "b_slow": 0.019}
SMITH = {
    "single-state": {"a": 0.99, "b": 0.013},
    "gain-specific": {"a": 0.99, "b": 0.013},
    "two-rate": {"a_fast": 0.92, "b_fast": 0.03, "a_slow": 0.996, "b_slow": 0.004},
}
"""The thesis gives no values for its qualitative figures. These are from Smith, Ghazizadeh and Shadmehr 2006."""
ASYMMETRIC = {"a_up": 0.996, "b_up": 0.013, "a_down": 0.98, "b_down": 0.013}


def run(model: str, paradigm: ParadigmChoice, values: Mapping[str, float], sign: int = 1) -> pd.DataFrame:
    """Indexed by trial. A `sign` of -1 reverses every perturbation."""
    schedule = side_by_side({"only": load_paradigm(paradigm)})
    schedule["perturbation"] *= sign
    return expected_runs(get_model(model), schedule, values)["only"].set_index("trial")


def resized(name: str, phase: str, trials: int) -> Paradigm:
    """A built-in paradigm with this many trials in one phase. With 0 the phase is left out."""
    paradigm = load_paradigm(name)
    kept = [block for block in paradigm.blocks if trials or block.phase != phase]
    return replace(paradigm, blocks=[replace(b, trials=trials) if b.phase == phase else b for b in kept])


def with_states(title: str, found: pd.DataFrame) -> Panel:
    states = found.loc[:, "error":].iloc[:, 1:]
    curves = {"output": found["response"]} | ({str(k): v for k, v in states.items()} if states.shape[1] > 1 else {})
    return Panel(title, curves, found)
