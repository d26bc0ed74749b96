"""The commands and their arguments."""

from dataclasses import dataclass, field
from typing import Any

from motoradapt.analyses.behaviour.options import BehaviourOptions
from motoradapt.analyses.explorer.options import ExploreOptions
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.planning.options import PowerOptions, RecoverOptions
from motoradapt.analyses.savings.options import SavingsOptions
from motoradapt.base.files import user_path
from motoradapt.base.options import Declaration, Options, RunOptions
from motoradapt.base.questions import flag_of
from motoradapt.data.measuring.options import MeasureOptions
from motoradapt.data.reading.options import ReadOptions
from motoradapt.inference.options import EstimationOptions, ParameterOptions
from motoradapt.inference.simulation.options import ModelOptions, PredictionOptions, SimulationOptions
from motoradapt.reporting.options import SheetOptions, ViewOptions

Arguments = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Command:
    """`function` is `MODULE:NAME` within this package, and is imported only when the command runs.

    `arguments` go to argparse as they are. `options` are titled sets that Python callers pass as keywords.
    A command with many options names the `common` ones, which `--help` describes after its `examples`.
    """

    function: str
    summary: str
    usage: str
    arguments: Arguments = field(default_factory=dict)
    options: dict[str, type[Options]] = field(default_factory=dict)
    common: tuple[str, ...] = ()
    examples: dict[str, str] = field(default_factory=dict)

    @property
    def flags(self) -> dict[str, dict[str, Declaration]]:
        """The options by title. One that is in several sets stands under the first."""
        titled: dict[str, dict[str, Declaration]] = {}
        for title, options in self.options.items():
            taken = {flag for flags in titled.values() for flag in flags}
            flags = {flag_of(name): declared for name, declared in options.declarations().items()}
            titled[title] = {flag: declared for flag, declared in flags.items() if flag not in taken}
        return titled


def _out(form: str, help_text: str, required: bool = True) -> Arguments:
    return {
        "--out": {"metavar": form, "type": user_path, "required": required, "help": help_text},
        "--overwrite": {"action": "store_true", "help": "Write there even if other files are in the way."},
    }


def _plot(subject: str) -> Arguments:
    return {"--plot": {"metavar": "FILE", "type": user_path, "help": f"Draw {subject}, as .svg, .pdf or .png."}}


_FILES = {"files": {"metavar": "FILE", "nargs": "+", "help": "Data files: text, Excel, MATLAB, R or Parquet."}}
_MODELS = {
    "--model": {
        "metavar": "NAME",
        "action": "append",
        "dest": "models",
        "help": "A model from 'motoradapt models', or your own as FILE.py:NAME. Repeat it to compare models.",
    }
}
_BLOCKS = {
    "metavar": "BLOCKS",
    "dest": "paradigm",
    "help": 'A paradigm in one line, as in "40 at 0, 30 ramping to 30, 100 at 30, break, 20 clamped at 0, 20 dark".',
}
_PARADIGMS = {
    "--paradigm": {
        "metavar": "NAME|FILE",
        "action": "append",
        "help": "From 'motoradapt paradigms', or TOML. Repeat it to compare paradigms.",
    },
    "--blocks": _BLOCKS | {"action": "append"},
}
_RESULTS: Arguments = {"results": {"metavar": "RESULTS", "type": user_path, "help": "A folder of results."}}
_PEOPLE: Arguments = {
    "results": _RESULTS["results"] | {"nargs": "?", "help": "Simulate the people who were fitted in this folder."},
    "--model": {"metavar": "NAME", "help": "From 'motoradapt models', or FILE.py:NAME (default: the results' best)."},
}
_SCHEDULE: Arguments = {
    "--paradigm": {
        "metavar": "NAME|FILE",
        "help": "From 'motoradapt paradigms', TOML, or a table of your own trials.",
    },
    "--blocks": _BLOCKS,
}
_FIGURE: Arguments = {
    "--kind": {
        "metavar": "KIND",
        "help": "curves (default), states, parameters, summary (those three together), or another figure's name.",
    },
    "--index": {"metavar": "N", "type": int, "help": "Which of several figures of that kind, counted from 0."},
}
_NO_REPORT = {"--no-report": {"action": "store_true", "help": "Write the tables only."}}
_FITTING = {"running": RunOptions, "parameters": ParameterOptions, "fitting": EstimationOptions}
_COMMON_READING = ("--column", "--blocks", "--clamp-when", "--no-feedback-when", "--baseline")

COMMANDS = {
    "app": Command(
        "app:run",
        "Work in your browser, from your files to a paper. Nothing leaves this computer.",
        "[FOLDER] [--port N] [--no-browser]",
        {
            "folder": {"metavar": "FOLDER", "nargs": "?", "type": user_path, "help": "Where to work (default: here)."},
            "--port": {"metavar": "N", "type": int, "help": "The port to listen on (default: any free one)."},
            "--no-browser": {"action": "store_true", "help": "Only print the address."},
            "--model": _MODELS["--model"] | {"metavar": "FILE.py:NAME", "help": "Also offer this model of your own."},
        },
    ),
    "fit": Command(
        "results:fit",
        "Fit models to trials, compare them, and write tables, figures and a report.",
        "FILE... --out DIR [options]",
        _FILES | _out("DIR", "The results folder.") | _MODELS | _NO_REPORT,
        _FITTING | {"statistics": FitOptions, "reading": ReadOptions},
        common=("files", "--out", "--model", *_COMMON_READING, "--intervals", "--pool"),
        examples={
            "Fit single-state and two-rate to each person, and compare them": "trials.csv --out results",
            "Say which trials are clamps, and fit a population of two-rate learners": (
                "s*.csv --clamp-when type=clamp --model two-rate --pool --out results"
            ),
        },
    ),
    "describe": Command(
        "results:describe",
        "Measure early and late learning, aftereffects and more, and test them. It needs no model.",
        "FILE... --out DIR [options]",
        _FILES | _out("DIR", "The results folder.") | _MODELS | _NO_REPORT,
        {"measures": BehaviourOptions} | _FITTING | {"reading": ReadOptions},
        common=("files", "--out", "--window", "--measure", "--by", "--model", *_COMMON_READING[:4]),
        examples={
            "Take the measures that the schedule suggests, and compare the groups": "trials.csv --out behaviour",
            "Name your own, and see whether a model gives them too": (
                'trials.csv --window early=41-50 --window "late=adaptation:last 10" --model two-rate --out behaviour'
            ),
        },
    ),
    "convert": Command(
        "convert:run",
        "Read a lab's files, say what was understood, and write the trial table.",
        "FILE... --out TIDY.csv [options]",
        _FILES | _out("TIDY.csv", "The trial table to write.") | _plot("what was understood"),
        {"reading": ReadOptions},
        common=("files", "--out", "--plot", *_COMMON_READING, "--derive", "--join"),
        examples={
            "See what is understood": "reaches.xlsx --out tidy.csv --plot understood.png",
            "Name the responses, and take a blank rotation for a clamp": (
                "reaches.xlsx --column response=angle --clamp-when rotation= --out tidy.csv"
            ),
        },
    ),
    "measure": Command(
        "measure:run",
        "Turn samples of time, position and force into a trial table.",
        "FILE... --out TRIALS.csv [options]",
        _FILES | _out("TRIALS.csv", "The trial table to write.") | _plot("the paths and force profiles"),
        {"measuring": MeasureOptions},
    ),
    "run": Command(
        "results:run",
        "Repeat the analysis that an analysis.toml describes.",
        "ANALYSIS.toml [--out DIR] [options]",
        {
            "analysis": {
                "metavar": "ANALYSIS.toml",
                "type": user_path,
                "help": "From a results folder, or your own.",
            }
        }
        | _out(
            "DIR",
            "The results folder (default: the one that holds the file, or else results beside it).",
            required=False,
        )
        | _MODELS
        | _NO_REPORT,
        {"running": RunOptions},
    ),
    "plot": Command(
        "plot:run",
        "Draw a figure for a paper from a results folder, without fitting again.",
        "RESULTS [--kind KIND] [--width 85mm] --out FIGURE.pdf [options]",
        _RESULTS | _FIGURE | _out("FIGURE.pdf", "The figure to write, as .pdf, .svg or .png."),
        {"what to show": ViewOptions, "size and type": SheetOptions},
    ),
    "explore": Command(
        "explore:run",
        "Write a page on which sliders move a model's curve, over fitted data or in a paradigm.",
        "[RESULTS] [--model NAME] [--paradigm NAME|FILE] --out PAGE.html [options]",
        {"results": _RESULTS["results"] | {"nargs": "?", "help": "Explore the fits in this folder."}}
        | {
            "--model": _MODELS["--model"]
            | {"help": "Start with this model, or FILE.py:NAME. A second is laid over it."}
        }
        | {
            "--paradigm": _PARADIGMS["--paradigm"]
            | {"help": "Start with this one, from 'motoradapt paradigms' or TOML."},
            "--blocks": _PARADIGMS["--blocks"],
        }
        | _out("PAGE.html", "The page to write."),
        {"exploring": ExploreOptions},
    ),
    "demo": Command(
        "results:demo",
        "Fit a bundled simulated study and write its report.",
        "[--out DIR]",
        _out("DIR", "The results folder (default: motoradapt-demo).", required=False),
    ),
    "savings": Command(
        "results:savings",
        "Measure savings, aftereffect, rebound and transfer, and how much savings each model explains.",
        "FILE... --out DIR [options]",
        _FILES | _out("DIR", "The results folder.") | _MODELS | _NO_REPORT,
        _FITTING | {"measures": SavingsOptions, "reading": ReadOptions},
        common=("files", "--out", "--model", "--no-models", "--exposures", "--window", "--early"),
        examples={
            "Measure savings, and see how much of it four models explain": "trials.csv --out savings",
            "Compare the first and third exposures, without models": (
                "trials.csv --exposures 1,3 --no-models --out savings"
            ),
        },
    ),
    "reproduce": Command(
        "results:reproduce",
        "Redraw the two source papers' model figures, and check their claims.",
        "--out DIR",
        _out("DIR", "The folder for the page and its tables."),
    ),
    "simulate": Command(
        "simulate:run",
        "Put simulated people through a paradigm, and write their trial table.",
        "(--model NAME | RESULTS) --paradigm NAME|FILE --out FILE.csv [options]",
        _PEOPLE | _SCHEDULE | _out("FILE.csv", "The trial table to write."),
        {"simulating": SimulationOptions},
    ),
    "predict": Command(
        "predict:run",
        "Write what the fitted people are expected to do in their own trials, or another experiment.",
        "RESULTS [--paradigm NAME|FILE] --out FILE.csv [options]",
        _RESULTS | _SCHEDULE | _out("FILE.csv", "The table to write.") | _MODELS,
        {"predicting": PredictionOptions},
    ),
    "recover": Command(
        "results:recover",
        "Simulate people, fit them, and see how well their parameters and their model come back.",
        "(RESULTS | --paradigm NAME|FILE) --out DIR [options]",
        {"results": {"metavar": "RESULTS", "nargs": "?", "type": user_path, "help": "Repeat the study in this folder."}}
        | _PARADIGMS
        | _out("DIR", "The folder to write.")
        | _MODELS
        | _NO_REPORT,
        {"simulating and fitting": RecoverOptions},
    ),
    "power": Command(
        "results:power",
        "Find how many participants a question needs, and which paradigm answers it best.",
        "--paradigm NAME|FILE [--effect NAME=DIFFERENCE | --against MODEL] --out DIR [options]",
        _PARADIGMS
        | _out("DIR", "The folder to write.")
        | {"--model": _MODELS["--model"] | {"help": "The true model (default: two-rate), or FILE.py:NAME."}}
        | _NO_REPORT,
        {"simulating and testing": PowerOptions},
    ),
    "paradigms": Command(
        "paradigms:run",
        "List the built-in paradigms.",
        "[NAME | --blocks BLOCKS]",
        {
            "name": {"metavar": "NAME", "nargs": "?", "help": "Print this paradigm as TOML. A file is checked."},
            "--blocks": _BLOCKS,
        },
    ),
    "models": Command(
        "models:run",
        "List the models, and the classic effects that each produces.",
        "[NAME] [options]",
        {"name": {"metavar": "NAME", "nargs": "?", "help": "Show this model's equations and parameters."}},
        {"one model": ModelOptions},
    ),
}
