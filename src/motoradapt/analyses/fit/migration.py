"""Folders of formats 1 and 2, which have no `result.json`. What that would say is worked out from their columns.

This is the only place that reads a meaning into a column's name or position, or that parses our own text.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from motoradapt.analyses.fit.assembly import findings_of, title_of
from motoradapt.analyses.fit.estimates import estimates_table
from motoradapt.analyses.fit.facts import Kind, ModelFacts, Quantity
from motoradapt.analyses.fit.recipe import Recipe
from motoradapt.analyses.fit.record import Record
from motoradapt.analyses.fit.statistics import TABLES
from motoradapt.analyses.fit.storage import Details, record_of
from motoradapt.analyses.fit.verdict import verdict_of
from motoradapt.base.folder import results_in
from motoradapt.base.tables import Schema, read_cells, read_csv
from motoradapt.data.reading.summary import counts_of
from motoradapt.inference.fitting.curves import BAND, MARKS, output_columns
from motoradapt.inference.fitting.flags import Flag
from motoradapt.inference.statistics.comparison import best_row
from motoradapt.models.declaration import COMMON, Model
from motoradapt.models.keys import Key
from motoradapt.reporting.findings import Account

_LABELS = ("participant", "model", "group", "parameter", "term", "factor", "first", "second", "simpler", "larger")
_LEVELS = ("phase", "hand", "context")
_COUNTS = re.compile(
    r"n|n_\w+|(ml_)?won_\w+|(\w+_)?participants|\w+_n_parameters|trial|draw|df|replicates|failed|unconverged"
)
_MEASURED = ("perturbation", "response", "clamp_error")
_RENAMED = " (in the data)"


def migrated(recipe: Recipe, given: Sequence[str | Model]) -> tuple[Record, Account]:
    folder, present = recipe.folder, results_in(recipe.folder)
    optional = ["fits_alone", "averaged", "tables/summary", *TABLES]
    names = ["fits", "trials", "comparison", *(name for name in optional if f"{name}.csv" in present)]
    tables = {Path(name).name: _table(folder / f"{name}.csv") for name in names}
    for name in {"population", "posterior_population"} & set(tables):
        terms = [*map(Key.parse, tables[name]["term"])]
        groups = [term.level or "" if term.name in ("mean", "sd", "shared") else "" for term in terms]
        tables[name] = tables[name].assign(kind=[term.name for term in terms], group=groups)
    tables |= {"flags": _flags(tables["fits"])} | ({} if "summary" in tables else {"summary": pd.DataFrame()})
    record = record_of(recipe, tables, _details(recipe, tables), given)
    tables["estimates"] = estimates_table(tables, record.study.people, bool(recipe.fit.share))
    record = replace(record, models={label: _with_code(record, label) for label in record.labels})
    notes = [counts_of(record.study.table, record.study.data.step)]  # format 1 kept its notes in the report alone
    with suppress(FileNotFoundError):
        notes = (folder / "decisions.txt").read_text(encoding="utf-8", errors="replace").splitlines()
    findings = [*findings_of(record, verdict_of(tables["comparison"], record.mode).findings, with_checks=False)]
    has_failures = bool(tables["fits"]["log_likelihood"].isna().any())
    return record, Account(title_of(record), "", record.study.data.simulated, findings, notes, [], has_failures)


def _data_columns(names: list[str]) -> list[str]:
    """Of a table by trial, the columns of the trial table itself. What the fit added follows them."""
    if MARKS[1] not in names:
        return []
    return [name for name in names[: names.index("expected" if "model" in names else MARKS[0])] if name != "model"]


def _table(path: Path) -> pd.DataFrame:
    cells, schema = read_cells(path), Schema()
    given = [name for name in _data_columns(cells.column_names) if name not in _MEASURED]
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        schema[name] = "remark" if name in ("flags", "note") and name not in given else "label"
        if schema[name] == "remark" or name in (*_LABELS, *_LEVELS):
            continue
        if pc.any(pc.match_substring_regex(column, "^0[0-9]")).as_py():  # as in the id 007
            continue
        for kind, cast in (("switch", pa.bool_()), ("number", pa.float64()), ("count", pa.int64())):
            with suppress(pa.ArrowInvalid):
                column.cast(cast)
                if kind != "count" or name in given or _COUNTS.fullmatch(name):
                    schema[name] = kind  # type: ignore[assignment]
    return read_csv(path, schema)


def _flags(fits: pd.DataFrame) -> pd.DataFrame:
    def each(text: str) -> Iterator[tuple[Flag, str, str]]:
        for words, _, details in (part.partition(": ") for part in text.split("; ")):
            for flag in (flag for flag in Flag if flag == words):
                for detail in [details] if flag == Flag.NOT_FITTED else details.split(", "):
                    quantity = "" if flag == Flag.NOT_FITTED else detail.partition(" = ")[0]
                    yield flag, quantity, "" if detail == quantity else detail

    rows = [
        (who, label, flag.value, quantity, detail, flag.meaning)
        for who, label, text in fits[["participant", "model", "flags"]].to_numpy()
        for flag, quantity, detail in each(text)
    ]
    return pd.DataFrame(rows, columns=["participant", "model", "flag", "quantity", "detail", "meaning"])


def _details(recipe: Recipe, tables: dict[str, pd.DataFrame]) -> Details:
    trials, comparison = tables["trials"], tables["comparison"]
    given, names = _data_columns(list(trials.columns)), list(trials.columns)
    outputs = tuple(name for name in sorted(given) if f"innovation_{name}" in names[len(given) :])
    has_bands = BAND[0] in names[len(given) + 1 :]
    states = names[names.index(output_columns(outputs)[-1]) + 1 : -len(MARKS) - len(BAND) * has_bands : 2]
    models = {}
    for row, label in enumerate(comparison["model"]):
        is_best, own = row == best_row(comparison), trials[trials["model"] == label]
        facts = _from_columns(tables, label, [name for name in states if own[name].notna().any()], int(is_best))
        is_sampled = label in list(tables.get("posterior_population", pd.DataFrame()).get("model", ()))
        models[label] = replace(
            facts, posterior_file=is_sampled * ("posterior.nc" if is_best else f"posterior-{row + 1}.nc")
        )
    errors, simulated, cycles = (
        mark in given and bool(trials[mark].any()) for mark in ("recorded_errors", "simulated", "averaged_cycles")
    )
    individuals = _data_columns(list(tables.get("averaged", pd.DataFrame()).columns))
    return Details(
        models,
        {name.removesuffix(_RENAMED): name for name in given},
        {name.removesuffix(_RENAMED): name for name in individuals},
        outputs=outputs,
        step="cycle" if cycles or recipe.read.cycle else "trial",
        recorded_errors=errors or recipe.read.errors,
        reading={"other_units": recipe.read.other_units or recipe.fit.uses_scale},
        simulated=simulated,
        has_bands=has_bands,
    )


def _from_columns(tables: dict[str, pd.DataFrame], label: str, states: list[str], rank: int) -> ModelFacts:
    """Rates stand before the common parameters, and are named as no noise."""
    summary, columns = tables["summary"], list(tables["fits"].columns)
    end = next((i for i, name in enumerate(columns) if Key.parse(name).name in COMMON), len(columns))
    estimated = [] if summary.empty else summary["parameter"][summary["model"] == label].unique()
    quantities: dict[str, Quantity] = {}
    for name in estimated:
        kind = Kind.LEARNING if name in columns[:end] and not name.startswith("sd_") else Kind.NUISANCE
        kind = Kind.DERIVED if name.startswith(("asymptote", "time_constant")) else kind
        quantities |= {str(key): Quantity(key, kind) for key in (Key.parse(name), Key.parse(name).base)}
    return ModelFacts(quantities, [name for name in estimated if quantities[name].kind == Kind.LEARNING], states, rank)


def _with_code(record: Record, label: str) -> ModelFacts:
    """A model's code knows better than its columns."""
    facts = record.models[label]
    if not record.has_code(label):
        return facts
    declared, variant = record.declared(label), record.variant(label)
    quantities = {
        name: Quantity.of(q.key, declared[q.key.name], True, variant.varying.get(q.key.name, ""))
        if q.key.name in declared
        else q
        for name, q in facts.quantities.items()
    }
    estimated = record.rows("summary", label)["parameter"].unique() if quantities else []
    learning = [name for name in estimated if quantities[name].kind == Kind.LEARNING]
    return replace(facts, quantities=quantities, learning=learning, description=variant.model.description)
