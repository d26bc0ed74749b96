"""95% intervals for each participant's parameters, and bands for their curves."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats, ranges
from motoradapt.base.seeds import random_for
from motoradapt.base.workers import Arrays, Workers, joined
from motoradapt.engine.likelihood import ROUGH
from motoradapt.engine.problem import Problem
from motoradapt.inference.fitting.curves import expected_curve
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.fitting.parts import Part
from motoradapt.inference.fitting.pieces import map_pieces
from motoradapt.inference.fitting.twins import with_gaussian_noise
from motoradapt.inference.statistics import profile
from motoradapt.models.keys import Key

SIMULATIONS = 99
FEWEST_REPLICATES = 39
"""The range of fewer holds a new one less than 95 times in 100."""
REFIT_THOROUGHNESS = 0.3
"""A replicate is refitted from the estimate that generated it and from this share of the usual fresh starts."""
_COST = 0.15
"""Of a replicate, in global searches. It is set low, since the walks of several people are quicker taken together."""
_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Intervals:
    """`band[row]` holds the limits of the expected curve."""

    table: pd.DataFrame
    band: Floats


def find_intervals(fit: Fit, replicates: int, seed: int, workers: Workers) -> Intervals:
    """Profiles, calibrated by simulation.

    With heavy tails those alone held a_slow in 87 to 91% of people, so they are widened to hold the Gaussian fit's.
    """
    own = _profiles(fit, replicates, seed, workers)
    if not fit.variant.model.observation.shape or own.table.empty:
        return own
    other = _profiles(with_gaussian_noise(fit, seed, workers), replicates, seed, workers)
    if other.table.empty:
        return own
    labels = ["participant", "parameter"]
    is_learning = ~other.table["parameter"].isin([*map(str, fit.nuisance)])
    table, theirs = own.table, own.table[labels].merge(other.table[is_learning], how="left", on=labels)
    table = table.assign(
        lower=np.fmin(table["lower"], theirs["lower"]),
        upper=np.fmax(table["upper"], theirs["upper"]),
        **{side: table[side] | theirs[side].eq(True) for side in ("lower_open", "upper_open")},
    )
    return replace(own, table=table)


def _profiles(fit: Fit, replicates: int, seed: int, workers: Workers) -> Intervals:
    study, label = fit.study, f"Intervals for {fit.label}"
    band, tables = np.full((len(study.table), 2), np.nan), []
    for part in (part for part in fit.parts if part.problem.space.size):
        names = [study.participants[i] for i in part.people]
        wanted = tuple(has_interval(fit, key) for key in part.problem.quantities)
        arguments = (part.theta, names, replicates, seed, part.log_likelihood, wanted)
        found = map_pieces(_by_profile, part.problem, arguments, workers, label, replicates * _COST)
        band[ranges(study.first_row, part.people)[0]] = found["band"]
        tables.append(interval_table(fit, part, found, replicates))
    table = pd.concat(tables).sort_index(kind="stable").reset_index(drop=True) if tables else pd.DataFrame()
    return Intervals(table, band)


def around(fit: Fit, intervals: Intervals) -> Intervals:
    """People's own intervals by maximum likelihood, widened where they would miss another fit's estimates."""
    keys = [str(key) for key in fit.estimated if has_interval(fit, key)]
    if not keys:
        return replace(intervals, table=pd.DataFrame())
    estimates = fit.table.set_index("participant")[keys].stack().dropna()
    rows = pd.MultiIndex.from_frame(intervals.table[["participant", "parameter"]])
    table = intervals.table.assign(estimate=estimates.reindex(rows).to_numpy())
    table = table.dropna(subset="estimate").reset_index(drop=True)
    table = table.assign(
        lower=np.minimum(table["lower"], table["estimate"]), upper=np.maximum(table["upper"], table["estimate"])
    )
    curve, (lower, upper) = expected_curve(fit), intervals.band.T
    return Intervals(table, np.column_stack([np.minimum(lower, curve), np.maximum(upper, curve)]))


def has_interval(fit: Fit, key: Key) -> bool:
    """Whether a quantity gets an interval. Each target's own bias and the residual of least squares do not."""
    is_residual = fit.variant.method == "ls" and key in fit.declared and fit.declared[key].unit == "noise"
    return key in fit.estimated and not is_residual


def _by_profile(
    problem: Problem,
    theta: Floats,
    names: list[str],
    count: int,
    seed: int,
    best: Floats,
    wanted: tuple[bool, ...],
) -> Arrays:
    peaks = profile.find_peaks(problem, theta, best, seed)
    found, plausible = [], profile.with_plausible_state_noise(problem, peaks, seed)
    for i, name in enumerate(names):
        one, random = replace(problem, special_cases=()).take(np.array([i])), random_for(seed, "intervals", name)
        sources = np.unique(plausible[i], axis=0)
        # On a bound the simulated ratio is smaller than χ²'s, but the truth need not be on that bound.
        cutoff, calibrations = np.where(wanted, profile.CHI_SQUARE_95, np.nan), []
        for source in sources:
            calibrations.append(_calibrated(one, source[None], random, count, seed, cutoff))
            cutoff = calibrations[-1]["cutoff"][0]
        each = joined(calibrations)
        band = each.pop("band").reshape(len(sources), -1, 2)
        widest = np.column_stack([band[..., 0].min(axis=0), band[..., 1].max(axis=0)])
        found.append({name: values.max(axis=0, keepdims=True) for name, values in each.items()} | {"band": widest})
    everyone = joined(found)
    ends, is_open = profile.profile_limits(problem, peaks, everyone["cutoff"], everyone["spread"], seed)
    return everyone | {"ends": ends, "is_open": is_open}


def _calibrated(
    one: Problem, source: Floats, random: np.random.Generator, count: int, seed: int, least: Floats
) -> Arrays:
    many = one.replicated(source, [random], count)
    refits = many.search(seed, REFIT_THOROUGHNESS, np.tile(source, (count, 1, 1)), tolerances=ROUGH)
    quantities = profile.quantities_at(many, refits.theta)
    spread = profile.spreads(one, quantities[None])
    return {
        "cutoff": profile.cutoffs(many, source[0], refits, spread[0], least)[None],
        "spread": spread,
        "band": _percentiles(expected_curves(many, refits.theta)[..., 0]),
        "failed": np.isnan(quantities).sum(axis=0)[None],
        "unconverged": np.array([np.count_nonzero(np.isfinite(refits.value) & (refits.converged == 0))]),
    }


def expected_curves(many: Problem, theta: Floats) -> Floats:
    """`[replicate, trial, output]`."""
    edges = np.linspace(
        0, len(many), 2 + len(many.responses) * len(many.likelihood.state_names) // _ROWS_AT_ONCE, dtype=int
    )
    batches = (np.arange(first, end) for first, end in pairwise(edges) if end > first)
    curves = [many.take(batch).simulated_records(theta[batch]) for batch in batches]
    return np.concatenate(curves).reshape(len(many), -1, many.records.shape[1])


def _percentiles(replicates: Floats) -> Floats:
    """The 2.5% and 97.5% points of each column. A failed replicate counts as beyond both."""
    sides = np.stack([replicates, -replicates])
    ends = np.sort(np.where(np.isnan(sides), -np.inf, sides), axis=1)[:, (len(replicates) + 1) // 40 - 1]
    return np.asarray(ends.T * [1, -1])


def interval_table(fit: Fit, part: Part, found: Arrays, count: int) -> pd.DataFrame:
    problem, space = part.problem, part.problem.space
    people, size, n_derived = len(part.people), space.size, len(problem.derived)
    limits = problem.limits()
    lowest = np.hstack([limits.lower, np.full((people, n_derived), -np.inf)])
    highest = np.hstack([limits.upper, np.full((people, n_derived), np.inf)])
    lower, upper = np.maximum(found["ends"][..., 0], lowest), np.minimum(found["ends"][..., 1], highest)

    learns = np.hstack([space.shapes_curve, np.ones(n_derived, dtype=bool)])
    no_learning = learns & ~part.learns[:, None]
    unknown = np.hstack([part.undetermined, part.derived_undetermined])
    if fit.study.individuals:
        # Where the data say nothing, refits only show where the search happens to stop.
        lower, upper = np.where(unknown, lowest, lower), np.where(unknown, highest, upper)
    is_open = np.stack([lower <= lowest, upper >= highest], axis=-1) | found.get("is_open", False)
    # Rates on their bounds give a mode that never settles, and full learning or none.
    is_open[:, size:, 1] |= upper[:, size:] >= 1 - np.where(part.is_mode, 1e-9, 1e-4)
    is_open[:, size:, 0] |= ~part.is_mode & (np.abs(lower[:, size:]) <= 1e-4)

    def reported(values: Floats) -> Floats:
        derived = [quantity.reported(values[:, size + i]) for i, quantity in enumerate(problem.derived)]
        return np.column_stack([space.natural(values[:, :size]), *derived]).ravel()

    names = [*map(str, problem.quantities)]
    unknown |= is_open.all(axis=-1)
    table = pd.DataFrame(
        {
            "participant": np.repeat(np.array(fit.study.participants, dtype=object)[part.people], len(names)),
            "model": fit.label,
            "parameter": names * people,
            "estimate": reported(profile.quantities_at(problem, part.theta)),
            "lower": reported(lower),
            "upper": reported(upper),
            "lower_open": is_open[..., 0].ravel(),
            "upper_open": is_open[..., 1].ravel(),
            **({"cutoff": found["cutoff"].ravel()} if "cutoff" in found else {}),
            "replicates": count,
            "failed": found["failed"].ravel(),
            "unconverged": np.repeat(found["unconverged"], len(names)),
            "flags": np.select([no_learning, unknown], [Flag.NO_LEARNING, Flag.UNDETERMINED], "").ravel(),
        },
        index=np.repeat(part.people, len(names)),
    )
    return table[np.tile([has_interval(fit, key) for key in problem.quantities], people).astype(bool)]
