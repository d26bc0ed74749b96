"""motoradapt simulate"""

from pathlib import Path

from motoradapt.analyses.inputs import files_behind
from motoradapt.base.converters import Given
from motoradapt.base.errors import InputError
from motoradapt.base.numbers import counted
from motoradapt.cli.terminal import say
from motoradapt.cli.trial_file import TrialFile
from motoradapt.inference.simulation.options import SimulationOptions
from motoradapt.inference.simulation.people import simulate
from motoradapt.models.lookup import names_code


def run(
    paradigm: str, out: Path, overwrite: bool, model: str = "", results: Path | None = None, **options: Given
) -> int:
    output = TrialFile("simulate", out, overwrite)
    result = None
    if results:
        from motoradapt.analyses.fit.loading import load_fit

        result = load_fit(results, [*filter(names_code, [model])])
        data = result.simulate_with(paradigm, SimulationOptions.from_keywords(options), model)
    elif model:
        data = simulate(model, paradigm, **options)
    else:
        raise InputError("Name a model with --model, or a results folder whose people to simulate.")
    output.write(data.table, files_behind(result, model, paradigm))
    say("\n".join(data.notes))
    say(f"\nWrote {counted(len(data.table), 'simulated trial')} to {out}.")
    return 0
