"""Out-of-sample scores."""

from itertools import compress

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.fitted import Fitted
from motoradapt.analyses.fit.statistic import Added
from motoradapt.base.errors import listed
from motoradapt.base.numbers import named
from motoradapt.base.workers import Workers
from motoradapt.inference.statistics.prediction import BLOCK, FOLDS, out_of_sample
from motoradapt.reporting.findings import description
from motoradapt.reporting.typesetting.digits import fixed
from motoradapt.reporting.typesetting.rich import marked


def add_prediction(fitted: Fitted, workers: Workers, added: Added) -> None:
    options, fits, shares = fitted.options, fitted.separate, dict[str, float | None]()
    if options.holdout:
        shares["holdout"] = options.holdout
        added.methods.append(
            f"Out-of-sample log-likelihoods scored one-step predictions of the last {options.holdout:.0%} of each "
            "participant's responses, from fits to the earlier ones."
        )
    if options.cross_validate:
        shares["cv"] = None
        added.methods.append(
            f"For cross-validation, blocks of {BLOCK} responses were dealt to {FOLDS} folds in turn, and each fold "
            "was scored by its likelihood given the others, under a fit to those."
        )
    if not shares:
        return
    is_lacking = np.zeros(len(fitted.study.participants), dtype=bool)
    for kind, share in shares.items():
        scores = {fit.label: out_of_sample(fit, share, options.seed, workers) for fit in fits}
        complete = pd.DataFrame(scores).dropna()
        added.fit_columns[f"{kind}_log_likelihood"] = scores
        added.comparison_columns[f"{kind}_log_likelihood"] = complete.sum(min_count=1).to_numpy()
        added.comparison_columns[f"{kind}_participants"] = np.full(len(fits), len(complete))
        if len(fits) > 1 and len(complete):
            totals, which = complete.sum().sort_values(ascending=False), "held-out" if share else "cross-validated"
            first, second = totals.index[:2]
            won = f"{(complete[first] > complete[second]).sum():,} of {len(complete):,}"
            template = "The {} log-likelihood was highest for {}: {} above {} in sum, and above it in {}."
            lead = fixed(totals[first] - totals[second], 1)
            added.findings.append(description(marked(template, which, first, lead, second, won)))
        is_lacking |= np.isnan([*scores.values()]).any(axis=0)
    if fitted.joint:
        added.notes.append("Out-of-sample scores are of each participant's own fit, apart from the others.")
    if simulated := [fit.label for fit in fits if fit.variant.model.simulation]:
        caution = f"The out-of-sample scores of {listed(simulated)} have a Monte Carlo error that was not measured."
        added.notes.append(f"{caution} Before you rely on a difference, repeat the fit with another --seed.")
        added.methods.append(caution)
    if is_lacking.any():
        added.notes.append(
            f"The out-of-sample scores leave out {named([*compress(fitted.study.participants, is_lacking)])}, "
            "because the fitted trials are too few or do not involve a parameter that the held-out ones need."
        )
