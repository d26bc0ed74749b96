"""What a reader asks first of `describe` and `savings`, answered in plain words from their tests."""

from collections.abc import Iterator

import pandas as pd

from motoradapt.analyses.behaviour.analysis import Description
from motoradapt.analyses.behaviour.facts import Kind
from motoradapt.analyses.behaviour.wording import Wording, place
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted
from motoradapt.base.text import and_list
from motoradapt.reporting.findings import CARE, MOST_TOLD, Finding, answer, passed_in, question_of
from motoradapt.reporting.typesetting.digits import ALPHA, fixed, number
from motoradapt.reporting.typesetting.rich import Rich, joined

_MOST_NAMED, _MOST_REASONS = 4, 2


def answers_of(found: Description, words: Wording) -> Iterator[Finding]:
    """Each family of tests speaks for itself. A yes from any of them would be wrong more often than 1 in 20."""
    tables = found.tables
    tests = tables["tests"][~tables["tests"]["measure"].isin(found.named(Kind.CHANGE))]
    yield from _means(tests[tests["factor"] == ""].dropna(subset="mean"), words)
    for factor in found.design.factors:
        yield answer(question_of(factor), _overall(tables["anova"], factor), words.whether_cells_differ(tests, factor))
    if len(terms := tables["anova"]) and len(found.design.factors) > 1:
        crossed = terms[[len(set(term.split(":")) - {"window", "error"}) > 1 for term in terms["effect"]]]
        shown = [term.replace(":", " × ") for term in crossed["effect"][crossed["p_box"] < ALPHA]]
        told = f"There is an effect of {and_list(shown)}." if shown else "No interaction of them was established."
        yield from [answer("Do the factors interact?", told)] if crossed["p_box"].count() else []
    if found.compared_curves:
        clusters = tables["clusters"]
        rows = clusters[clusters["p_adjusted"] < ALPHA].drop_duplicates("group").itertuples() if len(clusters) else ()
        pairs = [f"between {found.compared_curves[str(row.group)]}" for row in rows]
        more = f"; and in {len(pairs) - _MOST_NAMED} more pairs" * (len(pairs) > _MOST_NAMED)
        told = f"Yes: {'; '.join(pairs[:_MOST_NAMED])}{more}." if pairs else "No difference was established."
        if skipped := len([*found.design.pairs()]) - len(found.compared_curves):
            told += f" {counted(skipped, 'pair')} of curves could not be compared."
        yield answer("Do the whole curves differ?", told)
    for name in found.people.covariates if len(tables["correlations"]) else ():
        own = tables["correlations"].query("is_covariate").dropna(subset="p")
        own = own[own["first"] == name]
        passed = (
            f"{found.column_nouns[column]} (r = {fixed(r, 2)})"
            for column, r in passed_in(own)[["second", "r"]].to_numpy()
        )
        told = (
            f"Yes: {shown_ones}." if (shown_ones := listed(passed, _MOST_NAMED)) else "No correlation was established."
        )
        yield answer(f"Do the measures go with {name}?", told if len(own) else "That could not be tested.")
    rests_on = passed_in(tables["correlations"])["rests_on"] if len(tables["correlations"]) else ()
    few = dict.fromkeys(filter(None, rests_on))
    told = f"Much of a correlation is due to {listed(few, _MOST_NAMED)} alone. Its note says how much." * bool(few)
    yield from _of_models_and_notes(tests, tables["explained"], words, told)


def answers_of_savings(
    tests: pd.DataFrame, savings: pd.DataFrame, explained: pd.DataFrame, words: Wording
) -> Iterator[Finding]:
    passed, is_tested = passed_in(savings), savings["p_adjusted"].notna()
    cases = {
        "Established": passed[passed["mean"] > 0],
        "Below zero, so that relearning was worse": passed[passed["mean"] < 0],
        "Not established": savings[is_tested].drop(passed.index),
        "Could not be tested": savings[~is_tested],
    }
    told = [
        f"{case}: {listed(map(words.subject, rows.itertuples()), _MOST_NAMED)}."
        for case, rows in cases.items()
        if len(rows)
    ]
    yield answer("Is there savings?", joined(told) or "Nobody has two exposures that can be compared.")
    if len(words.details.conditions) > 1:
        yield answer(question_of("group"), words.whether_cells_differ(tests, "group"))
    yield from _of_models_and_notes(tests, explained, words)


def _means(means: pd.DataFrame, words: Wording) -> Iterator[Finding]:
    told = []
    for name, own in means.groupby("measure", sort=False)["mean"]:
        unit = words.unit(str(name))
        ends = dict.fromkeys(fixed(end, 1) if unit else number(end) for end in (own.min(), own.max()))
        told.append(f"{words.noun(str(name))} {joined(ends, ' to ')}{unit}")
    start = "The means" if means["group"].nunique() == 1 else "The lowest and highest means of the conditions"
    yield from [answer("What did people do?", f"{start} are: {listed(told, MOST_TOLD)}.")] if told else []


def _overall(anova: pd.DataFrame, factor: str) -> Rich:
    """Box's test decides, as in the results."""
    p = anova.set_index("effect")["p_box"].dropna() if len(anova) else pd.Series(dtype=float)
    told = []
    if f"{factor}:error" in p:
        # Errors of both signs cancel in the mean change, so the factor's own effect says nothing of learning.
        shown = "a" if p[f"{factor}:error"] < ALPHA else "no clear"
        told.append(f"The analysis of variance shows {shown} difference in how errors are corrected.")
    elif factor in p:
        told.append(f"The analysis of variance shows {'an' if p[factor] < ALPHA else 'no clear'} overall difference.")
    if (p.reindex([f"{factor}:window", f"window:{factor}"]) < ALPHA).any():
        told.append("It shows a difference that depends on the window.")
    return joined(told)


def _of_models_and_notes(
    tests: pd.DataFrame, explained: pd.DataFrame, words: Wording, more: str = ""
) -> Iterator[Finding]:
    if len(explained):
        yield words.whether_models_fit(explained)
    noted = tests[(tests["note"].fillna("") != "") & (tests["factor"] != "window")].drop_duplicates("measure")
    reasons = [
        f"For {listed(map(words.noun, own), _MOST_NAMED)}{place(str(group))}: {note}."
        for (note, group), own in noted.groupby(["note", "group"], sort=False)["measure"]
    ]
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = ["The report's tables have more such notes."]
    if reasons or more:
        yield answer(CARE, *reasons, more)
