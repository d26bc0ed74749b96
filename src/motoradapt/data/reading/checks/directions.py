"""Responses that are not what they seem: directions in the room, and the way back from the target."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from motoradapt.base.angles import wrapped
from motoradapt.base.arrays import Bools, Floats
from motoradapt.base.numbers import short
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly.tools import condition_on
from motoradapt.data.reading.cells import distinct, parse
from motoradapt.data.reading.checks.evidence import CLEAR, is_decisive, typical_curves
from motoradapt.data.reading.checks.learners import Reading, score
from motoradapt.data.reading.checks.sample import Sample
from motoradapt.data.reading.checks.scale import OTHER_UNITS
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import Rows

_PEOPLE = 6
"""These faults are gross, so a few people show them."""
_MOST_TARGETS = 72
_EARLY = 8
"""Responses from before much can have been learned."""
_TURN = 2 * np.pi + 0.01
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
    is_out = seen & (np.arange(seen.shape[1]) % 2 == 0)  # every second row may be a way back
    is_early = is_out & (is_out.cumsum(axis=1) <= _EARLY)
    answers, column = [], None
    for origin, own, relative, answer in _frames(sample, reading, is_early):
        outward = (np.where(is_out | (np.abs(relative) < _OPPOSED), each, np.nan) for each in (own, relative))
        as_read, other = score([replace(reading, responses=each, in_units=False) for each in outward])
        lead = other.log_likelihood - as_read.log_likelihood
        nearer = np.median(np.abs(own[is_early])) - np.median(np.abs(relative[is_early]))
        is_level = nearer > max(_WIDE, np.abs(reading.drive).max()) and lead.sum() > -1e-3 * seen.sum()
        if is_level or (is_decisive(lead) and lead.sum() > 0.05 * seen.sum() and nearer > 0):
            role = {"column": {"target": rows.typed(origin)}} if "target" not in rows else {}
            answers.append(replace(answer, options={**answer.options, **role}))
            column = column or origin
    if column:
        evidence = f"it makes more sense when counted from '{rows.spelling(column)}'"
        rows.ask(_counted_from(rows, "origin", evidence, answers), options, "From the target already", column)


def check_scatter(rows: Rows, sample: Sample, reading: Reading, options: ReadOptions) -> None:
    """Where no column is the target's, only the responses' scatter shows that they count from something else."""
    # Two hands or contexts may adapt to opposite sides, so each trial is compared with the next but one.
    followed = [own[~np.isnan(own)] for own in np.where(sample.of_one_learner, sample.values(), np.nan)]
    steps = np.abs(wrapped(np.concatenate([own[2:] - own[:-2] for own in followed])))
    if options.other_units or "origin" in options.accept or not len(steps) or np.nanmax(np.abs(sample.values())) > 720:
        return
    if (scatter := float(np.quantile(steps, 0.6))) > max(_WIDE, np.abs(reading.drive).max()):
        evidence = f"it changes by {short(scatter)} from trial to trial"
        rows.ask(_counted_from(rows, "scatter", evidence, OTHER_UNITS), options, "From the target already")


def _counted_from(rows: Rows, topic: str, evidence: str, answers: Sequence[Answer]) -> Question:
    named = Answer("I'll name the column of the target", {"relative_to": "<name>", "wrap": True}, "<name>")
    text = f"'{rows.spelling(rows.recorded)}' seems to hold directions in the room, as {evidence}."
    return Question(topic, f"{rows.source}: {text} What is it counted from?", [*answers, named])


def _frames(sample: Sample, reading: Reading, is_early: Bools) -> Iterator[tuple[str, Floats, Floats, Answer]]:
    """Each column that could be the target's angle, the responses in degrees, those from it, and how to say so."""
    rows, values = sample.rows, sample.values()
    response, may_be_radians = as_name(rows.spelling(rows.recorded)), np.nanmax(np.abs(values)) <= _TURN
    for name in [name for name in ("target", *sample.free_columns) if name in rows]:
        given = sample.spread(parse(rows.frame[name])[0], np.nan)
        if (both := ~np.isnan(given + values)).sum() < 0.9 * (~np.isnan(values)).sum() or not both[is_early].any():
            continue
        target, is_small = as_name(rows.spelling(name)), np.abs(given[both]).max() <= _TURN
        is_radians = may_be_radians and is_small and (given[both] % 1).any()
        origins, target = (np.degrees(given), f"degrees({target})") if is_radians else (given, target)
        if not _could_be_target(name, origins[both], reading.drive[both]):
            continue
        own, moved = (np.degrees(values), f"degrees({response})") if may_be_radians else (values, response)
        turn = quarter_turns((own - origins)[both & is_early]) if np.ptp(origins[both]) else 0
        relative = wrapped(own - np.nan_to_num(origins) + turn)
        if len(np.unique(relative[both].round(6))) <= 8:
            continue
        meaning = (
            f"From the room's zero{', in radians' * bool(may_be_radians)}, and the target is '{rows.spelling(name)}'"
        )
        if may_be_radians or turn:
            formula = f"{rows.recorded}=wrap({moved}-{target}{f'{turn:+d}' if turn else ''})"
            yield name, own, relative, Answer(meaning + f", {abs(turn)}° apart" * bool(turn), {"derive": [formula]})
        else:
            wrap = {"wrap": True} if (np.abs(own - origins) > 180).any() else {}
            yield name, own, relative, Answer(meaning, {"relative_to": rows.typed(name)} | wrap)


def quarter_turns(angles: Floats) -> int:
    """What brings their mean nearest to 0. Screens and dials count from the top or the side, and targets need not."""
    return -90 * round(float(np.angle(np.exp(1j * np.radians(angles)).mean(), deg=True)) / 90)


def could_be_angles(values: Floats) -> bool:
    """In degrees. Smaller numbers are more often codes."""
    return bool(10 <= np.abs(values).max() <= 360)


def _could_be_target(name: str, angles: Floats, drive: Floats) -> bool:
    """A second measure of the reach would follow the perturbation."""
    is_spread = len(np.unique(angles)) <= _MOST_TARGETS or angles.std() > _WIDE
    return could_be_angles(angles) and (name == "target" or (is_spread and abs(_correlation(angles, drive)) < 0.25))


def _correlation(first: Floats, second: Floats) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if first.std() > 0 and second.std() > 0 else 0.0


def check_returns(rows: Rows, sample: Sample, reading: Reading, options: ReadOptions) -> None:
    """Every second row may be the way back: it points the other way, or takes no part in the learning."""
    values, typical = sample.values(), typical_curves(reading)
    for column, back, condition, other in _halves(sample):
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
        text = (
            f"{rows.source}: every second row ({condition}) {reason}, as a return movement would. What are those rows?"
        )
        answers = [
            Answer("The way back, and no trials", {"drop_when": [condition]}),
            Answer("The trials, and the rows between them are the way back", {"drop_when": [other]}),
        ]
        rows.ask(Question("returns", text, answers), options, "Trials like the others", column)
        return


def _halves(sample: Sample) -> Iterator[tuple[str | None, Bools, str, str]]:
    """Ways to take every second row: any column that marks them, the rows, and conditions for them and the rest."""
    rows = sample.rows
    for name in [name for name in sample.free_columns if rows.frame[name].nunique(dropna=False) == 2]:
        codes, names = distinct(rows.frame[name])
        if (codes[1:] != codes[:-1]).mean() > 0.8:
            tests = [condition_on(rows, name, value) for value in names]
            yield from ((name, sample.spread(codes == i), tests[i], tests[1 - i]) for i in (1, 0))
    counter = "row" if rows.is_vacant("trial") else "trial"
    for rest in (0, 1):
        yield None, sample.spread(rows["trial"] % 2 == rest), f"mod({counter},2)=={rest}", f"mod({counter},2)!={rest}"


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
