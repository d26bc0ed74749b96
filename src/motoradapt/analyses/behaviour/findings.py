"""What `describe` concludes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.analyses.behaviour.analysis import Description
from motoradapt.analyses.behaviour.answers import answers_of
from motoradapt.analyses.behaviour.facts import Kind
from motoradapt.analyses.behaviour.options import Span
from motoradapt.analyses.behaviour.wording import Wording, place
from motoradapt.base.errors import listed
from motoradapt.base.numbers import short
from motoradapt.base.text import and_list
from motoradapt.inference.behaviour.single_trial import is_random
from motoradapt.inference.behaviour.trials import SAME_SHAPE
from motoradapt.inference.statistics.reliability import RANKS_WELL
from motoradapt.reporting.findings import MOST_TOLD, Claim, Finding, Standing, advice, description, findings_of_tests
from motoradapt.reporting.typesetting import apa
from motoradapt.reporting.typesetting.digits import ALPHA, fixed
from motoradapt.reporting.typesetting.rich import Rich, in_a_list, joined, marked, rich

_MOST_CELLS_TOLD = 4


def findings_of(found: Description) -> Iterator[Finding]:
    words, tables = Wording(found.details), found.tables
    yield from answers_of(found, words)
    yield from _of_measures(found, words)
    yield from _of_anova(found, words)
    yield from _of_each_measure(found, words)
    tests = tables["tests"][~tables["tests"]["measure"].isin(found.named(Kind.CHANGE))]
    for factor in found.design.factors:
        yield from words.between_cells(tests[tests["factor"] == factor], factor)
    if found.measuring.is_movement:
        timeline = found.measuring.timeline
        sizes = (timeline.trials["drive"] * timeline.sign).where(timeline.trials["teaches"] & ~timeline.is_control)
        for text in (*_of_unlike_people(found, sizes), *_of_unlike_groups(found, sizes)):
            yield Finding(Claim.DESCRIPTION, rich(text), warns=True)
    yield from _of_clusters(found)
    yield from _of_exponentials(tables.get("mean_exponentials", pd.DataFrame()), found)
    yield from _of_correlations(tables["correlations"], found)
    yield from _of_reliability(tables.get("reliability", pd.DataFrame()))
    if len(tables["explained"]):
        for finding in words.departures(tables["explained"]):
            yield replace(
                finding, warns=finding.claim == Claim.UNEXPLAINED and finding.standing == Standing.ESTABLISHED
            )
    if found.measuring.has_level:
        yield advice(
            f"The responses lie around {short(found.design.study.level)}, and the measures include each person's own "
            "level. That can hide a difference in learning. To measure the change, add --baseline FIRST-LAST."
        )
    if "own_sensitivity" in found.values:
        yield advice(
            "The sensitivity to own error understates what is learned from it, since the trial before is often "
            "corrected too. So it is not tested against zero or against the imposed error's. To test it against a "
            "learner who corrects both alike, add --model single-state --preset classic."
        )
    if found.measuring.options.single_trial and not is_random(found.design.study):
        yield advice(
            "The errors were not imposed at random, so the change after one also holds what was learned from those "
            "before it. The sensitivity is then no learning rate. Fit a model instead."
        )
    if (
        not found.measuring.single
        and not found.measuring.options.window
        and not any(found.measuring.timeline.suggested())
    ):
        yield advice(
            "The schedule has no lasting perturbation, so it suggests no windows. Name your own with --window."
        )


def _of_measures(found: Description, words: Wording) -> Iterator[Finding]:
    """With one condition, each measure's test. With a few, their means. The tables have all of both."""
    tests, spans, count = found.tables["tests"], found.measuring.spans, len(found.design.cells)
    if count > _MOST_CELLS_TOLD:
        return
    means = tests[(tests["factor"] == "") & ~tests["measure"].isin(found.named(Kind.CHANGE))]
    pairs = tests[tests["factor"] == "window"]
    # The same trials of another phase, as in learning and relearning.
    places = {name: replace(span, phase="") for name, span in spans.items()}
    are_like = pd.Series([places[row.first] == places[row.second] for row in _rows(pairs)], pairs.index, dtype=bool)
    of_exposures = pairs[are_like & (pairs["first"] != "baseline")]
    names = [each.name for each in found.measures if each.has_zero and (count == 1 or each.kind == Kind.SLOPE)]
    if "baseline" in found.named(Kind.WINDOW):
        # Each person's bias is in every window, so the fair reference is the baseline, or a like window elsewhere.
        names = [name for name in names if name not in spans]
        pairs = pairs[(pairs["first"] == "baseline") | are_like]
    for name, own in means[~means["measure"].isin(names)].groupby("measure", sort=False):
        each = (
            marked(
                "{}{} ({})",
                mean + words.unit(row.measure),
                place(row.group),
                joined([limits, marked("*n* = {}", str(row.n))], ", "),
            )
            for row in _rows(own)
            for mean, limits in [apa.with_interval(row.mean, row.lower, row.upper)]
        )
        text = marked("{} averaged {}.", found.details.measure(str(name)).title, in_a_list(each))
        evidence = dict(zip(own["group"], own["mean"], strict=True))
        yield Finding(Claim.ESTIMATE, text, about={"measure": str(name)}, evidence=evidence)
    yield from words.against_zero(means[means["measure"].isin(names)])
    yield from words.between_measures(pairs if count == 1 else of_exposures)


def _rows(table: pd.DataFrame) -> Iterator[Any]:
    return iter(table.itertuples())


def _effect(row: Any) -> str:
    return str(row.effect).replace(":", " × ")


def _of_anova(found: Description, words: Wording) -> Iterator[Finding]:
    """Box's test decides, since it holds where a small group is the noisier."""
    table = found.tables["anova"]

    def told(row: Any) -> Rich:
        return marked("{} ({})", _effect(row), apa.f_test(row, apa.p_value(row.p_box, is_adjusted=False)))

    if len(table):
        subject = (
            and_list([*map(words.noun, found.in_anova)]) if found.measuring.spans else "the changes after each error"
        )
        yield description(
            marked(
                "An analysis of variance was made of {} ({}).",
                subject,
                joined([marked("*n* = {}", str(table["n"][0])), table["note"][0]], "; "),
            )
        )
        for row in _rows(table[table["p_box"] < ALPHA]):
            evidence = {"f": row.f_box, "df": row.df_box, "df_error": row.df_error_box, "p": row.p_box}
            yield Finding(
                Claim.EFFECT,
                marked("There was an effect of {}.", told(row)),
                about={"term": row.effect},
                evidence=evidence,
            )
        if len(others := table[~(table["p_box"] < ALPHA)]):
            rest = (
                joined(map(told, _rows(others)), ", ", " or ")
                if len(others) <= MOST_TOLD
                else f"the other {len(others)} terms"
            )
            yield Finding(Claim.EFFECT, marked("No effect was established of {}.", rest), Standing.NOT_ESTABLISHED)


def _of_each_measure(found: Description, words: Wording) -> Iterator[Finding]:
    """With one factor of two levels these would repeat its contrasts, and with one window the joint analysis."""
    alone = found.tables["anova_by_measure"]
    if len(alone) and len(found.design.cells) > 2:
        # Windows are followed up only where the joint analysis found the effect to depend on the window.
        joint = found.tables["anova"]
        passed = joint["effect"][joint["p_box"] < ALPHA].tolist() if len(joint) else []
        depends = [
            {*each.split(":"), "window"} in [set(term.split(":")) for term in passed] for each in alone["effect"]
        ]
        alone = alone[~alone["measure"].isin(found.in_anova * bool(len(joint))) | np.array(depends)]
        yield from findings_of_tests(
            alone.assign(term=alone["effect"], lower=np.nan, upper=np.nan),
            Claim.EFFECT,
            "effect",
            lambda row: marked(
                "There was an effect of {} on {} ({}).",
                _effect(row),
                words.noun(row.measure),
                apa.f_test(row, apa.p_value(row.p_adjusted)),
            ),
            lambda row: marked(
                "{} on {} ({})", _effect(row), words.noun(row.measure), apa.f_test(row, apa.p_value(row.p_adjusted))
            ),
        )


def _of_unlike_people(found: Description, sizes: "pd.Series[float]") -> Iterator[str]:
    """`sizes` are the perturbations by row, in the trained direction."""
    largest = sizes.groupby(found.design.unit).max().where(lambda own: own > 0)
    in_cells = (largest.reindex(cell.units) for cell in found.design.cells)
    if found.measuring.spans and any(own.max() / own.min() > 1 / (1 - SAME_SHAPE) for own in in_cells):
        yield (
            f"Participants met perturbations of different sizes ({short(largest.min())} to {short(largest.max())}), "
            "which alone can make measures correlate or repeat."
        )


def _of_unlike_groups(found: Description, sizes: "pd.Series[float]") -> Iterator[str]:
    """A gradual group has met less of the perturbation in an early window, however well it learns."""
    design, unlike = found.design, []
    groups = design.cells_of(design.between) if design.between else []
    for name in found.named(Kind.WINDOW) if groups else ():
        rows = found.measuring.windows[name]
        own = sizes[rows].groupby(design.unit[rows]).mean()
        means = pd.Series([own.reindex(group.units).mean() for group in groups])
        if means.max() - means.min() > SAME_SHAPE * sizes.abs().max():
            unlike.append(f"{found.details.measure(name).noun} ({short(means.min())} to {short(means.max())})")
    if unlike:
        yield (
            f"The groups met different perturbations in the windows of {and_list(unlike)}, "
            "so a difference there need not be one of learning."
        )


def _of_clusters(found: Description) -> Iterator[Finding]:
    """A cluster shows that two curves differ, and not where they start or cease to."""
    table, step, others = found.tables.get("clusters", pd.DataFrame()), found.details.step, []
    for name, pair in found.compared_curves.items():
        own = table[table["group"] == name] if len(table) else table
        row = next(_rows(own.loc[[own["mass"].abs().idxmax()]])) if len(own) else None
        if row is None or row.p_adjusted >= ALPHA:
            others.append(marked("{} ({})", pair, "no cluster" if row is None else apa.p_value(row.p_adjusted)))
            continue
        text = marked(
            "The curves of {} differed (mass {}, {}). The largest cluster lay at about {}.",
            *(pair, fixed(row.mass, 1), apa.p_value(row.p_adjusted), Span("", row.start, row.stop).in_words(step)),
        )
        yield Finding(
            Claim.CURVES_DIFFER, text, about={"group": name}, evidence={"mass": row.mass, "p_adjusted": row.p_adjusted}
        )
    if others:
        text = marked("No difference between whole curves was established for {}.", joined(others, "; "))
        yield Finding(Claim.CURVES_DIFFER, text, Standing.NOT_ESTABLISHED)


def _of_exponentials(table: pd.DataFrame, found: Description) -> Iterator[Finding]:
    unit, step = "°" * (found.details.unit == "°"), found.details.step
    for span in found.curves.exponential_spans if len(found.design.cells) <= _MOST_CELLS_TOLD else ():
        for row in _rows(table[table["trials"] == str(span)]):
            opening = f"Over {span.in_words(step)}, the mean curve{place(row.group)}"
            if row.note:
                yield description(f"{opening} had {row.note}.", Standing.UNTESTED)
                continue
            rate = apa.estimate("λ", row.rate, row.rate_lower, row.rate_upper)
            asymptote = apa.estimate(marked("*A*"), row.asymptote, row.asymptote_lower, row.asymptote_upper, unit)
            text = marked("{} rose at a rate per {} of {}, to an asymptote of {}.", opening, step, rate, asymptote)
            evidence = {"estimate": row.rate, "lower": row.rate_lower, "upper": row.rate_upper}
            yield Finding(Claim.ESTIMATE, text, about={"parameter": "rate", "group": row.group}, evidence=evidence)


def _of_correlations(table: pd.DataFrame, found: Description) -> Iterator[Finding]:
    within, nouns = " within groups" * bool(found.design.between), found.column_nouns
    for _, family in table[table["p"].notna()].groupby("is_covariate") if len(table) else ():
        yield from findings_of_tests(
            family,
            Claim.CORRELATION,
            f"correlation{within}",
            lambda row: marked(
                "The values of {} and {} were correlated{} ({}).",
                nouns[row.first],
                nouns[row.second],
                within,
                apa.correlation(row),
            ),
            lambda row: marked("{} with {} ({})", nouns[row.first], nouns[row.second], apa.correlation(row)),
        )


def _of_reliability(table: pd.DataFrame) -> Iterator[Finding]:
    if not len(table) or not len(table := table.dropna(subset="reliability")):
        return
    each = (
        marked("{} for {} (95% CI [{}, {}])", value, row.parameter, low, high)
        if row.reliability > 0
        else marked("nil for {} (the halves correlated at {})", row.parameter, apa.bounded(fixed(row.r, 2)))
        for row in _rows(table.head(MOST_TOLD))
        for value, low, high in [[apa.bounded(fixed(own, 2)) for own in (row.reliability, row.lower, row.upper)]]
    )
    yield description(marked("The split-half reliability was {}.", in_a_list(each)))
    if noisy := table["parameter"][(table["upper"] < RANKS_WELL) & (table["parameter"] != "baseline")].tolist():
        text = (
            f"Single people's values of {listed(noisy)} are too noisy to rank them, which weakens their correlations."
        )
        yield advice(text, Claim.TOO_NOISY_TO_RANK, {"parameters": ",".join(noisy)})
