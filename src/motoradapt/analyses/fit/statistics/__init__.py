"""The statistics of a fit, in the order of its methods paragraph, and the tables that they may add."""

from motoradapt.analyses.fit.statistics.comparison import add_likelihood_ratios, add_pairwise
from motoradapt.analyses.fit.statistics.contrasts import add_contrasts
from motoradapt.analyses.fit.statistics.generalization import add_generalization
from motoradapt.analyses.fit.statistics.intervals import add_draws, add_intervals
from motoradapt.analyses.fit.statistics.population import add_population
from motoradapt.analyses.fit.statistics.prediction import add_prediction
from motoradapt.analyses.fit.statistics.reliability import add_reliability
from motoradapt.analyses.fit.statistics.sampling import add_posterior, add_unseen_people

STATISTICS = [
    *(add_generalization, add_population, add_intervals, add_draws, add_contrasts, add_reliability, add_posterior),
    *(add_pairwise, add_likelihood_ratios, add_prediction, add_unseen_people),
]
TABLES = (
    *("generalization", "population", "effects", "correlations", "intervals", "draws", "contrasts", "reliability"),
    *("posterior_population", "posterior_contrasts", "posterior_correlations", "priors", "sampling"),
    *("pairwise", "likelihood_ratios", "prediction", "unseen_people"),
)
