"""motoradapt explore"""

from pathlib import Path

from motoradapt.analyses.explorer.api import explore
from motoradapt.analyses.fit.loading import load_fit
from motoradapt.base.converters import Given
from motoradapt.cli.terminal import say
from motoradapt.models.lookup import names_code


def run(
    out: Path, overwrite: bool, results: Path | None = None, models: list[str] | None = None, **options: Given
) -> int:
    result = load_fit(results, [*filter(names_code, models or [])]) if results else None
    page = explore(result, model=models, **options)
    page.save(out, overwrite=overwrite)
    for note in page.notes:
        say(note)
    say(f"Wrote {out}. Open it in a browser.")
    return 0
