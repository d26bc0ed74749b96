"""What `savings` concludes, and how it describes its methods."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from motoradapt.analyses.behaviour.answers import answers_of_savings
from motoradapt.analyses.behaviour.wording import Wording
from motoradapt.analyses.savings.components import COMPONENTS
from motoradapt.analyses.savings.exposures import SAVINGS
from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.base.errors import listed
from motoradapt.reporting.findings import Claim, Finding, Standing, advice, description, findings_of_tests
from motoradapt.reporting.typesetting.digits import ALPHA
from motoradapt.reporting.typesetting.grid import cell
from motoradapt.reporting.typesetting.rich import Rich, in_a_list, marked

_OF_SAVINGS = [f"savings_{name}" for name in SAVINGS]


def findings_of(tests: pd.DataFrame, explained: pd.DataFrame, words: Wording) -> Iterator[Finding]:
    def head_start(row: Any) -> Rich:
        way = "not washed out" if row.mean > 0 else "more than undone"
        consequence = f" So learning was {way}, and measures of savings may mix it with what was retained."
        return words.from_zero(row) + consequence

    if tests.empty:
        yield advice("Nothing could be measured, because no exposure has a scored response.")
        return
    within = tests[tests["factor"] == ""]
    savings, starts = within[within["measure"].isin(_OF_SAVINGS)], within[within["measure"] == "head_start"]
    is_tested = savings["p_adjusted"].notna()
    yield from answers_of_savings(tests, savings, explained, words)
    yield from words.against_zero(savings[is_tested])
    if savings.empty or not is_tested.all():
        untested = listed(map(words.subject, savings[~is_tested].itertuples()))
        what = untested or "savings, since nobody has two exposures that can be compared"
        yield description(f"No test could be made of {what}.", Standing.UNTESTED)
    for finding in findings_of_tests(starts, Claim.NOT_WASHED_OUT, "difference from zero", head_start, words.mention):
        yield replace(finding, warns=finding.standing != Standing.NOT_ESTABLISHED)
    yield from words.against_zero(within.drop([*savings.index, *starts.index]))
    yield from words.between_cells(tests[tests["factor"] == "group"], "group")
    if len(explained):
        yield from _of_models(explained, savings[savings["p_adjusted"] < ALPHA], words)


def _of_models(explained: pd.DataFrame, established: pd.DataFrame, words: Wording) -> Iterator[Finding]:
    """A share of savings that may be zero has no meaning, so only established savings is said to be explained."""
    keys = ["measure", "group"]
    told = explained.merge(established[[*keys, "note"]], on=keys, suffixes=("", "_told"))
    told["note"] = told["note"].mask(told["note"] == told["note_told"], "")
    for _, own in told.dropna(subset="share").groupby(keys, sort=False):
        shares, row = dict(zip(own["model"], own["share"], strict=True)), own.iloc[0]
        each = in_a_list(marked("{} ({})", cell("share", share), model) for model, share in shares.items())
        text = marked("Of the {}, the fitted models gave {}.", words.subject(row), each)
        yield Finding(Claim.SHARE_EXPLAINED, text, about=dict(row[keys]), evidence=shares)
    yield from words.departures(told)
    if len(unclear := explained.merge(told[keys], how="left_anti").drop_duplicates(keys)):
        subjects = listed(map(words.subject, unclear.itertuples()))
        yield advice(f"A share means little where no savings was established: {subjects}.")


def methods_of(tables: Mapping[str, pd.DataFrame], o: SavingsOptions, step: str) -> list[str]:
    """A sentence for each measure and each table that there is."""
    trials, origin = (
        f"{step}s",
        "the mean of all unperturbed trials before the first exposure, for each hand and target",
    )
    sentences = {
        "measures": f"Responses were taken as {'recorded' if o.keep_baseline else f'the change from {origin}'}, and "
        "were signed so that the trained direction is positive.",
        "savings_rate": "The rate constant is c in error[n] = amplitude · exp(c n) + offset, by least squares over "
        f"up to {o.window} {trials} of an exposure, with c from {-o.rate_bounds[1]:g} to {-o.rate_bounds[0]:g} "
        f"(Zarahn and colleagues 2008). Savings is its fall from exposure {o.exposures[0]} to {o.exposures[1]}. It was "
        "taken only where errors fell and the exponential beat a constant (F test at 5%). Rate constants on a bound "
        "entered rank tests, but not means or t tests.",
        "savings_slope": f"Savings in slope is the rise in the regression slope over {trials} 1 to {o.slope}.",
        "savings_gain": f"Savings in gain is the rise in the response after {o.gain_at} updates.",
        "savings_early": "Savings in early learning is the rise in that measure.",
        "head_start": f"The head start is the rise in up to 4 unperturbed {trials} before an exposure"
        + (" and in its first." if step == "trial" else "."),
        "early_learning": f"Early learning is the mean of {trials} {o.early[0]} to {o.early[1]} of the first exposure.",
        "late_learning": f"Late learning is the mean of the last {o.late} {trials} of the first exposure.",
        "aftereffect": f"The aftereffect is the mean of the first {o.aftereffect} {trials} after the first exposure.",
        "rebound": f"The rebound is the mean of {trials} {o.rebound[0]} to {o.rebound[1]} of the clamp or dark "
        f"block that follows a reversal, and its rise is the excess over that block's first {o.aftereffect}.",
        "transfer": f"Transfer is the mean of the other hand's first {o.aftereffect} {trials} after training, ending "
        "with its first that has feedback.",
        "explicit": f"Explicit learning is the mean reported aim, taken as responses were, in the last {o.late} "
        f"{trials} of the first exposure. Implicit learning by subtraction is the response minus the aim on those.",
        "implicit_exclusion": "Implicit learning by exclusion is the mean response with the aim withheld, in the last "
        f"{o.late} {trials} of the first exposure and up to {o.aftereffect} after it, ending with the first that has "
        "feedback.",
        **dict.fromkeys(
            (f"savings_{name}" for name in COMPONENTS),
            f"For savings in explicit or implicit learning, the rise was averaged over those of {trials} {o.early[0]} "
            f"to {o.early[1]} on which both exposures measured it.",
        ),
        "matched": f"Savings compared the same {trials} of two exposures of the same shape, with learning in the later "
        "one scaled to the size of the earlier. A single-state learner, fitted to each participant by least squares, "
        "was measured in the same way, and no test was given where its savings could have produced the result.",
        "targets": "At each untrained target, baseline was compared with the trials from the start of training to the "
        "first washout or reversal. Log variances were corrected for the number of trials. Learning that grows during "
        "training adds to the variance.",
        "tests": "Measures were tested against zero by two-sided t tests, and between any groups by Welch's. The p "
        "values of each of these two families were adjusted by Holm's method.",
        "fits": "Each model was fitted to each participant's whole sequence. Its expected curve was then measured as "
        "the responses were, and compared with them by paired t tests, which were adjusted together.",
    }
    done = {name for name, table in tables.items() if len(table)} | set(tables["measures"])
    done -= set() if len(tables["tests"]) and tables["tests"]["lower"].count() else {"tests"}
    return list(dict.fromkeys(text for name, text in sentences.items() if name in done))
