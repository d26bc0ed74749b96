"""A joint fit in which some parameters have one value for everyone, or for each group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.twins import by_likelihood
from motoradapt.inference.pooling.borrowing import with_evidence_of
from motoradapt.inference.pooling.hierarchical import pool
from motoradapt.inference.pooling.joint import Joint, Point, Tie
from motoradapt.inference.pooling.predictors import per_person
from motoradapt.inference.pooling.tables import POPULATION_COLUMNS
from motoradapt.inference.pooling.terms import Kind, term_labels
from motoradapt.inference.statistics.summary import summary_table
from motoradapt.models.keys import Key, level_name

MOST_SHARED = 40
_ALL = Key("all")
ON_BOUND = "on a bound"


@dataclass(frozen=True, eq=False)
class Shared:
    """`n_parameters` counts each shared value once, and everyone's own parameters."""

    fit: Fit
    unpooled: Fit
    population: pd.DataFrame
    n_parameters: int
    converged: bool
    notes: tuple[str, ...]
    method: tuple[str, ...]
    warnings: tuple[str, ...] = ()

    @property
    def summary(self) -> pd.DataFrame:
        """Without standard errors, since people's estimates are no longer independent."""
        return summary_table([self.fit]).assign(**({"sem": np.nan} if len(self.population) or self.warnings else {}))

    @property
    def log_likelihood(self) -> float:
        return float(self.fit.table["log_likelihood"].sum()) if self.converged else np.nan


def share(fit: Fit, shared: tuple[str, ...], seed: int, workers: Workers) -> Shared:
    columns = requested(fit, shared)
    ties, slots = _ties(fit, columns)
    separate = sum(part.theta.size for part in fit.parts)
    notes = [f"{fit.label}: {name} is fixed, so it is not shared." for name in _fixed(fit, shared)]
    apart = Shared(fit, fit, pd.DataFrame(columns=POPULATION_COLUMNS), separate, True, tuple(notes), ())
    if not slots:
        return apart
    if len(slots) > MOST_SHARED:
        raise InputError(
            f"--share asks for {len(slots)} shared values in {fit.label}, and the limit is {MOST_SHARED}. "
            "Share fewer parameters, or among fewer groups."
        )
    joint = Joint(ties, len(slots), seed, workers, f"Sharing in {fit.label}")
    optimum = joint.optimum()
    if not all(np.isfinite(found["value"]).all() for found in optimum.found):
        raise InputError(f"No shared value of {listed(columns)} lets {fit.label} fit everyone. Share fewer parameters.")
    if not optimum.converged:
        warning = (
            f"{fit.label}: The joint fit did not converge, so nothing is shared and no paper is drafted. Everyone "
            "keeps their own fit. Share fewer parameters."
        )
        return replace(apart, converged=False, warnings=(warning,))
    tied = {
        tie.part: tie.part.moved_to(found["theta"], found["converged"])
        for tie, found in zip(ties, optimum.found, strict=True)
    }
    what = "; ".join(
        f"{listed((name for name in columns if columns[name] == column), MOST_SHARED)} for "
        + (f"each {column}" if column else "everyone")
        for column in dict.fromkeys(columns.values())
    )
    notes.append(
        f"{fit.label}: Shared were {what}. If people do differ, their other estimates make up for it: see --pool."
    )
    method = (
        f"In {fit.label}, parameters were shared ({what}) in one joint fit that maximised the summed log-likelihood. "
        "The 95% interval of a shared value is that of its mean in a population pooled by empirical Bayes, from fits "
        "by maximum likelihood, widened where needed to hold the joint estimate."
    )
    table = pd.DataFrame(_rows(fit, joint, optimum, slots), columns=POPULATION_COLUMNS)
    means, labels = _population_means(fit, columns, seed, workers), ["parameter", "term"]
    doubts = table[labels].merge(means, how="left", on=labels)["flags"].fillna("")
    table = with_evidence_of(table, means, labels, "estimate").assign(flags=doubts.where(doubts != "", table["flags"]))
    if len(blank := table.loc[table["lower"].isna(), "parameter"].unique()):
        notes.append(f"{fit.label}: {listed(blank)} cannot be pooled over these participants, so no interval is given.")
    return Shared(
        replace(fit, parts=[tied.get(part, part) for part in fit.parts]),
        fit,
        table,
        separate - sum(tie.slots.size for tie in ties) + len(slots),
        True,
        tuple(notes),
        (method,),
    )


def _split(item: str) -> tuple[Key, str]:
    name, _, column = item.rpartition("=") if "=" in item.rpartition("]")[2] else (item, "", "")
    return Key.parse(name.strip()), column.strip()


def check_shared_names(fits: Sequence[Fit], items: Sequence[str]) -> None:
    known = dict.fromkeys(key for fit in fits for full in fit.free for key in (full.base, full))
    for key, _ in map(_split, items):
        if key not in (*known, _ALL):
            raise unknown("free parameter", key, known, "to share")


def requested(fit: Fit, items: tuple[str, ...]) -> dict[Key, str]:
    """For each free parameter to share, the column whose levels share it, or an empty name for everyone."""
    columns: dict[Key, str] = {}
    for name, column in map(_split, items):
        if name.level is not None and name not in fit.values and any(key.name == name.name for key in fit.free):
            raise InputError(f"{fit.label} has no {name} to share. Choose from: {listed(fit.free, 30)}.")
        for full in (full for full in fit.free if name in (full, full.base)):
            if columns.setdefault(full, column) != column:
                raise InputError(f"--share names {full} twice, in different ways. Keep one.")
    for name, column in map(_split, items):
        if name == _ALL and _ALL not in fit.values:
            columns = dict.fromkeys(fit.free, column) | columns
    return {name: columns[name] for name in fit.free if name in columns}


def _fixed(fit: Fit, items: tuple[str, ...]) -> list[Key]:
    fixed = {name for cohort in fit.cohorts for name in cohort.problem.space.fixed}
    return [name for name, _ in map(_split, items) if name in fixed]


def _terms(fit: Fit, column: str) -> list[str]:
    """The name of each person's shared value."""
    if not column:
        return [""] * len(fit.study.people)
    return [level_name(level) for level in per_person(fit.study, column, "--share")]


def _ties(fit: Fit, columns: dict[Key, str]) -> tuple[list[Tie], list[tuple[Key, str]]]:
    """The cohorts that share anything, and the parameter and term of each shared value."""
    terms = {column: _terms(fit, column) for column in columns.values()}
    slots = [
        (name, term)
        for name, column in columns.items()
        for term in dict.fromkeys(
            terms[column][person] for part in fit.parts if name in part.problem.space.keys for person in part.people
        )
    ]
    index, ties = {slot: i for i, slot in enumerate(slots)}, []
    for part in fit.parts:
        if names := [name for name in part.problem.space.keys if name in columns]:
            own = [[index[name, terms[columns[name]][person]] for name in names] for person in part.people]
            ties.append(Tie(part, np.array(list(map(part.problem.space.keys.index, names))), np.array(own)))
    return ties, slots


def _rows(fit: Fit, joint: Joint, optimum: Point, slots: list[tuple[Key, str]]) -> Iterator[dict[str, object]]:
    for slot, (name, term) in enumerate(slots):
        value, bounds = optimum.shared[slot], np.array([side[slot] for side in joint.bounds])
        yield {
            "model": fit.label,
            "parameter": str(name),
            **term_labels(Kind.SHARED, term or None),
            "estimate": np.sqrt(max(value, 0)) if fit.declared[name].unit == "noise" else value,
            "n": joint.count(slot),
            "flags": ON_BOUND if (np.abs(value - bounds) < 1e-6 * joint.units[slot]).any() else "",
        }


def _population_means(fit: Fit, columns: dict[Key, str], seed: int, workers: Workers) -> pd.DataFrame:
    """For each shared value, the mean of a population whose groups are the people who share one."""
    found = [pd.DataFrame(columns=POPULATION_COLUMNS)]
    twin, is_ls = by_likelihood(fit, seed, workers), fit.variant.method == "ls"
    for column in dict.fromkeys(columns.values()):
        terms = _terms(fit, column)
        study = replace(fit.study, table=fit.study.table.assign(group=np.array(terms)[fit.study.person]))
        try:
            rows = pool(replace(twin, study=study), seed, workers).population
        except InputError:  # too few people, or data without noise
            continue
        rows = rows[(rows["kind"] == Kind.MEAN) & (rows["group"].notna() == (len(set(terms)) > 1))]
        names = [term_labels(Kind.SHARED, group or None)["term"] for group in rows["group"].fillna(terms[0])]
        own = [str(k) for k, by in columns.items() if by == column and not (is_ls and fit.declared[k].unit == "noise")]
        found.append(rows.assign(term=np.array(names))[rows["parameter"].isin(own)])
    return stacked(found).reindex(columns=POPULATION_COLUMNS)
