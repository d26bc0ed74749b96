"""What a reader asks first of a fit, answered in plain words from what has been decided elsewhere."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from motoradapt.analyses.fit.findings import FLAGS_TOLD, degree_sign, in_sample
from motoradapt.analyses.fit.record import Record
from motoradapt.analyses.fit.significance import over_groups, term_of
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted
from motoradapt.base.text import and_list
from motoradapt.inference.fitting.averaging import groups_of
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.pooling.tables import EFFECT_COLUMNS
from motoradapt.models.declaration import BREAK_LENGTH
from motoradapt.reporting.findings import CARE, Claim, Finding, Standing, answer, outcome, passed_in, question_of
from motoradapt.reporting.typesetting.digits import number
from motoradapt.reporting.typesetting.labels import level_of
from motoradapt.reporting.typesetting.rich import Rich, joined

_CRITERIA = {
    Claim.BEST_BY_AIC: "AIC",
    Claim.BEST_BY_BIC: "BIC",
    Claim.COMMONEST_MODEL: "how many people each model suits",
    Claim.BEST_JOINT_MODEL: "the AIC of fitting everyone together",
    Claim.PREDICTS_PEOPLE: "how well people who were left out are predicted",
}


def which_model(record: Record, decided: Sequence[Finding]) -> Finding:
    votes = [each for each in decided if each.claim in _CRITERIA]
    backing: dict[str, list[str]] = {}
    for vote in votes:
        winner = vote.about["model"] if vote.standing == Standing.ESTABLISHED else ""
        backing.setdefault(winner, []).append(_CRITERIA[vote.claim])
    unclear, how = backing.pop("", []), record.mode.estimator
    judged = " and judged by maximum likelihood" if record.mode.evidence_prefix else ""
    among = f"Of {len(record.labels)} models fitted by {how}{judged}"
    if len(record.labels) == 1:
        whom = " to everyone together" if record.mode.joint else ""
        told = f"Only {record.best} was fitted (by {how}{whom}), so no models were compared."
    elif untested := [each for each in votes if each.standing == Standing.UNTESTED]:
        told = str(untested[0])
    elif not backing:
        told = f"{among}, none is clearly best: these data do not separate {and_list(record.favoured)}."
    else:
        each = "; ".join(f"{label} does best by {and_list(names)}" for label, names in backing.items())
        told = f"{among}, {each}." if len(backing) == 1 else f"The criteria disagree. {among}, {each}."
        told += f" There is no clear winner by {' or '.join(unclear)}." if unclear else ""
    described = (f"({label}: {what})" for label in record.favoured if (what := record.models[label].description))
    return answer("Which model?", told, *described)


def evidence_for_models(findings: Sequence[Finding]) -> Rich:
    """The numbers behind that answer, which go with the table of models."""
    return joined(each.text for each in findings if each.claim in (*_CRITERIA, Claim.LARGER_MODEL_NEEDED))


def whether_it_fits(record: Record) -> Iterator[Finding]:
    step, sample, unit = record.study.data.step, in_sample(record), degree_sign(record)
    for label in record.favoured:
        for output in (None, *record.study.outputs):
            misses, what = record.checks(label, output).misses, f"the mean {output or 'response'}{sample}"
            if misses.total:
                size = number(max(abs(miss.observed - miss.expected) for miss in misses.largest))
                where = "one stretch" if misses.total == 1 else f"{misses.total} stretches"
                told = f"Not everywhere: {label} misses {what} on {where} of {step}s."
                told += f" Averaged over {'that' if misses.total == 1 else 'the worst'}, the miss is {size}{unit}."
            elif misses.is_ruled_out:
                size = number(misses.bound)
                told = f"No large miss was found. Averaged over each stretch of {step}s, {label} is within "
                told += f"{size}{unit} of {what} (95% confidence)."
            elif np.isfinite(misses.bound):
                size = number(misses.bound)
                told = f"These data cannot tell: {label} may miss {what} by up to {size}{unit}, or not at all."
            else:
                told = f"There was too little to check {label} against {what}."
            yield answer("Does it fit?", told)


def _named(record: Record, label: str, name: str) -> str:
    meaning = record.models[label].quantity(name).meaning
    return f"The estimate of {name}" + (f" ({meaning})" if meaning else "")


def _difference(record: Record, label: str, row: Any) -> str:
    first, second = (level_of(row.column, level) for level in (row.first, row.second))
    group = getattr(row, "group", None)
    place = f" in {group}" if isinstance(group, str) and group else ""
    way = "higher" if row.difference > 0 else "lower"
    return _named(record, label, row.parameter) + f"{place} is {way} for {second} than for {first}."


def _effect(record: Record, label: str, row: Any) -> str:
    return f"{_named(record, label, row.parameter)} depends on {term_of(row.term)}."


def what_differs(record: Record) -> Iterator[Finding]:
    """Only in what concerns learning, as in the tests."""
    has_sessions = record.study.most_levels("session") > 1
    for label in record.favoured:
        contrasts, effects = (record.without_nuisance(record.rows(name, label)) for name in ("contrasts", "effects"))
        columns = list(dict.fromkeys(contrasts.get("column", ())))
        if "group" not in columns and len(groups_of(record.study)) > 1:
            needs_resamples = record.options.group_mean and record.table("intervals").empty
            remedy = "For mean curves, that needs --intervals bootstrap." * needs_resamples
            if record.options.contrast and "group" not in record.options.contrast:
                remedy = "Add --contrast group to the contrasts that you named."
            elif record.options.group_mean and list(record.options.share) == ["all"]:
                remedy = "The groups share every parameter."
            yield answer(question_of("group"), f"No test was made of {label}.", remedy)
        facts, tested = record.models[label], set(record.rows("contrasts", label).get("parameter", ()))
        # A term with several contrasts has its test in the first of their rows.
        terms = effects.reindex(columns=EFFECT_COLUMNS).drop_duplicates(["parameter", "term"])
        for column in columns:
            pairs, overall = contrasts[contrasts["column"] == column], terms[terms["term"] == column]
            told = outcome(pairs, label, partial(_difference, record, label))
            if passed_in(pairs).empty and len(passed_in(overall)):
                told = outcome(overall, label, partial(_effect, record, label)) + " The tests of pairs did not."
            if over := over_groups(record, pairs, column):
                is_crossed = terms["term"].isin([f"group:{column}", f"{column}:group"]).any()
                over += f' To test whether they differ in that, add --pool --formula "group * {column}".' * (
                    not is_crossed
                )
            if column == "group" and BREAK_LENGTH.name in tested and has_sessions:
                told += (
                    " Forgetting between sessions is not among them: see break_length in the contrasts, or describe."
                )
            yield answer(question_of(column), told, over, record.mode.contrasts_remark)
        if facts.learning and not any(each.column for each in facts.quantities.values()) and has_sessions:
            told = f"No test was made: {label} has the same parameters in all sessions."
            remedy = f"Add --vary NAME=session for whichever of {and_list(facts.learning)} may differ."
            yield answer(question_of("session"), told, remedy)
        if not set(terms["term"]) <= set(columns):
            yield answer("Which terms matter?", outcome(terms, label, partial(_effect, record, label)))


def what_needs_care(record: Record) -> Finding:
    told, count = [], len(record.study.participants)
    for label in record.favoured:
        flags = record.rows("flags", label)
        open_ones = flags["quantity"][flags["flag"] == Flag.UNDETERMINED].value_counts()
        words = FLAGS_TOLD | {Flag.UNDETERMINED: f"left an estimate undetermined ({listed(open_ones.index, 3)})"}
        raised = [f"{len(who):,} {what}" for flag, what in words.items() if (who := record.flagged(label, flag))]
        if raised:
            told.append(f"Of {counted(count, 'fit')} of {label}, {and_list(raised)}. The list of flags names them.")
        else:
            told.append(f"No fit of {label} is flagged.")
    return answer(CARE, *told)
