"""The ways of fitting a study. All that their presentation needs to know of their differences is here, as data."""

from dataclasses import dataclass, replace

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.inference.fitting.variants import method_of

_CRITERIA = (
    *("log_likelihood", "log_likelihood_error"),
    *("delta_aic", "aic_error", "weight_aic", "won_aic"),
    *("delta_bic", "bic_error", "won_bic"),
)
_SCORES = ("protected_exceedance", "holdout_log_likelihood", "cv_log_likelihood")


@dataclass(frozen=True)
class Mode:
    """The defaults are those of fitting each participant alone, by maximum likelihood."""

    unit: str = "participant"
    """What a row of `fits.csv` is of."""
    own_fits: str = "fits"
    """The table that has each one's fit apart from the others."""
    centre: str = "the mean"
    """What stands for a group."""
    shows_quartiles: bool = True
    """Whether people's estimates vary as people do, so that the screen can show their spread."""
    estimates: str = "Mean estimates"
    estimates_caption: str = "Estimates across participants, with 95% *t* intervals of their means."
    single_caption: str = "Estimates, with any 95% profile-likelihood intervals."
    compared: str = "means"
    """What a contrast compares."""
    contrasts_remark: str = ""
    joint: str = ""
    """What fits to everyone together are called."""
    joint_prefix: str = ""
    """Of their columns in `comparison.csv`."""
    population_caption: str = ""
    estimator: str = "maximum likelihood"
    evidence_prefix: str = ""
    """Of the columns that hold the evidence for each model."""
    criteria: tuple[str, ...] = (*_CRITERIA, *_SCORES, "marginal_delta_aic", "joint_delta_aic")
    """The columns that a choice between models may rest on."""
    criteria_caption: str = "The models, each fitted to every participant alone. Scores are summed over participants."


_POOLED = Mode(
    own_fits="fits_alone",
    centre="the population's mean",
    shows_quartiles=False,
    estimates="The population's means",
    estimates_caption="The fitted population: its means with 95% intervals, and its spread between people.",
    compared="the population's means",
    joint="pooled",
    joint_prefix="marginal_",
    population_caption="The population's means, its SDs between people of one group, and any slopes for one unit of a "
    "covariate, with 95% intervals. People's pooled estimates are drawn toward these means, so do not test them.",
)
_SHARED = Mode(
    own_fits="fits_alone",
    centre="the mean or shared value",
    estimates="The mean or shared estimates",
    estimates_caption="Estimates across participants. Shared values have 95% intervals.",
    compared="the means of each participant's own fit, with nothing shared",
    contrasts_remark="Any tests of differences used each participant's own fit, with nothing shared.",
    joint="joint",
    joint_prefix="joint_",
    population_caption="Values that everyone or each group shares, fitted jointly, with 95% intervals.",
)
_MEAN_CURVES = Mode(
    unit="mean curve",
    centre="the estimate",
    shows_quartiles=False,
    single_caption="Estimates for the mean curves, with any 95% intervals from resampling people.",
    compared="the curves' estimates",
    estimator="least squares",
    criteria=(
        *("sse", "left_out_mse", "left_out_mse_error", "delta_left_out", "delta_left_out_lower"),
        *("delta_left_out_upper", "won_left_out", "won_resamples", *_SCORES),
    ),
    criteria_caption="The models' fit to the mean curves.",
)


def mode_of(options: FitOptions) -> Mode:
    """Sampling adds tables to a pooled fit, and changes none of this."""
    if options.group_mean:
        return _MEAN_CURVES
    mode = _POOLED if options.pool else _SHARED if options.share else Mode()
    if method_of(options) == "ml":
        return mode
    return replace(
        mode,
        estimator="least squares",
        evidence_prefix="ml_",
        criteria=("log_likelihood", *(f"ml_{name}" for name in _CRITERIA), *_SCORES),
        criteria_caption=f"{mode.criteria_caption} Least squares overstates evidence, so the models were judged by "
        "maximum likelihood (ML).",
    )
