"""The sections of a fit's report, between its summary and its methods."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from motoradapt.analyses.explorer.fits import blocks_of_fit
from motoradapt.analyses.fit.facts import Kind
from motoradapt.analyses.fit.figures.catalogue import KINDS
from motoradapt.analyses.fit.figures.view import View
from motoradapt.analyses.fit.findings import checks_of
from motoradapt.analyses.fit.record import Record
from motoradapt.inference.fitting.flags import Flag
from motoradapt.reporting.findings import Claim
from motoradapt.reporting.page import Block, Items, Picture, Section, Table, Text
from motoradapt.reporting.typesetting.rich import Rich, joined, marked, rich

_MOST_DRAWN = 120
"""Participants, so that the report stays quick."""
_FIGURES = {
    "Flags": [],
    "More curves": ["curves", "single-trial", "states", "contexts", "generalization", "clamp-sizes"],
    "Parameters": ["parameters"],
    "Population": ["shrinkage"],
    "Effects": [],
    "Intervals": ["intervals"],
    "Contrasts": [],
    "Posterior": ["posterior", "posterior-curves", "prior-curves"],
    "Comparison": ["comparison", "likelihood-ratios"],
    "Participants": ["participants"],
    "Fit checks": ["simulations", "innovations", "trade-offs"],
    "Explorer": [],
}
"""The sections in their order, with the kinds of figure in each."""
_BY_TRIAL = ("curves", "states", "participants", "simulations")
_OF_MANY = ("parameters", "comparison")
_ONE_TRIAL = """movement = output + N(0, sd_output²)
response = movement + bias + N(0, sd_measure²)
error    = perturbation − movement; the clamped error in a clamp; 0 without feedback
Each state starts from, and on every trial gains, N(0, sd_state²). A prime marks the next trial."""
_CORRELATED = """With correlated noise:
response = the noise-free movement + wander + bias + N(0, sd_measure²)
wander′  = a_wander · wander + N(0, sd_wander²)
The learner sees neither the wander nor the noise. A prime marks the next trial."""


def sections(record: Record, tables: list[tuple[str, Table]], evidence: Rich) -> Iterator[Section]:
    """In each, what is in plain sight comes first, then the figures, and then the folded tables."""
    blocks: dict[str, list[Block]] = {title: [] for title in _FIGURES}
    for label in record.labels:
        blocks["Flags" if label in record.favoured else "Participants"] += _flags(record, label)
    blocks["Comparison"] += [Text(evidence)] if evidence else []
    blocks["Explorer"] += blocks_of_fit(View(record))
    blocks["Participants"] += _participants(record)
    blocks["Fit checks"] += _checks(record)
    for title, table in tables:
        blocks[title].append(table)
    for title, own in blocks.items():
        folded = [block for block in own if isinstance(block, Table) and block.folded]
        pictures = [picture for kind in _FIGURES[title] for picture in _pictures(record, kind)]
        yield Section(title, [*(block for block in own if block not in folded), *pictures, *folded])


def _pictures(record: Record, kind: str) -> Iterator[Picture]:
    view, labels = View(record), [label for label in record.labels if record.has_code(label)]
    if kind in _OF_MANY and (len(view.people) == 1 or record.study.individuals):
        return
    if kind in _BY_TRIAL and view.is_random:
        return
    if KINDS[kind].needs_code:
        if not labels:
            return
        view = replace(view, options=replace(view.options, model=labels))
    if kind == "participants":
        view = replace(view, most=_MOST_DRAWN, keeps_flagged=True)
    own = view.sample() if kind in ("states", "contexts") else view
    yield from KINDS[kind].pictures(own)
    for name in view.study.outputs if "output" in KINDS[kind].takes else ():
        yield from (replace(each, kind=f"{kind}-{name}") for each in KINDS[kind].pictures(own.of_output(name)))


def _flags(record: Record, label: str) -> list[Block]:
    """Everyone whose fit is in doubt, with the gravest flags first."""
    rows, items = record.rows("flags", label).fillna(""), []
    for flag in (flag for flag in Flag if record.flagged(label, flag)):
        own = rows[rows["flag"] == flag]
        cases = own.groupby(own["detail"].where(own["detail"] != "", own["quantity"]), sort=False)["participant"]
        told = (joined([str(what), ", ".join(who.unique())], " for ") for what, who in cases)
        items.append(marked("{}: {}. {}.", rich(flag.capitalize(), "italic"), joined(told, "; "), flag.meaning))
    return [Text(f"In the fits of {label}:"), Items(items)] if items else []


def _participants(record: Record) -> Iterator[Block]:
    for label, facts in record.models.items():
        symbols = {name: quantity.symbol for name, quantity in facts.quantities.items()}
        table = record.rows("fits", label).drop(columns="model").dropna(axis=1, how="all")
        table.insert(1, "flags", table.pop("flags"))
        table = table.rename(columns=symbols)
        yield Table(table, f"Every fit of {label}, with its flags (fits.csv)", folded=True)


def _checks(record: Record) -> Iterator[Block]:
    if labels := [label for label in record.labels if record.has_code(label)]:
        found = [each for label in labels for each in checks_of(record, label) if each.claim != Claim.DESCRIPTION]
        yield Items([joined([each.text, each.remedy]) for each in found])
        rows = [record.checks(label, output).summary for label in labels for output in (None, *record.study.outputs)]
        caption = "The last two columns count participants with p < 0.05, which 1 in 20 reach by chance."
        yield Table(pd.DataFrame(rows), f"Standardised innovations. {caption}")


def terms(record: Record) -> dict[str, str]:
    """A name such as `b` cannot be told from a word, and is left to the captions."""
    quantities = [each for facts in record.models.values() for each in facts.quantities.values()]
    return (
        {each.key.name: each.meaning[:1].upper() + each.meaning[1:] for each in quantities if "_" in each.key.name}
        | {flag.value: flag.meaning for flag in Flag}
        | {label: facts.description for label, facts in record.models.items()}
    )


def equations(record: Record) -> Iterator[Block]:
    kinds = dict.fromkeys(facts.has_correlated_noise for facts in record.models.values())
    yield from (Text(_CORRELATED if is_correlated else _ONE_TRIAL, "code") for is_correlated in kinds)
    for label, facts in record.models.items():
        yield Text(f"{label}. {facts.description}" + (f" ({facts.source}.)" if facts.source else ""))
        yield Text(facts.equations, "code")
        in_use = {name: q for name, q in facts.quantities.items() if q.kind != Kind.DERIVED}
        settings = [
            ("fixed at {:g}" if q.kind == Kind.FIXED else "free, from {:g} to {:g}").format(*q.bounds)
            for q in in_use.values()
        ]
        table = {"parameter": [*in_use], "setting": settings, "meaning": [q.meaning for q in in_use.values()]}
        yield Table(pd.DataFrame(table), f"The parameters of {label}, as set", folded=True)
