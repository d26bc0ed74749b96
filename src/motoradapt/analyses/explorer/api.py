"""The explorer as a page of its own, in a file or a notebook."""

import html
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from motoradapt.analyses.explorer.content import can_be_shown, not_traced
from motoradapt.analyses.explorer.options import ExploreOptions
from motoradapt.analyses.explorer.paradigms import widget_of_paradigms
from motoradapt.analyses.fit.result import Result
from motoradapt.analyses.inputs import files_behind
from motoradapt.base.converters import several
from motoradapt.base.errors import InputError
from motoradapt.base.files import user_path
from motoradapt.base.folder import staged_files
from motoradapt.base.options import FilePath, Options
from motoradapt.base.questions import flag_of
from motoradapt.base.signatures import called_with
from motoradapt.data.paradigms import ParadigmChoice, load_paradigm
from motoradapt.inference.fitting.variants import ModelChoice, one_spelling
from motoradapt.models.lookup import get_model
from motoradapt.reporting.options import ViewOptions
from motoradapt.reporting.page import Block, Section, Text, Widget, page_text


@dataclass(frozen=True, repr=False)
class Explorer:
    """One page that works offline. A notebook shows it inline, and `save` writes it."""

    title: str
    blocks: Sequence[Block]
    inputs: Sequence[Path] = ()

    @property
    def html(self) -> str:
        return page_text(self.title, [Section("", self.blocks)])

    @property
    def notes(self) -> list[str]:
        """What the page leaves out."""
        return [str(block.text) for block in self.blocks if isinstance(block, Text)]

    def save(self, path: FilePath, *, overwrite: bool = False) -> Path:
        """Write the page, and return its path. A file that is not an earlier page is replaced only with `overwrite`."""
        if (path := user_path(path)).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"The explorer is a web page. Give it a name such as {path.stem or 'page'}.html.")
        with staged_files([path], "explore", self.inputs, overwrite) as (staged,):
            staged.write_text(self.html, encoding="utf-8")
        return path

    def __repr__(self) -> str:
        return "\n".join([f"{self.title}.", *self.notes])

    def _repr_html_(self) -> str:
        """In a frame, so that the page and the notebook leave each other's styles alone. main.js knows its name."""
        frame = 'name="motoradapt-explorer" style="width: 100%; height: 50rem; border: 0"'
        return f'<iframe title="{html.escape(self.title)}" {frame} srcdoc="{html.escape(self.html)}"></iframe>'


class _Subject(Options, kw_only=False):
    subject: Result | ModelChoice = None
    paradigm: ParadigmChoice | Sequence[ParadigmChoice] | None = None
    _: KW_ONLY
    model: ModelChoice = None


class ExploreArguments(ExploreOptions, _Subject):
    pass


@called_with(ExploreArguments)
def explore(chosen: ExploreArguments) -> Explorer:
    """Sliders that move a model's curve and states: over the data of a fit, or in a paradigm that can be changed.

    Parameters
    ----------
    subject : Result, str, Model or a list of models
        A fit, or the models to start with (default: two-rate). A second model is laid over the first.
    paradigm : str, path, Paradigm or a list of them
        Without a fit, the one to start with. The page offers the built-in models and paradigms too.
    model : str, Model or a list of them
        Some of a fit's models (default: all). Without a fit, it is another name for `subject`.

    Returns
    -------
    Explorer
        A notebook shows it, and `.save("page.html")` writes it.

    Examples
    --------
    >>> ma.explore("two-rate", "rebound", set={"b_fast": 0.3}).save("page.html").name
    'page.html'
    """
    if isinstance(chosen.subject, Result):
        _refuse(chosen, ("paradigm", "set", "seed"), "A fit is explored in its own trials, at its estimates")
        return _of_fit(chosen.subject, chosen)
    _refuse(chosen, ("participant", "group"), "Only a fit has participants")
    models = list(dict.fromkeys(map(get_model, several(one_spelling(chosen.subject, chosen.model) or []))))
    paradigms = [*map(load_paradigm, several(chosen.paradigm or []))]
    widget = widget_of_paradigms(models, paradigms, chosen.set, chosen.seed)
    notes = [Text(not_traced(model.name)) for model in models if not can_be_shown(model)]
    inputs = files_behind(chosen.subject, chosen.model, chosen.paradigm)
    return Explorer("Explore models of motor adaptation", [*notes, widget], inputs)


def _refuse(chosen: ExploreArguments, names: Sequence[str], reason: str) -> None:
    for name in (name for name in names if getattr(chosen, name)):
        raise InputError(f"{reason}. Leave out {flag_of(name)}.")


def _of_fit(result: Result, chosen: ExploreArguments) -> Explorer:
    from motoradapt.analyses.explorer.fits import blocks_of_fit  # with the figures' code, which is slow to import
    from motoradapt.analyses.fit.figures.view import View

    record = result.record
    labels = record.labelled(several(chosen.model or []))
    blocks = blocks_of_fit(View(record, ViewOptions(model=labels, participant=chosen.participant, group=chosen.group)))
    if not any(isinstance(block, Widget) for block in blocks):
        raise InputError(" ".join(str(block.text) for block in blocks if isinstance(block, Text)))
    return Explorer("Explore the fits" + " to simulated data" * record.study.data.simulated, blocks, result.inputs)
