"""A description of behaviour as users meet it: a summary, a report and a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Self

import pandas as pd

from motoradapt.analyses.behaviour.facts import Details, Kind
from motoradapt.analyses.fit.recipe import Recipe, read_recipe
from motoradapt.base.tables import Schema, with_columns
from motoradapt.reporting.analysis import Analysed
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.page import Block, Picture, Section, Table
from motoradapt.reporting.plotting import refuse_choices
from motoradapt.reporting.storage import Index
from motoradapt.reporting.typesetting.rich import Rich, marked

_T_TEST = ("n", "mean", "lower", "upper", "t", "df", "effect_size", "p_rank", "p_adjusted", "note")
_BOX = ("df_box", "df_error_box", "f_box", "p_box")
_OF_DIFFERENCES = {"mean": "difference", "group": "contrast", "condition": "contrast"}
_OF_PEOPLE = {
    "measures": "Each participant's measures",
    "exponentials": "Each participant's exponential",
    "exposures": "Each exposure",
}
_SECTIONS = {
    "Measures": (
        "curves",
        "learning",
        "single-trial",
        "rate-constants",
        "measures",
        "untrained-targets",
        "windows",
        "means",
    ),
    "Analysis of variance": ("anova", "anova_by_measure"),
    "Contrasts": ("contrasts", "window_contrasts", "clusters"),
    "Exponential curves": ("exponentials", "mean_exponentials"),
    "Correlations": ("correlations", "reliability"),
    "What the models explain": ("explained", "comparison"),
}


class Behaviour(Analysed[Details]):
    """The result of `describe`, with a table for each file of its folder."""

    command, details_type = "describe", Details
    table_names: ClassVar[Sequence[str]] = (
        *("measures", "values", "windows", "tests", "anova", "anova_by_measure", "clusters", "curves", "correlations"),
        *("exponentials", "mean_exponentials", "learning_curves", "single_trial", "changes", "reliability"),
        *("trials", "explained", "fits"),
    )
    files: ClassVar[Sequence[str]] = ("measures.csv", "values.csv", "tests.csv", "analysis.toml")
    _recipe: tuple[Recipe, pd.DataFrame] | None = None

    def made_by(self, recipe: Recipe, trials: pd.DataFrame) -> Self:
        """The `trials` are saved only if they came from no file."""
        self._recipe = recipe, trials
        return self

    @classmethod
    def read(cls, folder: Path, index: Index) -> Self:
        found, path = super().read(folder, index), folder / "analysis.toml"
        return found.made_by(read_recipe(path), pd.DataFrame()) if path.is_file() else found

    def _write_tables(self, staging: Path, folder: Path) -> dict[str, Schema]:
        if self._recipe:
            self._recipe[0].write(staging, folder, self._recipe[1])
        return super()._write_tables(staging, folder)

    def _tests_of(self, *factors: str) -> pd.DataFrame:
        return self.tests[self.tests["factor"].isin(factors)] if len(self.tests) else self.tests

    def _shown(self, table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """These columns. Where all are one group, that goes without saying."""
        table = with_columns(table, [name for name in columns if name != "group" or len(self.details.conditions) > 1])
        return table.rename(columns={"group": "condition"}) if set(self._factors) - {"group"} else table

    @property
    def _factors(self) -> list[str]:
        return list(next(iter(self.details.conditions.values())))

    @property
    def _explained(self) -> pd.DataFrame:
        return self.explained

    def _printed(self) -> dict[str, Table]:
        """The tables of the report, by name. Those that are not folded also go into the paper."""
        shown, anova, in_words = self._shown, ("df", "df_error", "f", "epsilon", "p", "ges"), self._in_words
        definitions, windows = {each.name: each.definition for each in self.details.measures}, self.windows
        if len(windows):
            windows = windows.assign(trials=windows["measure"].map(definitions))
            windows = windows.rename(columns={"trials": "definition", "n_trials": f"{self.details.step}s"})
            windows = windows if (windows["condition"].fillna("") != "").any() else windows.drop(columns="condition")
        has_zero = bool(len(self.tests) and self._tests_of("")["p_t"].notna().any())
        criteria = (
            self.fits.groupby("model", sort=False)[["n_parameters", "aic", "bic"]].mean().reset_index()
            if len(self.fits)
            else self.fits
        )
        tables: dict[str, tuple[pd.DataFrame, Rich | str]] = {
            "windows": (
                windows,
                f"The windows, and the {self.details.step}s on which they start and stop for the median participant.",
            ),
            "means": (
                shown(self._tests_of(""), "measure", "group", *_T_TEST[:4], "sd", *_T_TEST[4:]),
                marked("Each measure's mean" + ", and its two-sided *t* test against zero" * has_zero + "."),
            ),
            "anova": (
                shown(self.anova, "effect", *anova, *_BOX, "note"),
                marked("Analysis of variance, with type III sums of squares. The text rests on Box's *F*."),
            ),
            "anova_by_measure": (
                shown(self.anova_by_measure, "measure", "effect", "n", *_BOX, "ges", "p_adjusted", "note"),
                marked("Analysis of variance of each measure alone. *p* is adjusted over the measures."),
            ),
            "contrasts": (
                shown(self._tests_of(*self._factors), "measure", "group", *_T_TEST).rename(columns=_OF_DIFFERENCES),
                marked("Contrasts, by *t* tests: Welch's between groups of several people, and paired within people."),
            ),
            "window_contrasts": (
                shown(self._tests_of("window"), "measure", "group", *_T_TEST).rename(columns={"mean": "difference"}),
                marked("Differences between measures, by paired *t* tests."),
            ),
            "clusters": (
                with_columns(self.clusters, ["group", "start", "stop", "mass", "p", "p_adjusted"]).rename(
                    columns={"group": "contrast", "p_adjusted": "p_bonferroni"}
                ),
                marked("Clusters in the differences between curves. *p* is from permutations."),
            ),
            "mean_exponentials": (
                shown(self.mean_exponentials, *self.mean_exponentials),
                "The exponential of each mean curve.",
            ),
            "correlations": (
                with_columns(
                    self.correlations,
                    [
                        "first",
                        "second",
                        "n",
                        "r",
                        "lower",
                        "upper",
                        "p",
                        "p_adjusted",
                        *["r_overall"] * bool(self._factors),
                        "note",
                    ],
                ),
                marked("Pearson's correlations, within any groups."),
            ),
            "reliability": (self.reliability.rename(columns={"parameter": "measure"}), "Split-half reliability."),
            "explained": (
                shown(
                    self._explained,
                    "model",
                    "measure",
                    "group",
                    "n",
                    "observed",
                    "fitted",
                    "share",
                    "unexplained",
                    *_T_TEST[2:],
                ),
                "Each measure of the responses, and of the fitted model. Unexplained is the first minus the second.",
            ),
            "comparison": (
                criteria,
                "Means over participants. A model with more parameters may explain more and still be worse.",
            ),
        }
        return {
            name: Table(in_words(table).drop(columns="simulated", errors="ignore"), caption, name=name)
            for name, (table, caption) in tables.items()
            if len(table) and (name != "correlations" or table["r"].notna().any())
        }

    def _in_words(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(effect=table["effect"].str.replace(":", " × ")) if "effect" in table else table

    def main_tables(self) -> Iterator[Table]:
        columns = {
            "means": ("measure", "group", "condition", "n", "mean", "lower", "upper", "p_adjusted"),
            "anova": ("effect", *_BOX, "ges"),
            "contrasts": ("measure", "contrast", "difference", "lower", "upper", "effect_size", "p_adjusted"),
            "correlations": ("first", "second", "r", "lower", "upper", "p_adjusted"),
            "reliability": ("measure", "reliability", "lower", "upper"),
            "explained": ("model", "measure", "group", "condition", "observed", "fitted", "share", "p_adjusted"),
        }
        for name, printed in self._printed().items():
            if name in columns:
                yield Table(with_columns(printed.table, columns[name]), printed.caption)

    def _in_paper(self) -> list[Table]:
        return list(self._printed().values())

    def _own_pictures(self, view: ViewOptions) -> list[Picture]:
        from motoradapt.analyses.behaviour.drawing import View  # it loads Matplotlib
        from motoradapt.analyses.behaviour.figures import pictures_of

        return [*pictures_of(View(self, view))]

    def _pictures_of(self, view: ViewOptions, kind: str | None) -> list[Picture]:
        from motoradapt.analyses.behaviour.figures import CHOICES, reading_picture  # it loads Matplotlib

        pictures = [*self._own_pictures(view), reading_picture(self.details, self.account.is_simulated)]
        if (name := kind or pictures[0].kind) in CHOICES:
            refuse_choices(view, f"The '{name}' figure", CHOICES[name])
        return pictures

    def _terms(self) -> dict[str, str]:
        defined = [each for each in self.details.measures if each.kind in (Kind.WINDOW, Kind.DERIVED)]
        return {each.noun: f"Defined here as {each.definition}" for each in defined} | self.details.models

    def _reading(self) -> list[Picture]:
        return self.pictures("reading", ViewOptions())

    def _sections(self) -> list[Section]:
        pictures, tables = self._pictures_of(ViewOptions(), None), self._printed()

        def blocks(names: tuple[str, ...]) -> list[Block]:
            return [
                *(each for each in pictures if each.kind in names),
                *(tables[name] for name in names if name in tables),
            ]

        people = {name: table for name, table in self.tables.items() if name in _OF_PEOPLE}
        folded = [
            Table(table.drop(columns="simulated", errors="ignore"), _OF_PEOPLE[name], True)
            for name, table in people.items()
        ]
        return [*(Section(title, blocks(names)) for title, names in _SECTIONS.items()), Section("Participants", folded)]
