"""motoradapt predict"""

from pathlib import Path

from motoradapt.analyses.fit.loading import load_fit
from motoradapt.analyses.inputs import files_behind
from motoradapt.base.converters import Given
from motoradapt.base.errors import listed
from motoradapt.base.numbers import counted
from motoradapt.cli.terminal import say
from motoradapt.cli.trial_file import TrialFile
from motoradapt.models.lookup import names_code


def run(
    results: Path,
    out: Path,
    overwrite: bool,
    paradigm: str | None = None,
    models: list[str] | None = None,
    **options: Given,
) -> int:
    output = TrialFile("predict", out, overwrite)
    result = load_fit(results, [*filter(names_code, models or [])])
    table = result.predict(paradigm, models, **options)
    output.write(table, files_behind(result, paradigm))
    people = counted(table["participant"].nunique(), "fit")
    say(f"Wrote the expected curves of {listed(table['model'].unique())}, for {people} each, to {out}.")
    return 0
