"""The statistics of a fit, in the order of its methods paragraph."""

from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.analyses.fit.statistics import comparison, population, sampling
from motoradapt.analyses.fit.statistics.contrasts import Contrasts
from motoradapt.analyses.fit.statistics.generalization import Generalization
from motoradapt.analyses.fit.statistics.intervals import Draws, Intervals
from motoradapt.analyses.fit.statistics.prediction import Prediction
from motoradapt.analyses.fit.statistics.reliability import Reliability

STATISTICS: list[type[Statistic]] = [
    *(Generalization, population.Population, Intervals, Draws, Contrasts, population.Effects, population.Correlations),
    *(Reliability, sampling.PosteriorPopulation, sampling.PosteriorContrasts, sampling.PosteriorCorrelations),
    *(sampling.Priors, sampling.Sampling),
    *(comparison.Pairwise, comparison.LikelihoodRatios, Prediction, sampling.UnseenPeople),
]
