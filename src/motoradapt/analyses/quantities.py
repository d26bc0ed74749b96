"""The names and units of what figures and tables show."""

import numpy as np
import pandas as pd

from motoradapt.data.reading.data import Data
from motoradapt.data.trial_table import drive_of

OUTPUT_NAMES = {None: "Adaptation", "aim": "Reported aim", "felt": "Felt hand", "implicit": "Implicit learning"}
_ROTATIONS = (1.5, 180)
"""The sizes of rotations and visual clamps, in degrees. Gains and field strengths are mostly smaller."""


def response_unit(table: pd.DataFrame, data: Data) -> str:
    """Files seldom state a unit. Responses have the perturbation's, which is named only where the schedule shows it."""
    if data.options.other_units or data.named_unit:
        return "as recorded" if data.options.other_units else data.named_unit
    drive = np.abs(drive_of(table))
    # In a force field, responses come from the channel trials alone.
    is_seen_while_driven = table["response"].notna().to_numpy()[drive > 0].any()
    if (
        is_seen_while_driven
        and _ROTATIONS[0] <= drive.max() <= _ROTATIONS[1]
        and not table["response"].abs().median() > _ROTATIONS[1]
    ):
        return "°"
    return "share of the perturbation" if drive.max() == 1 else "perturbation's unit"


def labelled(tables: dict[str, pd.DataFrame], is_simulated: bool) -> dict[str, pd.DataFrame]:
    """Those that have rows. Simulated ones say so in a column, since a CSV file travels alone."""
    label = {"simulated": True} if is_simulated else {}
    return {name: table.assign(**label) for name, table in tables.items() if len(table)}


def with_unit(quantity: str, unit: str) -> str:
    return f"{quantity} ({unit})" if unit else quantity
