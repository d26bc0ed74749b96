"""One model's fit to all the groups' curves."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.errors import InputError
from motoradapt.inference.fitting.averaging import groups_of
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.pooling.joint import Tied
from motoradapt.inference.pooling.predictors import per_person
from motoradapt.inference.pooling.sharing import described, fitted_together, requested, tie
from motoradapt.models.keys import Key, level_name
from motoradapt.models.parameters import Role


@dataclass(frozen=True, eq=False)
class GroupCurves:
    """`fit` has a part for each curve, in the order of `tied.problems`. `shared` says what is tied, as `requested`."""

    fit: Fit
    tied: Tied
    shared: dict[Key, str]

    @property
    def individuals(self) -> Study:
        return self.fit.study.unaveraged

    @cached_property
    def names(self) -> list[str]:
        return [self.fit.study.participants[part.people[0]] for part in self.fit.parts]

    @cached_property
    def members(self) -> list[Ints]:
        """Each curve's participants, by position among the individuals."""
        groups = groups_of(self.individuals)
        return [groups[name] for name in self.names]

    @cached_property
    def identities(self) -> dict[Key, Floats]:
        """Each quantity of each curve at a random point, where two are equal only if they are one and the same."""
        random = np.random.default_rng(0)
        theta = [random.uniform(0.1, 0.4, (1, *part.theta.shape)) for part in self.fit.parts]
        theta = self.tied.with_shared(theta, random.uniform(0.1, 0.4, (1, self.tied.n_shared)))
        parts = [replace(part, theta=own[0]) for part, own in zip(self.fit.parts, theta, strict=True)]
        return {key: np.nan_to_num(own) for key, own in replace(self.fit, parts=parts).values.items()}

    @property
    def description(self) -> str:
        """What is shared, in words."""
        if self.shared and self.tied.size == len(self.fit.free):
            return "every parameter"
        return described(self.shared, "all groups")


def fit_together(fit: Fit, share: tuple[str, ...], seed: int) -> GroupCurves:
    """The curves' joint fit. If anything is shared so is the residual, which minimises the summed squared error."""
    parts = sorted((part.take(i) for part in fit.parts for i in range(len(part.people))), key=lambda p: p.people[0])
    fit, shared = replace(fit, parts=parts), requested(fit, share) if len(parts) > 1 else {}
    residuals = [key for key in fit.free if fit.declared[key].role == Role.RECORD_NOISE]
    tying = shared | dict.fromkeys(residuals, "") if shared else {}
    # What a curve has to itself is shared by that one "participant".
    columns = dict.fromkeys(fit.free, "participant") | tying
    tied = tie(fit, columns, {column: _levels(fit, column) for column in columns.values()})[0] if tying else None
    if not tied or tied.size == sum(part.theta.size for part in parts):
        return GroupCurves(fit, tie(fit, {}, {})[0], {})
    moved = fitted_together(fit, tied, seed, 2.0)[0].parts
    information = tied.score(np.arange(1), [part.theta[None] for part in moved]).information[0]
    moved = [
        replace(part, information=_marginal(information, ties[0])[None], joins_learners=any(p.learns[0] for p in parts))
        for part, ties in zip(moved, tied.ties, strict=True)
    ]
    return GroupCurves(replace(fit, parts=moved), tied, {key: by for key, by in shared.items() if key not in residuals})


def _levels(fit: Fit, column: str) -> list[str]:
    """Each curve's value of the column by which a parameter is shared, or an empty name if all curves share it."""
    if column in ("", "participant"):
        return [name if column else "" for name in fit.study.participants]
    study, levels = fit.study.unaveraged, []
    for name, members in groups_of(study).items():
        if len(own := per_person(study, column, "--share").iloc[members].unique()) > 1:
            raise InputError(
                f"The curve of {name} averages people who differ in '{column}', so nothing can be shared by it. "
                f"To give them curves of their own, add --column group={column}."
            )
        levels.append(level_name(own[0]))
    return levels


def _marginal(information: Floats, ties: Floats) -> Floats:
    """From information on all shared values to that on one curve's parameters, with the rest unknown.

    It is the Schur complement I_own − I_own,rest I_rest⁻¹ I_rest,own.
    """
    rest, size = ~ties.any(axis=0), np.sqrt(np.abs(np.diag(information))) + 1e-150
    scaled = information / np.outer(size, size)
    scaled -= scaled[:, rest] @ np.linalg.pinv(scaled[np.ix_(rest, rest)], hermitian=True) @ scaled[rest]
    return np.asarray((ties * size) @ scaled @ (ties * size).T)
