"""What the columns of every analysis, and the names in their cells, are called in print."""

import re
from typing import Literal, NamedTuple

from motoradapt.reporting.typesetting.rich import Rich, joined, marked, rich


class Heading(NamedTuple):
    """`text` and `meaning` are templates for `marked`. A meaning is given under any table that has the column."""

    text: str
    digits: Literal["usual", "probability", "score", "ratio", "share", "near one"] = "usual"
    meaning: str = ""


_CRITERIA = {"aic": "AIC", "aicc": "AICc", "bic": "BIC"}
_BEST_BY = "participants for whom the model is best by "
_HEADINGS = {
    "n": Heading("*n*"),
    "n_first": Heading("*n*, first"),
    "n_second": Heading("*n*, second"),
    "n_participants": Heading("Participants"),
    "n_people": Heading("People"),
    "n_observed": Heading("Responses"),
    "n_trials": Heading("Trials"),
    "n_studies": Heading("Studies"),
    "n_parameters": Heading("*k*", meaning="free parameters"),
    "n_undetermined": Heading("Not determined", meaning="estimates that the data leave open"),
    "column": Heading("Factor"),
    "sd": Heading("SD"),
    "sem": Heading("SEM"),
    "se": Heading("SE"),
    "t": Heading("*t*", "ratio"),
    "f": Heading("*F*", "ratio"),
    "r": Heading("*r*"),
    "r2": Heading("*R*^{2}", "ratio", "the share of the variance that the expected curve explains"),
    "df": Heading("df"),
    "df_error": Heading("Error df"),
    "p": Heading("*p*", "probability"),
    "p_adjusted": Heading("*p*_{Holm}", "probability", "adjusted for the number of tests"),
    "p_t": Heading("*p*_{t}", "probability", "of the *t* test, unadjusted"),
    "p_rank": Heading("*p*_{rank}", "probability", "of a rank test, unadjusted"),
    "p_bonferroni": Heading("*p*_{Bonf}", "probability", "multiplied by the number of pairs of curves"),
    "epsilon": Heading("ε", "ratio", "the Greenhouse–Geisser correction, which the df already hold"),
    "ges": Heading("η^{2}_{G}", "near one", "generalized eta squared"),
    "f_box": Heading("*F*_{Box}", "ratio", "Box's test, which allows for unequal variances"),
    "df_box": Heading("df_{Box}"),
    "df_error_box": Heading("Error df_{Box}"),
    "p_box": Heading("*p*_{Box}", "probability"),
    "r_overall": Heading("*r*_{all}", meaning="over everyone, so that differences between groups count too"),
    "mass": Heading("Mass", "score", "the summed *t* of a cluster"),
    "shapiro_w": Heading("Shapiro–Wilk *W*"),
    "shapiro_p": Heading("Shapiro–Wilk *p*", "probability"),
    "effect_size": Heading("*g*", "ratio", "Hedges's effect size"),
    "lower_open": Heading("Open below", meaning="the data allow all values down to the bound"),
    "upper_open": Heading("Open above", meaning="the data allow all values up to the bound"),
    "cutoff": Heading("Cut-off"),
    "log_likelihood": Heading("log *L*", "score", "log-likelihood"),
    "holdout_log_likelihood": Heading("Held-out log *L*", "score", "of trials that were not fitted"),
    "cv_log_likelihood": Heading("Cross-validated log *L*", "score"),
    "holdout_participants": Heading("Participants, held out"),
    "cv_participants": Heading("Participants, cross-validated"),
    "likelihood_ratio": Heading("2 Δlog *L*", "score"),
    **{name: Heading(text, "score") for name, text in _CRITERIA.items()},
    "log_likelihood_error": Heading("±_{log L}", "score", "Monte Carlo error of the search and the score"),
    **{f"{name}_error": Heading(f"±_{{{text}}}", "score") for name, text in _CRITERIA.items()},
    **{f"mean_{name}": Heading(f"Mean {text}", "score") for name, text in _CRITERIA.items()},
    **{f"delta_{name}": Heading(f"Δ{text}", "score") for name, text in _CRITERIA.items()},
    **{
        f"weight_{name}": Heading(f"*w*_{{{text}}}", "probability", f"{text} weight")
        for name, text in _CRITERIA.items()
    },
    **{f"won_{name}": Heading(f"*n*_{{{text}}}", meaning=_BEST_BY + text) for name, text in _CRITERIA.items()},
    "mean_aic_difference": Heading("Mean difference in AIC", "score"),
    "frequency": Heading("Expected frequency", "share", "the estimated share of people who follow the model"),
    "exceedance": Heading("Exceedance probability", "probability", "that the model is the commonest"),
    "protected_exceedance": Heading("PXP", "probability", "protected exceedance probability"),
    "sse": Heading("SSE", "score", "summed squared error"),
    "mse": Heading("MSE", meaning="mean squared error"),
    "left_out_mse": Heading("Left-out MSE", meaning="mean squared error in predicting people left out of the fit"),
    "left_out_mse_error": Heading("±_{MSE}", meaning="its Monte Carlo error"),
    "delta_left_out": Heading("ΔMSE", meaning="its excess over the best model's"),
    "won_left_out": Heading("*n*_{best}", meaning="people whom the model predicts best"),
    "won_resamples": Heading("Best in resamples", "share"),
    "posterior_median": Heading("Median"),
    "probability_positive": Heading("*P*(> 0)", "probability", "posterior probability that it is positive"),
    "centre_sd": Heading("SD"),
    "prior_median": Heading("In its own units"),
    "spread_scale": Heading("Scale of the SD"),
    "effect_sd": Heading("SD of an effect"),
    "n_draws": Heading("Draws"),
    "target_acceptance": Heading("Target acceptance", "ratio"),
    "r_hat": Heading("R-hat", "near one"),
    "own_r_hat": Heading("Participants' R-hat", "near one"),
    "slowest": Heading("Slowest to mix"),
    "ess_bulk": Heading("ESS_{bulk}", meaning="effective draws for the median"),
    "ess_tail": Heading("ESS_{tail}", meaning="effective draws for an interval's ends"),
    "divergent": Heading("Divergent", "share"),
    "elpd": Heading("ELPD", "score", "expected log predictive density"),
    "delta_elpd": Heading("ΔELPD", "score"),
    "delta_elpd_se": Heading("SE of ΔELPD", "score"),
    "pareto_k": Heading("Largest Pareto *k*", "ratio", "above 0.7, a participant was left out by sampling again"),
    "n_refitted": Heading("Refitted"),
    "savings_rate": Heading("Savings in rate constant"),
    "savings_slope": Heading("Savings in slope"),
    "savings_gain": Heading("Savings in gain"),
    "savings_early": Heading("Savings in early learning"),
    "savings_explicit": Heading("Savings in explicit learning"),
    "explicit": Heading("Explicit learning"),
    **{f"implicit_{way}": Heading(f"Implicit learning, by {way}") for way in ("exclusion", "subtraction")},
    **{f"savings_implicit_{way}": Heading(f"Implicit savings, by {way}") for way in ("exclusion", "subtraction")},
    "reliability": Heading("Reliability", "ratio", "that of the whole record, from the rank correlation of its halves"),
    "rebound_rise": Heading("Rise of the rebound"),
    "observed_first": Heading("Observed, first"),
    "observed_second": Heading("Observed, second"),
    "model_first": Heading("Model, first"),
    "model_second": Heading("Model, second"),
    "observed_sem": Heading("SEM, observed"),
    "residual_sem": Heading("SEM, residual"),
    "share": Heading("Share", "share"),
    "share_of_studies": Heading("Share of studies", "share"),
    "true_sd": Heading("True SD"),
    "rmse": Heading("RMSE", meaning="root mean squared error"),
    "rmse_se": Heading("SE of RMSE"),
    "power": Heading("Power", "share"),
    "false_positive": Heading("False positives", "share"),
}
_QUALIFIERS = {"ml": "ML", "marginal": "pooled", "joint": "joint"}
_GREEK = {"alpha": "α", "beta": "β", "gamma": "γ", "eta": "η", "rho": "ρ", "sigma": "σ", "tau": "τ", "sd": "σ"}
_SYMBOL = re.compile(rf"(time_constant|{'|'.join(_GREEK)}|[A-Za-z])(?:_(\w+))?")
_IN_CLAMP = "_in_clamp"


def heading(name: str) -> Heading | None:
    first, _, rest = name.partition("_")
    if first in _QUALIFIERS and (base := _HEADINGS.get(rest)):
        return base._replace(text=f"{base.text} ({_QUALIFIERS[first]})")
    if first in ("r2", "mse") and rest.isalnum():
        return _HEADINGS[first]._replace(text=f"{_HEADINGS[first].text} ({rest})", meaning="")
    return _HEADINGS.get(name)


def _split(name: str) -> tuple[str, str]:
    base, bracket, level = name.partition("[")
    return (base, level[:-1]) if base and bracket and level.endswith("]") else (name, "")


def label(name: str) -> Rich:
    """Of a column, or of a measure or term that is named like one."""
    if (parts := _split(name))[1]:
        return label(parts[0]) + f" ({parts[1]})"
    if known := heading(name):
        return marked(known.text)
    return rich(name[:1].upper() + name[1:].replace("_", " "))


def level_of(column: str, level: object) -> str:
    """A number, or a yes or no, says nothing without its column."""
    is_bare = re.fullmatch(r"[-+\d.e]*\d|true|false|yes|no", str(level), re.IGNORECASE)
    return f"{column} = {level}" if column and is_bare else str(level)


def symbol(name: str, level: str | None = None, column: str = "") -> Rich:
    """Of a parameter or a derived quantity. `column` is the one that it varies by."""
    base, level = _split(name) if level is None else (name, level)
    level = level_of(column, level)
    base, clamp = base.removesuffix(_IN_CLAMP), "clamp" if base.endswith(_IN_CLAMP) else ""
    if parts := _SYMBOL.fullmatch(base):
        greek = (_GREEK | {"time_constant": "τ"}).get(parts[1])
        below = ", ".join(filter(None, [*(parts[2] or "").split("_"), clamp]))
        written = (rich(greek) if greek else rich(parts[1], "italic")) + rich(below, "sub")
    else:
        written = rich(base.replace("_", " ")) + rich(clamp, "sub")
    return joined([written, level and f"({level})"])
