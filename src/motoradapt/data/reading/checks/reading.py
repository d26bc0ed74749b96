"""Checking a reading against the data, by scoring it beside its plausible rivals."""

from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats
from motoradapt.base.asking import is_at_issue
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.checks.counting import check_counters, check_one_person
from motoradapt.data.reading.checks.directions import check_origin, check_returns, check_scatter
from motoradapt.data.reading.checks.evidence import DECISIVE, evidence_of, is_decisive, weigh
from motoradapt.data.reading.checks.learners import Reading, score
from motoradapt.data.reading.checks.marks import check_marks
from motoradapt.data.reading.checks.sample import Modelled, Sample
from motoradapt.data.reading.checks.sign import check_counterbalancing
from motoradapt.data.reading.checks.timing import check_timing
from motoradapt.data.reading.expressions import as_name
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import Rows

_SETTLING = 12
_ONE_SD = 0.68
_FOLDED = 200
"""So many responses, with one in twenty near 0, are not all positive by chance."""


def check_reading(rows: Rows, sample: Sample, options: ReadOptions, modelled: Modelled | None) -> pd.DataFrame:
    """Raises the first doubt that is not settled, and returns the evidence on sign and scale.

    The grossest faults come first, since they would make any of the subtler rivals look good.
    """
    reading = replace(sample.reading, in_units=not options.other_units)
    check_counters(rows, sample, options)
    grossest_first = {
        "origin": check_origin,
        "returns": check_returns,
        "scatter": check_scatter,
        "gain": _check_gain,
        "repeated experiment": check_one_person,
        "unsigned": _check_signed,
        "errors": _check_quantity,
    }
    for topic in filter(is_at_issue, grossest_first):
        grossest_first[topic](rows, sample, reading, options)
    people = weigh(sample)
    check_counterbalancing(rows, sample, people, options)
    if options.blocks and is_at_issue("timing"):
        check_timing(rows, reading, options)
    if not options.blocks and sample.places.shape[1] > 1:
        # A scale that is plainly wrong has its own refusal, and must not count for a rival here.
        reading = replace(reading, in_units=reading.in_units and people["gain"].abs().median() < 3)
        check_marks(rows, sample, reading, options, modelled)
    return people


def _check_signed(rows: Rows, sample: Sample, reading: Reading, options: ReadOptions) -> None:
    """Noise that reaches down to 0 and never crosses it has been folded."""
    values = sample.values()
    seen, steps = values[~np.isnan(values)], np.abs(np.diff(values))
    if len(seen) < _FOLDED or seen.min() < 0 or not np.isfinite(steps).any():
        return
    if 0 < np.quantile(seen, 0.05) < np.nanmedian(steps) / 2 and not options.other_units:
        name, role = rows.spelling(rows.recorded), rows.recorded
        text = f"{rows.source}: '{name}' comes close to 0 but is never negative, so it seems to have lost its sign."
        answers = [
            Answer("Another column has the sign", {"column": {role: "<name>"}}, "<name>"),
            Answer("I'll compute it", {"derive": [f"{role}=<expression>"]}, "<expression>"),
        ]
        rows.ask(Question("unsigned", text, answers), options, "It has its sign, and happens to stay positive")


def _check_quantity(rows: Rows, sample: Sample, reading: Reading, options: ReadOptions) -> None:
    """Errors jump when the perturbation changes, and then shrink. The hand stays where it was, and then moves."""
    if "recorded_errors" in rows:
        return
    are_errors, name = rows.recorded == "error", rows.spelling(rows.recorded)
    # Without feedback there is no error to record, and people are often told to stop aiming.
    free = replace(reading, responses=np.where(reading.normal, reading.responses, np.nan), in_units=False)
    perturbation = sample.spread(sample.rows["perturbation"])
    hand, errors = score([replace(free, errors_from=None), replace(free, errors_from=perturbation)])
    # People who re-aim at once look like errors on all but the very trial of a change, so that comes before the curves.
    leads = (
        _lead_at_changes(sample.values(), reading, perturbation, errors.gain),
        errors.log_likelihood - hand.log_likelihood,
    )
    lead = next((lead for lead in leads if is_decisive(lead) or is_decisive(-lead)), leads[-1]) * (1 - 2 * are_errors)
    # Few labs record errors, so those must not lose on the curves either, even through a few people.
    if are_errors and leads[1].sum() < -DECISIVE:
        lead = -leads[1]
    elif not is_decisive(lead):
        return
    if are_errors:
        seen = "is read as errors, but follows the perturbation gradually, as the hand does"
        named = {"column": {"response": name} | ({"error": ""} if options.column.get("error") else {})}
        answer, innocent = Answer("The hand's movement", {"errors": False} if options.errors else named), "Errors"
    else:
        seen = "jumps on the very trial on which the perturbation changes, as errors do or a schedule that is one late"
        answer, innocent = Answer("Errors", {"errors": True}), "The hand's movement"
    text = f"{rows.source}: '{name}' {seen} ({evidence_of(lead)}). What does it hold?"
    rows.ask(Question("errors", text, [answer]), options, innocent)


def _lead_at_changes(values: Floats, reading: Reading, perturbation: Floats, gain: Floats) -> Floats:
    """For each person, how much likelier it is that the values jump with the perturbation than that they stay."""
    # A probe at the change teaches nothing, so the trials on either side of it are compared.
    is_shown = reading.normal | (~reading.has_begun & (perturbation == 0))
    values, perturbation = (
        pd.DataFrame(np.where(is_shown, each, np.nan).T).ffill(limit=1).to_numpy().T for each in (values, perturbation)
    )
    steps, jumps = np.diff(perturbation, axis=1), np.where(reading.normal[:, 1:], np.diff(values, axis=1), np.nan)
    is_abrupt = np.abs(steps) > np.abs(reading.drive).max(axis=1, keepdims=True) / 3
    # What is still being learned from one change must not pass for a jump at the next.
    is_abrupt &= pd.DataFrame(is_abrupt.T).rolling(_SETTLING, min_periods=1).sum().to_numpy().T == 1
    noise = pd.DataFrame(np.abs(jumps).T).quantile(_ONE_SD).to_numpy()[:, None] + 0.1 * np.abs(gain[:, None] * steps)
    leads = (jumps**2 - (jumps - gain[:, None] * steps) ** 2) / (2 * noise**2 + 1e-300)
    usable = is_abrupt & ~np.isnan(leads)
    return np.asarray(np.where(usable, np.clip(leads, -DECISIVE, DECISIVE), 0).sum(axis=1))


def _check_gain(rows: Rows, sample: Sample, reading: Reading, options: ReadOptions) -> None:
    """A perturbation that starts at 1, or at 100%, then changes and is never 0, is more often a gain."""
    sizes = sample.rows["perturbation"][sample.rows["feedback"] == "normal"]
    if not len(sizes) or (start := sizes[0]) not in (1, 100) or (sizes <= 0).any() or (sizes == start).all():
        return
    early = pd.Series(reading.responses[:, :10].ravel())
    gain, response = as_name(rows.spelling("perturbation")), as_name(rows.spelling(rows.recorded))
    gain = gain if start == 1 else f"({gain}/100)"

    def at(distance: str, is_whole: bool) -> dict[str, list[str]]:
        """The perturbation is what the hand must cover in addition."""
        moved = [f"response={response}-{distance}"] if is_whole else []
        return {"derive": [f"perturbation={distance}/{gain}-{distance}", *moved]}

    usual = f"{float(f'{early.median():.2g}'):g}"
    answers = [Answer(f"A gain, with the target at {usual}", at(usual, True))] if early.quantile(0.1) > 0 else []
    for origin, is_whole in (("start", True), ("target", False)):
        meaning = f"A gain, with responses counted from the {origin}, and I'll give the target's distance"
        answers.append(Answer(meaning, at("<distance>", is_whole), "<distance>"))
    text = (
        f"{rows.source}: '{rows.spelling('perturbation')}' starts at {start:g} and is never 0. "
        f"It looks like a gain, of which {start:g} is no perturbation. What is it?"
    )
    rows.ask(Question("gain", text, answers), options, "The perturbation itself")
