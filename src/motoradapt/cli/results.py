"""The commands that write a results folder. Each imports only its own analysis, so that it starts sooner."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from motoradapt.base.converters import Given
from motoradapt.base.folder import CHECKPOINTS, MANIFEST, refuse_link
from motoradapt.base.workspaces import clear_abandoned, workspace
from motoradapt.cli.terminal import say
from motoradapt.reporting.analysis import PAGE, Analysed


def _deliver(
    kind: type[Analysed[Any]],
    analyse: Callable[[], Analysed[Any]],
    out: Path,
    overwrite: bool,
    no_report: bool = False,
    inputs: Sequence[Path] = (),
) -> int:
    kind.check_folder(out, not no_report, overwrite, inputs)
    with workspace(out):  # so that a run which ends sooner leaves this one's finished work alone
        result = analyse()
        result.save(out, not no_report, overwrite=overwrite)
    if clear_abandoned(out):
        shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)
    say(result)
    say(f"\nWrote {out}." if no_report else f"\nWrote {out}. Open {out / PAGE} in a browser.")
    return 1 if result.has_failures else 0


def fit(files: list[str], out: Path, overwrite: bool, no_report: bool, **options: Given) -> int:
    from motoradapt.analyses.fit.api import fit
    from motoradapt.analyses.fit.result import Result

    return _deliver(Result, lambda: fit(files, checkpoints=out / CHECKPOINTS, **options), out, overwrite, no_report)


def run(analysis: Path, overwrite: bool, no_report: bool, out: Path | None = None, **options: Given) -> int:
    from motoradapt.analyses.behaviour.result import Behaviour
    from motoradapt.analyses.fit.recipe import read_recipe
    from motoradapt.analyses.fit.result import Result
    from motoradapt.analyses.running import holds_results, run

    home = analysis if analysis.is_dir() else analysis.parent
    # A file that the user wrote must not be replaced by the resolved one.
    is_ours = (home / MANIFEST).exists() and (analysis.is_dir() or analysis.name == "analysis.toml")
    folder = out or (home if is_ours else home / "results")
    if not out and not is_ours and holds_results(home):
        refuse_link(folder)
    kind = Behaviour if read_recipe(home / "analysis.toml" if analysis.is_dir() else analysis).describe else Result
    return _deliver(
        kind, lambda: run(analysis, checkpoints=folder / CHECKPOINTS, **options), folder, overwrite, no_report
    )


def demo(overwrite: bool, out: Path = Path("motoradapt-demo")) -> int:
    from motoradapt.analyses.fit.api import fit
    from motoradapt.analyses.fit.demo import demo_data
    from motoradapt.analyses.fit.result import Result

    return _deliver(Result, lambda: fit(demo_data()), out, overwrite)


def describe(files: list[str], out: Path, overwrite: bool, no_report: bool, **options: Given) -> int:
    from motoradapt.analyses.behaviour.api import describe
    from motoradapt.analyses.behaviour.result import Behaviour

    return _deliver(Behaviour, lambda: describe(files, **options), out, overwrite, no_report)


def savings(files: list[str], out: Path, overwrite: bool, no_report: bool, **options: Given) -> int:
    from motoradapt.analyses.savings.result import Savings, savings

    return _deliver(Savings, lambda: savings(files, **options), out, overwrite, no_report)


def recover(out: Path, overwrite: bool, no_report: bool, results: Path | None = None, **options: Given) -> int:
    from motoradapt.analyses.planning.result import Recovery, recover

    return _deliver(
        Recovery, lambda: recover(results, **options), out, overwrite, no_report, [results] if results else []
    )


def power(
    out: Path,
    overwrite: bool,
    no_report: bool,
    paradigm: list[str] | None = None,
    models: list[str] | None = None,
    **options: Given,
) -> int:
    from motoradapt.analyses.planning.result import Power, power

    return _deliver(Power, lambda: power(paradigm, models, **options), out, overwrite, no_report)


def reproduce(out: Path, overwrite: bool) -> int:
    from motoradapt.analyses.reproduction.page import Reproduction, reproduce

    return _deliver(Reproduction, reproduce, out, overwrite)
