"""Fit one variant to everyone, and tabulate the estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, ranges
from motoradapt.base.errors import InputError, listed
from motoradapt.base.workers import Arrays, Workers
from motoradapt.engine.likelihood import Simulated
from motoradapt.engine.packing import Cohort, pack
from motoradapt.engine.problem import Problem
from motoradapt.engine.variant import Variant
from motoradapt.inference.fitting import health
from motoradapt.inference.fitting.learning import SOME_SIGN, learning_evidence
from motoradapt.inference.fitting.pieces import map_pieces
from motoradapt.inference.fitting.study import Study
from motoradapt.models.keys import Key
from motoradapt.models.parameters import Parameter, Role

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
    learning_evidence: Floats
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
        return Part(
            self.cohort, converged=converged, learning_evidence=self.learning_evidence, **_assess(self.problem, theta)
        )

    @property
    def learns(self) -> Bools:
        """Who gives any sign of learning. A weak one is flagged too, but to leave it out would bias the rest."""
        return np.asarray(self.learning_evidence >= SOME_SIGN)

    @cached_property
    def _covariance(self) -> Floats:
        return health.covariances_within_bounds(self.problem, self.theta, self.information)

    @property
    def standard_errors(self) -> Floats:
        return np.asarray(np.sqrt(np.abs(np.einsum("pkk->pk", self._covariance))))

    @cached_property
    def undetermined(self) -> Bools:
        return health.undetermined(self.problem, self.theta, self.standard_errors, self.learns | self.joins_learners)

    @property
    def derived_undetermined(self) -> Bools:
        # With most rates unknown, as when two processes are one, a mode is never driven. The plateau may be known.
        is_lost = 2 * self.undetermined.sum(axis=1) > self.problem.space.shapes_curve.sum()
        is_mode = np.array([quantity.kind == "mode" for quantity in self.problem.derived], dtype=bool)
        is_vague = health.derived_undetermined(self.problem, self.theta, self._covariance)
        return np.asarray(is_vague | ((is_lost | ~(self.learns | self.joins_learners))[:, None] & is_mode))

    def statistics(self) -> pd.DataFrame:
        problem = self.problem
        n, k = problem.n_observed, problem.space.size
        eigenvalues = problem.derived_at(self.theta)[:, [quantity.kind == "mode" for quantity in problem.derived]]
        unstable = self.runs_away | (np.abs(eigenvalues) > 1 + 1e-9).any(axis=1)
        aic = 2 * k - 2 * self.log_likelihood
        statistics = {
            "log_likelihood": self.log_likelihood,
            "n_observed": n,
            "n_parameters": k,
            "aic": aic,
            "aicc": aic + 2 * k * (k + 1) / np.where(n > k + 1, n - k - 1, np.nan) if k else aic,
            "bic": k * np.log(n) - 2 * self.log_likelihood,
            **dict(zip(errors_named(list(self.cohort.variant.model.outputs)), [*self.mse.T, *self.r2.T], strict=True)),
            "converged": self.converged,
            "flags": health.flags(
                problem, self.theta, self.converged, unstable, self.undetermined, self.learning_evidence
            ),
        }
        errors = {} if self.error is None else {name: factor * self.error for name, factor in ERRORS.items()}
        return pd.DataFrame(statistics | errors, index=self.people)


@dataclass(frozen=True, eq=False)
class Fit:
    """One variant's estimates. `failures` say, by position in the study, why a person has none."""

    variant: Variant
    study: Study
    cohorts: list[Cohort]
    parts: list[Part]
    failures: dict[int, str]

    @property
    def label(self) -> str:
        return self.variant.label

    @cached_property
    def values(self) -> dict[Key, Floats]:
        """Each parameter in use and each derived quantity, for every participant. NaN for one who lacks it."""
        values: dict[Key, Floats] = {}
        for part in self.parts:
            for key, own in part.cohort.reported_at(part.theta).items():
                values.setdefault(key, np.full(len(self.study.participants), np.nan))[part.people] = own
        return {key: values[key] for key in self._in_order(list(values))}

    @cached_property
    def declared(self) -> dict[Key, Parameter]:
        return {key: p for cohort in self.cohorts for key, p in cohort.problem.space.declared.items()}

    @cached_property
    def free(self) -> list[Key]:
        """The parameters that are free for anyone."""
        free = {key for cohort in self.cohorts for key in cohort.problem.space.keys}
        return [key for key in self.values if key in free]

    @property
    def learning(self) -> list[Key]:
        """The free parameters that are no nuisance."""
        return [key for key in self.free if not self.declared[key].is_nuisance]

    @property
    def derived(self) -> list[Key]:
        derived = {quantity.key for cohort in self.cohorts for quantity in cohort.problem.derived}
        return [key for key in self.values if key in derived]

    @cached_property
    def nuisance(self) -> list[Key]:
        """The free nuisance parameters, with the targets' own biases as their mean."""
        keys = (key for key in self.free if self.declared[key].is_nuisance)
        return list(dict.fromkeys(key if key.name in self.variant.varying else key.base for key in keys))

    @cached_property
    def estimated(self) -> list[Key]:
        """What is summarised and tested across people."""
        return [key for key in self.values if key in (*self.learning, *self.nuisance, *self.derived)]

    @cached_property
    def undetermined(self) -> dict[Key, Bools]:
        """For each free or derived quantity and each participant, whether the data leave it open."""
        is_open = {key: np.zeros(len(self.study.participants), dtype=bool) for key in (*self.free, *self.estimated)}
        for part in self.parts:
            marks = np.hstack([part.undetermined, part.derived_undetermined])
            for key, own in zip(part.problem.quantities, marks.T, strict=True):
                is_open[key][part.people] = own
        return is_open

    @cached_property
    def pinned(self) -> dict[Key, Bools]:
        """For each free parameter and participant, whether a constraint holds it against another."""
        is_held = {key: np.zeros(len(self.study.participants), dtype=bool) for key in self.free}
        for part in self.parts:
            space = part.problem.space
            for key, own in zip(
                space.keys, (health.on_constraints(space, part.theta) @ (space.rows != 0)).T, strict=True
            ):
                is_held[key][part.people] = own
        return is_held

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for every participant, as in `fits.csv`."""
        tables = [part.statistics() for part in self.parts] + ([self._failed_rows()] if self.failures else [])
        names = [name for name in statistics_named(self.study.outputs) if name not in ERRORS or name in tables[0]]
        statistics = pd.concat(tables).sort_index().reindex(columns=names)
        values = {"model": [self.label] * len(statistics)} | {str(key): own for key, own in self.values.items()}
        return pd.concat([self.study.people, pd.DataFrame(values), statistics], axis=1)

    def _failed_rows(self) -> pd.DataFrame:
        sizes = np.empty(len(self.study.participants), dtype=int)
        counts = sizes.copy()
        for cohort in self.cohorts:
            sizes[cohort.people], counts[cohort.people] = cohort.problem.space.size, cohort.problem.n_observed
        people = sorted(self.failures)
        columns = {"n_observed": counts[people], "n_parameters": sizes[people], "converged": False}
        return pd.DataFrame(columns | {"flags": [self.failures[person] for person in people]}, index=people)

    def _in_order(self, keys: list[Key]) -> list[Key]:
        """Each parameter's levels together, in the order in which the experiment meets them."""
        names = list(dict.fromkeys(key.name for key in keys))
        columns = (self.study.table[column] for column in dict.fromkeys(self.variant.varying.values()))
        met = [str(level) for column in columns if column.dtype.kind not in "iuf" for level in column.unique()]
        return sorted(keys, key=lambda key: (names.index(key.name), met.index(key.level) if key.level in met else 0))


def fits_table(fits: Sequence[Fit], added: Sequence[Mapping[str, Floats]]) -> pd.DataFrame:
    """A row per participant and model: rates, the common parameters, derived quantities, statistics, then `added`."""
    place = {name: 3 for own in (statistics_named(fits[0].study.outputs), *added) for name in own}
    for fit in fits:
        common = [key for key, p in fit.declared.items() if p.role != Role.LEARNING]
        place |= {str(name): 1 for key in common for name in (key, key.base)}
        place |= dict.fromkeys(map(str, fit.derived), 2)
    table = pd.concat(fit.table.assign(**own) if own else fit.table for fit, own in zip(fits, added, strict=True))
    order = sorted((name for name in table if name not in ERRORS), key=lambda name: place.get(str(name), 0))
    for name in filter(table.__contains__, ERRORS):
        table[name] = table[name].fillna(0.0)
        order.insert(order.index(name.removesuffix("_error")) + 1, name)
    return table.sort_index(kind="stable").reset_index(drop=True)[order]


def estimate(variant: Variant, study: Study, seed: int, workers: Workers) -> Fit:
    cohorts = pack(variant, study.table, study.records, study.data.recorded_errors)
    failures: dict[int, str] = {}
    hopeful = []
    for cohort in cohorts:
        reasons = np.array(health.hopeless(cohort.problem))
        failures |= dict(zip(cohort.people[reasons != ""].tolist(), reasons[reasons != ""].tolist(), strict=True))
        hopeful += [cohort.take(np.flatnonzero(reasons == ""))] if (reasons == "").any() else []
    parts, is_normal = [], (study.table["feedback"] == "normal").to_numpy()
    for cohort in hopeful:
        own = [is_normal[study.first_row[person] : study.first_row[person + 1]] for person in cohort.people]
        found = map_pieces(_search, cohort.problem, (own, seed), workers, f"Fitting {variant.label}")
        works = np.isfinite(found["log_likelihood"])
        failures |= dict.fromkeys(
            cohort.people[~works].tolist(), "not fitted: the likelihood is undefined or the model unstable"
        )
        if works.any():
            parts.append(Part(cohort.take(np.flatnonzero(works)), **{name: a[works] for name, a in found.items()}))
    return Fit(variant, study, cohorts, parts, failures)


def saved_theta(problem: Problem, rows: pd.DataFrame, label: str) -> Floats:
    """The estimates in these rows of `fits.csv`, in searched coordinates."""
    values = rows.reindex(columns=[*map(str, problem.space.keys)]).apply(pd.to_numeric, errors="coerce")
    if gaps := list(values.columns[values.isna().any()]):
        raise InputError(f"fits.csv lacks values of {listed(gaps)} for {label}. Run the fit again.")
    return np.ascontiguousarray(problem.space.searched(values.to_numpy(dtype=float)))


def restore(variant: Variant, study: Study, table: pd.DataFrame) -> Fit:
    """The fit whose `table` this was, with no search."""
    cohorts = pack(variant, study.table, study.records, study.data.recorded_errors, with_special_cases=False)
    is_fitted, is_normal = table["log_likelihood"].notna().to_numpy(), study.table["feedback"].to_numpy() == "normal"
    parts = []
    for whole in cohorts:
        if not is_fitted[whole.people].any():
            continue
        cohort = whole.take(np.flatnonzero(is_fitted[whole.people]))
        problem, own = cohort.problem, table.iloc[cohort.people]
        theta = saved_theta(problem, own, variant.label)
        evidence = learning_evidence(problem, theta, is_normal[ranges(study.first_row, cohort.people)[0]])
        converged = own["converged"].to_numpy(dtype=bool)
        error = own["log_likelihood_error"].to_numpy(dtype=float) if variant.model.simulation else None
        parts.append(
            Part(cohort, converged=converged, learning_evidence=evidence, error=error, **_assess(problem, theta))
        )
    return Fit(variant, study, cohorts, parts, {int(i): table["flags"].iloc[i] for i in np.flatnonzero(~is_fitted)})


def _search(problem: Problem, is_normal: list[Bools], seed: int) -> Arrays:
    optima, error = (
        problem.likelihood.search(seed) if isinstance(problem.likelihood, Simulated) else (problem.search(seed), None)
    )
    evidence = learning_evidence(problem, optima.theta, np.concatenate(is_normal))
    found = {"log_likelihood": optima.value, "converged": optima.converged > 0, "learning_evidence": evidence}
    return _assess(problem, optima.theta) | found | ({} if error is None else {"error": error})


def _assess(problem: Problem, theta: Floats) -> Arrays:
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
