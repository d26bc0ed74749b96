"""How a trial table sizes a model that has a state or a parameter for each target, hand or context."""

import pandas as pd

from motoradapt.engine.columns import levels_in
from motoradapt.models.declaration import Model
from motoradapt.models.keys import Level


def sizing_levels(model: Model, table: pd.DataFrame) -> dict[str, tuple[Level, ...]]:
    return {column: levels_in(table, column) for column in model.sizing_columns}
