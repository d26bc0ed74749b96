"""The options of the explorer."""

from motoradapt.base.options import Names, Numbers, Options
from motoradapt.inference.simulation.options import ModelOptions, PredictionOptions
from motoradapt.reporting.options import ViewOptions


class ExploreOptions(Options):
    participant: Names = ViewOptions.borrowed("participant", "Of a fit, show this participant. Repeat it for several.")
    group: Names = ViewOptions.borrowed("group", "Of a fit, show this group. Repeat it for several.")
    set: Numbers = ModelOptions.borrowed("set", "Without a fit, a parameter's first value, in place of its default.")
    seed: int = PredictionOptions.borrowed("seed")
