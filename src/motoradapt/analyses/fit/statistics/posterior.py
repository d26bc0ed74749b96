"""The posterior of the population: its means, SDs, correlations and contrasts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from motoradapt.analyses.fit.findings import Findings
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.paper.sentences import MOST_TOLD, of_best
from motoradapt.analyses.fit.paper.tables import by_parameter, symbol_in, term_of
from motoradapt.analyses.fit.statistic import Statistic
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted, short
from motoradapt.base.tables import stacked
from motoradapt.base.workers import Workers
from motoradapt.inference.sampling.extra import check_installed
from motoradapt.reporting.page import Block, Table, Text
from motoradapt.reporting.typesetting.digits import probability, stated, with_limits
from motoradapt.reporting.typesetting.labels import label
from motoradapt.reporting.typesetting.rich import Rich, in_a_list, joined, marked

_INTERVAL = ["posterior_median", "lower", "upper"]
_MOST_ON_SCREEN = 5
_BY_PRIOR = "the data leave this open on one side or both, so it depends on the prior"
_INTRODUCTION = (
    "The same population, with every parameter drawn from its joint posterior. The other sections take the population "
    "at its likeliest values. Here an interval (CrI) holds its quantity with a probability of 95%, given the model "
    "and the priors."
)


def _summaries(findings: Findings, kind: str) -> pd.DataFrame:
    posteriors = [each.posterior for each in findings.sampled if each.posterior]
    return stacked(each.tables[kind] for each in posteriors if kind in each.tables)


def _in_words(row: Any) -> Rich:
    return marked("{} ({} to {})", *with_limits(row.posterior_median, row.lower, row.upper))


def _on_screen(rows: pd.DataFrame) -> list[str]:
    return [f"{short(middle)} ({short(low)} to {short(high)})" for middle, low, high in rows[_INTERVAL].to_numpy()]


def _clearest(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    return rows.loc[(rows["probability_positive"] - 0.5).abs().nlargest(most).index].sort_index()


class PosteriorPopulation(Statistic):
    name, section, for_papers, rank = "posterior_population", "Posterior", True, 1

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        if options.sample:
            check_installed()
        return options.sample

    def compute(self, workers: Workers) -> pd.DataFrame:
        if (table := _summaries(self.findings, "levels")).empty:
            return table
        sampled = {each.label: each for each in self.findings.sampled}
        notes = [_BY_PRIOR if sampled[r.model].rests_on_prior(r.parameter, r.term) else "" for r in _rows(table)]
        return table.drop(columns=["contrast", "probability_positive"]).assign(note=notes)

    def _shown(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(term=rows["term"].map(label))[["model", "parameter", "term", *_INTERVAL, "note"]]

    def printed(self) -> Table:
        caption = "The posterior of the population's means and SDs between people, with 95% credible intervals."
        return by_parameter(self.findings, self._shown(self.findings.without_nuisance(self.table)), [caption])

    def blocks(self) -> Iterator[Block]:
        if self.table.empty:
            return
        yield Text(_INTRODUCTION)
        if len(rates := self.findings.without_nuisance(self.table)):
            yield self.printed()
        if len(nuisance := self.table.drop(index=rates.index)):
            yield Table(
                self._shown(nuisance), "The posterior of bias, noise and other nuisance parameters", folded=True
            )

    def brief(self) -> Iterator[Table]:
        if len(rows := of_best(self.findings, self.table)):
            groups = rows.loc[rows["term"].str.startswith("mean["), "term"].unique()
            terms = list(groups) if 1 < len(groups) < _MOST_ON_SCREEN else ["mean", "sd"]
            table = rows.assign(cell=_on_screen(rows)).pivot(index="parameter", columns="term", values="cell")
            table = table.loc[rows["parameter"].unique(), terms].rename_axis(columns=None).reset_index()
            yield Table(table, f"Posterior of {self.findings.best.label}: medians, with 95% credible intervals")

    def results(self) -> Iterator[Rich]:
        if (rows := of_best(self.findings, self.table)).empty:
            return
        groups = rows[rows["term"].str.startswith("mean[")]
        means = groups if 0 < len(groups) <= MOST_TOLD else rows[rows["term"] == "mean"]
        told = (
            in_a_list(
                marked("{} = {}", symbol_in(self.findings, r.model, r.parameter), _in_words(r)) for r in _rows(own)
            )
            + ("" if term == "mean" else f" for {str(term)[len('mean[') : -1]}")
            for term, own in means.groupby("term", sort=False)
        )
        if len(means) <= MOST_TOLD:
            start = "In the Bayesian analysis, the posterior medians of the population's means (95% credible intervals)"
            yield marked("{} were {}.", start, joined(told, "; ", "; and "))
            if len(open_ended := means[means["note"] != ""].drop_duplicates("parameter")):
                names = in_a_list(symbol_in(self.findings, r.model, r.parameter) for r in _rows(open_ended))
                yield marked("For {}, the data leave a side open, so the interval depends on the prior.", names)

    def warnings(self) -> Iterator[str]:
        """Only where the posterior leaves out more people than the likeliest population does."""
        for each in self.findings.sampled:
            if each.posterior and each.label == self.findings.best.label:
                names, inside = self.findings.study.participants, each.posterior.tree["posterior"]["participant"]
                outside = {names[i] for c in each.hierarchy.cohorts for i in c.people} - set(inside.to_numpy().tolist())
                if more := sorted(outside - {names[i] for i in each.hierarchy.solution.odd_people}):
                    who = f"{counted(len(more), 'participant')} ({listed(more)})"
                    yield f"{each.label}: The posterior also finds {who} far from everyone else."


class PosteriorContrasts(Statistic):
    name, section, for_papers, rank = "posterior_contrasts", "Posterior", True, 2

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        return options.sample

    def compute(self, workers: Workers) -> pd.DataFrame:
        return _summaries(self.findings, "contrasts")

    def _shown(self, rows: pd.DataFrame) -> pd.DataFrame:
        shown = rows.assign(term=rows["term"].map(term_of), contrast=rows["contrast"].str.replace(" - ", " − "))
        return shown[["model", "parameter", "term", "contrast", *_INTERVAL, "probability_positive"]]

    def printed(self) -> Table:
        caption = (
            "The posterior of differences and slopes in the population's means, each at the average of the other "
            "terms, with 95% credible intervals. They are not adjusted for their number."
        )
        return by_parameter(self.findings, self._shown(self.findings.without_nuisance(self.table)), [caption])

    def blocks(self) -> Iterator[Block]:
        if len(rates := self.findings.without_nuisance(self.table)):
            yield self.printed()
        if len(nuisance := self.table.drop(index=rates.index)):
            yield Table(self._shown(nuisance), "The posterior of contrasts in nuisance parameters", folded=True)

    def brief(self) -> Iterator[Table]:
        if len(rows := of_best(self.findings, self.table)):
            shown = _clearest(rows, _MOST_ON_SCREEN)
            which = f", the {len(shown)} clearest of {len(rows)}" if len(shown) < len(rows) else ""
            table = shown[["parameter", "contrast"]].assign(median=_on_screen(shown))
            table["P(> 0)"] = [str(probability(own)) for own in shown["probability_positive"]]
            yield Table(table, f"Posterior contrasts in {self.findings.best.label}{which}")

    def results(self) -> Iterator[Rich]:
        if len(rows := of_best(self.findings, self.table)):
            told = [
                marked(
                    "{}, {}: {}, {}",
                    symbol_in(self.findings, row.model, row.parameter),
                    row.contrast.replace(" - ", " minus "),
                    _in_words(row),
                    stated(marked("*P*(> 0)"), row.probability_positive),
                )
                for row in _rows(_clearest(rows, MOST_TOLD))
            ]
            which = f"The {len(told)} clearest of {len(rows)}" if len(told) < len(rows) else "The"
            yield marked(
                "{} posterior contrasts (medians and 95% credible intervals) were {}.", which, joined(told, "; ")
            )


class PosteriorCorrelations(Statistic):
    name, section, for_papers, rank = "posterior_correlations", "Posterior", True, 3

    @classmethod
    def is_asked_for(cls, options: FitOptions) -> bool:
        return bool(options.correlate)

    def compute(self, workers: Workers) -> pd.DataFrame:
        table = _summaries(self.findings, "correlations")
        return table.drop(columns="term", errors="ignore").rename(columns={"contrast": "with"})

    def printed(self) -> Table:
        caption = (
            "The posterior of correlations between people's true values, within groups and on the unbounded scale, "
            "with 95% credible intervals."
        )
        others = np.array([symbol_in(self.findings, *row) for row in self.table[["model", "with"]].to_numpy()])
        shown = self.table.assign(**{"with": others})[
            ["model", "parameter", "with", *_INTERVAL, "probability_positive"]
        ]
        return by_parameter(self.findings, shown, [caption])

    def blocks(self) -> Iterator[Block]:
        if len(self.table):
            yield self.printed()

    def _of_best(self) -> pd.DataFrame:
        return self.table[self.table["model"] == self.findings.best.label] if len(self.table) else self.table

    def brief(self) -> Iterator[Table]:
        if len(rows := self._of_best()):
            shown = _clearest(rows, _MOST_ON_SCREEN)
            which = f", the {len(shown)} clearest of {len(rows)}" if len(shown) < len(rows) else ""
            yield Table(shown[["parameter", "with"]].assign(median=_on_screen(shown)), f"Posterior correlations{which}")

    def results(self) -> Iterator[Rich]:
        if len(rows := self._of_best()):
            told = [
                marked(
                    "{} for {} with {}",
                    _in_words(row),
                    *(symbol_in(self.findings, row.model, name) for name in (row.parameter, row.other)),
                )
                for row in _rows(_clearest(rows, MOST_TOLD).rename(columns={"with": "other"}))
            ]
            which = f"The {len(told)} clearest of {len(rows)}" if len(told) < len(rows) else "The"
            yield marked("{} posterior correlations between people's parameters were {}.", which, in_a_list(told))


def _rows(table: pd.DataFrame) -> list[Any]:
    return list(table.itertuples())
