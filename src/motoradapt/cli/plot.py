"""motoradapt plot"""

import warnings
from pathlib import Path

from motoradapt.analyses.loading import load
from motoradapt.base.converters import Given
from motoradapt.base.errors import InputError, listed
from motoradapt.base.folder import staged_files
from motoradapt.cli.terminal import say
from motoradapt.cli.trial_file import PICTURES
from motoradapt.models.lookup import names_code
from motoradapt.reporting.files import save_picture
from motoradapt.reporting.lettering import faults, shown_text
from motoradapt.reporting.options import SheetOptions, ViewOptions
from motoradapt.reporting.plotting import drawn, numbered
from motoradapt.reporting.style import Sheet

FULL_WIDTH = "180mm"
"""What most journals ask of a figure across the page."""


def run(results: Path, out: Path, overwrite: bool, kind: str | None = None, index: int = 0, **options: Given) -> int:
    if out.suffix.lower() not in PICTURES:
        raise InputError(f"--out takes a file that ends in {listed(PICTURES)}, not '{out}'.")
    size = SheetOptions.from_keywords(
        {"width": FULL_WIDTH} | {n: options.pop(n) for n in SheetOptions.declarations() if n in options}
    )
    view = ViewOptions.from_keywords(options)
    result = load(results, [name for name in view.model if names_code(name)])
    pictures = result.pictures(kind, view)
    picture = numbered(pictures, index)
    with warnings.catch_warnings(record=True) as raised:
        figure = drawn(picture, Sheet(size))
        with staged_files([out], "plot", result.inputs, overwrite) as (staged,):
            save_picture(figure, staged, is_for_print=True)
    found = faults(figure)
    width, height = figure.get_size_inches() * 25.4
    say(f"{picture.caption}\n")
    if view.unit is None and any(text.get_text().endswith("(°)") for text in shown_text(figure)):
        say("The schedule looks like a rotation's, so the axes say degrees. --unit changes that.")
    if len(pictures) > 1:
        following = (index + 1) % len(pictures)
        say(f"There are {len(pictures)} figures of this kind. For another, give --index {following}.")
    if any("missing from" in str(each.message) for each in raised):
        say("! The font lacks some of the letters. Name one that has them with --font.")
    if found:
        say(f"! Not all text fits: {listed(found, 3)}. Give a larger size, or choose less to show.")
    say(f"Wrote {out}, {width:.4g} mm wide and {height:.0f} mm high.")
    return 0
