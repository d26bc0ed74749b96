"""Measure everyone, test the measures, and ask whether each fitted model gives them too."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from motoradapt.analyses.behaviour.contrasts import Sample, adjusted, against_zero, tests_of, unexplained
from motoradapt.analyses.behaviour.curves import Curves
from motoradapt.analyses.behaviour.design import Design, with_sessions
from motoradapt.analyses.behaviour.facts import OBSERVED, Details, Kind, Measure
from motoradapt.analyses.behaviour.measures import Measuring
from motoradapt.analyses.behaviour.models import expected_on, fit_table, fits_of, simulated_on
from motoradapt.analyses.behaviour.options import DescribeOptions, Span
from motoradapt.analyses.behaviour.people import MOST_CORRELATED, People
from motoradapt.analyses.quantities import OUTPUT_NAMES, response_unit
from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError, listed
from motoradapt.base.numbers import counted, named
from motoradapt.base.tables import Row, stacked
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.overview import overview_of
from motoradapt.inference.behaviour.single_trial import BINS
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.fitting.preparation import prepare
from motoradapt.inference.fitting.study import Study
from motoradapt.inference.fitting.variants import ModelChoice
from motoradapt.inference.options import EstimationOptions
from motoradapt.inference.statistics.contrasts import MOST_LEVELS, holm_within
from motoradapt.inference.statistics.persons import person_notes


def has_models(models: ModelChoice, options: EstimationOptions) -> bool:
    return bool(models or options.variant or options.preset == "zarahn")


def study_of(data: Data, options: EstimationOptions) -> Study:
    if options.group_mean:
        raise InputError(
            "Measures are tested across participants, so they need their own fits. Leave out --group-mean."
        )
    if data.recorded_errors and data.options.other_units:
        raise InputError(
            "Errors in another unit than the perturbation cannot be turned into adaptation. In place of --other-units "
            "or --free scale, give --perturbation-scale the error that a perturbation of 1 causes at first."
        )
    # A preset cuts the sequence short for its fits, but the measures need all of it.
    return prepare(data, replace(options, preset=None))


def details_of(design: Design, measures: list[Measure], fits: list[Fit]) -> Details:
    data, conditions = design.study.data, {cell.label(): cell.levels for cell in design.cells}
    unit, overview = (
        response_unit(data.table, data),
        overview_of(data.table, data.step, data.reports),
    )
    models = {fit.label: fit.variant.model.description for fit in fits}
    return Details(data.step, unit, OUTPUT_NAMES[None], measures, conditions, overview, design.within, models=models)


def long_table(design: Design, values: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each source, measure and unit that has a value."""
    conditions = pd.concat(pd.Series(cell.label(), cell.units) for cell in design.cells)
    units = design.units.assign(person=np.array(design.study.participants)[design.person], condition=conditions)
    table = (
        pd.concat(values, names=["source", "unit"]).melt(var_name="measure", ignore_index=False).dropna().reset_index()
    )
    return units.iloc[table.pop("unit")].reset_index(drop=True).join(table)


@dataclass(eq=False)
class Description:
    """All that `describe` computes. `notes` grow as the `tables` are made, which docs/behaviour.md describes."""

    measuring: Measuring
    fits: list[Fit]
    notes: list[str]
    compared_curves: dict[str, str] = field(default_factory=dict)
    in_anova: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, data: Data, models: ModelChoice, options: DescribeOptions) -> "Description":
        study = study_of(data, options)
        spans = map(Span.parse, [*options.window.values(), *options.exponential])
        design = with_sessions(Design.of(study, options.by), [span.phase for span in spans])
        found = cls(Measuring(design, options), [], [*data.notes, *study.notes, *person_notes(study), *design.notes()])
        found.measuring.check_origin()
        if found.values.empty:
            raise InputError(f"Nothing could be measured, since no window holds a value of '{found.measuring.column}'.")
        if has_models(models, options):
            found.fits, notes = fits_of(study, models, options)
            found.notes += notes
        return found

    @property
    def design(self) -> Design:
        return self.measuring.design

    @cached_property
    def values(self) -> pd.DataFrame:
        """Of the measures that anyone has. One that was asked for by name must be among them."""
        values, options = self.measuring.values(self.measuring.observed), self.measuring.options
        for name in (name for name in (*options.window, *options.measure) if values[name].isna().all()):
            needed = "two values" if options.statistic == "sd" else "a value"
            raise InputError(f"Nobody has the measure '{name}'. A window needs {needed} of '{self.measuring.column}'.")
        return values.dropna(axis=1, how="all")

    @cached_property
    def measures(self) -> list[Measure]:
        return [each for each in self.measuring.measures if each.name in self.values]

    def named(self, *kinds: Kind) -> list[str]:
        return [each.name for each in self.measures if each.kind in kinds]

    @cached_property
    def people(self) -> People:
        return People(self.design, self.measuring.options.covariate)

    @cached_property
    def column_nouns(self) -> dict[str, str]:
        """What a sentence calls each column of `measures.csv`."""
        names = self.people.column_names(self.values).items()
        nouns = {
            column: self.details.measure(name).noun + f" in {cell.label()}" * bool(cell.levels)
            for (name, cell), column in names
        }
        return {name: name for name in self.people.covariates} | nouns

    @cached_property
    def details(self) -> Details:
        measuring, details = self.measuring, details_of(self.design, self.measures, self.fits)
        details = replace(
            details, statistic=measuring.options.statistic, is_from_onset=measuring.timeline.is_from_onset
        )
        if measuring.column == "response":
            return details
        return replace(
            details,
            quantity=OUTPUT_NAMES.get(measuring.column, measuring.column),
            unit=details.unit * measuring.is_movement,
        )

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        measuring, people = self.measuring, self.people
        values = {OBSERVED: self.values} | {fit.label: self._values_of(fit) for fit in self.fits}
        tables = {
            "measures": people.wide(self.values),
            "values": long_table(self.design, values),
            "windows": pd.DataFrame(self._windows()),
            "tests": adjusted(self._tests()),
            **self._anovas(people),
            "correlations": self._correlations(people),
            "explained": adjusted(self._explained(values)),
            "fits": fit_table(self.fits),
            **self._of_curves(),
            **self._of_single_trials(),
        }
        if measuring.options.reliability:
            halves = [measuring.values(measuring.observed, half)[self.values.columns] for half in (0, 1)]
            tables["reliability"] = people.reliability(self.values, halves)
        return tables

    @property
    def needs_noise(self) -> bool:
        """Whether the measures of a noise-free curve would differ from those of responses around it."""
        return self.measuring.options.statistic != "mean" or self.measuring.single is not None

    @cached_property
    def _series(self) -> dict[str, list[Floats]]:
        """What each model gives where a value was observed: its expected curve, or simulations with its noise."""
        study, column, seed = self.design.study, self.measuring.column, self.measuring.options.seed
        return {
            fit.label: [
                np.where(np.isnan(self.measuring.observed), np.nan, own)
                for own in (
                    simulated_on(study, fit, column, seed) if self.needs_noise else [expected_on(study, fit, column)]
                )
            ]
            for fit in self.fits
        }

    @property
    def has_single_case(self) -> bool:
        tests = self.tables["tests"]
        is_alone = (tests["factor"] == "") & (tests["n"] == 1)
        return bool(is_alone.any() and tests["p_t"][tests["factor"].isin(self.design.between)].notna().any())

    def _values_of(self, fit: Fit) -> pd.DataFrame:
        copies = pd.concat(self.measuring.values(series) for series in self._series[fit.label])
        return copies.groupby(level=0).mean()[self.values.columns]

    def _windows(self) -> Iterator[Row]:
        """With the median participant's first and last step, or those of each series where they lie apart."""
        timeline, step = self.measuring.timeline, self.design.study.data.step
        for name in self.named(Kind.WINDOW):
            rows, span = self.measuring.windows[name], self.measuring.spans[name]
            own = pd.Series(timeline.step[rows]).groupby(timeline.sequence[rows]).agg(["min", "max", "size"])
            usual = own.groupby(timeline.series[own.index], sort=False).quantile(0.5, interpolation="lower")
            lie_apart = usual["min"].max() > usual["max"].min()
            places = usual if lie_apart else own.quantile(0.5, interpolation="lower").to_frame("").T
            for (start, stop, count), alike in places.groupby(["min", "max", "size"]):
                row = {"measure": name, "trials": str(span), "start": start, "stop": stop, "n_trials": count}
                yield row | {"condition": "; ".join(alike.index)}
            if (span.first < 0 or span.last > 0) and (is_short := own["size"] < span.last - span.first + 1).any():
                who = timeline.trials["participant"].iloc[timeline.starts[own.index[is_short]]].unique()
                self.notes.append(f"The window '{name}' has fewer {step}s than it asks for in {named(list(who))}.")

    def _tests(self) -> Iterator[Row]:
        for each in self.measures:
            for row in tests_of(Sample(self.values[each.name].to_numpy()), self.design, each.has_zero):
                yield {"measure": each.name} | row
        if len(windows := self.named(Kind.WINDOW)) > MOST_LEVELS:
            self.notes.append(f"There are {len(windows)} windows, and at most {MOST_LEVELS} are compared in pairs.")
            return
        for first, second in combinations(windows, 2):
            for cell, row in against_zero(Sample((self.values[second] - self.values[first]).to_numpy()), self.design):
                labels = {"factor": "window", "first": first, "second": second, "at": cell.label()}
                yield {"measure": f"{second} minus {first}"} | row | labels

    def _anovas(self, people: People) -> dict[str, pd.DataFrame]:
        """One of the windows that every group has, or else of the sizes of error, and one of each measure alone."""
        factor, names = (
            ("window", self.named(Kind.WINDOW)) if self.measuring.spans else ("error", self.named(Kind.CHANGE))
        )
        is_had = self.values[names].notna().groupby(self.design.crossed(self.design.between)).any().all()
        self.in_anova = list(is_had.index[is_had])
        if lacking := list(is_had.index[~is_had]):
            self.notes.append(
                f"The analysis of variance over {factor}s leaves out {listed(lacking)}, which a group lacks."
            )
        joint, objection = people.anova(self.values[self.in_anova], factor)
        self.notes += [f"There is no analysis of variance over {factor}s, since {objection}."] * bool(objection)
        alone = pd.DataFrame(
            {"measure": name} | row
            for name in self.named(Kind.WINDOW, Kind.DERIVED, Kind.SLOPE)
            for row in people.anova(self.values[[name]], factor)[0]
        )
        if len(alone):
            alone.insert(list(alone).index("n"), "p_adjusted", holm_within(alone["p_box"], alone["effect"]))
        return {"anova": pd.DataFrame(joint), "anova_by_measure": alone}

    def _correlations(self, people: People) -> pd.DataFrame:
        """The baseline is left out: it holds each person's bias, and so does every other window."""
        names = [name for name in self.named(Kind.WINDOW, Kind.DERIVED, Kind.SLOPE) if name != "baseline"]
        trials = {name: self.measuring.trials_of(name) for name in names}
        overlaps = {(one, other) for one, other in combinations(names, 2) if (trials[one] & trials[other]).any()}
        if (count := len(people.spread(self.values[names]))) > MOST_CORRELATED:
            self.notes.append(f"There are {count} columns of measures, and at most {MOST_CORRELATED} are correlated.")
        has_bias = "baseline" in self.named(Kind.WINDOW) and self.measuring.is_movement
        has_bias &= self.measuring.options.statistic != "sd"
        changes = self.values[names].sub(self.values["baseline"], axis=0) if has_bias else self.values[names]
        changes = changes.assign(**{name: self.values[name] for name in self.named(Kind.DERIVED, Kind.SLOPE)})
        return people.correlations(self.values[names], changes, people.column_names(self.values), overlaps)

    def _explained(self, values: Mapping[str, pd.DataFrame]) -> Iterator[Row]:
        for fit in self.fits:
            for name in self.values:
                for row in unexplained(
                    Sample(self.values[name].to_numpy()), values[fit.label][name].to_numpy(), self.design, {}
                ):
                    yield {"model": fit.label, "measure": name} | row

    @cached_property
    def curves(self) -> Curves:
        return Curves(self.measuring)

    def _of_curves(self) -> dict[str, pd.DataFrame]:
        measuring = self.measuring
        names = ("exponentials", "mean_exponentials", "learning_curves")
        tables = dict(zip(names, map(stacked, zip(*self.curves.exponentials(), strict=True)), strict=False))
        if not measuring.spans:
            return tables
        if probes := int(measuring.timeline.is_probe.sum()):
            self.notes.append(
                f"{counted(probes, 'trial')} probe another hand or target, or withhold the aim. They count in no "
                "window of learning, and curves show only whole blocks of the other hand. savings measures each target."
            )
        if len(controls := measuring.timeline.trials["participant"][measuring.timeline.is_control].unique()):
            self.notes.append(f"Nothing perturbed {named(list(controls))}, whose phases are taken to be the others'.")
        clusters, self.compared_curves, notes = self.curves.clusters(measuring.options.seed)
        self.notes += notes
        expected = {fit.label: expected_on(self.design.study, fit, measuring.column) for fit in self.fits}
        return tables | {
            "curves": self.curves.means(expected, OBSERVED),
            "trials": self.curves.of_people(),
            "clusters": clusters,
        }

    def _of_single_trials(self) -> dict[str, pd.DataFrame]:
        if not (single := self.measuring.single):
            return {}
        design, observed = self.design, self.measuring.observed
        means, counts = single.by_size(observed, design.unit, len(design.units))
        unit, size = np.nonzero(counts)
        each = design.units.iloc[unit].assign(error=single.sizes[size], change=means[unit, size], n=counts[unit, size])
        changes = (
            single.mean_changes(
                copies, np.where(np.isin(design.unit, cell.units), design.person[design.unit], -1)
            ).assign(source=source, group=cell.label())
            for source, copies in ({OBSERVED: [observed]} | self._series).items()
            for cell in design.cells
        )
        has_feedback = (design.study.table["feedback"] == "normal").any()
        if single.form == "triplet" and has_feedback and not single.sees_own.any():
            self.notes.append(
                "There is no sensitivity to own error: with feedback on nearly every trial, that slope is 0 in any "
                "learner. A fit tells the noise that is corrected (sd_output) from that which is not (sd_measure)."
            )
        if single.is_binned:
            self.notes.append(
                f"Errors have many sizes, so they were sorted into up to {BINS} bins, named by their means."
            )
        return {"single_trial": each.reset_index(drop=True), "changes": stacked(changes)}
