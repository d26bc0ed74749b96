"""Targets, hands and contexts that a model takes as one, though each may have a memory of its own."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from motoradapt.base.errors import ask, listed
from motoradapt.base.numbers import counted
from motoradapt.base.questions import Answer
from motoradapt.data.trial_table import CUES, drive_of, first_rows, turn_of_cues
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.fitting.variants import DEFAULT_MODELS

MODELS_FOR = {"target": "generalization", "hand": "two-rate-interlimb", "context": "contexts"}
_FEW_PROBES = 0.05


def merged_notes(study: Study, columns: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """`columns` are those that each model reads."""
    for column, remedy in MODELS_FOR.items():
        merging = [label for label, read in columns.items() if column not in read]
        if merging and (most := study.most_levels(column)) > 1:
            yield (
                f"Up to {counted(most, column)} per participant are merged into one state in {listed(merging)}, "
                f"as if learning carried over fully between them. --model {remedy} keeps them apart."
            )


def trained_apart(table: pd.DataFrame) -> dict[str, str]:
    """The columns whose levels were trained so differently that one state cannot stand for them, and how."""
    found, is_driven = {}, pd.Series(drive_of(table) != 0, table.index)
    for column in (name for name in MODELS_FOR if name in table):
        is_trained = is_driven.groupby([table["participant"], table[column]], dropna=False).transform("any")
        is_later = is_driven.groupby(table["participant"]).cummax() & table["response"].notna()
        if (~is_trained & is_later).sum() > _FEW_PROBES * is_later.sum():
            found[column] = f"Some {column}s were probed and never trained"
        elif column in CUES and (turn_of_cues(table, first_rows(table), [column]) < 0).any():
            found[column] = f"The {column}s were trained in opposite directions"
    return found


def check_defaults_suit(table: pd.DataFrame) -> None:
    for column, how in trained_apart(table).items():
        raise ask(
            "models",
            f"{how}. The default models have one state for all of them, so their rates would be wrong. Which is to "
            "be fitted?",
            [
                Answer(f"A model with a state for each {column}", {"model": [MODELS_FOR[column]]}),
                Answer("The default models all the same", {"model": list(DEFAULT_MODELS)}),
            ],
        )
