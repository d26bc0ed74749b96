"""All that the page's script is given, and the parts of it that fits and paradigms have in common."""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.base.questions import quoted
from motoradapt.engine.portable import expected_program, likelihood_program
from motoradapt.engine.space import Space
from motoradapt.engine.variant import Variant
from motoradapt.models.builtin import MODELS
from motoradapt.models.builtin.later import MOST_RATES, multi_rate
from motoradapt.models.builtin.zarahn import ZARAHN_MODELS
from motoradapt.models.declaration import Model
from motoradapt.models.equations import equations
from motoradapt.models.keys import Key
from motoradapt.models.tracing import Trace
from motoradapt.reporting.page import Widget

Entry = dict[str, Any]
_SCRIPTS = ("program", "random", "schedule", "scenes", "dom", "chart", "scores", "sliders", "card", "blocks", "main")
_WITHOUT_SCRIPT = "The explorer's sliders need JavaScript, which is switched off here."


def can_be_shown(model: Model) -> bool:
    """Whether it has equations to trace."""
    return model.simulation is None


def not_traced(label: str) -> str:
    return f"{label} cannot be shown in the explorer: it is simulated, and has no equations for a page to compute."


def reference_to(model: Model) -> str:
    """What `--model` takes. A fit changes a model's noise and outputs, so a built-in one is known by its code."""
    known = (*MODELS.values(), *ZARAHN_MODELS.values(), *map(multi_rate, range(2, MOST_RATES + 1)))
    code = getattr(model.update, "__code__", None)
    is_ours = any(each.name == model.name and getattr(each.update, "__code__", None) is code for each in known)
    return model.name if is_ours else "FILE.py:NAME"


@dataclass(eq=False)
class Content:
    """People and models have much in common, so each distinct part is stored once and named by its number."""

    parts: dict[str, int] = field(default_factory=dict)

    def add(self, part: object) -> int:
        return self.parts.setdefault(_as_json(part), len(self.parts))

    def track(self, values: Floats) -> int:
        """A number for each trial. JSON has null for NaN."""
        return self.add(np.where(np.isnan(values), np.array(None), values).tolist())

    def layout(self, variant: Variant, trace: Trace, space: Space, order: Sequence[Key], scores: bool) -> Entry:
        """A model for one set of levels. It has a slider for each free parameter, but for noise that nothing shows.

        `order` has what is free for anyone, with each parameter's levels as the experiment meets them. None of that is
        built into the programs, since a group's sliders also move it for members in whose fit it was not used.
        """
        held = {key: value for key, value in space.fixed.items() if key.level is not None or key in order}
        built_in = frozenset((key.name, value) for key, value in space.fixed.items() if key not in held)
        programs = {"expected": expected_program(trace, built_in)}
        if scores:
            programs["likelihood"] = likelihood_program(trace, built_in)
        reads = list(dict.fromkeys(read for program in programs.values() for read in program.reads))
        used = {read.name for read in reads if read.kind == "parameter"}
        drawn = {read.name for read in programs["expected"].reads if read.kind == "parameter"}
        idle = [key for key, p in space.declared.items() if key in variant.idle and not p.is_nuisance]
        names = [*map(str, space.keys)]
        return {
            **{name: self.add(program._asdict()) for name, program in programs.items()},
            "reads": reads,
            "equations": self.add(equations(trace)),
            "states": [state.name for state in trace.state_symbols],
            "noisy": trace.n_noisy,
            "outputs": list(trace.model.outputs),
            "varying": list(variant.varying.items()),
            "held": [[str(key), value] for key, value in held.items()],
            "idle": [[str(key), assigned(key, space.fixed[key])] for key in idle],
            "parameters": [
                {
                    "key": str(key),
                    "name": key.name,
                    "meaning": parameter.meaning,
                    "bounds": [limit if np.isfinite(limit) else None for limit in parameter.bounds],
                    "spacing": parameter.spacing,
                    "noise": parameter.is_nuisance and key.name not in drawn,
                    "folded": not parameter.shapes_curve,
                    # What stands before and after the value, in an option that any shell takes.
                    "written": assigned(key, 0).rsplit("0", 1),
                }
                for key, parameter in ((key, space.declared[key]) for key in order if key in space.keys)
                if key.name in used or not parameter.is_nuisance
            ],
            "constraints": [
                {
                    "weights": [[name, weight] for name, weight in zip(names, row.tolist(), strict=True) if weight],
                    "least": least,
                    "text": text,
                }
                for row, least, text in zip(space.rows, space.least.tolist(), rules_of(space), strict=True)
            ],
        }

    def widget(self, **main: object) -> Widget:
        """Compressed, the data are a fraction of the size, and nothing in them can be taken for markup."""
        text = f'{{"parts":[{",".join(self.parts)}],"main":{_as_json(main)}}}'
        static = files(__package__) / "static"
        script = "\n".join((static / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
        style = (static / "explorer.css").read_text(encoding="utf-8")
        data = base64.b64encode(zlib.compress(text.encode())).decode()
        return Widget("explorer", data, script, style, _WITHOUT_SCRIPT)


def starting_at(layout: Entry, space: Space, values: Sequence[float], units: Sequence[float]) -> list[list[float]]:
    """For each slider, its value and its two ends: the bounds or, where there are none, well beyond the plausible."""
    found = {}
    for key, parameter, value, unit in zip(space.keys, space.parameters, values, units, strict=True):
        first, last = (unit * end for end in parameter.start or parameter.bounds)
        low, high = parameter.bounds
        reach = max(last - first, abs(last))
        low = low if np.isfinite(low) else min(first, value) - reach
        high = high if np.isfinite(high) else max(last, value) + reach
        found[str(key)] = [float(value), float(low), float(high)]
    return [found[parameter["key"]] for parameter in layout["parameters"]]


def rules_of(space: Space) -> list[str]:
    """Its constraints in words."""
    return [" ≥ ".join(name.rsplit(" = ", 1)) for name in space.row_names]


def assigned(key: Key | str, value: float) -> str:
    return quoted(f"{key}={value!r}")


def _as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False, default=lambda number: number.item())
