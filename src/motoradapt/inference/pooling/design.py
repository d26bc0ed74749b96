"""What the population's means depend on, and which parameters vary together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints
from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import counted
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.formula import Formula, Term
from motoradapt.inference.pooling.members import Members
from motoradapt.inference.pooling.predictors import (
    Category,
    Number,
    Predictor,
    changes_within,
    read_predictor,
    term_columns,
)
from motoradapt.inference.statistics.persons import persons_of
from motoradapt.models.keys import Key

FEWEST_PEOPLE = 3
MOST_MEANS = 600
MOST_CELLS = 512


@dataclass(frozen=True, eq=False)
class Design:
    """`rows[person]` marks a person's group, then holds their columns of the other `terms`. `has[person, k]`
    says whose parameter `keys[k]` is. Without groups, `groups` is one empty name.
    """

    keys: tuple[Key, ...]
    groups: tuple[str, ...]
    formula: Formula
    predictors: dict[str, Predictor]
    """The formula's columns that have one value for each participant."""
    frame: pd.DataFrame
    """Everyone's values of those."""
    persons: Ints
    has: Bools

    @property
    def covariates(self) -> dict[str, Number]:
        return {name: each for name, each in self.predictors.items() if isinstance(each, Number)}

    @property
    def terms(self) -> list[Term]:
        """The terms between participants, beyond the groups, with the covariates first."""
        between = [term for term in self.formula.terms if set(term) <= set(self.predictors) and term != ("group",)]
        return list(dict.fromkeys([*zip(self.covariates), *between]))

    def rows_of(self, frame: pd.DataFrame) -> Floats:
        marks = [frame["group"] == group for group in self.groups] if "group" in frame else [np.ones(len(frame))]
        coded = [column for term in self.terms for column in term_columns(term, self.predictors, frame).values()]
        return np.column_stack([*marks, *coded]).astype(float)

    @cached_property
    def rows(self) -> Floats:
        return self.rows_of(self.frame)

    @property
    def n_effects(self) -> int:
        return int(self.rows.shape[1]) - len(self.groups)

    @cached_property
    def has_repeats(self) -> bool:
        """Whether any two participants are one person."""
        return bool(pd.Series(self.persons[self.has.any(axis=1)]).duplicated().any())

    def _count(self, has: Bools) -> Ints:
        return pd.DataFrame(has).groupby(self.persons).any().sum().to_numpy(dtype=np.int64)

    @cached_property
    def n_people(self) -> Ints:
        """The number of people who have each parameter."""
        return self._count(self.has)

    @cached_property
    def n_between(self) -> int:
        """The degrees of freedom that the means take from people. A contrast within each of them takes none."""
        inside = self.has.any(axis=1)
        return int(np.linalg.matrix_rank(pd.DataFrame(self.rows[inside]).groupby(self.persons[inside]).mean(), 1e-6))

    def columns(self, cohort: Members) -> Ints:
        """Where a cohort's parameters are among the `keys`."""
        return np.array([self.keys.index(key) for key in cohort.keys])

    def group_of(self, cohort: Members) -> int:
        return self.groups.index(cohort.group)

    @cached_property
    def counts(self) -> Ints:
        """The people who have each parameter, in each group."""
        return np.column_stack([self._count(self.has & (self.rows[:, [g]] > 0)) for g in range(len(self.groups))])

    @cached_property
    def is_estimated(self) -> Bools:
        """Whether each parameter has a coefficient for each column of `rows`."""
        return np.column_stack([self.counts > 0, np.ones((len(self.keys), self.n_effects), dtype=bool)])

    @property
    def degrees_of_freedom(self) -> Ints:
        return np.asarray(self.n_people - (self.n_between if self.has_repeats else self.is_estimated.sum(axis=1)))

    @cached_property
    def loadings(self) -> Floats:
        """`[k, j]` is 1 where source j of differences between people moves parameter k.

        Each parameter has a source of its own. The levels of a varied parameter also have one in common,
        because a person who learns fast in one phase tends to in the next.
        """
        bases = np.array([key.name for key in self.keys])
        families = [bases == base for base in dict.fromkeys(bases)]
        repeated = [family for family in families if self.has[:, family].sum(axis=1).max() > 1]
        return np.column_stack([np.eye(len(bases)), *repeated])

    @property
    def n_parameters(self) -> int:
        return int(self.is_estimated.sum() + np.count_nonzero(self.loadings.T @ self.counts))


def design_of(
    fit: Fit, cohorts: Sequence[Members], covariates: Sequence[str] = (), formula: Formula | None = None
) -> Design:
    """The design of the people in these cohorts. Without a formula, the means depend on the group."""
    study = fit.study
    keys = tuple(key for key in fit.values if any(key in cohort.keys for cohort in cohorts))
    has, labels = np.zeros((len(study.people), len(keys)), dtype=bool), np.full(len(study.people), "", dtype=object)
    for cohort in cohorts:
        has[cohort.people], labels[cohort.people] = [key in cohort.keys for key in keys], cohort.group
    fitted, persons = np.flatnonzero(has.any(axis=1)), persons_of(study)
    groups, learners = tuple(pd.unique(labels[fitted])), len(set(persons[fitted]))
    _check_enough(fit, learners, FEWEST_PEOPLE)
    predictors, frame = dict[str, Predictor](), pd.DataFrame(index=range(len(has)))
    if len(groups) > 1:
        predictors["group"], frame["group"] = Category(groups), labels
    whole = (formula or Formula().plus(predictors)).plus(covariates)
    for column in whole.columns:
        flag = "--covariate" if column in covariates else "--formula"
        if column not in predictors and (column in covariates or not changes_within(study, column)):
            is_category = column in whole.categories or (flag == "--formula" and column in fit.variant.varying.values())
            predictors[column], frame[column] = read_predictor(study, column, fitted, flag, is_category)
    design = Design(keys, groups, whole, predictors, frame, persons, has)
    _check_size(fit, design, formula is not None)
    terms = ([counted(len(groups), "group")] if len(groups) > 1 else []) + [*map(":".join, design.terms)]
    needed = 1 + (design.n_between if design.has_repeats else design.rows.shape[1])
    _check_enough(fit, learners, needed, f" for {listed(terms)}")
    _check_apart(design, fitted)
    return design


def _check_enough(fit: Fit, learners: int, needed: int, purpose: str = "") -> None:
    if learners < needed:
        everyone = len({person for part in fit.parts for person in persons_of(fit.study)[part.people]})
        found = f"was fitted to {everyone}" if everyone == learners else f"sees learning in {learners}"
        remedy = "Leave out --pool" + (", or some terms" if purpose else "")
        raise InputError(f"--pool needs at least {needed} participants{purpose}, but {fit.label} {found}. {remedy}.")


def _check_size(fit: Fit, design: Design, is_tested: bool) -> None:
    """Refuse a design that is too large, before any row of it is built."""
    levels = {name: len(each.levels) if isinstance(each, Category) else 2 for name, each in design.predictors.items()}
    effects = sum(prod(levels[name] - 1 for name in term) for term in design.terms)
    if (means := len(design.keys) * (len(design.groups) + effects)) > MOST_MEANS:
        raise InputError(
            f"Pooling {fit.label} over {listed(f'{n} levels of {name}' for name, n in levels.items())} would estimate "
            f"{means:,} means, and the limit is {MOST_MEANS}. Check those columns, or pool fewer levels at a time."
        )
    if is_tested and (cells := prod(levels.values())) > MOST_CELLS:
        raise InputError(f"--formula has {cells:,} combinations of levels, and the limit is {MOST_CELLS}. Use fewer.")


def _check_apart(design: Design, people: Ints) -> None:
    used, earlier = len(design.groups), ["group"] if len(design.groups) > 1 else []
    for term in design.terms:
        used += len(term_columns(term, design.predictors, design.frame))
        if np.linalg.matrix_rank(design.rows[people, :used], tol=1e-6) < used:
            cause = "has a combination that too few learners have" if term[1:] else f"follows from {listed(earlier)}"
            raise InputError(f"{':'.join(term)} {cause}, so its effect cannot be told from the others. Leave it out.")
        earlier.append(":".join(term))
