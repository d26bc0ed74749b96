"""What every analysis returns: tables and an account, which are printed, drawn, saved and loaded in one way."""

import html
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Generic, Self

import pandas as pd

from motoradapt.base.files import user_path
from motoradapt.base.folder import check_folder, staged_folder
from motoradapt.base.numbers import as_text, formatted
from motoradapt.base.options import FilePath
from motoradapt.base.tables import Schema, write_csv
from motoradapt.base.text import printable
from motoradapt.reporting.findings import CARE, Account, Finding
from motoradapt.reporting.page import Block, Items, Picture, Section, Table, Text, write_page
from motoradapt.reporting.paper.draft import CAUTIONS, Draft
from motoradapt.reporting.paper.files import write_draft
from motoradapt.reporting.paper.latex import table_file
from motoradapt.reporting.plotting import Plotted, pictures_in
from motoradapt.reporting.storage import Details, Index, converted
from motoradapt.reporting.typesetting.rich import joined

PAGE = "report.html"
_SIMULATED = "These data are simulated. They come from a model, not from people."
_FOR_A_PAPER = "This paragraph, the methods, the tables and the references are in tables/paper.docx and paper.tex."


class Analysed(Plotted, Generic[Details]):
    """A subclass lays out its tables and figures. For that it reads only the `tables` and its own `details`.

    Those and the `account` are all that is stored, so a loaded result is the same as a fresh one. An account that takes
    work may be given as a function, which is called when it is first needed.
    """

    files: ClassVar[Sequence[str]]
    """Those that it writes as a rule, so that a clash is found before the work and not after."""
    table_names: ClassVar[Sequence[str]]
    """Each is an attribute, which is empty if the analysis made no such table."""
    details_type: ClassVar[type]
    """A dataclass of numbers, text, and lists and dicts of those."""
    notes_file: ClassVar[str] = "decisions.txt"
    loaded_from: Path | None = None
    inputs: Sequence[Path] = ()
    """The files and results folders that it was made from, which saving must not replace."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], account: Account | Callable[[], Account], details: Details):
        self._tables, self._account, self.details = tables, account, details

    @classmethod
    def read(cls, folder: Path, index: Index) -> Self:
        return cls(index.tables_in(folder), index.account, converted(index.details, cls.details_type, folder))

    @classmethod
    def check_folder(cls, folder: Path, report: bool, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
        check_folder(folder, cls.command, [*cls.files, PAGE] if report else cls.files, overwrite, inputs)

    def made_from(self, inputs: Sequence[Path]) -> Self:
        self.inputs = inputs
        return self

    def coming_from(self, folder: Path, inputs: Sequence[Path] = ()) -> Self:
        self.loaded_from = folder.resolve()
        return self.made_from([self.loaded_from, *inputs])

    @cached_property
    def account(self) -> Account:
        return self._account if isinstance(self._account, Account) else self._account()

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table that has rows, under the name of its CSV file."""
        return {name: table.copy(deep=False) for name, table in self._tables.items() if not table.empty}

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in self.table_names:
            raise AttributeError(f"A {type(self).__name__} has no '{name}'.", name=name, obj=self)
        return self._tables[name].copy(deep=False) if name in self._tables else pd.DataFrame()

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.table_names]

    @property
    def findings(self) -> list[Finding]:
        """What it concludes: each claim with its standing, its evidence and its sentence."""
        return list(self.account.findings)

    @property
    def notes(self) -> list[str]:
        """What was read and decided."""
        return list(self.account.notes)

    @property
    def has_failures(self) -> bool:
        """Whether some fits or claims failed. The rest are still reported."""
        return self.account.has_failures

    @abstractmethod
    def main_tables(self) -> Iterable[Table]:
        """The few narrow tables that the terminal, a notebook and the app show."""

    def _in_paper(self) -> list[Table]:
        """Override this where the sections take long to make."""
        blocks = (block for section in self._sections() for block in section.blocks)
        return [block for block in blocks if isinstance(block, Table) and block.name]

    def _reading(self) -> Sequence[Picture]:
        """The picture of the data as they were read, if there are any."""
        return ()

    def _equations(self) -> Sequence[Block]:
        """What follows the methods in the report."""
        return ()

    def _terms(self) -> Mapping[str, str]:
        """The meanings of its own names, such as those of its models."""
        return {}

    def _brief(self) -> Iterator[Text | Table]:
        """What the terminal and a notebook show."""
        account, answers = self.account, self.account.answers
        yield Text(joined([f"{account.title}.", answers.pop("", "")]))
        yield from (Text(joined(pair)) for pair in answers.items())
        yield from (Text("! " + warning) for warning in account.warnings)
        yield from self.main_tables()
        yield Text("\nData and decisions")
        yield from (Text(f"- {note}") for note in account.notes)

    def _page(self, draft: Draft) -> Iterator[Section]:
        """The answers come first, and the first figure is taken from its section to stand beside them."""
        account, sections = self.account, self._sections()
        first = pictures_in(sections)[:1] if any(account.answers) else []
        opening: list[Block] = [Text(_SIMULATED, "warning")] if account.is_simulated else []
        opening += first
        for question, text in account.answers.items():
            opening += [Text(question, "question"), Text(text)] if question else [Text(text)]
        if account.warnings and CARE not in account.answers:
            opening.append(Text(CARE, "question"))
        yield Section("", [*opening, *(Text(warning, "warning") for warning in account.warnings)], bool(first))
        yield from (replace(each, blocks=[own for own in each.blocks if own not in first]) for each in sections)
        yield Section("Data", [Items(account.notes), *self._reading()])
        if account.is_sound and account.results:
            yield Section("Results", [Text(account.results), Text(_FOR_A_PAPER)])
        yield Section("Methods", [*([Text(joined(account.methods))] if account.methods else []), *self._equations()])
        yield Section("References", [Items([each.written for each in draft.references])])

    def _write_tables(self, staging: Path, folder: Path) -> dict[str, Schema]:
        """Fill `staging`, which will become `folder`."""
        return {name: write_csv(staging / f"{name}.csv", table) for name, table in self.tables.items()}

    def save(self, folder: FilePath, report: bool = True, *, overwrite: bool = False) -> Path:
        """Write the tables and, with `report`, the page, its figures and the text for a paper. Returns the folder.

        Earlier results there are replaced only once the new ones are complete, and other files only with `overwrite`.
        """
        folder, account = user_path(folder), self.account
        if folder.resolve() == self.loaded_from:
            return folder
        paragraphs = {"Methods": [joined(account.methods)], "Results": [account.results], CAUTIONS: account.warnings}
        printed = [each for each in self._in_paper() if len(each.table) and account.is_sound]
        draft = Draft(account.title, {k: v for k, v in paragraphs.items() if any(v)}, printed, account.is_simulated)
        with staged_folder(folder, self.command, self.inputs, overwrite) as staging:
            (staging / "tables").mkdir()
            Index(self.command, account, self._write_tables(staging, folder), self.details).write(staging)
            notes = printable("".join(f"{note}\n" for note in account.notes))
            (staging / self.notes_file).write_text(notes, encoding="utf-8")
            for table, grid in zip(printed, draft.grids, strict=True):
                (staging / "tables" / f"{table.name}.tex").write_text(table_file(grid), encoding="utf-8")
            if report and account.is_sound:
                write_draft(staging / "tables", draft)
            if report:
                write_page(staging / PAGE, account.title, [*self._page(draft)], account.subtitle, self._terms())
        return folder

    def __repr__(self) -> str:
        return "\n".join(
            str(block.text) if isinstance(block, Text) else f"\n{block.caption}\n{as_text(block.table)}"
            for block in self._brief()
        )

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{html.escape(str(block.text))}</p>"
            if isinstance(block, Text)
            else f"<p>{html.escape(str(block.caption))}</p>{formatted(block.table).to_html(index=False)}"
            for block in self._brief()
        )
