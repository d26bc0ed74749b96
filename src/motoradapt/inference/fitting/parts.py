"""The people of one cohort at their estimates, with how well each is fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.workers import Arrays
from motoradapt.engine.packing import Cohort
from motoradapt.engine.problem import Problem
from motoradapt.inference.fitting import health
from motoradapt.inference.fitting.flags import Flag, Flagged
from motoradapt.inference.fitting.learning import Learning, judge_learning

CRITERIA = ("aic", "aicc", "bic")
ERRORS = {"log_likelihood_error": 1} | {f"{name}_error": 2 for name in CRITERIA}
"""The columns of Monte Carlo errors, as multiples of the log-likelihood's. Only simulated models bring them."""
_UNSTABLE_GROWTH = 10


def errors_named(outputs: Sequence[str]) -> list[str]:
    return [kind + ending for kind in ("mse", "r2") for ending in ("", *(f"_{name}" for name in outputs))]


def statistics_named(outputs: Sequence[str]) -> list[str]:
    criteria = [name + ending for name in CRITERIA for ending in ("", "_error")]
    counts = ["log_likelihood", "log_likelihood_error", "n_observed", "n_parameters"]
    return [*counts, *criteria, *errors_named(outputs), "converged", "flags"]


@dataclass(frozen=True, eq=False)
class Part:
    """The fitted people of a cohort. Arrays have a row for each, and `theta` is in searched coordinates.

    `mse` and `r2` have a column for each output.
    """

    cohort: Cohort
    theta: Floats
    log_likelihood: Floats
    converged: Bools
    information: Floats
    learning: Ints
    mse: Floats
    r2: Floats
    runs_away: Bools
    error: Floats | None = None
    """The Monte Carlo error of a simulated log-likelihood."""
    joins_learners: Bools | bool = False
    """Whether they were fitted together with someone who learns, who then shows what they share."""

    @property
    def problem(self) -> Problem:
        return self.cohort.problem

    @property
    def people(self) -> Ints:
        return self.cohort.people

    def take(self, i: int) -> "Part":
        arrays = {name: value[[i]] for name in self.__dataclass_fields__ if np.ndim(value := getattr(self, name))}
        return replace(self, cohort=self.cohort.take(np.array([i])), **arrays)

    def moved_to(self, theta: Floats, converged: Bools) -> "Part":
        """The same people at estimates made jointly. Whether they learn is still for their own fit to say."""
        return Part(self.cohort, converged=converged, learning=self.learning, **assess(self.problem, theta))

    @property
    def learns(self) -> Bools:
        """Who gives any sign of learning. A weak one is flagged too, but to leave it out would bias the rest."""
        return np.asarray(self.learning != Learning.NONE)

    @cached_property
    def _covariance(self) -> Floats:
        return health.covariances_within_bounds(self.problem, self.theta, self.information)

    @property
    def standard_errors(self) -> Floats:
        return np.asarray(np.sqrt(np.abs(np.einsum("pkk->pk", self._covariance))))

    @cached_property
    def undetermined(self) -> Bools:
        vague = health.undetermined(self.problem, self.theta, self.standard_errors, self.learns | self.joins_learners)
        return vague | self.unidentified

    @property
    def unidentified(self) -> Bools:
        return health.unidentified(self.cohort.variant.model, self.problem.space)

    @property
    def is_mode(self) -> Bools:
        """For each derived quantity, whether it is an eigenvalue, which is reported as a time constant."""
        return np.array([quantity.kind == "mode" for quantity in self.problem.derived], dtype=bool)

    @property
    def derived_undetermined(self) -> Bools:
        # With most rates unknown, as when two processes are one, a mode is never driven. The plateau may be known.
        is_lost = 2 * self.undetermined.sum(axis=1) > self.problem.space.shapes_curve.sum()
        is_vague = health.derived_undetermined(self.problem, self.theta, self._covariance, self.is_mode)
        return np.asarray(is_vague | ((is_lost | ~(self.learns | self.joins_learners))[:, None] & self.is_mode))

    def flags(self) -> Iterator[Flagged]:
        people, names = self.people.tolist(), [*map(str, self.problem.quantities)]
        eigenvalues = self.problem.derived_at(self.theta)[:, self.is_mode]
        of_fits = {
            Flag.NOT_CONVERGED: ~self.converged,
            Flag.UNSTABLE: self.runs_away | (np.abs(eigenvalues) > 1 + 1e-9).any(axis=1),
            Flag.NO_LEARNING: self.learning == Learning.NONE,
            Flag.MAY_BE_DRIFT: self.learning == Learning.MAY_BE_DRIFT,
        }
        for flag, is_raised in of_fits.items():
            yield from (Flagged(person, flag) for person in compress(people, is_raised))
        for i, k, equation in health.on_bounds(self.problem, self.theta):
            yield Flagged(people[i], Flag.ON_BOUND, names[k], equation)
        is_open = np.hstack([self.undetermined, self.derived_undetermined])
        yield from (Flagged(people[i], Flag.UNDETERMINED, names[k]) for i, k in np.argwhere(is_open).tolist())

    def statistics(self) -> Arrays:
        n, k = self.problem.n_observed, self.problem.space.size
        aic = 2 * k - 2 * self.log_likelihood
        statistics = {
            "log_likelihood": self.log_likelihood,
            "n_observed": n,
            "n_parameters": np.full(len(n), k),
            "aic": aic,
            "aicc": aic + 2 * k * (k + 1) / np.where(n > k + 1, n - k - 1, np.nan) if k else aic,
            "bic": k * np.log(n) - 2 * self.log_likelihood,
            **dict(zip(errors_named(list(self.cohort.variant.model.outputs)), [*self.mse.T, *self.r2.T], strict=True)),
            "converged": self.converged,
        }
        errors = {} if self.error is None else {name: factor * self.error for name, factor in ERRORS.items()}
        return statistics | errors


def parts_of(fitted: Sequence[tuple[Cohort, Arrays]]) -> list[Part]:
    """Each cohort comes with a part's arrays, but with `signs` of learning, which are judged over all the cohorts."""
    if not (signs := [found.pop("signs") for _, found in fitted]):
        return []
    learning = np.split(judge_learning(np.vstack(signs)), np.cumsum([*map(len, signs)])[:-1])
    return [Part(cohort, learning=own, **found) for (cohort, found), own in zip(fitted, learning, strict=True)]


def assess(problem: Problem, theta: Floats) -> Arrays:
    """All that a `Part` holds about a point, but whether it converged and whether the person learns."""
    value, _, information = problem.score(theta)
    expected, records = problem.simulated_records(theta), problem.records
    lengths, first, is_scored = problem.lengths, problem.first_row[:-1], ~np.isnan(records)

    def mean(values: Floats) -> Floats:
        return np.add.reduceat(np.where(is_scored, values, 0.0), first) / np.add.reduceat(is_scored * 1.0, first)

    with np.errstate(all="ignore"):
        mse, variance = mean((records - expected) ** 2), mean((records - np.repeat(mean(records), lengths, 0)) ** 2)
        reach = np.maximum.reduceat(np.fmax(np.abs(problem.responses), np.abs(problem.drive)), first)
        return {
            "theta": theta,
            "log_likelihood": value,
            "information": information,
            "mse": mse,
            "r2": np.where(variance > 0, 1 - mse / variance, np.nan),
            "runs_away": ~(np.maximum.reduceat(np.abs(expected[:, 0]), first) <= _UNSTABLE_GROWTH * reach),
        }
