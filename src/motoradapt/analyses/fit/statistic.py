"""What the statistics of a fit add to its result."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.reporting.findings import Finding


@dataclass(frozen=True, eq=False)
class Added:
    """A statistic is a function of the fits and the workers, which adds its share to this.

    A table's name is that of its file and of its attribute in a `Result`. An `Exhibit` of that name shows it.
    """

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    methods: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    fit_columns: dict[str, Mapping[str, Floats | float]] = field(default_factory=dict)
    """For `fits.csv`: by column and then by model, a value for each participant."""
    comparison_columns: dict[str, Floats] = field(default_factory=dict)
    """For `comparison.csv`: a value for each model."""
    bands: dict[str, Floats] = field(default_factory=dict)
    """For each model, the limits of its expected curve on every row of the study."""
