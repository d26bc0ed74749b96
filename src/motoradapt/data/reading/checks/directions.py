"""Responses that are not what they seem: directions in the room, and the way back from the target."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from motoradapt.base.angles import wrapped
from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.numbers import short
from motoradapt.base.spelling import quoted
from motoradapt.data.reading.assembly.tools import drop_option
from motoradapt.data.reading.cells import distinct, parse
from motoradapt.data.reading.checks.evidence import CLEAR, evidence_of, is_decisive, typical_curves
from motoradapt.data.reading.checks.learners import Reading, score
from motoradapt.data.reading.checks.sample import Sample
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import Rows

_PEOPLE = 6
"""These faults are gross, so a few people show them."""
_MOST_TARGETS = 72
_OPPOSED = 120.0
_WIDE = 30.0
"""Degrees by which no one's reaches to one target differ from trial to trial."""


def check_origin(rows: Rows, sample: Sample, reading: Reading, options: ReadOptions) -> None:
    """Responses must be counted from the target."""
    sample, reading = sample.first(_PEOPLE), reading.of(slice(_PEOPLE))
    values = sample.values()
    seen = ~np.isnan(values)
    if not seen.any() or np.nanmax(np.abs(values)) > 720:
        return
    start = f"{rows.source}: '{rows.spelling(rows.recorded)}' seems to hold directions in the room"
    for name, origins in _origins(sample, reading):
        relative = wrapped(values - np.nan_to_num(origins))
        own, other = score([replace(reading, responses=each, in_units=False) for each in (values, relative)])
        lead = other.log_likelihood - own.log_likelihood
        nearer = np.nanmedian(np.abs(values)) - np.nanmedian(np.abs(relative))
        is_level = nearer > max(_WIDE, np.abs(reading.drive).max()) and lead.sum() > -1e-3 * seen.sum()
        if is_level or (is_decisive(lead) and lead.sum() > 0.05 * seen.sum() and nearer > 0):
            wrap = " --wrap" if not options.wrap and (np.abs(values - origins) > 180).any() else ""
            evidence = f"it is {short(float(nearer))}° nearer to 0" if is_level else evidence_of(lead)
            rows.doubt(
                f"{start}, as it makes more sense from '{rows.spelling(name)}' ({evidence}). Add --relative-to "
                f"{quoted(rows.typed(name))}{wrap}.",
                options,
                name,
            )
            return
    steps = np.abs(wrapped(values[:, 2:] - values[:, :-2]))
    scatter = float(np.nanquantile(steps, 0.6)) if np.isfinite(steps).any() else 0.0
    if scatter > max(_WIDE, np.abs(reading.drive).max()) and not options.other_units:
        rows.doubt(
            f"{start}, as it changes by {short(scatter)} from trial to trial. Subtract each target's direction with "
            "--relative-to COLUMN, or each target's baseline with --baseline FIRST-LAST --baseline-per COLUMN. If it "
            "is on another scale than the perturbation, add --perturbation-scale FACTOR or --other-units.",
            options,
        )


def _origins(sample: Sample, reading: Reading) -> Iterator[tuple[str, Floats]]:
    """Columns that could be the target's angle. A second measure of the reach would follow the perturbation."""
    values, rows = sample.values(), sample.rows
    for name in [name for name in ("target", *sample.free_columns) if name in rows]:
        origins = sample.spread(parse(rows.frame[name])[0], np.nan)
        both = ~np.isnan(origins) & ~np.isnan(values)
        if both.sum() < 0.9 * (~np.isnan(values)).sum() or not 10 <= np.abs(origins[both]).max() <= 360:
            continue
        is_target = name == "target" or len(np.unique(origins[both])) <= _MOST_TARGETS or origins[both].std() > _WIDE
        relative = np.abs(wrapped(values - origins)[both])
        is_near = np.median(relative) < np.median(np.abs(values[both])) and len(np.unique(relative.round(6))) > 8
        if is_target and is_near and (name == "target" or abs(_correlation(origins[both], reading.drive[both])) < 0.25):
            yield name, origins


def _correlation(first: Floats, second: Floats) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if first.std() > 0 and second.std() > 0 else 0.0


def check_returns(rows: Rows, sample: Sample, reading: Reading, options: ReadOptions) -> None:
    """Every second row may be the way back: it points the other way, or takes no part in the learning."""
    values, typical = sample.values(), typical_curves(reading)
    for column, back, remedy in _halves(sample):
        out = ~back[:, :-1] & back[:, 1:] & ~np.isnan(values[:, :-1] + values[:, 1:])
        first, second, curve = values[:, :-1][out], values[:, 1:][out], typical[:, :-1][out]
        if out.sum() < 10:
            continue
        are_opposed = np.median(np.abs(wrapped(second - first))) > _OPPOSED
        if are_opposed and np.median(np.abs(first)) < np.median(np.abs(second)):
            reason = "points the other way"
        elif not are_opposed and _takes_no_part(curve, first, second) and not _differ_by_design(sample, out):
            reason = "does not adapt as the others do"
        else:
            continue
        rows.doubt(
            f"{rows.source}: every second row {reason}, as a return movement would. If those rows are no trials, add "
            f"{remedy}.",
            options,
            column,
        )
        return


def _halves(sample: Sample) -> Iterator[tuple[str | None, Bools, str]]:
    """Ways to take every second row: the column that marks them, the rows, and the option that drops them."""
    rows = sample.rows
    for name in sample.free_columns:
        if rows.frame[name].nunique() == 2:
            codes, names = distinct(rows.frame[name])
            if (codes[1:] != codes[:-1]).mean() > 0.8:
                yield from ((name, sample.spread(codes == i), drop_option(rows, name, v)) for i, v in enumerate(names))
    counter = "row" if rows.is_vacant("trial") else "trial"
    for rest in (0, 1):
        yield None, sample.spread(rows["trial"] % 2 == rest), f"--drop-when {quoted(f'mod({counter},2)=={rest}')}"


def _takes_no_part(curve: Floats, first: Floats, second: Floats) -> bool:
    """Whether the first of each pair clearly follows a learner's curve, and the second hardly or the other way."""
    ranks = np.argsort(np.argsort(first - second)).astype(float)
    slopes = [np.cov(curve, np.clip(each, *np.quantile(each, [0.02, 0.98])))[0, 1] for each in (first, second)]
    is_clear = np.sign(slopes[0]) * _correlation(curve, ranks) * np.sqrt(len(curve)) > 2 * CLEAR
    return bool(is_clear and slopes[1] / slopes[0] < 0.4)


def _differ_by_design(sample: Sample, out: Bools) -> bool:
    columns = [name for name in ("hand", "context", "target", "perturbation") if name in sample.rows]
    codes = (sample.spread(distinct(sample.rows.frame[name])[0]) for name in columns)
    return any((each[:, :-1] != each[:, 1:])[out].mean() > 0.3 for each in codes)
