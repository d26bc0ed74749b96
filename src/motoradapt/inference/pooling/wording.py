"""What a pooled fit says about itself."""

from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.pooling import tables
from motoradapt.inference.pooling.ascent import FEWEST_EFFECTIVE, Solution
from motoradapt.inference.pooling.members import Members
from motoradapt.inference.pooling.outsiders import BROAD_SD, BROAD_SHARE
from motoradapt.inference.pooling.population import MEAN_PRIOR_SD, SPREAD_PRIOR_MODE, SPREAD_TIE
from motoradapt.inference.pooling.posterior import TAIL_DEGREES
from motoradapt.inference.pooling.terms import Kind
from motoradapt.inference.statistics.summary import NOT_LEARNED

_MOST_NAMED = 12


def _named(fit: Fit, people: Iterable[int], which: str = "") -> str:
    names = [fit.study.participants[person] for person in sorted(people)]
    return f"{counted(len(names), 'participant')}{which} ({listed(names, _MOST_NAMED)})"


def warnings(fit: Fit, solution: Solution, non_learners: Sequence[Members]) -> Iterator[str]:
    outside = {
        "with no learning seen": [person for cohort in non_learners for person in cohort.people],
        "far from everyone else": list(solution.odd_people),
    }
    if who := [_named(fit, people, f" {why}") for why, people in outside.items() if people]:
        yield f"The population leaves out {', and '.join(who)}. They keep their own fits."


def notes(fit: Fit, solution: Solution, population: pd.DataFrame) -> Iterator[str]:
    is_sd = population["kind"] == Kind.SD

    def flagged(flag: str, is_spread: bool) -> list[str]:
        terms = is_sd & population["group"].isna() if is_spread else ~is_sd
        rows = population[(population["flags"] == flag) & terms]
        return [str(key) for key in fit.learning if str(key) in set(rows["parameter"])]

    design = solution.population.design
    if "group" in fit.study.people and not any(design.groups):
        yield "The formula does not name group, so all groups were taken as one population."
    if covariates := design.covariates:
        centres = " and ".join(f"{column} = {each.mean:.4g}" for column, each in covariates.items())
        yield f"Means, spreads, differences and slopes are those at the sample's average, {centres}."
    if names := flagged(tables.TOO_FEW, True):
        count = population.loc[population["parameter"].isin(names), "n"].max()
        yield (
            f"With {counted(int(count), 'participant')}, the spread between people cannot be estimated for "
            f"{listed(names)}. The shrinkage and the intervals of these rest on the weak prior as much as on the data."
        )
    if names := flagged(tables.NO_SPREAD, True):
        yield (
            f"People do not differ detectably in {listed(names)}{', beyond the terms' if design.terms else ''}. "
            "Do not rank or correlate their estimates."
        )
    if names := flagged(Flag.UNDETERMINED, False):
        yield (f"The data put {listed(names)} on a bound or say little about it, so it is not tested.")
    if flagged(NOT_LEARNED, False):
        is_flagged = (population["flags"] == NOT_LEARNED) & population["group"].notna()
        where = listed(population.loc[is_flagged, "group"].unique()) or "this sample"
        yield f"In {where}, {NOT_LEARNED}, so nothing that draws on its rates is reported."
    rough = {
        person
        for cohort, found in zip(solution.cohorts, solution.found, strict=True)
        for person in cohort.people[found["effective"] < FEWEST_EFFECTIVE]
    } - set(solution.odd_people)
    if rough:
        yield (
            f"The estimates of {_named(fit, rough)} rest on fewer than {FEWEST_EFFECTIVE} effective draws, and are "
            "marked as not converged."
        )
    if fit.failures:
        yield f"The population leaves out {_named(fit, fit.failures, ' with no fit')}."
    if "group" in fit.study.table and "group" not in fit.study.people:
        yield "The means do not depend on group, because some participants have no group, or more than one."


def method(fit: Fit, solution: Solution) -> Iterator[str]:
    design = solution.population.design
    terms = (["group"] if len(design.groups) > 1 else []) + [*map(":".join, design.terms)]
    is_repeated = design.loadings.shape[1] > len(design.keys)
    yield (
        f"The parameters of {fit.label} were pooled by empirical Bayes. They were taken as independent and normal "
        "across participants on an unbounded scale (logit between two bounds, logarithm from one) that kept every "
        f"ordering{', with means that depended on ' if terms else ''}{listed(terms, 30)}"
        f"{'; the levels of a varied parameter shared a participant effect' if is_repeated else ''}."
    )
    if len(design.groups) > 1:
        yield f"Each group had its own spreads, tied by a normal prior on their logarithms (SD {SPREAD_TIE:g})."
    if any(cohort.scale.noises for cohort in solution.cohorts):
        yield "The seen and the unseen noise were pooled as their total and the logit of the unseen share."
    if any(cohort.reduced.n_held for cohort in solution.cohorts):
        yield "Of the targets' biases the mean was pooled, and the deviations were held at each participant's own."
    yield (
        f"A broad component (weight {BROAD_SHARE:g}, SD {BROAD_SD:g}) was mixed into the population. Participants "
        "with no learning seen were assigned to it, and all who more probably belonged to it kept their own fits."
    )
    yield (
        f"The population's {design.n_parameters} parameters maximised the marginal likelihood, with weak priors on "
        f"means (normal, SD {MEAN_PRIOR_SD:g}) and spreads (gamma, shape 2, mode {SPREAD_PRIOR_MODE:g}). It was "
        f"computed by adaptive importance sampling ({solution.draws:,} draws per participant from a t distribution "
        f"with {TAIL_DEGREES} degrees of freedom)."
    )
    yield (
        "Participants' estimates are posterior means. Population means and effects are in the parameters' own units, "
        "with 95% intervals and t tests from "
        + (
            "a sandwich estimate that took each person's sequences together."
            if design.has_repeats
            else "the observed information of all means and spreads."
        )
    )
