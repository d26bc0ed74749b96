"""What a fit's tables show, for each model that the verdict favours."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.record import MOST_CHECKED, Record
from motoradapt.analyses.quantities import response_unit
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted, named, short
from motoradapt.base.text import and_list
from motoradapt.data.trial_table import drive_of
from motoradapt.inference.fitting.averaging import groups_of, unlike_sizes
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.fitting.learning import learns_within_cycles, non_learners
from motoradapt.inference.fitting.merging import MODELS_FOR, trained_apart
from motoradapt.inference.statistics.summary import NOT_LEARNED, quartiles
from motoradapt.models.declaration import BREAK_LENGTH
from motoradapt.reporting.findings import MOST_TOLD, Claim, Finding, Standing, advice, description
from motoradapt.reporting.typesetting.digits import fixed, number, with_limits
from motoradapt.reporting.typesetting.labels import level_of
from motoradapt.reporting.typesetting.rich import Rich, in_a_list, joined, marked, rich

_MOST_FAILURES = 5
_SLOW, _OFTEN = 0.98, 0.2
FLAGS_TOLD = {
    Flag.NOT_FITTED: "failed",
    Flag.NOT_CONVERGED: "did not converge",
    Flag.UNSTABLE: "gave unstable learning",
    Flag.NO_LEARNING: "showed no learning",
    Flag.MAY_BE_DRIFT: "showed no learning beyond what drift could give",
    Flag.ON_BOUND: "had a parameter on a bound",
}


def _r2(value: float) -> Rich:
    return fixed(value, 3 if value > 0.99 else 2)


def quality_of(record: Record, label: str) -> Iterator[Finding]:
    table = record.rows("fits", label).dropna(subset="r2")
    if 0 < len(table) <= (MOST_TOLD if record.study.individuals else 1):
        rows = zip(table["participant"], table["r2"], strict=True)
        each = in_a_list(joined([_r2(r2), f"for {name}" if len(table) > 1 else ""]) for name, r2 in rows)
        yield description(marked("The expected curve of {} had an *R*^{2} of {}.", label, each))
    elif len(table):
        low, median, high = map(_r2, quartiles(table["r2"].to_numpy()))
        template = "The expected curves of {} had a median *R*^{2} of {} (quartiles {} and {})."
        yield description(marked(template, label, median, low, high))
    for name in record.study.outputs:
        if len(values := table[f"r2_{name}"].dropna()):
            which = "median " if len(values) > 1 else ""
            yield description(marked("For the recorded {}, the {}*R*^{2} was {}.", name, which, _r2(values.median())))


def estimates_of(record: Record, label: str) -> Iterator[Finding]:
    facts, rows = record.models[label], record.rows("estimates", label)
    if rows.empty or (rows := rows[rows["parameter"].isin(facts.learning)]).empty:
        return

    def value(row: Any) -> Rich:
        middle, lower, upper = with_limits(row.estimate, row.lower, row.upper)
        remark = joined([lower and marked("{} to {}", lower, upper), row.note], "; ")
        return marked("{} = {}", facts.quantity(row.parameter).symbol, joined([middle, remark and f"({remark})"]))

    known, withheld = rows[rows["estimate"].notna()], rows[rows["estimate"].isna()]
    what = record.mode.estimates if rows["n"].max() > 1 else "The estimates"
    for group, own in known.groupby("group", sort=False) if len(known) <= MOST_TOLD else ():
        limits, whose = " (95% CI)" if own["lower"].notna().any() else "", _for(str(group))
        text = marked("{}{}{} were {}.", what, whose, limits, in_a_list(map(value, own.itertuples())))
        evidence = dict(zip(own["parameter"], own["estimate"].tolist(), strict=True))
        yield Finding(Claim.ESTIMATE, text, about={"model": label, "group": str(group)}, evidence=evidence)
    if len(known) > MOST_TOLD:
        yield description("Its estimates are in the table.")
    for _, own in withheld.groupby(["group", "note"], sort=False):
        group, note = own[["group", "note"]].iloc[0]
        names = in_a_list(facts.quantity(name).symbol for name in own["parameter"])
        text = marked("No estimate of {} is given{}: {}.", names, _for(str(group)), str(note))
        claim = Claim.NO_LEARNING if note == NOT_LEARNED else Claim.DESCRIPTION
        yield Finding(claim, text, about={"model": label, "group": str(group)})
    counts = {name: len(record.flagged(label, Flag.UNDETERMINED, name)) for name in known["parameter"].unique()}
    if each := [facts.quantity(name).symbol + f" in {count}" for name, count in counts.items() if count]:
        total = counted(len(record.study.participants), "fit")
        swayed = " Those estimates are in the means, and may sway them more than the table's medians."
        text = marked("Of {}, the data did not determine {}.", total, in_a_list(each))
        yield description(text + swayed * bool(record.mode.shows_quartiles and rows["n"].max() > 1))


def _for(group: str) -> str:
    return f" for {level_of('group', group)}" if group else ""


def retention_caveat(record: Record, label: str) -> Iterator[Finding]:
    """It must stand beside slow retentions that were fitted to each person along with the length of a break."""
    facts, rows, count = record.models[label], record.rows("estimates", label), len(record.study.participants)
    is_open = record.flagged(label, Flag.UNDETERMINED, BREAK_LENGTH.name)
    is_joint = BREAK_LENGTH.name in list(record.rows("population", label).get("parameter", ()))
    if len(is_open) < _OFTEN * count or is_joint or rows["n"].max() == 1:
        return
    rates = rows[rows["parameter"].isin(facts.learning) & rows["median"].between(_SLOW, 1)]["parameter"].unique()
    by_group = "=group" * (len(groups_of(record.study)) > 1)
    if slow := [name for name in rates if facts.quantity(name).bounds[1] == 1]:
        yield advice(
            f"The median of {listed(slow)} may be too near 1: in {len(is_open):,} of {count:,} participants, slow "
            f"forgetting cannot be told from forgetting in breaks. Only --pool, or --share break_length{by_group}, "
            "corrects that."
        )


def in_sample(record: Record) -> str:
    count = len(record.study.participants)
    return f" in an even sample of {MOST_CHECKED} of the {count:,} participants" if count > MOST_CHECKED else ""


def merging_caveat(record: Record) -> Iterator[Finding]:
    for column, how in trained_apart(record.study.unaveraged.table).items():
        if merging := [label for label in record.favoured if column not in record.models[label].columns]:
            text = f"{how}, but {and_list(merging)} took them as one, so the rates and flags may be far from the truth."
            remedy = f"The model {MODELS_FOR[column]} keeps them apart."
            yield Finding(Claim.DESCRIPTION, rich(text), warns=True, remedy=remedy)


def size_caveat(record: Record) -> Iterator[Finding]:
    if (sizes := unlike_sizes(record.study)) and "group" in set(record.table("contrasts").get("column", ())):
        least, most = (short(extreme(sizes.values())) + degree_sign(record) for extreme in (min, max))
        text = (
            f"The groups met errors of different sizes ({least} to {most}). People correct a smaller share of a larger "
            "error, so unless a model allows for that, its rates can differ between groups of like people."
        )
        remedy = "The models saturating, relevance and pea allow for it."
        yield Finding(Claim.DESCRIPTION, rich(text), warns=True, remedy=remedy)


def degree_sign(record: Record) -> str:
    return "°" * (response_unit(record.study.table, record.study.data) == "°")


def checks_of(record: Record, label: str) -> Iterator[Finding]:
    sample, variant, unit = in_sample(record), record.variant(label), degree_sign(record)
    remedy = "A richer model may do better" + ("." if variant.varying else ", or rates for each phase (--vary).")
    for output in (None, *record.study.outputs):
        misses, what = record.checks(label, output).misses, output or "response"
        about, evidence = {"model": label, "output": what}, {"bound": misses.bound, "range": misses.extent}
        if misses.total:
            each = [
                marked(
                    "on {} the mean {} was {} and it expected {}", place, what, *(number(each) + unit for each in means)
                )
                for place, *means in misses.largest
            ]
            more = f"and on {misses.total - len(each)} more of the stretches" if misses.total > len(each) else ""
            text = marked(
                "The expected curve of {} missed systematically{}: {}.", label, sample, joined([*each, more], "; ")
            )
            yield Finding(Claim.MISFIT, text, about=about, evidence=evidence, warns=True, remedy=remedy)
        elif misses.is_ruled_out:
            text = rich(f"The expected curve of {label} missed the mean {what} by no more than {short(misses.bound)}")
            text += f"{unit}, averaged over the start, middle or end of any block{sample} (95% confidence)."
            yield Finding(Claim.NO_MISFIT, text, about=about, evidence=evidence)
        elif np.isfinite(misses.bound):
            text = rich(
                f"These data are too few to show how well {label} fits the mean {what}: no miss was significant"
            )
            text += f"{sample}, but one of up to {short(misses.bound)}{unit} cannot be ruled out."
            yield Finding(Claim.NO_MISFIT, text, Standing.NOT_ESTABLISHED, about, evidence)
    summary = record.checks(label).summary
    if variant.method == "ml" and summary["participants"]:
        template = (
            "One-step prediction errors were autocorrelated in {} and not normal in {} of {} checked (*p* < 0.05)."
        )
        yield description(
            marked(template, *(str(summary[n]) for n in ("autocorrelated", "not normal", "participants")))
        )


def flags_of(record: Record, label: str) -> Iterator[Finding]:
    counts = {words: len(record.flagged(label, flag)) for flag, words in FLAGS_TOLD.items()}
    if raised := [f"{count:,} {words}" for words, count in counts.items() if count]:
        yield description(marked("Of {}, {}.", counted(len(record.study.participants), "fit"), in_a_list(raised)))


def who_needs_care(record: Record) -> Iterator[Finding]:
    count, table = len(record.study.participants), record.study.table
    sizes = (
        pd.Series(np.abs(drive_of(table))).where(lambda own: own > 0).groupby(record.study.person).agg(["min", "max"])
    )
    is_clamp_study = not drive_of(table)[table["feedback"] != "clamp"].any()
    if is_clamp_study and sizes["min"].equals(sizes["max"]) and sizes["max"].nunique() > 2 and not record.options.share:
        yield advice(
            "Everyone had a single size of clamp and rates of their own, so these fits cannot show how learning "
            "depends on the size. To test that, fit one learner to all groups with --group-mean --share all."
        )
    if sizes["max"].notna().any() and (idle := np.compress(sizes["max"].isna(), record.study.participants).tolist()):
        yield advice(
            f"Nothing perturbed {named(idle, record.mode.unit)}, which favours the simplest model. "
            "To compare models, leave them out with --select."
        )
    if learns_within_cycles(record.study.unaveraged):
        yield advice(
            "The first perturbed cycle already holds much learning, which a model of cycles cannot give. That biases "
            "the rates and the choice of model, so fit single trials if you have them, without --cycle."
        )
    if record.study.individuals and (people := non_learners(record.study.individuals)):
        yield advice(f"No learning was seen in {named(people)}. The means include them, unless you add --leave-out.")
    kinds = {Flag.NO_LEARNING: "", Flag.MAY_BE_DRIFT: " beyond what drift could give"}
    for flag, how in kinds.items():
        if people := record.flagged(record.best, flag):
            yield advice(f"No learning was seen{how} in {len(people):,} of {count:,}: {listed(people, 12)}.")
    for flag in (Flag.NOT_CONVERGED, Flag.UNSTABLE):
        if people := record.flagged(record.best, flag):
            yield advice(f"The fit of {record.best} is flagged as {flag} for {named(people, record.mode.unit)}.")
    flags = record.table("flags").reindex(columns=["participant", "flag", "detail"])
    failures = flags[flags["flag"] == Flag.NOT_FITTED].drop_duplicates()
    for who, _, why in failures.head(_MOST_FAILURES).to_numpy():
        yield advice(f"Participant {who} was not fitted: {why}.")
    if len(failures) > _MOST_FAILURES:
        yield advice(f"{counted(failures['participant'].nunique(), 'participant')} lack a fit. flags.csv says why.")
