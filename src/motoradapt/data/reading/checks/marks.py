"""Would a column, taken to mark darkness, a clamp or another perturbation, explain the responses better?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Floats, Ints, run_starts
from motoradapt.data.reading.checks.evidence import DECISIVE, evidence_of, is_decisive
from motoradapt.data.reading.checks.learners import Reading, score
from motoradapt.data.reading.checks.rivals import FEW_VALUES, Rival, few_valued, follows_schedule, rivals_of
from motoradapt.data.reading.checks.sample import Sample
from motoradapt.data.reading.names import speaks_of_feedback
from motoradapt.data.reading.options import ROLES, ReadOptions
from motoradapt.data.reading.rows import is_ignored

_SCOUTS = 4
"""The people on whom every rival is tried. Only those rivals that do not plainly lose go on to the rest."""
_FINALISTS = 8
_HOPELESS = 3 * DECISIVE
_STRETCH = 6
"""Trials in a row from which marks are a stretch."""
_MOST_DARK = 0.4
_OUTCOME = 0.2
"""The correlation with a trial's own error from which a column is a result of the reach, such as a hit."""


@dataclass(frozen=True)
class Bar:
    """The lead in log-likelihood that a rival needs, in all and in standard errors between people.

    A negative one is the lead that the reading needs, to be rid of the rival.
    """

    lead: float
    errors: float

    def is_cleared(self, lead: Floats) -> bool:
        if self.lead < 0:
            return not is_decisive(-lead, -self.lead, self.errors)
        return is_decisive(lead, self.lead, self.errors)


_SWITCHED = Bar(-DECISIVE, 2.0)
"""Something was switched for a stretch of trials. That is so often the feedback that the data must speak against it."""
_NAMED = Bar(-3 * DECISIVE, 3.0)
"""The column is also named for the cursor, the feedback or a clamp."""
_PLANNED = Bar(2.0, 0.0)
"""Single trials were picked out, the same for everyone."""
_PHASE = Bar(DECISIVE, 0.5)
"""The marks are a phase of the experiment, and a new phase often has other feedback."""
_POSSIBLE = Bar(DECISIVE + 1, 1.5)
_VISUAL = Bar(2.5 * DECISIVE, 2.0)
"""A clamp may take people any distance, which gives this rival more freedom than the reading has."""
_UNLIKELY = Bar(3 * DECISIVE, 3.0)
"""Every study has columns that count its blocks or describe its people, and no learner fits real people exactly."""


def unmarked_trials(sample: Sample, reading: Reading, options: ReadOptions) -> Iterator[tuple[str | None, str]]:
    """Each column that improves enough on the reading, the best first, with what to tell the user."""
    columns = few_valued(sample)
    # Of two columns that mark the same trials, one that is ignored must not hide the other.
    columns = dict(sorted(columns.items(), key=lambda item: is_ignored(sample.rows.spelling(item[0]), options)))
    reading = _without_offsets(reading, columns)
    rivals = rivals_of(sample, reading, columns, options)
    if not rivals:
        return
    leads = _leads([rival.reading.of(slice(_SCOUTS)) for rival in rivals], reading.of(slice(_SCOUTS)))
    bars = [_bar(rival, sample, reading, columns) for rival in rivals]
    margins = np.array([lead.sum() - bar.lead / _SCOUTS for lead, bar in zip(leads, bars, strict=True)])
    margins += [_HOPELESS * (bar.lead <= DECISIVE) + 1e9 * (bar.lead < 0) for bar in bars]
    finalists = [i for i in np.argsort(-margins, kind="stable")[:_FINALISTS] if margins[i] > -_HOPELESS]
    winners = []
    for i, lead in zip(finalists, _leads([rivals[i].reading for i in finalists], reading), strict=True):
        rival, bar = rivals[i], bars[i]
        may_recover = rival.is_dark and bar.lead <= DECISIVE and lead.sum() > -2 * _HOPELESS
        if not (may_recover or bar.is_cleared(lead)) or _is_outcome(rival, reading):
            continue
        rested = _lead_with_rests(rival, reading)
        if may_recover and bar.is_cleared(rested):
            winners.append((rival, max(lead, rested, key=np.sum), bar))
        elif bar.is_cleared(lead) and (bar.lead < 0 or rested.sum() > bar.lead / 2):
            winners.append((rival, lead, bar))
    named = set()
    for rival, lead, _ in sorted(winners, key=lambda winner: (winner[2] is not _NAMED, -winner[1].sum())):
        if rival.column not in named:
            named.add(rival.column)
            how = "are better explained if" if lead.sum() > DECISIVE else "do not rule out that"
            yield rival.column, f"the responses {how} {rival.claim} ({evidence_of(lead)}). {rival.remedy}"


def _bar(rival: Rival, sample: Sample, reading: Reading, columns: dict[str, tuple[Ints, list[str]]]) -> Bar:
    """By how the column is laid out, which says how likely it was to be a mark before any response is looked at."""
    # A column that says where the trials are normal only repeats the reading.
    if rival.column is None or rival.marked[reading.normal].all():
        return _UNLIKELY
    # So does one that says where they are clamps.
    if rival.is_dark and np.array_equal(rival.marked, sample.spread(sample.rows["feedback"] == "clamp")):
        return _UNLIKELY
    (codes, names), marked = columns[rival.column], rival.marked
    runs = 1 + ((codes[:, 1:] != codes[:, :-1]) & (codes[:, 1:] >= 0)).sum(axis=1)
    values = np.array([len(np.unique(own[own >= 0])) for own in codes])
    stretch = np.cumsum(run_starts(marked.ravel()))
    in_stretches = (np.bincount(stretch)[stretch] >= _STRETCH)[marked.ravel()].mean() > 0.5
    is_shared = len(codes) > 1 and (codes[1:] == codes[:-1]).all(axis=1).mean() >= 0.5
    is_minority = marked.sum() <= _MOST_DARK * (codes >= 0).sum()
    is_phase, counts_blocks = follows_schedule(marked, reading), np.median(runs - values) == 0
    is_failure = len(names) == 1 and not in_stretches and not is_shared  # of a measurement, now and then
    if np.median(values) == 1 or is_failure:
        return _UNLIKELY
    # A column that only says where the perturbation is on has a reason to be there already.
    perturbed = reading.drive[reading.normal] != 0
    is_training, is_rest = (np.array_equal(marked[reading.normal], each) for each in (perturbed, ~perturbed))
    if not rival.is_dark:
        is_plain = counts_blocks or (is_training and len(names) > 2)
        return _VISUAL if (in_stretches or is_shared) and not is_plain else _UNLIKELY
    if len(names) <= 2 and is_minority and speaks_of_feedback(rival.column):
        return _NAMED
    if sample.is_about_reports(marked):
        return _UNLIKELY
    if counts_blocks and not is_phase:
        return _POSSIBLE if len(names) <= 2 else _UNLIKELY
    if is_training or is_rest or not is_minority:
        return _POSSIBLE
    if in_stretches and len(names) <= 2 and rival.column not in ROLES:
        return _SWITCHED
    if is_shared and not in_stretches and len(names) <= FEW_VALUES:
        return _PLANNED
    return _PHASE if is_phase else _POSSIBLE


def _leads(rivals: list[Reading], reading: Reading) -> list[Floats]:
    own, *others = score([reading, *rivals])
    # Those whose trials are read alike differ only through the regression that all share.
    differ = [((r.drive != reading.drive) | (r.normal != reading.normal)).any(axis=1) for r in rivals]
    return [
        (other.log_likelihood - own.log_likelihood) * own_differ
        for other, own_differ in zip(others, differ, strict=True)
    ]


def _lead_with_rests(rival: Rival, reading: Reading) -> Floats:
    """Where a column changes, people often rest or are told to stop aiming. What they lose then favours neither."""
    edges = np.diff(rival.marked, axis=1, prepend=rival.marked[:, :1])
    after = np.roll(rival.marked, 1, axis=1) & edges
    rests = (np.zeros_like(edges), edges, edges & ~after, after)
    both = (rival.reading, reading)
    scores = score([replace(each, breaks=each.breaks & ~edges | rest) for each in both for rest in rests])
    fits = [each.log_likelihood for each in scores]
    return max(fits[: len(rests)], key=np.sum) - max(fits[len(rests) :], key=np.sum)


def _is_outcome(rival: Rival, reading: Reading) -> bool:
    """People do learn less from a hit, but it is no kind of trial. Unlike those, it follows from the reach itself."""
    errors = reading.responses
    if reading.errors_from is None:
        sign = np.sign(score([reading])[0].gain)[:, None]
        errors = reading.drive - reading.normal * sign * reading.responses
    sizes, marks = (np.diff(each, axis=1) for each in (np.abs(errors), rival.marked.astype(float)))
    usable = ~np.isnan(sizes) & (np.diff(reading.drive, axis=1) == 0) & reading.normal[:, 1:] & (marks != 0)
    is_planned = len(marks) > 1 and (marks == marks[0]).all()
    if is_planned or usable.sum() < 10:
        return False
    agreement = float(np.mean(np.sign(sizes[usable]) * marks[usable]))
    return abs(agreement) > max(_OUTCOME, 2 / np.sqrt(usable.sum()))


def _without_offsets(reading: Reading, columns: dict[str, tuple[Ints, list[str]]]) -> Reading:
    """Each target has a bias of its own, which a rival could otherwise take credit for."""
    responses = reading.responses
    for name, (codes, names) in columns.items():
        if name == "target" or (len(names) > 2 and (codes[:, 1:] != codes[:, :-1])[codes[:, 1:] >= 0].mean() > 0.6):
            around = pd.DataFrame(responses.T).rolling(2 * len(names) + 1, min_periods=1, center=True).mean()
            cells = (np.arange(len(codes))[:, None] * (len(names) + 2) + codes).ravel()
            offsets = pd.Series((responses - around.to_numpy().T).ravel()).groupby(cells).transform("mean")
            responses = responses - offsets.to_numpy().reshape(codes.shape)
    return replace(reading, responses=responses)
