"""How the figures of any result are chosen and drawn."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from motoradapt.base.converters import several
from motoradapt.base.errors import InputError, listed, unknown
from motoradapt.base.questions import flag_of
from motoradapt.reporting.options import SheetOptions, ViewOptions
from motoradapt.reporting.page import Picture, Section
from motoradapt.reporting.style import Sheet, drawing_on

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Labels = str | int | Iterable[str | int] | None


def _both(plural: Labels, singular: Labels) -> list[str]:
    return [str(name) for given in (plural, singular) if given is not None for name in several(given)]


def refuse_choices(view: ViewOptions, subject: str, allowed: Sequence[str] = ()) -> None:
    """A choice that would change nothing is not passed over in silence."""
    for name, default in vars(ViewOptions()).items():
        if getattr(view, name) != default and name not in allowed:
            raise InputError(f"{subject} cannot use {flag_of(name)}. Leave it out.")


def among(kind: str, chosen: Sequence[str], known: Iterable[str]) -> list[str]:
    """The names that were chosen, or all if none were."""
    names = list(known)
    for name in chosen:
        if name not in names:
            raise unknown(kind, name, names, "in these results")
    return list(chosen) or names


def pictures_in(sections: Iterable[Section]) -> list[Picture]:
    return [block for section in sections for block in section.blocks if isinstance(block, Picture)]


def numbered(pictures: Sequence[Picture], index: int) -> Picture:
    if not 0 <= index < len(pictures):
        raise InputError(f"This analysis has no figure number {index} of that kind. The last is {len(pictures) - 1}.")
    return pictures[index]


def drawn(picture: Picture, sheet: Sheet) -> "Figure":
    from matplotlib.axes import Axes

    from motoradapt.reporting.lettering import fit_text

    if not all(isinstance(axes, Axes) for axes in sheet.given):
        raise InputError("ax= takes Matplotlib axes, as from plt.subplots().")
    with drawing_on(sheet):
        figure = picture.draw()
        fit_text(figure)
    return figure


class Plotted(ABC):
    command: ClassVar[str]

    @abstractmethod
    def _sections(self) -> Sequence[Section]:
        """Those of its page that are its own, with their tables and figures."""

    def _pictures_of(self, view: ViewOptions, kind: str | None) -> list[Picture]:
        """The figures that show this choice. Those of other kinds than `kind` may be left out."""
        refuse_choices(view, f"The figures of '{self.command}'")
        return pictures_in(self._sections())

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of figure that it has."""
        return list(dict.fromkeys(picture.kind for picture in self._pictures_of(ViewOptions(), "every kind")))

    def pictures(self, kind: str | None, view: ViewOptions) -> list[Picture]:
        """The figures of one kind, or of the first. Each has a caption, and is drawn only when asked."""
        pictures = self._pictures_of(view, kind)
        chosen = [picture for picture in pictures if picture.kind == (kind or pictures[0].kind)]
        if not chosen:
            kinds = listed(dict.fromkeys(picture.kind for picture in pictures), 30) or "none"
            raise InputError(f"This analysis has no '{kind or 'first'}' figure. Its kinds are: {kinds}.")
        return chosen

    def plot(
        self,
        kind: str | None = None,
        index: int = 0,
        *,
        ax: "Axes | Iterable[Axes] | None" = None,
        models: Labels = None,
        groups: Labels = None,
        participants: Labels = None,
        output: str | None = None,
        rename: Mapping[str, str] | None = None,
        overlay: bool = False,
        bin: int = 1,
        quantity: str | None = None,
        unit: str | None = None,
        width: str | None = None,
        height: str | None = None,
        font: str | None = None,
        font_size: float | None = None,
        model: Labels = None,
        group: Labels = None,
        participant: Labels = None,
    ) -> "Figure":
        """Draw a figure, in your Matplotlib style if you have set one.

        Parameters
        ----------
        kind : str
            The name of its file in the results folder, such as `states` (default: the report's first).
        index : int
            Which of several figures of that kind, counted from 0.
        ax : Axes, or several
            Draw into these. A single one is divided if the figure has several panels.
        models, groups, participants : str or list
            Draw only these. `model`, `group` and `participant` are other names for them, as in the command.
        output : str
            A further output, such as `aim`, to draw in place of the response.
        rename : dict
            What to call groups in the figure.
        overlay : bool
            Put the groups' curves in one panel, as a single `ax` also does.
        bin : int
            Average the curves over this many trials.
        quantity, unit : str
            The responses' name and unit on the axes.
        width, height : str
            An exact size, such as `85mm`.
        font : str
        font_size : float
            In points (default: 7 if there is a `width`).

        Returns
        -------
        matplotlib.figure.Figure
        """
        given = np.ravel(np.array(several(ax), dtype=object)).tolist() if ax is not None else []
        view = ViewOptions(
            model=_both(models, model),
            group=_both(groups, group),
            participant=_both(participants, participant),
            output=output,
            rename=rename,
            overlay=overlay,
            bin=bin,
            quantity=quantity,
            unit=unit,
        )
        size = SheetOptions(width=width, height=height, font=font, font_size=font_size)
        return drawn(numbered(self.pictures(kind, view), index), Sheet(size, given))
