"""From the user's choices to the calls of the public API that they stand for."""

import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from motoradapt import api
from motoradapt.base.errors import InputError
from motoradapt.base.files import user_path
from motoradapt.base.folder import refuse_link
from motoradapt.cli.app.choices import Call, Choices, FigureOptions, History, Words, key_of, keywords
from motoradapt.cli.app.folder import HIDDEN, Folder
from motoradapt.cli.app.work import Job, Work
from motoradapt.data.reading.data import Data
from motoradapt.inference.options import EstimationOptions
from motoradapt.models.lookup import names_code
from motoradapt.reporting.analysis import Analysed
from motoradapt.reporting.options import SheetOptions, ViewOptions
from motoradapt.reporting.plotting import drawn, numbered
from motoradapt.reporting.style import Sheet

FOLDERS = {"convert": "trials.csv", "describe": "behaviour", "fit": "results"}
_OF_SCREENING = ("outliers", "trials", "seed")
_KEPT_FOLDERS = 6


class Session:
    """`own_models` are those that were named on the command line. No other code is ever run."""

    def __init__(self, path: Path, own_models: Sequence[str]) -> None:
        self.folder, self.work = Folder(path), Work()
        self.own_models = {}
        for reference in own_models:
            file, _, name = reference.rpartition(":")
            self.own_models[f"{user_path(file).resolve()}:{name}" if names_code(reference) else reference] = (
                api.get_model(reference)
            )
        refuse_link(path / HIDDEN)
        self.history = History(path / HIDDEN)
        self.drawing = threading.Lock()  # Matplotlib's settings are global
        self._shown: list[Path] = []

    @contextmanager
    def opened(self) -> Iterator[None]:
        self.folder.clear()
        try:
            yield
        finally:
            self.folder.clear()

    def call(self, command: str, choices: Choices) -> Call:
        options = {"read": choices.options["read"]}
        if command == "describe":
            taken = EstimationOptions.declarations().keys() - {"group_mean"} if choices.explains else _OF_SCREENING
            shared = {name: values for name, values in choices.options["fit"].items() if name in taken}
            options |= {"describe": choices.options["describe"], "fit": shared}
        elif command == "fit":
            options["fit"] = choices.options["fit"]
        has_models = command == "fit" or (command == "describe" and choices.explains)
        return Call(
            command,
            choices.files,
            choices.models if has_models else [],
            options,
            self.folder.unused(FOLDERS[command]) if command != "convert" else "tidy.csv",
        )

    def _named_files(self, call: Call) -> list[str]:
        reading = call.options["read"]
        return [*call.files, *reading.get("join", []), *reading.get("schedule", [])]

    def key(self, call: Call) -> str:
        return key_of(
            call.command, call.files, call.models, call.options, [*map(self.folder.stamp, self._named_files(call))]
        )

    def version(self, choices: Choices) -> str:
        """It changes with anything that a page shows."""
        return key_of(choices, self.key(self.call("convert", choices)))

    def is_confirmed(self, choices: Choices) -> bool:
        return choices.confirmed == self.design_key(choices)

    def design_key(self, choices: Choices) -> str:
        """Of all that the user confirms. A baseline changes nothing of that."""
        return self.key(self.call("convert", choices.setting("read", {"baseline": None, "baseline_per": None})))

    def check(self, call: Call) -> None:
        """Whatever the choices came from, they reach no file outside the folder, and run no code."""
        for name in self._named_files(call):
            self.folder.check(name.strip())
        variants = EstimationOptions(variant=call.keywords.get("variant", ())).variant.values()
        for model in (*call.models, *(str(each.model) for each in variants)):
            if names_code(model) and model not in self.own_models:
                raise InputError(
                    f"The app runs no code by itself. If you trust {model}, start the app with --model {model}"
                )

    def analysis(self, command: str, choices: Choices) -> Job:
        call = self.call(command, choices)
        functions: dict[str, Callable[..., Any]] = {"convert": api.read, "describe": api.describe, "fit": api.fit}

        def compute() -> Any:
            self.check(call)
            if command == "fit" and not call.models:
                raise InputError("Choose at least one model.")
            if (data := self._already_read(choices)) is not None:
                result = functions[command](data, **replace(call, options=call.options | {"read": {}}).keywords)
            else:
                result = functions[command](list(call.files), **call.keywords)
            if isinstance(result, Analysed):
                _ = result.account  # it may take work, which must not fall to a page
            return result

        return self.work.job(command, self.key(call), compute)

    def _already_read(self, choices: Choices) -> Data | None:
        """Not with baselines or cycles, whose wild reaches depend on the options of the analysis."""
        job = self.work.find(self.key(self.call("convert", choices)))
        return job.value if job and not {"baseline", "cycle"} & choices.options["read"].keys() else None

    def figure(self, kind: str, analysis: Job, words: Words, suffix: str = ".svg") -> Job:
        """Its value is the caption, and the content of the file that `motoradapt plot` would write."""
        from motoradapt.reporting.files import picture_bytes, svg_of  # it loads Matplotlib

        def compute() -> tuple[str, bytes]:
            options = FigureOptions.from_keywords(keywords("fit-figure", words))
            picture = numbered(analysis.value.pictures(options.kind, options.only(ViewOptions)), options.index)
            with self.drawing:
                figure = drawn(picture, Sheet(options.only(SheetOptions)))
                # One without a width is only for the page, which needs no fonts packed into it.
                content = picture_bytes(figure, suffix, is_for_print=True) if options.width else svg_of(figure).encode()
                return picture.caption, content

        return self.work.job(kind + suffix, key_of(analysis.key, words, suffix), compute)

    def saved(self, command: str, analysis: Job) -> Job:
        """Its value is a results folder. That lies beside those that are kept, so a copy has the right paths."""

        def compute() -> Path:
            with self.drawing:
                self._shown.append(path := self.folder.path / self.folder.unused(f"{HIDDEN}-{analysis.key[:6]}"))
                for old in self._shown[:-_KEPT_FOLDERS]:
                    shutil.rmtree(old, ignore_errors=True)
                return Path(analysis.value.save(path))

        job = self.work.job(f"{command} folder", key_of(analysis.key, "folder"), compute)
        if job.value and not job.value.exists():
            self.work.forget(job.key)
            return self.saved(command, analysis)
        return job
