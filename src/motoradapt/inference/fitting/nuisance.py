"""In words: which nuisance parameters the design allowed, and which parameters it left with nothing to do."""

from collections.abc import Iterator, Sequence

import numpy as np

from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted
from motoradapt.data.trial_table import follows_break
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.models.keys import Key
from motoradapt.models.parameters import Parameter, Role

_ALLOWED_FOR = {
    Role.RECORD_NOISE: "noise that was recorded but not seen (sd_measure)",
    Role.BREAK: "forgetting in breaks (break_length)",
    Role.OFFSET: "a bias for each recurring target",
}


def allowances(fits: Sequence[Fit]) -> list[str]:
    """Each kind of nuisance that was fitted without being asked for, with whom and where if not throughout."""
    found = []
    for role, words in _ALLOWED_FOR.items():
        having = {fit.label: _people_with(fit, role) for fit in fits}
        if not (models := [label for label, count in having.items() if count]):
            continue
        count, total = max(having.values()), len(fits[0].study.participants)
        whom = f" for {count:,} of the {total:,}" if count < total else ""
        found.append(words + whom + (f" in {listed(models)}" if len(models) < len(fits) else ""))
    return found


def _people_with(fit: Fit, role: Role) -> int:
    return sum(
        len(cohort.people)
        for cohort in fit.cohorts
        if any(p.role == role and p.name in cohort.variant.implied for p in cohort.problem.space.parameters)
    )


def nuisance_notes(fits: Sequence[Fit]) -> Iterator[str]:
    if allowed := allowances(fits):
        yield f"The fits allow for {'; '.join(allowed)}."
    elif not (fits[0].variant.classic or fits[0].variant.model.observation.is_correlated):
        yield "Unseen noise, forgetting in breaks and a bias per target were not added: none applies here."
    yield from _coarse_records(fits[0])
    study = fits[0].study.unaveraged
    ignoring = [fit.label for fit in fits if not any(p.role == Role.BREAK for p in _in_use(fit))]
    if ignoring and follows_break(study.table).any():
        yield f"The data have breaks, which count for nothing in {listed(ignoring)}."
    idle: dict[tuple[int, ...], list[str]] = {}
    for fit in fits:
        keys: dict[Key, list[int]] = {}
        for cohort in fit.cohorts:
            for key in cohort.problem.space.declared:
                if key in cohort.variant.idle and key.name not in cohort.variant.implied:
                    keys.setdefault(key, []).extend(cohort.people)
        if keys:
            people = tuple(sorted({person for own in keys.values() for person in own}))
            idle.setdefault(people, []).append(f"{listed(keys)} in {fit.label}")
    for people, where in idle.items():
        names = fits[0].study.participants
        whom = f" for {listed([names[i] for i in people], 4)}" if len(people) < len(names) else ""
        yield f"These cannot change the likelihood{whom}, so they are not fitted: {'; '.join(where)}."


def _coarse_records(fit: Fit) -> Iterator[str]:
    study, first = fit.study, fit.study.first_row[:-1]
    is_flat = np.fmin.reduceat(study.records, first) == np.fmax.reduceat(study.records, first)
    resolution = np.zeros(is_flat.shape)
    for part in fit.parts:
        resolution[part.people] = part.problem.resolution
    for name, step, flat in zip(("response", *study.outputs), resolution.T, is_flat.T, strict=True):
        if step.any():
            yield (
                f"The {name} often repeats exactly in {counted(int((step > 0).sum()), 'participant')}, so it is "
                f"taken as rounded to {step.max():.4g}, which is a noise of at least {step.max() / np.sqrt(12):.2g}."
            )
        if who := [study.participants[i] for i in np.flatnonzero(flat & (step > 0))]:
            yield f"The {name} never changes in {counted(len(who), 'participant')} ({listed(who, 12)}), who stay in."


def _in_use(fit: Fit) -> list[Parameter]:
    return [p for cohort in fit.cohorts for p in cohort.problem.space.declared.values() if not p.fixed or p.default]
