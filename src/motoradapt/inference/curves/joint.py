"""One model's fit to all the groups' curves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from motoradapt.base.arrays import Floats, Ints
from motoradapt.base.errors import InputError, listed
from motoradapt.engine.likelihood import Tolerances
from motoradapt.engine.packing import MAX_PARAMETERS
from motoradapt.engine.tied import Tied
from motoradapt.inference.fitting.averaging import groups_of
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.parts import Part
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.pooling.predictors import per_person
from motoradapt.inference.pooling.sharing import requested
from motoradapt.models.keys import Key, level_name
from motoradapt.models.parameters import Role


@dataclass(frozen=True, eq=False)
class GroupCurves:
    """`fit` has a part for each curve, in the order of `tied.problems`. `shared` says what is tied, as `requested`."""

    fit: Fit
    tied: Tied
    shared: dict[Key, str]

    @property
    def theta(self) -> Floats:
        return self.tied.gathered([part.theta for part in self.fit.parts])

    @property
    def individuals(self) -> Study:
        return _individuals_of(self.fit)

    @cached_property
    def names(self) -> list[str]:
        return [self.fit.study.participants[part.people[0]] for part in self.fit.parts]

    @cached_property
    def members(self) -> list[Ints]:
        """Each curve's participants, by position among the individuals."""
        groups = groups_of(self.individuals)
        return [groups[name] for name in self.names]

    @property
    def description(self) -> str:
        """Of what is shared, or nothing."""
        if self.shared and self.tied.size == len(self.fit.free):
            return "every parameter"
        names = {by: [key for key, own in self.shared.items() if own == by] for by in self.shared.values()}
        return "; ".join(
            f"{listed(keys, 12)} {f'for each {by}' if by else 'for all groups'}" for by, keys in names.items()
        )


def _individuals_of(fit: Fit) -> Study:
    assert fit.study.individuals
    return fit.study.individuals


def fit_together(fit: Fit, share: tuple[str, ...], seed: int) -> GroupCurves:
    """With anything shared, so is the residual: the fit then minimises the squared error summed over the curves."""
    parts = sorted((part.take(i) for part in fit.parts for i in range(len(part.people))), key=lambda p: p.people[0])
    fit, shared = replace(fit, parts=parts), requested(fit, share) if len(parts) > 1 else {}
    residuals = [key for key in fit.free if fit.declared[key].role == Role.RECORD_NOISE]
    tying = shared | dict.fromkeys(residuals, "") if shared else {}
    index: dict[tuple[Key, str], int] = {}
    slots = [[index.setdefault(slot, len(index)) for slot in _slots(fit, part, tying)] for part in parts]
    tied = Tied(tuple(part.problem for part in parts), tuple(np.array(own, dtype=np.int64) for own in slots))
    shared = {key: by for key, by in shared.items() if key not in residuals}
    if not parts or not tied.has_ties:
        return GroupCurves(fit, tied, {})
    if tied.size > MAX_PARAMETERS:
        raise InputError(
            f"Together, the curves would have {tied.size} free parameters in {fit.label}, and the limit is "
            f"{MAX_PARAMETERS}. Share more of them, or fit fewer groups."
        )
    # Each curve in turn lends its own estimates to whatever it shares.
    starts = np.repeat(tied.gathered([part.theta for part in parts]), len(parts), axis=0)
    for start, part, own in zip(starts, parts, tied.slots, strict=True):
        start[own] = part.theta[0]
    optimum = tied.search(seed, 2.0, starts[None], Tolerances())
    if not np.isfinite(optimum.value[0]):
        raise InputError(f"No shared values let {fit.label} fit every curve. Share fewer parameters.")
    information = tied.score(np.zeros(1, dtype=np.int64), optimum.theta).information[0]
    moved = [
        replace(
            part.moved_to(optimum.theta[:, own], optimum.converged > 0),
            information=_marginal(information, own, tied.typical[0])[None],
            joins_learners=any(each.learns[0] for each in parts),
        )
        for part, own in zip(parts, tied.slots, strict=True)
    ]
    return GroupCurves(replace(fit, parts=moved), tied, shared)


def _slots(fit: Fit, part: Part, shared: dict[Key, str]) -> Iterator[tuple[Key, str]]:
    """Each of a curve's parameters, with a name for the curves that have the same value."""
    study, name = _individuals_of(fit), fit.study.participants[part.people[0]]
    for key in part.problem.space.keys:
        if not shared.get(key):
            yield key, "" if key in shared else name
            continue
        levels = per_person(study, shared[key], "--share").iloc[groups_of(study)[name]].unique()
        if len(levels) > 1:
            raise InputError(
                f"The curve of {name} averages people who differ in '{shared[key]}', so it has no one value of {key}. "
                f"To give them curves of their own, add --column group={shared[key]}."
            )
        yield key, level_name(levels[0])


def _marginal(information: Floats, own: Ints, typical: Floats) -> Floats:
    """What all the curves say of one curve's parameters, with the others' unknown."""
    rest, sizes = np.setdiff1d(np.arange(len(typical)), own), np.outer(typical, typical)
    scaled = information * sizes
    across = scaled[np.ix_(own, rest)]
    explained = across @ np.linalg.pinv(scaled[np.ix_(rest, rest)], hermitian=True) @ across.T
    return np.asarray((scaled[np.ix_(own, own)] - explained) / sizes[np.ix_(own, own)])
