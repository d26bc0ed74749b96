"""Which further outputs, beside the response, a run of models is fitted to."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from motoradapt.base.errors import InputError, ask, listed
from motoradapt.base.questions import Answer
from motoradapt.data.reading.data import Data
from motoradapt.engine.variant import Variant

_MODELS_FOR = {"aim": "competition", "felt": "premo"}


def check_set_aside(data: Data, variants: Sequence[Variant], response_only: bool) -> None:
    """Reading lets a column pass that only has the name of a role, but a model must not take it for that."""
    for variant in variants:
        names = [] if response_only else list(variant.model.outputs)
        for name in [*names, *(["aiming"] if "aim" in variant.model.outputs else [])]:
            if fault := data.set_aside.get(name):
                text = f"{variant.label} would use '{name}', but no column could be taken as that. {fault.text}"
                raise ask(
                    fault.topic, text, [*fault.answers, Answer("It means something else", {"column": {name: ""}})]
                )


def recorded_outputs(variant: Variant, table: pd.DataFrame) -> list[str]:
    return sorted(name for name in variant.model.outputs if name in table and table[name].notna().any())


def scored_outputs(variants: Sequence[Variant], table: pd.DataFrame) -> tuple[str, ...]:
    """All that the models predict and the data hold. Every model must predict the same."""
    own = {variant.label: recorded_outputs(variant, table) for variant in variants}
    names = sorted({name for each in own.values() for name in each})
    for name in names:
        if lacking := [label for label, each in own.items() if name not in each]:
            raise ask(
                "further outputs",
                f"The data hold '{name}', which {listed(label for label in own if label not in lacking)} would be "
                f"fitted to and {listed(lacking)} would not, so they could not be compared. Choose models of one "
                "kind, or:",
                [Answer("Fit all to the response alone", {"response_only": True})],
            )
        values = pd.to_numeric(table[name], errors="coerce")
        if (wrong := table[name].notna() & ~np.isfinite(values.astype(float))).any():
            who, trial, value = table[["participant", "trial", name]][wrong].iloc[0]
            raise InputError(
                f"'{name}' is fitted as a number, but holds {value!r} for participant {who}, trial {trial}. "
                "Correct it, or leave the cell blank."
            )
    return tuple(names)


def output_notes(
    variants: Sequence[Variant], table: pd.DataFrame, reports: Sequence[str], response_only: bool
) -> Iterator[str]:
    predicted, scored = {name for v in variants for name in v.model.outputs}, scored_outputs(variants, table)
    if scored:
        counts = (f"'{name}' ({table[name].count():,} values)" for name in scored)
        yield f"Beside the response, the fits score {listed(counts)}."
    for name in sorted(predicted - set(scored)):
        yield f"The data hold no '{name}', so it is not fitted. If they do, add --derive {name}=COLUMN."
    for name, model in _MODELS_FOR.items():
        if name in reports and name not in predicted and not response_only:
            yield f"'{name}' is not fitted, since these models do not predict it. --model {model} does."
