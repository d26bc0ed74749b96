"""How the posterior came about: its priors, its diagnostics, and the models' predictions of people left out."""

from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.base.arrays import Floats
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted
from motoradapt.base.tables import stacked
from motoradapt.base.text import and_list
from motoradapt.base.workers import Workers
from motoradapt.inference.pooling.population import MEAN_PRIOR_SD
from motoradapt.inference.sampling import diagnostics, left_out
from motoradapt.inference.sampling.chains import CHAINS, WARM_UP
from motoradapt.inference.sampling.extra import check_installed
from motoradapt.inference.sampling.priors import EFFECT_SD, NOISE_SD, SPREAD_SCALE
from motoradapt.inference.sampling.run import Sampled

"""In standard errors."""

_BY_PRIOR = "the data leave this open on one side or both, so it depends on the prior"


class _OfPosterior(Statistic):
    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        if options.sample:
            check_installed()
        return options.sample

    @property
    def _passed(self) -> list[Sampled]:
        return [each for each in self.fitted.sampled if each.posterior]

    def _summaries(self, kind: str) -> pd.DataFrame:
        posteriors = [each.posterior for each in self.fitted.sampled if each.posterior]
        return stacked(each.tables[kind] for each in posteriors if kind in each.tables)


class PosteriorPopulation(_OfPosterior):
    name = "posterior_population"

    def compute(self, workers: Workers) -> pd.DataFrame:
        if (table := self._summaries("levels")).empty:
            return table
        sampled = {each.label: each for each in self._passed}
        rows = table[["model", "parameter", "term"]].to_numpy()
        notes = [_BY_PRIOR if sampled[label].rests_on_prior(*row) else "" for label, *row in rows]
        return table.drop(columns=["contrast", "probability_positive"]).assign(note=notes)


class PosteriorContrasts(_OfPosterior):
    name = "posterior_contrasts"

    def compute(self, workers: Workers) -> pd.DataFrame:
        return self._summaries("contrasts")


class PosteriorCorrelations(_OfPosterior):
    name = "posterior_correlations"

    def compute(self, workers: Workers) -> pd.DataFrame:
        table = self._summaries("correlations")
        return table.drop(columns="term", errors="ignore").rename(columns={"contrast": "with"})


class Priors(_OfPosterior):
    name = "priors"

    @property
    def _has_effects(self) -> bool:
        return any(each.hierarchy.design.n_effects for each in self._passed)

    def compute(self, workers: Workers) -> pd.DataFrame:
        each = (pd.DataFrame({"model": [s.label]}).merge(s.hierarchy.priors.table(), "cross") for s in self._passed)
        return stacked(each)

    def methods(self) -> Iterator[str]:
        if not self._passed:
            return
        replaced = list(self.table.loc[self.table["replaced"], "parameter"].unique())
        yield (
            f"We also sampled the joint posterior of the population and its participants under "
            f"{and_list([each.label for each in self._passed])}, with the states integrated out by the Kalman filter. "
            f"On the unbounded scale, means had normal priors around the middle of each parameter's plausible range "
            f"(SD {MEAN_PRIOR_SD:g}, or {NOISE_SD:g} for a noise), "
            f"{f'effects normal ones around 0 (SD {EFFECT_SD:g}), ' if self._has_effects else ''}"
            f"and SDs half-normal ones (scale {SPREAD_SCALE:g})"
            f"{f', except as set for {and_list(replaced)}' if replaced else ''}; the table of priors gives them in "
            "the parameters' own units."
        )
        if any(len(each.hierarchy.solution.odd_people) or each.pooled.non_learners for each in self._passed):
            yield "Participants whom empirical Bayes left out of the population were left out of the posterior too."
        if any(len(each.hierarchy.design.groups) > 1 for each in self._passed):
            yield "The prior on an SD was on the geometric mean of the groups' SDs, which stayed tied."
        for each in self._passed:
            if (priors := each.hierarchy.priors).correlated:
                names = and_list([*priors.correlated.values()])
                yield (
                    f"In {each.label}, {names} could correlate, with an LKJ prior of shape {priors.shape:g} "
                    "(Lewandowski et al. 2009)."
                )


class Sampling(_OfPosterior):
    name = "sampling"

    def compute(self, workers: Workers) -> pd.DataFrame:
        rows = [
            {"model": each.label, "n_draws": CHAINS * own.settings.draws, "target_acceptance": own.settings.acceptance}
            | asdict(own)
            | {"passed": not own.faults}
            for each in self.fitted.sampled
            for own in each.attempts
        ]
        return pd.DataFrame(rows).drop(columns="settings", errors="ignore")

    def warnings(self) -> Iterator[str]:
        for each in self.fitted.sampled:
            if not each.posterior:
                last = each.attempts[-1]
                is_near = last.divergent < diagnostics.MOST_DIVERGENT and last.r_hat < 1.1
                yield (
                    f"No posterior is reported for {each.label}, because its draws failed their diagnostics: "
                    f"{and_list(last.faults)}. The slowest to mix was {last.slowest}. "
                    f"{'Raise --draws, narrow' if is_near else 'Narrow'} its prior (--prior, --prior-spread), fix it, "
                    "or use a simpler model. The other results do not use the draws."
                )

    def notes(self) -> Iterator[str]:
        for each in self._passed:
            if each.label == self.fitted.verdict.favoured[0]:
                yield f"The draws of {each.label} (posterior.nc) passed their diagnostics: {_measures(each)}."

    def methods(self) -> Iterator[str]:
        if passed := self._passed:
            yield (
                f"Sampling was by NUTS (Hoffman and Gelman 2014) in nutpie {version('nutpie')}, with {CHAINS} chains "
                f"and {WARM_UP} draws of warm-up in each. Convergence was judged by rank-normalised R-hat and by bulk "
                "and tail effective sample sizes (Vehtari et al. 2021), computed with ArviZ (Kumar et al. 2019). "
                f"Draws were used only with R-hat at most {diagnostics.MOST_R_HAT}, at least "
                f"{diagnostics.FEWEST_EFFECTIVE} effective draws, and under {diagnostics.MOST_DIVERGENT:.0%} "
                "divergent. Estimates are posterior medians with equal-tailed intervals."
            )
        for each in passed:
            again = ", run after shorter ones had failed" if each.attempts[1:] else ""
            draws = each.attempts[-1].settings.draws
            yield f"For {each.label}, the chains had {draws:,} draws each{again}: {_measures(each)}."
        if failed := [each.label for each in self.fitted.sampled if not each.posterior]:
            yield f"Sampling the posterior of {and_list(failed)} failed its diagnostics, and those draws were not used."


def _measures(sampled: Sampled) -> str:
    """Rounded so that each stays true."""
    last = sampled.attempts[-1]
    divergent = round(last.divergent * CHAINS * last.settings.draws) or "none"
    return (
        f"R-hat was at most {np.ceil(last.r_hat * 1000) / 1000:.3f}, every population parameter had at least "
        f"{int(min(last.ess_bulk, last.ess_tail)):,} effective draws, and {divergent} diverged"
    )


class UnseenPeople(_OfPosterior):
    name = "unseen_people"

    def compute(self, workers: Workers) -> pd.DataFrame:
        passed, options = self._passed, self.fitted.options
        table = stacked(left_out.score_people(each, options, options.seed, workers) for each in passed if passed[1:])
        self.compared = left_out.compared(table) if len(table) else table
        return table

    def comparison_columns(self) -> dict[str, Floats]:
        if self.compared.empty:
            return {}
        table = self.compared.set_index("model").reindex(self.fitted.comparison["model"])
        return {name: table[name].to_numpy() for name in ("elpd", "delta_elpd", "delta_elpd_se")}

    def warnings(self) -> Iterator[str]:
        for model, own in self.table[self.table["elpd"].isna()].groupby("model") if len(self.table) else ():
            yield (
                f"{model} is not compared by leaving out people: its posterior depends too much on "
                f"{listed(own['participant'], 6)} for their scores to be sound."
            )

    def methods(self) -> Iterator[str]:
        if len(self.compared):
            refits = int(self.compared["n_refitted"].sum())
            yield (
                "The posteriors were compared by leaving out one participant at a time. Each one's likelihood was "
                "integrated over their own parameters (Merkle et al. 2019) in draws of the population, which were "
                "weighted by Pareto-smoothed importance sampling (Vehtari et al. 2017)."
            )
            remedy = f"In {counted(refits, 'case')}, the posterior was sampled again without the participant, because"
            yield f"{f'{remedy} their' if refits else 'No'} Pareto k was above {left_out.MOST_PARETO_K}."
