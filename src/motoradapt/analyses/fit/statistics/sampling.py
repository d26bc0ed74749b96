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
from motoradapt.inference.sampling.priors import EFFECT_SD, NOISE_SD, SPREAD_SCALE, TOTAL_NOISE
from motoradapt.inference.sampling.run import Sampled
from motoradapt.reporting.page import Block, Table, Text
from motoradapt.reporting.typesetting.digits import fixed
from motoradapt.reporting.typesetting.rich import Rich, marked

_CLEAR = 2.0
"""In standard errors."""
_NOISES = marked(
    " σ_{total} is the motor and the record noise together, and the unseen share is the latter's part of that variance."
)


class Priors(Statistic):
    name, section, for_papers, rank = "priors", "Posterior", True, 4

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        return options.sample

    @property
    def _passed(self) -> list[Sampled]:
        return [each for each in self.findings.sampled if each.posterior]

    @property
    def _has_effects(self) -> bool:
        return any(each.hierarchy.design.n_effects for each in self._passed)

    def compute(self, workers: Workers) -> pd.DataFrame:
        return stacked(
            pd.DataFrame({"model": [s.label]}).merge(s.hierarchy.priors.table(), "cross") for s in self._passed
        )

    def printed(self) -> Table:
        caption = marked(
            "The priors. The typical person's value, in each group, is normal on the scale named, with this centre "
            "and SD. On that scale the SD between people is half-normal{}.{}",
            ", and each effect (of a category, or of one SD of a covariate) is normal about 0"
            if self._has_effects
            else "",
            _NOISES if str(TOTAL_NOISE) in set(self.table["parameter"]) else "",
        )
        unused = [] if self._has_effects else ["effect_sd"]
        return Table(
            self.table.drop(columns=unused if self.table["replaced"].any() else [*unused, "replaced"]), caption
        )

    def blocks(self) -> Iterator[Block]:
        if len(self.table):
            yield self.printed()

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


class Sampling(Statistic):
    name, section, rank = "sampling", "Posterior", 5

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        return options.sample

    def compute(self, workers: Workers) -> pd.DataFrame:
        rows = [
            {"model": each.label, "n_draws": CHAINS * own.settings.draws, "target_acceptance": own.settings.acceptance}
            | asdict(own)
            | {"passed": not own.faults}
            for each in self.findings.sampled
            for own in each.attempts
        ]
        return pd.DataFrame(rows).drop(columns="settings", errors="ignore")

    def blocks(self) -> Iterator[Block]:
        yield from (Text(sentence, "warning") for sentence in self.warnings())
        caption = (
            f"Diagnostics of each run of {CHAINS} chains, at their worst over the population's parameters. Draws are "
            f"used only with R-hat at most {diagnostics.MOST_R_HAT} ({diagnostics.MOST_OWN_R_HAT} for participants), "
            f"at least {diagnostics.FEWEST_EFFECTIVE} effective draws, and under {diagnostics.MOST_DIVERGENT:.0%} "
            "divergent. A run that fails narrowly is repeated once, with more draws and shorter steps."
        )
        if len(self.table):
            yield Table(self.table, caption)

    def warnings(self) -> Iterator[str]:
        for each in self.findings.sampled:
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
        for each in self.findings.sampled:
            if each.posterior and each.label == self.findings.best.label:
                yield f"The draws of {each.label} (posterior.nc) passed their diagnostics: {_measures(each)}."

    def methods(self) -> Iterator[str]:
        if passed := [each for each in self.findings.sampled if each.posterior]:
            yield (
                f"Sampling was by NUTS (Hoffman and Gelman 2014) in nutpie {version('nutpie')}, with {CHAINS} chains "
                f"and {WARM_UP} draws of warm-up in each. Convergence was judged by rank-normalised R-hat and by bulk "
                "and tail effective sample sizes (Vehtari et al. 2021), computed with ArviZ (Kumar et al. 2019). "
                "Estimates are posterior medians with equal-tailed intervals."
            )
        for each in passed:
            again = ", run after shorter ones had failed" if each.attempts[1:] else ""
            draws = each.attempts[-1].settings.draws
            yield f"For {each.label}, the chains had {draws:,} draws each{again}: {_measures(each)}."
        if failed := [each.label for each in self.findings.sampled if not each.posterior]:
            yield f"Sampling the posterior of {and_list(failed)} failed its diagnostics, and those draws were not used."


def _measures(sampled: Sampled) -> str:
    """Rounded so that each stays true."""
    last = sampled.attempts[-1]
    divergent = round(last.divergent * CHAINS * last.settings.draws) or "none"
    return (
        f"R-hat was at most {np.ceil(last.r_hat * 1000) / 1000:.3f}, every population parameter had at least "
        f"{int(min(last.ess_bulk, last.ess_tail)):,} effective draws, and {divergent} diverged"
    )


class UnseenPeople(Statistic):
    name, section = "unseen_people", "Comparison"

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        return options.sample

    def compute(self, workers: Workers) -> pd.DataFrame:
        passed, options = [each for each in self.findings.sampled if each.posterior], self.findings.options
        table = stacked(left_out.score_people(each, options, options.seed, workers) for each in passed if passed[1:])
        self.compared = left_out.compared(table) if len(table) else table
        return table

    def comparison_columns(self) -> dict[str, Floats]:
        if self.compared.empty:
            return {}
        table = self.compared.set_index("model").reindex(self.findings.comparison["model"])
        return {name: table[name].to_numpy() for name in ("elpd", "delta_elpd", "delta_elpd_se")}

    def blocks(self) -> Iterator[Block]:
        if len(self.compared):
            caption = (
                "How well each model's posterior predicts a participant who was left out of it, summed over "
                "participants. Higher is better, and a difference within two standard errors is no clear one."
            )
            yield Table(self.compared, caption)

    def brief(self) -> Iterator[Table]:
        if len(self.compared):
            shown = self.compared[["model", "elpd", "delta_elpd", "delta_elpd_se", "won_left_out"]]
            yield Table(shown, "Prediction of people left out of the posterior (higher is better)")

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

    def results(self) -> Iterator[Rich]:
        if len(self.compared):
            first, second = (row for _, row in self.compared.nlargest(2, "elpd").iterrows())
            lead, error = -second["delta_elpd"], second["delta_elpd_se"]
            template = (
                "The posterior of {} predicted participants left out better than that of {} (ΔELPD = {}, SE {})."
                if lead > _CLEAR * error
                else "Participants left out did not separate the posterior of {} from that of {} (ΔELPD = {}, SE {})."
            )
            yield marked(template, first["model"], second["model"], fixed(lead, 1), fixed(error, 1))
