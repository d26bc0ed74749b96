"""Would a column, taken to mark darkness, a clamp or another perturbation, explain the responses better?

A rival must win decisively, and far more so where its column has another reason to be there. A switch that has no
other reason is so often the feedback that it is the reading which must win.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from motoradapt.base.arrays import Bools, Floats, Ints, run_starts
from motoradapt.base.asking import is_at_issue
from motoradapt.base.numbers import short
from motoradapt.base.questions import Answer, Question
from motoradapt.data.reading.assembly.meanings import Mark, at_size, lacks_clamp_errors, normal_where, otherwise_normal
from motoradapt.data.reading.cells import distinct, parse, truth
from motoradapt.data.reading.checks.directions import could_be_angles
from motoradapt.data.reading.checks.evidence import CLEAR, DECISIVE, evidence_of, is_decisive
from motoradapt.data.reading.checks.learners import Reading, score
from motoradapt.data.reading.checks.rivals import (
    FEW_VALUES,
    HELD,
    Columns,
    Rival,
    few_valued,
    follows_schedule,
    rivals_of,
)
from motoradapt.data.reading.checks.sample import Modelled, Sample
from motoradapt.data.reading.names import speaks_of_feedback
from motoradapt.data.reading.options import ReadOptions
from motoradapt.data.reading.rows import Rows, split

_MOST_CONTEXTS, _LONG_BREAK = 16, 20
_SCOUTS, _FINALISTS = 4, 8
"""Every rival is tried on a few people, and only the best on the rest."""
_STRETCH = 6
"""Trials in a row from which marks are a stretch."""
_MOST_DARK = 0.4
_OUTCOME = 0.2
"""The correlation with a trial's own error from which a column is a result of the reach, such as a hit."""
Bar = tuple[float, float]
"""A lead in log-likelihood, in all and in standard errors between people. A negative one is needed by the reading."""
_CERTAIN, _SWITCH, _PLANNED = (-np.inf, 0.0), (-DECISIVE, 2.0), (0.0, 0.0)
_ORDINARY, _EXPLAINED = (DECISIVE, 1.0), (4 * DECISIVE, 1.5)
_OVERWHELMING = 10 * DECISIVE
"""Such a lead counts even if few people show it, as where only the smallest clamps are overshot."""
_USUAL_LENGTH = 400
UNMARKED_CLAMPS = "unmarked clamps"
_TOPICS = {"feedback": "clamp errors", "perturbation": UNMARKED_CLAMPS}
_OVERSHOOT = 0.1
"""Nobody stays this share beyond a perturbation, since the error then turns them back."""


def check_marks(rows: Rows, sample: Sample, reading: Reading, options: ReadOptions, modelled: Modelled | None) -> None:
    """Asks about each column whose rival wins, unless a fit's models read it or the user has said what it means."""
    columns, asked = few_valued(sample, options), set()
    for rival, lead in _winners(sample, _without_offsets(reading, columns), columns, options):
        column = rival.column
        if column in asked:
            continue
        asked.add(column)
        mark = Mark.of(rows, column, rival.value)
        is_stated = column in columns and mark.condition in options.conditions
        is_stated |= any(rows.find(split(each)[0]) == column for each in options.break_when)
        is_modelled = column in columns and sample.is_modelled(column, modelled)
        # Whoever has said that no trials were clamps need not say so again of each kind of person.
        is_stated |= UNMARKED_CLAMPS in options.accept and rival.shows_errors and not rows.varies(column)
        if is_stated or is_modelled or otherwise_normal(rows, column) in options.accept:
            rows.overruled = True
            continue
        how = "are better explained if" if lead.sum() > DECISIVE else "do not rule out that"
        where = {"feedback": " on clamp trials", "perturbation": ""}.get(column, f" {mark.where}")
        seen = f"{rows.source}: the responses {how} {rival.claim}{where} ({evidence_of(lead)})."
        if column in columns:
            question = mark.question(seen, options, _further_answers(mark))
            rows.ask(replace(question, answers=[*_of_people(rows, column), *question.answers]), options, "", column)
        else:
            seen += " Savings or aiming can look like that too."
            rows.ask(_about_clamps(rows, seen, column), options, "No, there were no such clamps")


def check_overshoot(rows: Rows, sample: Sample, options: ReadOptions) -> None:
    """Only a clamp takes people beyond the error that it shows. Small ones show it best, so each size is apart."""
    reading = sample.reading
    if options.blocks or options.other_units or "scale" in options.accept or reading.errors_from is not None:
        return
    largest = np.maximum.accumulate(np.abs(reading.drive), axis=1)
    baseline = pd.DataFrame(np.where(largest > 0, np.nan, reading.responses)).median(axis=1).fillna(0).to_numpy()
    moved = (reading.responses - baseline[:, None]) * np.sign(reading.drive)
    moved = np.where(reading.normal & (reading.drive != 0), moved, np.nan)
    beyond = np.abs(pd.DataFrame(moved.T).rolling(HELD, HELD * 3 // 4).median().to_numpy().T) - largest
    for size in np.unique(largest[:, -1]):
        own = pd.DataFrame(beyond[largest[:, -1] == size])
        is_sure = (own.mean() - CLEAR * own.sem() > _OVERSHOOT * size) & (own.count() >= max(3, len(own) / 2))
        if is_sure.any() and lacks_clamp_errors(rows, options):
            excess = short(own.mean()[is_sure].max())
            seen = f"{rows.source}: people adapt by {excess} more than a perturbation of {size:g}, as under a clamp."
            rows.ask(_about_clamps(rows, seen, "perturbation"), options, "No, they saw their real errors")


def _of_people(rows: Rows, column: str) -> list[Answer]:
    """Groups often learn in ways that no simple learner does, so that is the likeliest reason for such a column."""
    if rows.varies(column) or ("group" in rows and column != "group"):
        return []
    role = {} if column == "group" else {"column": {"group": rows.typed(column)}}
    text = f"Nothing of the kind: '{rows.spelling(column)}' only tells the groups apart"
    return [Answer(text, role | {"accept": [otherwise_normal(rows, column)]})]


def _further_answers(mark: Mark) -> list[Answer]:
    rows, column, name = mark.rows, mark.column, mark.rows.typed(mark.column)
    answers = [mark.reversed()] if rows["perturbation"][mark.marked].any() else []
    if rows.varies(column) and not rows.has("aiming"):
        # Of two values, the rarer is the probe, whichever of them the winning rival changed.
        codes, names = distinct(rows.frame[column])
        rarer = replace(mark, value=names[np.bincount(codes).argmin()]) if len(names) == 2 else mark
        answers.append(rarer.aim_withheld())
    if column in rows.origins:
        return [*answers, Answer("Nothing of the kind", {"accept": [otherwise_normal(rows, column)]})]
    is_label = rows.varies(column) and rows.frame[column].nunique() <= _MOST_CONTEXTS
    for role in [role for role in ("hand", "context") if role not in rows and is_label]:
        answers.append(Answer(f"They had another {role}, which learns by itself", {"column": {role: name}}))
    if "target" not in rows and could_be_angles(parse(rows.frame[column])[0]):
        answers.append(Answer(f"They had another target, whose direction is '{name}'", {"column": {"target": name}}))
    if rows.frame[column].nunique() <= FEW_VALUES and truth(rows.frame[column])[0][mark.marked].all() and is_label:
        answers += [
            Answer(f"A break came {when} each", {"column": {f"break_{when}": name}}) for when in ("before", "after")
        ]
    innocent = f"Nothing of the kind, though a rate may vary with the column, as in --vary b={name}"
    others = Answer("They were normal, but the column marks other trials", {"accept": [mark.topic]})
    return [*answers, others, Answer(innocent, {"ignore": [name]})]


def _about_clamps(rows: Rows, seen: str, column: str) -> Question:
    shown, name = at_size(rows), rows.typed("perturbation")
    if column == "feedback":
        return Question(
            _TOPICS[column], f"{seen} Did the clamps show an error?", [Answer(f"Yes, that in '{name}'", shown)]
        )
    answers = [
        Answer(f"Yes, all on which '{name}' is not 0", {"clamp_when": [f"{name}!=0"]} | shown),
        Answer("Yes, all that had feedback", {"clamp_when": [f"trial={rows.trials_in_file().min():.0f}:"]} | shown),
        Answer("Yes, and I'll say which", {"clamp_when": ["<column=value>"]} | shown, "<column=value>"),
    ]
    return Question(UNMARKED_CLAMPS, f"{seen} Were any trials clamps?", answers)


def _winners(sample: Sample, reading: Reading, columns: Columns, options: ReadOptions) -> list[tuple[Rival, Floats]]:
    """With each person's lead, the best first."""
    rivals = rivals_of(sample, reading, columns, options)
    rivals = [r for r in rivals if is_at_issue(_TOPICS.get(r.column) or normal_where(sample.rows, r.column, r.value))]
    if not rivals:
        return []
    bars = [_bar(rival, sample, reading, columns) for rival in rivals]
    scouted = _leads([rival.reading.of(slice(_SCOUTS)) for rival in rivals], reading.of(slice(_SCOUTS)))
    margins = [lead.sum() - bar[0] for lead, bar in zip(scouted, bars, strict=True)]
    hopeful = [i for i, margin in enumerate(margins) if margin > -6 * DECISIVE]
    finalists = sorted(hopeful, key=lambda i: (rivals[i].column in columns, -margins[i]))[:_FINALISTS]
    winners = []
    for i, lead in zip(finalists, _leads([rivals[i].reading for i in finalists], reading), strict=True):
        rival, bar = rivals[i], bars[i]
        if _clears(rival, lead, bar, reading) and not _is_outcome(rival, reading):
            # Where clamps need no column, any column would seem to mark some of them.
            winners.append((bar is _CERTAIN or rival.column == "perturbation", lead.sum() - bar[0], rival, lead))
    return [winner[2:] for winner in sorted(winners, key=lambda winner: winner[:2], reverse=True)]


def _clears(rival: Rival, lead: Floats, bar: Bar, reading: Reading) -> bool:
    """Whichever of the two has to win must do so with rests and without."""
    if bar[0] < 0:
        against = (-bar[0], bar[1])
        return not (is_decisive(-lead, *against) and is_decisive(-_lead_with_rests(rival, reading), *against))
    if lead.sum() < bar[0]:
        return False
    rested = _lead_with_rests(rival, reading)
    # What no simple learner explains, such as savings, adds up over a long record.
    overwhelming = _OVERWHELMING * max(1, reading.responses.shape[1] / _USUAL_LENGTH)
    return is_decisive(rested, *bar) or bool(rested.sum() > overwhelming)


def _bar(rival: Rival, sample: Sample, reading: Reading, columns: Columns) -> Bar:
    """By how the column is laid out, which says how likely it was to be a mark before any response is looked at."""
    marked = rival.marked
    # A clamp may take people any distance, so that rival can mimic any quirk of a learning curve.
    if rival.shows_errors or rival.column not in columns:
        return _EXPLAINED
    codes, names = columns[rival.column]
    values = np.array([len(np.unique(own[own >= 0])) for own in codes])
    stretch = np.cumsum(run_starts(marked.ravel()))
    is_shared = len(codes) > 1 and (codes[1:] == codes[:-1]).all(axis=1).mean() >= 0.5
    is_planned = is_shared or (np.bincount(stretch)[stretch] >= _STRETCH)[marked.ravel()].mean() > 0.5
    describes_people, is_lost = np.median(values) == 1, len(names) == 1 and not is_planned
    if describes_people or is_lost or marked[reading.normal].all():
        return _EXPLAINED
    is_switch = rival.is_dark and len(names) <= FEW_VALUES and marked.sum() <= _MOST_DARK * (codes >= 0).sum()
    # In a force field only the probes are recorded, so the responses have nothing to compare.
    holds_all = marked[~np.isnan(reading.responses)].all()
    if is_switch and (holds_all or (len(names) <= 2 and speaks_of_feedback(rival.column))):
        return _CERTAIN
    runs = 1 + ((codes[:, 1:] != codes[:, :-1]) & (codes[:, 1:] >= 0)).sum(axis=1)
    counts_blocks = np.median(runs - values) == 0 and not follows_schedule(marked, reading)
    if counts_blocks or sample.is_about_reports(marked) or sample.is_about_reports(~marked & (codes >= 0)):
        return _EXPLAINED
    if not (is_switch and is_planned and len(names) > 1) or rival.column in sample.rows.origins:
        return _ORDINARY
    # Dark trials and clamps are so common that a file which marks none may well have left them to this column.
    if (sample.rows["feedback"] == "normal").all():
        return _SWITCH
    # A column may only say whether there is a perturbation and, with a third value, whether there has been one.
    stage = ((reading.drive != 0) * 1 + reading.has_begun * (len(names) > 2))[reading.normal]
    if any(np.ptp(marked[reading.normal][stage == each] * 1) for each in np.unique(stage)):
        return _SWITCH
    return _PLANNED if len(names) > 2 else _ORDINARY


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
    breaks: list[Bools | Ints] = [reading.breaks & ~edges | rest for rest in rests]
    # Between sessions some people may forget all, which a rival could otherwise take credit for.
    breaks += [reading.breaks * _LONG_BREAK] if reading.breaks.any() else []
    scores = score([replace(each, breaks=own) for each in (rival.reading, reading) for own in breaks])
    fits = np.reshape([each.log_likelihood for each in scores], (2, len(breaks), -1))
    fits[:, len(rests) :] = np.maximum(fits[:, len(rests) :], fits[:, :1])
    return np.asarray(max(fits[0], key=np.sum) - max(fits[1], key=np.sum))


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


def _without_offsets(reading: Reading, columns: Columns) -> Reading:
    """Each target has a bias of its own, which a rival could otherwise take credit for."""
    responses = reading.responses
    for name, (codes, names) in columns.items():
        if name == "target" or (len(names) > 2 and (codes[:, 1:] != codes[:, :-1])[codes[:, 1:] >= 0].mean() > 0.6):
            around = pd.DataFrame(responses.T).rolling(2 * len(names) + 1, min_periods=1, center=True).mean()
            cells = (np.arange(len(codes))[:, None] * (len(names) + 2) + codes).ravel()
            offsets = pd.Series((responses - around.to_numpy().T).ravel()).groupby(cells).transform("mean")
            responses = responses - offsets.to_numpy().reshape(codes.shape)
    return replace(reading, responses=responses)
